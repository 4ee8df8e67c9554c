#pragma once

#include <memory>

#include "kindling/runtime/runtime.h"

namespace kindling::platform {

// The real loop, with what only real programs need of it. Offloaded work starts at once, on a
// thread of its own, up to 64 pieces at a time, or 1,024 while those are stuck. Background threads
// block all signals.
class EventLoop : public runtime::Loop {
 public:
  // Calls `on_readable` again and again while `descriptor` is readable or hung up. It must be a
  // pipe, socket, pidfd or the like, stays the caller's, and must stay open until the handle is
  // dropped. It is made non-blocking. One watch per descriptor.
  virtual runtime::Handle WatchReadable(int descriptor, runtime::Task on_readable) = 0;

  // Calls `on_signal` on the loop for each arrival. The signal is caught, not blocked, so children
  // inherit nothing. Dropping the last handle of a signal restores its default action.
  virtual runtime::Handle OnSignal(int signal, runtime::Task on_signal) = 0;

  // Post, for any thread. The caller must be done with the loop before it is destroyed.
  virtual void PostFromAnyThread(runtime::Task task) = 0;
};

// The loop, network and randomly seeded generator of a program. Create it first and destroy it
// last; the destructor waits up to 5 s for offloaded work that has begun, and drops the rest.
// Writing to a closed stream raises no SIGPIPE, and every descriptor is closed on exec.
class RealRuntime {
 public:
  RealRuntime();

  EventLoop& loop() { return *loop_; }
  runtime::Runtime runtime() { return {*loop_, *network_, random_}; }

 private:
  std::unique_ptr<EventLoop> loop_;
  std::unique_ptr<runtime::Network> network_;
  runtime::Random random_;
};

}  // namespace kindling::platform
