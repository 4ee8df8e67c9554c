#include "platform/thread_pool.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

namespace kindling::platform {
namespace {

constexpr auto kIdleLife = std::chrono::seconds(30);

// Nothing waits for these threads, and they hash. OpenSSL must not take itself apart under them
// when the program exits, and can be told so only before its first use.
[[maybe_unused]] const int kOpenSslKept = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

// A thread inherits its creator's mask, and only the loop's thread should be interrupted.
bool StartWithSignalsBlocked(runtime::Task body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = true;
  try {
    std::thread(std::move(body)).detach();
  } catch (const std::system_error&) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

}  // namespace

struct ThreadPool::Shared : std::enable_shared_from_this<Shared> {
  bool IsIdle() const { return running == 0 && waiting.empty(); }

  void StartThreadsUpTo(size_t limit) {
    while (threads < std::min(limit, waiting.size() + running) &&
           StartWithSignalsBlocked([self = shared_from_this()] { self->Serve(); })) {
      ++threads;
    }
  }

  void Serve() {
    std::unique_lock lock(mutex);
    while (work_arrived.wait_for(lock, kIdleLife, [&] { return closed || !waiting.empty(); }) &&
           !closed) {
      RunNext(lock);
    }
    --threads;
  }

  void RunNext(std::unique_lock<std::mutex>& lock) {
    runtime::Task task = std::move(waiting.front());
    waiting.pop_front();
    ++running;
    last_begun = std::chrono::steady_clock::now();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
    if (--running == 0) became_idle.notify_all();
  }

  size_t max_threads = 0;
  std::mutex mutex;
  std::condition_variable work_arrived;
  std::condition_variable became_idle;
  std::deque<runtime::Task> waiting;
  size_t threads = 0;
  size_t running = 0;
  std::chrono::steady_clock::time_point last_begun;
  bool closed = false;
};

ThreadPool::ThreadPool(size_t max_threads) : shared_(std::make_shared<Shared>()) {
  shared_->max_threads = max_threads;
}

ThreadPool::~ThreadPool() {
  DropWaiting();
  const std::lock_guard lock(shared_->mutex);
  shared_->closed = true;
  shared_->work_arrived.notify_all();
}

void ThreadPool::Run(runtime::Task task) {
  Shared& pool = *shared_;
  std::unique_lock lock(pool.mutex);
  pool.waiting.push_back(std::move(task));
  pool.StartThreadsUpTo(pool.max_threads);
  // At the user's limit on processes, blocking the caller is better than never finishing.
  if (pool.threads == 0) return pool.RunNext(lock);
  lock.unlock();
  pool.work_arrived.notify_one();
}

bool ThreadPool::RelieveStall(Duration patience, size_t most_threads) {
  Shared& pool = *shared_;
  const std::lock_guard lock(pool.mutex);
  if (std::chrono::steady_clock::now() - pool.last_begun >= patience) {
    pool.StartThreadsUpTo(most_threads);
  }
  return !pool.waiting.empty();
}

void ThreadPool::DropWaiting() {
  std::deque<runtime::Task> dropped;
  const std::lock_guard lock(shared_->mutex);
  dropped.swap(shared_->waiting);
}

void ThreadPool::AwaitIdle() {
  std::unique_lock lock(shared_->mutex);
  shared_->became_idle.wait(lock, [&] { return shared_->IsIdle(); });
}

bool ThreadPool::AwaitIdleFor(Duration patience) {
  std::unique_lock lock(shared_->mutex);
  return shared_->became_idle.wait_for(lock, patience, [&] { return shared_->IsIdle(); });
}

}  // namespace kindling::platform
