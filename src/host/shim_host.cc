#include "host/shim_host.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <utility>

#include "host/files.h"
#include "kindling/base/log.h"
#include "kindling/base/text.h"
#include "kindling/platform/accounts.h"
#include "kindling/platform/memory_file.h"
#include "kindling/platform/spawn.h"
#include "kindling/shim/folder_listing.h"

namespace kindling::host {
namespace {

using runtime::ProcessExit;
using runtime::ProcessKey;
using Cause = ProcessExit::Cause;

constexpr Duration kPauseBetweenHunts = std::chrono::milliseconds(20);
// One round can miss a process, as its environment reads as empty during an exec.
constexpr int kFewestQuietRounds = 2;
// A dying process holds its groups until its memory is freed. A job's own subgroups do for good.
constexpr int kMostQuietRounds = 1500;
constexpr Duration kPauseBetweenReads = std::chrono::seconds(1);

// As when the worker is out of descriptors. To call that job lost could make it run twice.
bool MayBeReadLater(const Error& error) {
  return error.code != ErrorCode::kNotFound && error.code != ErrorCode::kDamaged;
}

WallTime TimeOf(int64_t millis) { return WallTime(std::chrono::milliseconds(millis)); }

std::optional<runtime::ProcessStart> StartOf(const shim::Status& status) {
  if (status.pid <= 0) return std::nullopt;
  return runtime::ProcessStart{status.pid, TimeOf(status.start_time_ms)};
}

// A job that gets over the loss of a child still has `out_of_memory`, but needs no explanation.
void AddUsage(const shim::Usage& usage, ProcessExit& exit) {
  exit.cpu = std::chrono::microseconds(usage.cpu_micros);
  exit.peak_memory = {usage.peak_memory_bytes};
  exit.out_of_memory = usage.out_of_memory_kills > 0;
  if (!exit.out_of_memory || exit.code == 0) return;
  exit.message = fmt::format("out of memory: the kernel killed {} at a peak of {}",
                             exit.signal == SIGKILL ? "it" : "a process that it started",
                             FormatSize(exit.peak_memory));
  if (usage.memory_limit_bytes == 0) return;
  exit.message += fmt::format(". Its limit is {}, the heap plus memoryOverhead",
                              FormatSize({usage.memory_limit_bytes}));
}

ControlGroups OpenControlGroups(const Settings& settings) {
  Result<ControlGroups> groups = Fail(ErrorCode::kDenied, "spark.kindling.worker.cgroups is false");
  if (settings.cgroups_enabled) groups = ControlGroups::Open("");
  if (settings.memory_limits_enabled && !(groups && groups->has_memory_controller())) {
    log::Warn("Jobs get no memory limits, as this worker can make no such control groups: {}",
              groups ? "it has no memory controller" : groups.error().message);
  } else if (!groups) {
    log::Info("Jobs run without control groups, so CPU is not weighed by booked cores: {}",
              groups.error().message);
  }
  return groups.value_or(ControlGroups());
}

// Of a record that has an ending.
ProcessExit ExitOf(const ProcessRecord::Contents& record) {
  const shim::Status& status = record.status;
  ProcessExit exit{.signal = status.signal,
                   .verdict = record.verdict,
                   .stderr_tail = std::string(status.stderr_tail.data(),
                                              std::min<size_t>(status.tail_size, shim::kTailSize)),
                   .time = TimeOf(status.end_time_ms)};
  if (status.code >= 0) exit.code = status.code;
  AddUsage(record.usage, exit);
  if (status.ending == shim::Ending::kStopped) exit.cause = Cause::kStopped;
  if (status.ending == shim::Ending::kLeaseExpired) exit.cause = Cause::kLeaseExpired;
  if (status.ending == shim::Ending::kSetupFailed) {
    exit.cause = Cause::kRejected;
    exit.message = fmt::format("cannot unpack an archive: {}", Trim(exit.stderr_tail));
  }
  if (status.ending == shim::Ending::kSpawnFailed) {
    exit.cause = status.error_number == E2BIG ? Cause::kRejected : Cause::kSpawnFailed;
    exit.message = FailWithErrno("cannot start the JVM", status.error_number).error().message;
  }
  return exit;
}

Result<> CheckStrings(const runtime::ProcessSpec& spec) {
  const auto has_zero = [](std::string_view text) { return text.contains('\0'); };
  if (std::ranges::any_of(spec.command, has_zero) || has_zero(spec.banner)) {
    return Fail(ErrorCode::kInvalid, "an argument or property holds a zero byte");
  }
  for (const auto& [name, value] : spec.environment) {
    if (has_zero(name) || has_zero(value) || name.empty() || name.contains('=')) {
      return Fail(ErrorCode::kInvalid, "the variable {} cannot be passed on", Quoted(name));
    }
  }
  return {};
}

shim::Rotation RotationOf(const Settings& settings) {
  const int64_t seconds = std::max<int64_t>(ToMillis(settings.rolling_interval) / 1000, 1);
  return {.max_bytes = settings.rolling_strategy == "size" ? settings.rolling_max_size.bytes : 0,
          .interval_seconds = settings.rolling_strategy == "time" ? seconds : 0,
          .retained_files = settings.rolling_max_retained_files,
          .compress = settings.rolling_compression ? 1 : 0};
}

}  // namespace

ShimHost::ShimHost(platform::EventLoop& loop, runtime::Random& random,
                   const MachineOptions& options, LocalFolder& folder, Janitor& janitor)
    : loop_(loop), random_(random), options_(options), folder_(folder), janitor_(janitor) {}

Result<> ShimHost::Open() {
  if (const std::string shim = options_.libexec_folder + "/kindling-shim"; !IsProgram(shim)) {
    return Fail(ErrorCode::kNotFound, "{} is missing from this installation", shim);
  }
  KINDLING_ASSIGN(const std::string boot_id, ReadWholeFile("/proc/sys/kernel/random/boot_id"));
  boot_id_ = Trim(boot_id);
  groups_ = OpenControlGroups(options_.settings);

  // Running shims hold this file open, so it is never replaced. A deadline is void after a reboot.
  KINDLING_ASSIGN(lease_, platform::File::Open(folder_.layout().lease(), O_RDWR | O_CREAT));
  const std::string stamp = EncodeLines("lease", {boot_id_});
  KINDLING_ASSIGN(const std::string found, lease_.ReadAt(shim::kLeaseDeadlineSize, stamp.size()));
  if (found != stamp) return lease_.Write(std::string(shim::kLeaseDeadlineSize, '\0') + stamp);
  lease_deadline_ = runtime::Instant(Duration(shim::ReadLeaseDeadline(lease_.descriptor())));
  return {};
}

void ShimHost::SetLeaseDeadline(runtime::Instant deadline) {
  if (shim::WriteLeaseDeadline(lease_.descriptor(), deadline.time_since_epoch().count())) {
    lease_deadline_ = deadline;
  } else {
    log::Error("Cannot renew the lease: {}", FailWithErrno(lease_.path(), errno).error().message);
  }
}

ProcessRecord ShimHost::RecordOf(const ProcessKey& key) const {
  return ProcessRecord(folder_.layout().records() + "/" + FileNameOf(key));
}

std::vector<runtime::AdoptedProcess> ShimHost::Adopt(Observer observer) {
  observer_ = std::move(observer);
  std::vector<runtime::AdoptedProcess> adopted;
  for (const std::string& name : shim::ListFolder(folder_.layout().records())) {
    const auto key = KeyOfFileName(name);
    if (!key) continue;
    if (auto process = AdoptOne(*key)) {
      folder_.Hold(*key);
      adopted.push_back(std::move(*process));
    } else {
      RecordOf(*key).Remove();
    }
  }
  folder_.RemoveStrayScratch();
  janitor_.Start(observer_.on_unfit);
  return adopted;
}

// Nullopt for a process that never ran, or whose record a power loss has taken.
std::optional<runtime::AdoptedProcess> ShimHost::AdoptOne(const ProcessKey& key) {
  const ProcessRecord record = RecordOf(key);
  auto events = record.OpenEvents();
  const bool shim_lives = events && DrainEvents(*events);
  const auto read = record.Read();  // after that, so that a dead shim's last word is in it
  if (!shim_lives && !read && read.error().code == ErrorCode::kDamaged) return std::nullopt;
  if (!read) log::Warn("{}", read.error().message);
  const ProcessRecord::Contents contents = read.value_or(ProcessRecord::Contents());

  runtime::AdoptedProcess process{key, contents.origin.note, StartOf(contents.status)};
  const ProcessExit lost{.cause = Cause::kLost, .time = loop_.WallNow()};
  if (shim_lives) {
    Watch(key, {.tag = contents.origin.tag,
                .start_told = process.start.has_value(),
                .events = std::move(*events)});
  } else if (contents.status.ending != shim::Ending::kNone) {
    process.exit = ExitOf(contents);
  } else if (contents.origin.boot_id != boot_id_) {
    process.exit = lost;
    process.exit->message = read ? "its machine restarted" : read.error().message;
  } else if (contents.status.pid != 0) {
    live_[key].tag = contents.origin.tag;
    ProcessExit exit = lost;
    exit.message = "its supervisor, kindling-shim, was killed while the worker was away";
    if (HasOutlivedLease(contents.origin)) exit.cause = Cause::kLeaseExpired;
    HuntOrphans(key, {.tag = contents.origin.tag}, std::move(exit));
  } else {
    return std::nullopt;
  }
  return process;
}

Result<std::string> ShimHost::FindJava(const std::string& preferred_home) {
  std::string preferred = preferred_home + "/bin/java";
  if (preferred_home.starts_with('/') && IsProgram(preferred)) return preferred;
  KINDLING_ASSIGN(Java java, host::FindJava(options_.java));
  return std::move(java.program);
}

Result<> ShimHost::Start(const runtime::ProcessSpec& spec) {
  KINDLING_TRY(CheckStrings(spec));
  const std::string folder = folder_.layout().WorkingFolder(spec.key);
  const auto write_files = [&]() -> Result<> {
    for (const auto& [name, contents] : spec.files) {
      KINDLING_TRY(WriteNewFile(fmt::format("{}/{}", folder, name), contents));
    }
    return {};
  };
  KINDLING_TRY(platform::ActAs(spec.account, write_files));
  auto live = SpawnShim(spec);
  if (!live) {
    RecordOf(spec.key).Remove();
    return Failure(live.error());
  }
  Watch(spec.key, std::move(*live));
  return {};
}

shim::Plan ShimHost::PlanOf(const runtime::ProcessSpec& spec, const std::string& tag) const {
  shim::Plan plan{.rotation = RotationOf(options_.settings),
                  .isolation = groups_.FoldersOf(tag),
                  .leased = spec.leased,
                  .errors_on_stdout = spec.errors_on_stdout,
                  .default_grace_nanos = options_.settings.driver_terminate_timeout.count(),
                  .banner = spec.banner};
  if (spec.account) plan.identity = {spec.account->uid, spec.account->gid, spec.account->groups};
  Properties environment = spec.environment;
  environment[std::string(kTagVariable)] = tag;
  for (const auto& [name, value] : environment) {
    plan.environment.push_back(fmt::format("{}={}", name, value));
  }
  plan.isolation.cores = spec.cores;
  plan.isolation.memory_limit_bytes = spec.memory_limit.bytes;
  for (const auto& [target, archive] : spec.archives) {
    plan.commands.push_back({options_.libexec_folder + "/kindling-unpack", archive, target});
  }
  plan.commands.push_back(spec.command);
  return plan;
}

Result<ShimHost::Live> ShimHost::SpawnShim(const runtime::ProcessSpec& spec) {
  Live live{.tag = random_.Token()};
  KINDLING_ASSIGN(const auto plan, platform::MemoryFile("the shim's plan",
                                                        shim::EncodePlan(PlanOf(spec, live.tag))));

  const ProcessRecord record = RecordOf(spec.key);
  KINDLING_ASSIGN(const auto files, record.Create({boot_id_, live.tag, spec.note, spec.leased}));
  KINDLING_ASSIGN(live.events, record.OpenEvents());
  platform::SpawnRequest request{
      .command = {options_.libexec_folder + "/kindling-shim", FileNameOf(spec.key)},
      .environment = {{std::string(kTagVariable), live.tag}},
      .folder = folder_.layout().WorkingFolder(spec.key),
      .descriptors = {{shim::kPlanDescriptor, plan.descriptor()},
                      {shim::kRecordDescriptor, files.record.descriptor()},
                      {shim::kEventsDescriptor, files.events.descriptor()},
                      {shim::kOrdersDescriptor, files.orders.descriptor()},
                      {shim::kLeaseDescriptor, lease_.descriptor()}}};
  if (const auto zone = options_.java.environment.find("TZ");
      zone != options_.java.environment.end()) {
    request.environment.insert(*zone);  // for the names and times of rotated logs
  }
  sigfillset(&request.blocked_signals);
  KINDLING_ASSIGN(live.shim, platform::Spawn(std::move(request)));
  return live;
}

void ShimHost::Watch(const ProcessKey& key, Live live) {
  live.pending =
      loop_.WatchReadable(live.events.descriptor(), [this, key] { OnEvents(ProcessKey(key)); });
  live_.emplace(key, std::move(live));
}

void ShimHost::OnEvents(const ProcessKey& key) {
  Live& live = live_.at(key);
  const bool shim_lives = DrainEvents(live.events);
  const auto read = RecordOf(key).Read();
  if (!read && !shim_lives && MayBeReadLater(read.error())) {
    log::Warn("Will try again to learn how {} ended: {}", FileNameOf(key), read.error().message);
    live.pending = loop_.After(kPauseBetweenReads, [this, key] { OnEvents(ProcessKey(key)); });
    return;
  }
  const ProcessRecord::Contents contents = read.value_or(ProcessRecord::Contents());
  const auto start = StartOf(contents.status);
  if (start && !std::exchange(live.start_told, true)) observer_.on_started(key, *start);
  if (shim_lives) return;

  live.pending.Cancel();
  if (contents.status.ending != shim::Ending::kNone) return Finish(key, ExitOf(contents));
  ProcessExit exit{.code = 128 + SIGKILL,
                   .signal = SIGKILL,
                   .message = "its supervisor, kindling-shim, was killed",
                   .time = loop_.WallNow()};
  if (!read) {
    exit = {.cause = Cause::kLost, .message = read.error().message, .time = exit.time};
  } else if (contents.status.pid == 0) {
    exit = {.cause = Cause::kSpawnFailed,
            .message = "kindling-shim ended at once; after an upgrade, restart the worker",
            .time = exit.time};
  }
  if (exit.cause == Cause::kExited && HasOutlivedLease(contents.origin)) {
    exit.cause = Cause::kLeaseExpired;
  }
  OrphanHunt hunt{.tag = live.tag};
  if (live.shim != 0)
    hunt.sessions = {live.shim};  // not reaped yet, so the number is still its own
  HuntOrphans(key, std::move(hunt), std::move(exit));
}

// A shim that is stuck when the lease runs out has the kernel kill it.
bool ShimHost::HasOutlivedLease(const ProcessRecord::Origin& origin) const {
  return origin.leased && loop_.Now() >= lease_deadline_;
}

void ShimHost::HuntOrphans(const ProcessKey& key, OrphanHunt hunt, ProcessExit exit) {
  hunt.groups = groups_.ListFoldersOf(hunt.tag);
  runtime::Compute(
      loop_, [hunt = std::move(hunt)] { return KillOrphans(hunt); },
      lifetime_.Guard([this, key, exit = std::move(exit)](OrphanHunt outcome) {
        if (outcome.quiet_rounds >= kFewestQuietRounds) {
          if (groups_.Remove(outcome.tag) || outcome.quiet_rounds >= kMostQuietRounds) {
            return Finish(key, exit);
          }
          outcome.sessions.clear();  // they are empty, and their numbers free for others
        }
        live_.at(key).pending = loop_.After(
            kPauseBetweenHunts, [this, key, outcome, exit] { HuntOrphans(key, outcome, exit); });
      }));
}

void ShimHost::Finish(const ProcessKey& key, const ProcessExit& exit) {
  // The shim closes its FIFO only by exiting, so this wait is short.
  const pid_t shim = live_.at(key).shim;
  while (shim != 0 && waitpid(shim, nullptr, 0) < 0 && errno == EINTR) {
  }
  live_.erase(key);
  observer_.on_exited(key, exit);
}

void ShimHost::Stop(const ProcessKey& key, Duration grace, const std::string& verdict) {
  if (!live_.contains(key)) return;
  const Result<> ordered = RecordOf(key).OrderStop(grace, verdict);
  if (ordered) return;
  // Someone has deleted the record. The tag still leads to the shim and all below it.
  log::Warn("Killing {} outright: {}", FileNameOf(key), ordered.error().message);
  loop_.Offload([tag = live_.at(key).tag] { KillOrphans({.tag = tag}); }, [] {});
}

void ShimHost::Forget(const ProcessKey& key) {
  folder_.Release(key);
  RecordOf(key).Remove();
}

}  // namespace kindling::host
