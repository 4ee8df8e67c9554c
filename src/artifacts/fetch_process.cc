#include "artifacts/fetch_process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "kindling/artifacts/fetch_protocol.h"
#include "kindling/base/text.h"
#include "kindling/platform/memory_file.h"
#include "kindling/platform/spawn.h"
#include "kindling/runtime/account_environment.h"

namespace kindling::artifacts {
namespace {

constexpr size_t kKeptOutputBytes = size_t{64} << 10;
constexpr size_t kCauseBytes = 1000;

bool IsForCurl(std::string_view uri) {
  return uri.starts_with("http:") || uri.starts_with("https:") || uri.starts_with("ftp:");
}

Result<std::vector<std::string>> CommandFor(const StagerOptions& options,
                                            const runtime::StageRequest& request) {
  const std::string parent = std::to_string(getpid());
  if (IsForCurl(request.uri)) {
    return {{options.fetch_program, parent, "curl", std::to_string(options.max_size.bytes)}};
  }
  KINDLING_ASSIGN(const std::string java, options.find_java());
  auto class_path = SplitList(ValueOr(request.properties, "spark.driver.extraClassPath"), ':');
  class_path.append_range(options.class_path);
  return {{options.fetch_program, parent, "hadoop", java, Join(class_path, ":")}};
}

std::string IdsOf(const std::optional<runtime::Account>& account) {
  if (!account) return {};
  std::string ids = fmt::format("{},{}", account->uid, account->gid);
  for (const uint32_t group : account->groups) ids += fmt::format(",{}", group);
  return ids;
}

Result<platform::File> InputFor(const StagerOptions& options, const runtime::StageRequest& request,
                                const std::string& folder) {
  constexpr std::string_view kPrefix = "spark.hadoop.";
  std::vector<std::string> fields = {IdsOf(request.account), folder, request.uri};
  for (const Properties* properties : {&options.properties, &request.properties}) {
    for (const auto& [key, value] : *properties) {  // of two with one name, the later counts
      if (key.starts_with(kPrefix))
        fields.insert(fields.end(), {key.substr(kPrefix.size()), value});
    }
  }
  std::string input;
  for (const std::string& field : fields) {
    if (field.contains('\0')) {
      return Fail(ErrorCode::kInvalid, "the URI or a spark.hadoop.* setting holds a zero byte");
    }
    input.append(field).push_back('\0');
  }
  return platform::MemoryFile("the request for kindling-fetch", input);
}

int Reap(pid_t pid) {
  int status = W_EXITCODE(1, 0);
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  return status;
}

// Hadoop's shell puts its verdict after the JVM's notices and its own log, and may add a stack
// trace or its usage.
std::string CauseIn(std::string_view output) {
  std::vector<std::string> lines = SplitList(output, '\n');
  const auto verdict = std::ranges::find_if(lines, [](const std::string& line) {
    return line.starts_with("get: ") || line.starts_with("-get: ") ||
           line.starts_with("Exception in thread ");
  });
  if (verdict != lines.end()) lines.erase(lines.begin(), verdict);
  const auto trailer = std::ranges::find_if(lines, [](const std::string& line) {
    return line.starts_with("at ") || line.starts_with("Usage: ");
  });
  lines.erase(trailer, lines.end());
  std::string cause = Join(lines, " ").substr(0, kCauseBytes);
  if (cause.contains("ClassNotFoundException") || cause.contains("NoClassDefFoundError") ||
      cause.contains("No FileSystem for scheme")) {
    cause +=
        ". Put this file system's jars (hadoop-aws and its SDK for s3a) in the worker's "
        "SPARK_HOME/jars";
  }
  return cause;
}

}  // namespace

Result<std::unique_ptr<FetchProcess>> FetchProcess::Start(platform::EventLoop& loop,
                                                          const StagerOptions& options,
                                                          const runtime::StageRequest& request,
                                                          std::shared_ptr<Draft> folder,
                                                          Done done) {
  KINDLING_ASSIGN(auto command, CommandFor(options, request));
  KINDLING_ASSIGN(const platform::File input, InputFor(options, request, folder->path()));
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return FailWithErrno("cannot create a pipe", errno);
  std::unique_ptr<FetchProcess> process(new FetchProcess(loop));
  process->pipe_ = platform::File(ends[0], {});
  const platform::File write_end(ends[1], {});
  KINDLING_ASSIGN(
      process->pid_,
      platform::Spawn({.command = std::move(command),
                       .environment = runtime::EnvironmentFor(request.account, options.environment),
                       .descriptors = {{STDIN_FILENO, input.descriptor()},
                                       {STDOUT_FILENO, ends[1]},
                                       {STDERR_FILENO, ends[1]}}}));
  process->folder_ = std::move(folder);
  process->done_ = std::move(done);
  process->watch_ = loop.WatchReadable(ends[0], [self = process.get()] { self->ReadOutput(); });
  return process;
}

FetchProcess::~FetchProcess() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  // The folder goes only once nothing can write to it.
  loop_.Offload([pid = pid_, folder = std::move(folder_)] { Reap(pid); }, [] {});
}

void FetchProcess::ReadOutput() {
  std::array<char, 4096> buffer{};
  const ssize_t count = read(pipe_.descriptor(), buffer.data(), buffer.size());
  if (count < 0 && errno == EAGAIN) return;
  if (count > 0) {
    output_.append(buffer.data(), static_cast<size_t>(count));
    output_.erase(0, output_.size() - std::min(output_.size(), kKeptOutputBytes));
    return;
  }
  watch_.Cancel();
  runtime::Compute(loop_, std::bind_front(Reap, std::exchange(pid_, 0)),
                   lifetime_.Guard([this](int status) { OnExit(status); }));
}

void FetchProcess::OnExit(int status) {
  const Done done = std::move(done_);
  if (status == 0) return done(fmt::format("{}/{}", folder_->path(), kFetchedName));
  if (WIFSIGNALED(status)) {
    return done(Fail(ErrorCode::kFailed, "the fetch was killed by signal {}", WTERMSIG(status)));
  }
  const std::string cause = CauseIn(output_);
  done(Fail(WEXITSTATUS(status) == EX_TEMPFAIL ? ErrorCode::kUnavailable : ErrorCode::kFailed, "{}",
            cause.empty() ? fmt::format("the fetch exited with {}", WEXITSTATUS(status)) : cause));
}

}  // namespace kindling::artifacts
