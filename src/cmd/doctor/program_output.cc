#include "cmd/doctor/program_output.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <thread>

#include "kindling/base/exec_vector.h"
#include "kindling/base/text.h"
#include "kindling/platform/file.h"
#include "kindling/platform/memory_file.h"

namespace kindling::doctor {
namespace {

constexpr int64_t kMostOutput = int64_t{256} << 20;
constexpr size_t kTailShown = 400;
constexpr auto kPollInterval = std::chrono::milliseconds(2);

Result<pid_t> Start(std::vector<std::string>& command, const Properties& environment, int output) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back(name + '=' += value);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, nullptr,
                                 ExecVector(command).data(), ExecVector(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return FailWithErrno(command.front(), error);
  return child;
}

}  // namespace

// A file and not a pipe, which a process that spark-env.sh leaves behind would hold open.
Result<std::string> OutputOf(std::vector<std::string> command, const Properties& environment,
                             Duration patience) {
  KINDLING_ASSIGN(const auto output, platform::MemoryFile("a program's output"));
  if (fcntl(output.descriptor(), F_SETFL, O_APPEND) != 0)
    return FailWithErrno(output.path(), errno);
  KINDLING_ASSIGN(const pid_t child, Start(command, environment, output.descriptor()));
  const auto deadline = std::chrono::steady_clock::now() + patience;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline || output.Size().value_or(0) > kMostOutput) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      return Fail(ErrorCode::kTimeout, "it did not end within {} and {} of output",
                  FormatDuration(patience), FormatSize({kMostOutput}));
    }
    std::this_thread::sleep_for(kPollInterval);
  }
  KINDLING_ASSIGN(const int64_t size, output.Size());
  KINDLING_ASSIGN(std::string text, output.ReadAt(0, static_cast<size_t>(size)));
  if (status == 0) return text;
  const std::string tail = text.substr(text.size() - std::min(text.size(), kTailShown));
  if (!Trim(tail).empty()) return Fail(ErrorCode::kFailed, "{}", Join(SplitList(tail, '\n'), " "));
  return Fail(ErrorCode::kFailed, "it ended with status {}",
              WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

}  // namespace kindling::doctor
