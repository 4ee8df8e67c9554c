#pragma once

#include <cstddef>
#include <memory>

#include "kindling/runtime/loop.h"

namespace kindling::platform {

// Runs tasks in order of arrival on threads that exist only while there is work, so that an idle
// program has one thread and a slow task holds up no other. Owned by one thread. Destroying the
// pool drops the tasks that have not begun, and does not wait for the rest.
class ThreadPool {
 public:
  explicit ThreadPool(size_t max_threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  void Run(runtime::Task task);
  // If tasks wait and none has begun for `patience`, gives each a thread, up to `most_threads` in
  // all. Returns whether any task waits.
  bool RelieveStall(Duration patience, size_t most_threads);
  void DropWaiting();
  void AwaitIdle();
  // Returns whether it became idle.
  bool AwaitIdleFor(Duration patience);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace kindling::platform
