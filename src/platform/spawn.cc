#include "kindling/platform/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "kindling/base/exec_vector.h"
#include "kindling/platform/file.h"

namespace kindling::platform {

Result<pid_t> Spawn(SpawnRequest request) {
  const std::string what = "cannot start " + request.command.front();
  const int first_unused =
      std::max(3, request.descriptors.empty() ? 0 : request.descriptors.rbegin()->first + 1);
  std::vector<File> moved;  // out of the way of the child's numbers
  for (auto& [target, source] : request.descriptors) {
    if (source >= first_unused) continue;
    source = fcntl(source, F_DUPFD_CLOEXEC, first_unused);
    if (source < 0) return FailWithErrno(what, errno);
    moved.emplace_back(source, what);
  }
  std::vector<std::string> variables;
  for (const auto& [name, value] : request.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [target, source] : request.descriptors) {
    posix_spawn_file_actions_adddup2(&actions, source, target);
  }
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (request.descriptors.contains(standard)) continue;
    posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, first_unused);
  if (!request.folder.empty())
    posix_spawn_file_actions_addchdir_np(&actions, request.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &request.blocked_signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int error_number =
      posix_spawn(&pid, request.command.front().c_str(), &actions, &attributes,
                  ExecVector(request.command).data(), ExecVector(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error_number == E2BIG) return Fail(ErrorCode::kTooLarge, "its environment is too large");
  if (error_number != 0) return FailWithErrno(what, error_number);
  return pid;
}

}  // namespace kindling::platform
