#include "platform/asio_loop.h"

#include <unistd.h>

#include <asio/basic_waitable_timer.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <unordered_map>

#include "kindling/base/check.h"
#include "kindling/base/log.h"
#include "platform/thread_pool.h"

namespace kindling::platform {
namespace {

using runtime::Handle;
using runtime::Task;

constexpr size_t kUsualThreads = 64;
// Work on a mount that hangs keeps its thread, even after its job has been killed.
constexpr size_t kMostThreads = 1024;
constexpr Duration kStallCheckInterval = std::chrono::milliseconds(500);
constexpr std::chrono::seconds kPatienceAtExit(5);

// Naming the executor spares every operation asio's type erasure.
using Executor = asio::io_context::executor_type;

struct BootTimeClock {
  using duration = Duration;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<BootTimeClock>;

  static time_point now() {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return time_point(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec));
  }
};

// An operation that keeps itself alive through its pending handler, so that it can be detached.
template <class Operation>
Handle HandleOf(const std::shared_ptr<Operation>& operation) {
  return Handle([weak = std::weak_ptr(operation)] {
    if (const auto alive = weak.lock()) alive->Cancel();
  });
}

struct Timer {
  void Cancel() {
    timer.cancel();
    task = nullptr;
  }

  asio::basic_waitable_timer<BootTimeClock, asio::wait_traits<BootTimeClock>, Executor> timer;
  Task task;
};

class AsioPoller final : public Poller {
 public:
  explicit AsioPoller(asio::io_context& context) : descriptor_(context) {}
  ~AsioPoller() override { descriptor_.release(); }

  Result<> Assign(int descriptor) {
    asio::error_code error;
    if (descriptor_.assign(descriptor, error)) {
      return FailWithErrno("cannot poll a descriptor", error.value());
    }
    return {};
  }

  void WhenReadable(Task task) override { Wait(Descriptor::wait_read, reader_, std::move(task)); }
  void WhenWritable(Task task) override { Wait(Descriptor::wait_write, writer_, std::move(task)); }

 private:
  using Descriptor = asio::posix::basic_stream_descriptor<Executor>;

  void Wait(Descriptor::wait_type kind, Task& slot, Task task) {
    if (slot) return;
    slot = std::move(task);
    descriptor_.async_wait(
        kind, lifetime_.Guard([&slot](asio::error_code) { std::exchange(slot, nullptr)(); }));
  }

  Descriptor descriptor_;
  Task reader_;
  Task writer_;
  runtime::Lifetime lifetime_;
};

struct ReadWatch : std::enable_shared_from_this<ReadWatch> {
  void Wait() {
    poller->WhenReadable([this] {
      const auto self = shared_from_this();
      on_readable();
      if (poller) Wait();
    });
  }

  std::unique_ptr<Poller> poller;
  Task on_readable;
};

struct SignalWatch : std::enable_shared_from_this<SignalWatch> {
  SignalWatch(asio::io_context& context, int signal, Task task)
      : signals(context, signal), on_signal(std::move(task)) {
    // asio leaves out SA_RESTART, and libraries on this thread do not all expect EINTR.
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    action.sa_flags |= SA_RESTART;
    sigaction(signal, &action, nullptr);
  }

  void Wait() {
    signals.async_wait([self = shared_from_this()](asio::error_code, int) {
      if (!self->cancelled) self->on_signal();
      if (!self->cancelled) self->Wait();
    });
  }

  void Cancel() {
    cancelled = true;
    signals.clear();
    signals.cancel();
  }

  asio::basic_signal_set<Executor> signals;
  Task on_signal;
  bool cancelled = false;
};

// The work may wake while the program exits, so static objects must not be destroyed under it.
void AbandonWork() {
  log::Warn("Giving up on background work after {} s. A file system may be hanging.",
            kPatienceAtExit.count());
  const auto exit_at_once = [](int status, void*) {
    std::fflush(nullptr);
    _exit(status);
  };
  on_exit(exit_at_once, nullptr);
}

class RealLoop final : public AsioLoop {
 public:
  RealLoop() { door_->loop = this; }

  ~RealLoop() override {
    {
      const std::lock_guard lock(door_->mutex);
      door_->loop = nullptr;
    }
    // The destructors of dropped tasks may still post and offload, which now does nothing.
    closing_ = true;
    workers_.DropWaiting();
    if (!workers_.AwaitIdleFor(kPatienceAtExit)) AbandonWork();
    std::exchange(completions_, {}).clear();
    std::exchange(watches_, {}).clear();
    context_.DropHandlers();
  }

  runtime::Instant Now() const override {
    return runtime::Instant(BootTimeClock::now().time_since_epoch());
  }

  WallTime WallNow() const override {
    return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  }

  void Post(Task task) override {
    if (!closing_) PostFromAnyThread(std::move(task));
  }

  void PostFromAnyThread(Task task) override { asio::post(context_, std::move(task)); }

  Handle After(Duration delay, Task task) override {
    if (closing_) return {};
    auto timer = std::make_shared<Timer>(decltype(Timer::timer)(context_, delay), std::move(task));
    timer->timer.async_wait([timer](asio::error_code) {
      if (timer->task) std::exchange(timer->task, nullptr)();
    });
    return HandleOf(timer);
  }

  void Offload(Task work, Task done) override {
    RunOn(workers_, std::move(work), std::move(done));
    if (completions_.size() > kUsualThreads) WatchForStall();
  }

  void OffloadLookup(Task work, Task done) override {
    RunOn(resolvers_, std::move(work), std::move(done));
  }

  void RunUntil(const std::function<bool()>& finished) override {
    while (!finished()) context_.run_one();
  }

  Result<std::unique_ptr<Poller>> Poll(int descriptor) override {
    auto poller = std::make_unique<AsioPoller>(context_);
    KINDLING_TRY(poller->Assign(descriptor));
    return poller;
  }

  Handle WatchReadable(int descriptor, Task on_readable) override {
    auto poller = Poll(descriptor);
    KINDLING_CHECK(poller.has_value());
    auto watch = std::make_shared<ReadWatch>();
    watch->poller = std::move(*poller);
    watch->on_readable = std::move(on_readable);
    watch->Wait();
    watches_[descriptor] = watch;
    return Handle([this, descriptor, weak = std::weak_ptr(watch)] {
      const auto alive = weak.lock();
      if (!alive) return;
      alive->poller.reset();
      watches_.erase(descriptor);
    });
  }

  Handle OnSignal(int signal, Task on_signal) override {
    auto watch = std::make_shared<SignalWatch>(context_, signal, std::move(on_signal));
    watch->Wait();
    return HandleOf(watch);
  }

 private:
  struct Context : asio::io_context {
    Context() : asio::io_context(1) {}
    void DropHandlers() { shutdown(); }
  };

  // How a background thread reaches the loop, which a name lookup may outlive.
  struct Door {
    std::mutex mutex;
    RealLoop* loop = nullptr;
  };

  // `done` stays on this thread, as it may own things that belong here.
  void RunOn(ThreadPool& pool, Task work, Task done) {
    if (closing_) return;
    const uint64_t id = ++last_offload_;
    completions_.emplace(id, std::move(done));
    pool.Run([door = door_, id, work = std::move(work)]() mutable {
      std::exchange(work, nullptr)();
      const std::lock_guard lock(door->mutex);
      RealLoop* const loop = door->loop;
      if (loop == nullptr) return;
      loop->PostFromAnyThread([loop, id] { loop->completions_.extract(id).mapped()(); });
    });
  }

  void WatchForStall() {
    if (std::exchange(watching_for_stall_, true)) return;
    After(kStallCheckInterval, [this] {
      watching_for_stall_ = false;
      if (workers_.RelieveStall(kStallCheckInterval, kMostThreads)) WatchForStall();
    }).Detach();
  }

  Context context_;
  asio::executor_work_guard<Executor> never_out_of_work_{context_.get_executor()};
  std::shared_ptr<Door> door_ = std::make_shared<Door>();
  ThreadPool workers_{kUsualThreads};
  ThreadPool resolvers_{32};
  std::unordered_map<uint64_t, Task> completions_;
  std::unordered_map<int, std::shared_ptr<ReadWatch>> watches_;
  uint64_t last_offload_ = 0;
  bool watching_for_stall_ = false;
  bool closing_ = false;
};

}  // namespace

std::unique_ptr<AsioLoop> AsioLoop::Create() { return std::make_unique<RealLoop>(); }

}  // namespace kindling::platform
