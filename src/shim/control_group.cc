#include "kindling/shim/control_group.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <optional>
#include <string_view>
#include <utility>

namespace kindling::shim {
namespace {

// One booked core weighs as much as one busy thread outside, up to the kernel's largest weight.
constexpr int64_t kSharesOfACore = 1024;
constexpr int64_t kMostShares = 262'144;
constexpr int64_t kWeightOfACore = 100;
constexpr int64_t kLargestWeight = 10'000;

bool Write(const std::string& path, int64_t number) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) return false;
  const std::string text = std::to_string(number);
  const bool written = write(file, text.data(), text.size()) > 0;
  close(file);
  return written;
}

// The number after `key` at the start of a line. With no key, the file's first.
std::optional<int64_t> Read(const std::string& folder, const char* name,
                            const std::string& key = "") {
  const int file = folder.empty() ? -1 : open((folder + name).c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::array<char, 1024> buffer{'\n'};
  const ssize_t size = read(file, &buffer[1], buffer.size() - 1);
  close(file);
  const std::string_view text(buffer.data(), static_cast<size_t>(size + 1));
  const size_t line = text.find('\n' + key);
  if (line == std::string_view::npos) return std::nullopt;
  const std::string_view digits = text.substr(line + 1 + key.size());
  int64_t number = 0;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

// Needs Linux 5.7, and a seccomp profile that allows clone3.
pid_t ForkInto(const std::string& folder) {
  const int group = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (group < 0) return -1;
  clone_args arguments{};
  arguments.flags = CLONE_INTO_CGROUP;
  arguments.exit_signal = SIGCHLD;
  arguments.cgroup = static_cast<uint64_t>(group);
  const auto child = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
  close(group);
  return child;
}

int64_t Micros(const timeval& time) { return (time.tv_sec * 1'000'000) + time.tv_usec; }

}  // namespace

ControlGroup::ControlGroup(Isolation isolation) : isolation_(std::move(isolation)) {}

bool ControlGroup::Create() {
  bool made = true;
  for (const std::string& folder : {isolation_.cpu, isolation_.cpu_accounting, isolation_.memory}) {
    if (!made || folder.empty() || std::ranges::contains(folders_, folder)) continue;
    made = mkdir(folder.c_str(), 0755) == 0 || errno == EEXIST;
    folders_.push_back(folder);
  }
  if (made && Configure()) return true;
  const int cause = errno;
  Remove();
  errno = cause;
  return false;
}

bool ControlGroup::Configure() const {
  const auto& [cpu, cpu_accounting, memory, unified, cores, limit] = isolation_;
  if (!cpu.empty() && cores > 0) {
    const bool weighed =
        unified ? Write(cpu + "/cpu.weight", std::min(cores * kWeightOfACore, kLargestWeight))
                : Write(cpu + "/cpu.shares", std::min(cores * kSharesOfACore, kMostShares));
    if (!weighed) return false;
  }
  if (memory.empty() || limit == 0) return true;
  if (!Write(memory + (unified ? "/memory.max" : "/memory.limit_in_bytes"), limit)) return false;
  // Else the job would swap instead of ending. A kernel that does not count swap has no such file.
  Write(memory + (unified ? "/memory.swap.max" : "/memory.memsw.limit_in_bytes"),
        unified ? 0 : limit);
  return true;
}

// Moving a process through cgroup.procs can wait for milliseconds on a lock that all forks share.
// Neither a birth inside the group nor, in v1, a thread that moves itself takes it that way.
pid_t ControlGroup::Fork() const {
  if (isolation_.unified && !folders_.empty()) {
    if (const pid_t child = ForkInto(folders_.front()); child >= 0) return child;
  }
  const pid_t child = fork();
  if (child != 0) return child;
  for (const std::string& folder : folders_) {
    Write(folder + (isolation_.unified ? "/cgroup.procs" : "/tasks"), 0);
  }
  return 0;
}

Usage ControlGroup::Measure() const {
  const auto& [cpu, cpu_accounting, memory, unified, cores, limit] = isolation_;
  rusage waited{};
  getrusage(RUSAGE_CHILDREN, &waited);
  // getrusage misses a process whose parent ignores SIGCHLD, as PySpark's daemon does.
  const int64_t micros = unified ? Read(cpu_accounting, "/cpu.stat", "usage_usec ").value_or(0)
                                 : Read(cpu_accounting, "/cpuacct.usage").value_or(0) / 1000;
  return {
      .cpu_micros = std::max(micros, Micros(waited.ru_utime) + Micros(waited.ru_stime)),
      .peak_memory_bytes = Read(memory, unified ? "/memory.peak" : "/memory.max_usage_in_bytes")
                               .value_or(waited.ru_maxrss * 1024),
      .out_of_memory_kills =
          Read(memory, unified ? "/memory.events" : "/memory.oom_control", "oom_kill ").value_or(0),
      .memory_limit_bytes = memory.empty() ? 0 : limit};
}

void ControlGroup::Remove() {
  for (const std::string& folder : std::exchange(folders_, {})) rmdir(folder.c_str());
  isolation_ = {};
}

}  // namespace kindling::shim
