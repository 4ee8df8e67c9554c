#include "shim/program/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <utility>

#include "kindling/base/exec_vector.h"
#include "kindling/shim/process_table.h"

namespace kindling::shim {
namespace {

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kSecond = 1000 * kMillisecond;
// For the processes that a command leaves behind.
constexpr int64_t kLeftoverGrace = kSecond;
constexpr int64_t kKillRepeat = 20 * kMillisecond;
// How long after the lease's end the kernel kills a shim that has not acted on it.
constexpr int64_t kBackstopDelay = 250 * kMillisecond;
// Reported in place of an error number by a child that found the lease over.
constexpr int kNoLease = -1;

int64_t Read(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return (time.tv_sec * kSecond) + time.tv_nsec;
}

int64_t Now() { return Read(CLOCK_BOOTTIME); }
int64_t WallMillis() { return Read(CLOCK_REALTIME) / kMillisecond; }

std::string_view Last(std::string_view text, size_t most) {
  return text.substr(text.size() - std::min(text.size(), most));
}

// A time of 0 disarms a timer.
itimerspec AlarmAt(int64_t time) { return {.it_value = {time / kSecond, time % kSecond}}; }

}  // namespace

template <class Work>
auto Supervisor::AsRoot(const Work& work) const {
  plan_.identity.UseRootForFiles();
  const auto outcome = work();
  const int error_number = errno;
  if (!plan_.identity.UseForFiles()) _exit(2);
  errno = error_number;
  return outcome;
}

Supervisor::Supervisor(Plan plan)
    : plan_(std::move(plan)),
      group_(plan_.isolation),
      stdout_{.log = LogFile("stdout", plan_.rotation)},
      stderr_{.log = LogFile("stderr", plan_.rotation)} {}

void Supervisor::Run() {
  status_.code = -1;
  if (SetUp()) {
    stderr_.log.Append(plan_.banner);
    RunCommands();
  } else {
    FailToSpawn(errno);
  }
  Finish();
}

bool Supervisor::SetUp() {
  // With every signal blocked, neither a file size limit nor a stray signal ends supervision.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  signals_ = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
  timer_ = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
  if (signals_ < 0 || timer_ < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return false;
  for (int descriptor = kRecordDescriptor; descriptor < kDescriptorCount; ++descriptor) {
    if (fcntl(descriptor, F_SETFD, FD_CLOEXEC) != 0) return false;
  }
  for (Output* output : {&stdout_, &stderr_}) {
    if (pipe2(output->pipe.data(), O_CLOEXEC) != 0) return false;
    if (fcntl(output->pipe[0], F_SETFL, O_NONBLOCK) != 0) return false;
  }
  if (!plan_.leased) return true;
  lease_check_time_ = 0;
  sigevent kill_us{};
  kill_us.sigev_notify = SIGEV_SIGNAL;
  kill_us.sigev_signo = SIGKILL;
  return timer_create(CLOCK_BOOTTIME, &kill_us, &backstop_) == 0;
}

void Supervisor::RunCommands() {
  for (auto& command : plan_.commands) {
    // In this order, a renewal that follows an order to stop cannot be seen without that order.
    CheckLease();
    TakeOrders();
    if (ending_ != Ending::kNone) return;
    if (&command == &plan_.commands.back()) {
      RunJob(command);
    } else if (Spawn(command)) {
      Supervise();
      if (ending_ == Ending::kNone && wait_status_ != 0) ending_ = Ending::kSetupFailed;
    }
  }
}

void Supervisor::RunJob(std::vector<std::string>& command) {
  status_.pid = -1;
  if (!WriteStatus()) return FailToSpawn(errno);
  if (!AsRoot([this] { return group_.Create(); })) {
    const std::string cause = strerrordesc_np(errno);
    stderr_.log.Append("[kindling: running without a control group: " + cause + "]\n");
  }
  if (!Spawn(command)) return;
  status_.pid = child_;
  status_.start_time_ms = WallMillis();
  WriteStatus();
  [[maybe_unused]] const ssize_t told = write(kEventsDescriptor, "s", 1);
  Supervise();
  WriteUsage();
  status_.signal = WIFSIGNALED(wait_status_) ? WTERMSIG(wait_status_) : 0;
  status_.code = status_.signal != 0 ? 128 + status_.signal : WEXITSTATUS(wait_status_);
  if (ending_ == Ending::kNone) ending_ = Ending::kExited;
}

bool Supervisor::Spawn(std::vector<std::string>& command) {
  const std::vector<char*> arguments = ExecVector(command);
  std::array<int, 2> report{};
  const pid_t self = getpid();
  const pid_t child =
      pipe2(report.data(), O_CLOEXEC) == 0 ? AsRoot([this] { return group_.Fork(); }) : -1;
  if (child == 0) BecomeChild(self, arguments, report[1]);
  if (child < 0) {
    FailToSpawn(errno);
    return false;
  }
  close(report[1]);
  int error_number = 0;
  const bool failed = read(report[0], &error_number, sizeof error_number) > 0;
  close(report[0]);
  if (failed) {
    waitpid(child, nullptr, 0);
    FailToSpawn(error_number);
    return false;
  }
  child_ = child;
  kill_time_ = kNever;
  leftovers_warned_ = false;
  return true;
}

void Supervisor::BecomeChild(pid_t parent, const std::vector<char*>& arguments, int report) {
  // A group of its own keeps the job's `kill 0` away from us, and it must not outlive us. A change
  // of user would undo the second.
  const bool ready = plan_.identity.Become() && setpgid(0, 0) == 0 &&
                     prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
                     dup2(stdout_.pipe[1], STDOUT_FILENO) >= 0 &&
                     dup2(stderr_.pipe[1], STDERR_FILENO) >= 0;
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  const bool allowed = !plan_.leased || Now() < ReadLeaseDeadline(kLeaseDescriptor);
  if (ready && allowed)
    execve(arguments[0], arguments.data(), ExecVector(plan_.environment).data());
  const int error_number = allowed ? errno : kNoLease;
  [[maybe_unused]] const ssize_t told = write(report, &error_number, sizeof error_number);
  _exit(127);
}

void Supervisor::FailToSpawn(int error_number) {
  ending_ = error_number == kNoLease ? Ending::kLeaseExpired : Ending::kSpawnFailed;
  status_.error_number = error_number;
}

void Supervisor::Supervise() {
  while (Reap()) {
    CheckLease();
    TakeOrders();
    if (child_ == 0 && !std::exchange(leftovers_warned_, true)) {
      SignalTree(SIGTERM);
      kill_time_ = std::min(kill_time_, Now() + kLeftoverGrace);
    }
    if (Now() >= kill_time_) {
      SignalTree(SIGKILL);
      kill_time_ = Now() + kKillRepeat;  // a process may have forked just before it was hit
    }
    WaitForEvents();
  }
}

void Supervisor::WaitForEvents() {
  const int64_t wake_time = std::min(kill_time_, lease_check_time_);
  const itimerspec alarm = AlarmAt(wake_time == kNever ? 0 : wake_time);
  timerfd_settime(timer_, TFD_TIMER_ABSTIME, &alarm, nullptr);

  int timeout_ms = -1;
  for (Output* output : {&stdout_, &stderr_}) {
    output->log.Flush();
    if (output->log.is_behind() && timeout_ms < 0) timeout_ms = 500;
    if (output->log.CompressSome()) timeout_ms = 0;
  }
  std::array<pollfd, 5> watched{{{stdout_.pipe[0], POLLIN},
                                 {stderr_.pipe[0], POLLIN},
                                 {signals_, POLLIN},
                                 {timer_, POLLIN},
                                 {kOrdersDescriptor, POLLIN}}};
  poll(watched.data(), watched.size(), timeout_ms);
  if (watched[0].revents != 0) Capture(stdout_);
  if (watched[1].revents != 0) Capture(stderr_);
  signalfd_siginfo signal{};
  while (watched[2].revents != 0 && read(signals_, &signal, sizeof signal) > 0) {
    if (signal.ssi_signo == SIGTERM) Stop(Ending::kExited, plan_.default_grace_nanos);
  }
}

bool Supervisor::Reap() {
  while (true) {
    int status = 0;
    const pid_t pid = waitpid(-1, &status, WNOHANG | __WALL);
    if (pid <= 0) return pid == 0;
    if (pid == child_) {
      child_ = 0;
      wait_status_ = status;
    }
  }
}

void Supervisor::TakeOrders() {
  int64_t grace = 0;
  while (read(kOrdersDescriptor, &grace, sizeof grace) == sizeof grace) {
    Stop(Ending::kStopped, grace);
  }
}

void Supervisor::Stop(Ending ending, int64_t grace) {
  const bool job_ended_by_itself = status_.pid != 0 && child_ == 0;
  if (ending_ == Ending::kNone && !job_ended_by_itself) {
    ending_ = ending;
    // The job alone is told, as by Spark's worker: it knows how to stop what it started.
    if (child_ != 0 && grace > 0) kill(child_, SIGTERM);
  }
  if (child_ != 0 && grace == 0) kill(-child_, SIGKILL);
  kill_time_ = std::min(kill_time_, Now() + grace);
}

// Looks again halfway to the deadline, so that a renewal is seen long before the backstop is due.
// The backstop covers a shim that is stopped, or stuck on a disk: its death kills the job.
void Supervisor::CheckLease() {
  const int64_t now = Now();
  if (now < lease_check_time_) return;
  const int64_t deadline = ReadLeaseDeadline(kLeaseDescriptor);
  const bool expired = now >= deadline;
  if (expired) Stop(Ending::kLeaseExpired, 0);
  const itimerspec backstop = AlarmAt(expired ? 0 : deadline + kBackstopDelay);
  timer_settime(backstop_, TIMER_ABSTIME, &backstop, nullptr);
  const int64_t halfway = now + std::max((deadline - now) / 2, 50 * kMillisecond);
  lease_check_time_ = expired ? kNever : std::min(deadline, halfway);
}

// Orphans become our children, so the tree holds even what has detached itself.
void Supervisor::SignalTree(int signal) const {
  if (child_ != 0) kill(child_, signal);
  const pid_t self = getpid();
  const auto is_child = [self](const ProcessEntry& entry) { return entry.parent == self; };
  for (const ProcessEntry& entry : FindProcessTrees(is_child)) kill(entry.pid, signal);
}

bool Supervisor::Capture(Output& output) {
  static std::array<char, size_t{64} << 10> buffer;
  const ssize_t size = read(output.pipe[0], buffer.data(), buffer.size());
  if (size <= 0) return false;
  const std::string_view bytes(buffer.data(), static_cast<size_t>(size));
  output.log.Append(bytes);
  output.tail.append(Last(bytes, kTailSize));
  output.tail = std::string(Last(output.tail, kTailSize));
  return true;
}

bool Supervisor::WriteStatus() const {
  const size_t size = offsetof(Status, stderr_tail) + status_.tail_size;
  return pwrite(kRecordDescriptor, &status_, size, 0) == static_cast<ssize_t>(size);
}

void Supervisor::WriteUsage() const {
  const Usage usage = AsRoot([this] { return group_.Measure(); });
  const off_t place = lseek(kRecordDescriptor, -static_cast<off_t>(sizeof usage), SEEK_END);
  [[maybe_unused]] const ssize_t kept = pwrite(kRecordDescriptor, &usage, sizeof usage, place);
}

void Supervisor::Finish() {
  AsRoot([this] {
    group_.Remove();
    return true;
  });
  if (plan_.leased && lease_check_time_ != kNever) timer_delete(backstop_);
  status_.end_time_ms = WallMillis();
  for (Output* output : {&stdout_, &stderr_}) {
    // Bounded, because the job may have handed its pipe to a process that is not ours.
    int reads_left = 1024;
    while (reads_left > 0 && Capture(*output)) --reads_left;
    output->log.Flush();
  }
  status_.ending = ending_;
  const std::string_view printed = Last(stdout_.tail, plan_.errors_on_stdout ? kTailSize / 2 : 0);
  const std::string tail =
      std::string(Last(stderr_.tail, kTailSize - printed.size())).append(printed);
  status_.tail_size = static_cast<uint32_t>(tail.size());
  std::ranges::copy(tail, status_.stderr_tail.begin());
  // Only a copy-on-write file system can refuse this. The exit then waits here for room.
  struct stat record{};
  while (!WriteStatus() && fstat(kRecordDescriptor, &record) == 0 && record.st_nlink > 0) {
    poll(nullptr, 0, 500);
  }
  while (stdout_.log.CompressSome() || stderr_.log.CompressSome()) {
  }
}

}  // namespace kindling::shim
