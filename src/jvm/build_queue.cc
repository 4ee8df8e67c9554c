#include "jvm/build_queue.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>

#include "kindling/base/log.h"
#include "kindling/base/text.h"
#include "kindling/platform/spawn.h"

namespace kindling::jvm {
namespace {

// A driver and its executors end close together, and one build serves them all.
constexpr Duration kGatherFor = std::chrono::seconds(2);
constexpr size_t kMostBatches = 8;
constexpr size_t kMostRecordingsInBatch = 8;
constexpr size_t kMostOutputBytes = 4096;

}  // namespace

// Whoever adopts it collects its status: at its priority it may be slow even to die.
BuildQueue::~BuildQueue() {
  if (pid_ != 0) kill(-pid_, SIGKILL);
}

void BuildQueue::Add(const ArchiveOrder& order, platform::File recording) {
  Words arguments = order.ToArguments();
  auto batch = std::ranges::find(waiting_, arguments, &Batch::arguments);
  if (batch == waiting_.end()) {
    if (waiting_.size() == kMostBatches) return;
    batch = waiting_.insert(batch, Batch{.arguments = std::move(arguments)});
  }
  // The latest are kept, as a driver ends after its executors.
  if (batch->recordings.size() == kMostRecordingsInBatch) {
    batch->recordings.erase(batch->recordings.begin());
  }
  batch->recordings.push_back(std::move(recording));
  if (!std::exchange(busy_, true)) timer_ = loop_.After(kGatherFor, [this] { StartNext(); });
}

void BuildQueue::StartNext() {
  while (!waiting_.empty()) {
    const Result<> started = Start(waiting_.front());
    waiting_.pop_front();
    if (started) return;
    log::Warn("Cannot build a class archive: {}", started.error().message);
  }
  busy_ = false;
}

Result<> BuildQueue::Start(const Batch& batch) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return FailWithErrno("cannot create a pipe", errno);
  platform::File read_end(ends[0], {});
  const platform::File write_end(ends[1], {});
  platform::SpawnRequest request{
      .command = {program_, std::to_string(getpid())},
      .descriptors = {{STDOUT_FILENO, ends[1]}, {STDERR_FILENO, ends[1]}}};
  request.command.append_range(batch.arguments);
  int number = ArchiveOrder::kFirstRecording;
  for (const platform::File& recording : batch.recordings) {
    request.descriptors[number++] = recording.descriptor();
  }
  KINDLING_ASSIGN(pid_, platform::Spawn(std::move(request)));
  pipe_ = std::move(read_end);
  output_.clear();
  watch_ = loop_.WatchReadable(ends[0], [this] { ReadOutput(); });
  return {};
}

void BuildQueue::ReadOutput() {
  std::array<char, kMostOutputBytes> buffer{};
  const ssize_t count = read(pipe_.descriptor(), buffer.data(), buffer.size());
  if (count < 0 && errno == EAGAIN) return;
  if (count > 0) {
    output_.append(buffer.data(), std::min<size_t>(count, kMostOutputBytes - output_.size()));
    return;
  }
  watch_.Cancel();
  pipe_ = {};
  const auto reap = [pid = std::exchange(pid_, 0)] {
    siginfo_t ending{};
    TEMP_FAILURE_RETRY(waitid(P_PID, pid, &ending, WEXITED | WNOWAIT));
    kill(-pid, SIGKILL);  // its JVM, if it was killed alone
    int status = W_EXITCODE(1, 0);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status;
  };
  runtime::Compute(loop_, reap, lifetime_.Guard([this](int status) { OnExit(status); }));
}

void BuildQueue::OnExit(int status) {
  const std::string_view said = Trim(output_);
  if (WIFSIGNALED(status)) {
    log::Warn("The build of a class archive was killed by signal {}", WTERMSIG(status));
  } else if (status != 0) {
    log::Warn("Cannot build a class archive: {}", said);
  } else if (!said.empty()) {
    log::Info("{}", said);
  }
  StartNext();
}

}  // namespace kindling::jvm
