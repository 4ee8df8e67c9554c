#include "worker/processes.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "kindling/base/log.h"
#include "kindling/worker/job_account.h"

namespace kindling::worker {
namespace {

using namespace std::chrono_literals;
using Cause = runtime::ProcessExit::Cause;

constexpr Duration kExecutorGrace = 10s;  // fixed in Spark too
constexpr int kSpawnFailuresBeforeRest = 3;
constexpr Duration kRestAfterSpawnFailures = 30s;
constexpr size_t kLongestVerdict = 900;
constexpr Duration kRemarkableDelay = 1s;

std::string JavaHomeIn(const google::protobuf::RepeatedPtrField<pb::KeyValue>& environment) {
  std::string home;
  for (const pb::KeyValue& variable : environment) {
    if (variable.key() == "JAVA_HOME") home = variable.value();
  }
  return home;
}

void AddTo(pb::Capacity& total, const pb::Capacity& booking) {
  total.set_cores(total.cores() + booking.cores());
  total.set_memory_mib(total.memory_mib() + booking.memory_mib());
  for (const pb::ResourceAddresses& resource : booking.resources()) {
    auto& known = *total.mutable_resources();
    const auto same = std::ranges::find(known, resource.name(), &pb::ResourceAddresses::name);
    (same == known.end() ? known.Add() : &*same)->MergeFrom(resource);
  }
}

bool IsWithin(const pb::Capacity& used, const pb::Capacity& capacity) {
  std::set<std::pair<std::string, std::string>> free;
  for (const pb::ResourceAddresses& resource : capacity.resources()) {
    for (const std::string& address : resource.addresses()) free.emplace(resource.name(), address);
  }
  for (const pb::ResourceAddresses& resource : used.resources()) {
    for (const std::string& address : resource.addresses()) {
      if (free.erase({resource.name(), address}) == 0) return false;
    }
  }
  return used.cores() <= capacity.cores() && used.memory_mib() <= capacity.memory_mib();
}

// The verdict on a process that was stopped before it ran. One that only had the bad luck to meet a
// worker that is leaving can run elsewhere, even if it is not supervised.
pb::Exit NeverRan(pb::Exit verdict) {
  if (verdict.cause() == pb::Exit::EXITED) {
    return Verdict(pb::Exit::NOT_STARTED, "killed before it started");
  }
  if (verdict.cause() == pb::Exit::WORKER_LOST) verdict.set_cause(pb::Exit::NOT_DELIVERED);
  return verdict;
}

pb::Exit Translate(const runtime::ProcessExit& ended) {
  pb::Exit exit;
  switch (ended.cause) {
    case Cause::kExited:
      exit.set_cause(pb::Exit::EXITED);
      break;
    case Cause::kStopped:
      if (!exit.ParseFromString(ended.verdict)) exit.Clear();
      exit.set_cause(exit.cause());
      if (!ended.code) exit = NeverRan(std::move(exit));
      break;
    case Cause::kLeaseExpired:
      exit = Verdict(pb::Exit::LEASE_EXPIRED, "its worker lost touch with the master");
      break;
    case Cause::kRejected:
    case Cause::kSpawnFailed:
      exit.set_cause(pb::Exit::NOT_STARTED);
      break;
    case Cause::kLost:
      exit.set_cause(pb::Exit::WORKER_LOST);
      break;
  }
  if (ended.code) exit.set_code(*ended.code);
  if (ended.signal != 0) exit.set_signal(ended.signal);
  if (!ended.message.empty() && exit.message().empty()) exit.set_message(ended.message);
  if (ended.code != 0 && !ended.stderr_tail.empty()) exit.set_stderr_tail(ended.stderr_tail);
  exit.set_time_ms(ToMillis(ended.time));
  if (ended.cpu > Duration::zero()) exit.set_cpu_ms(ToMillis(ended.cpu));
  if (ended.peak_memory.bytes > 0) exit.set_peak_memory_bytes(ended.peak_memory.bytes);
  if (ended.out_of_memory) exit.set_out_of_memory(true);
  return exit;
}

}  // namespace

pb::Exit Verdict(pb::Exit::Cause cause, std::string message) {
  pb::Exit verdict;
  verdict.set_cause(cause);
  message.resize(std::min(message.size(), kLongestVerdict));
  if (!message.empty()) verdict.set_message(std::move(message));
  return verdict;
}

Processes::Processes(runtime::Loop& loop, const WorkerOptions& options,
                     const redact::Redactor& redactor, Machine machine, Delegate& delegate)
    : loop_(loop),
      options_(options),
      redactor_(redactor),
      machine_(machine),
      delegate_(delegate),
      commands_(options, redactor, machine.processes),
      java_homes_(loop, options.java_version, std::bind_front(&Processes::OnJavaAnswered, this)) {}

void Processes::Adopt() {
  runtime::ProcessHost::Observer observer{
      lifetime_.Guard([this](const auto& key, const auto& start) { OnStarted(key, start); }),
      lifetime_.Guard([this](const auto& key, const auto& exit) { OnExited(key, exit); }),
      lifetime_.Guard([this](const std::string& reason) {
        machine_fault_ = reason;
        delegate_.OnFitnessChanged();
      })};
  for (const runtime::AdoptedProcess& found : machine_.processes.Adopt(std::move(observer))) {
    pb::LaunchDetails details;
    if (!details.ParseFromString(found.note)) details.Clear();
    Process& process = Add(found.key, std::move(details));
    process.phase = Phase::kSpawned;
    if (found.start) {
      process.report.set_pid(found.start->pid);
      process.report.set_start_time_ms(ToMillis(found.start->time));
    }
    if (found.exit) {
      End(found.key, Translate(*found.exit));
    } else {
      log::Info("Adopted {}, pid {}", worker::Describe(found.key), process.report.pid());
    }
  }
}

Processes::Process& Processes::Add(const ProcessKey& key, pb::LaunchDetails details) {
  Process& process = processes_[key];
  *process.report.mutable_id() = IdOf(key);
  *process.report.mutable_booking() = details.booking();
  process.details = std::move(details);
  return process;
}

bool Processes::Admit(const ProcessKey& key, pb::LaunchDetails details) {
  if (Knows(key)) return false;
  Add(key, std::move(details));
  if (final_verdict_) End(key, NeverRan(*final_verdict_));
  return !final_verdict_;
}

Result<runtime::Workspace> Processes::Prepare(const ProcessKey& key, const std::string& submitter) {
  KINDLING_ASSIGN(const auto account, ChooseAccount(options_, submitter));
  if (account) log::Info("Running {} as the user {}", worker::Describe(key), account->name);
  auto workspace = machine_.folder.Prepare(key, account);
  if (!workspace) CountSpawnFailure(workspace.error().message);
  return workspace;
}

void Processes::Launch(const ProcessKey& key, const pb::LaunchDriver& launch,
                       const HostPort& master) {
  pb::LaunchDetails details;
  *details.mutable_booking() = launch.booking();
  details.set_leased(launch.leased());
  for (const pb::KeyValue& property : launch.description().properties()) {
    if (property.key() == "spark.app.name") details.set_application_name(property.value());
  }
  if (!Admit(key, std::move(details))) return;
  StageWhenJavaAnswers(key, JavaHomeIn(launch.description().environment()),
                       [this, key, launch, &master] {
                         const Result<> begun = StageDriver(key, launch, master);
                         if (!processes_.at(key).staging) OnStaged(key, begun);
                       });
}

void Processes::StageWhenJavaAnswers(const ProcessKey& key, std::string java_home,
                                     runtime::Task stage) {
  Process& process = processes_.at(key);
  if (!java_home.starts_with('/') || java_homes_.HasJustAnswered(java_home)) {
    stage();
  } else {
    process.awaited_java_home = std::move(java_home);
    process.stage = std::move(stage);
  }
  if (process.phase == Phase::kStaging) WatchForDelay(key);
}

void Processes::OnJavaAnswered(const std::string& java_home) {
  for (auto& [key, process] : processes_) {
    if (process.stage && process.awaited_java_home == java_home) {
      std::exchange(process.stage, nullptr)();
    }
  }
}

void Processes::WatchForDelay(const ProcessKey& key) {
  Process& process = processes_.at(key);
  process.delay_timer = loop_.After(kRemarkableDelay, [this, key, &process] {
    const std::string delay =
        process.staging ? redact::Redactor::MaskUrls(process.staging->Describe())
                        : "has no answer from the file system of JAVA_HOME, " +
                              Quoted(redactor_.MaskValue("JAVA_HOME", process.awaited_java_home));
    if (delay != process.report.waiting_for()) {
      log::Info("{} has not started, as this worker {}", worker::Describe(key), delay);
      process.report.set_waiting_for(delay);
      delegate_.OnChanged(process.report);
    }
    WatchForDelay(ProcessKey(key));
  });
}

void Processes::Process::EndStaging(Phase next) {
  phase = next;
  stage = nullptr;
  staging.reset();
  delay_timer.Cancel();
  report.clear_waiting_for();
}

Result<> Processes::StageDriver(const ProcessKey& key, const pb::LaunchDriver& launch,
                                const HostPort& master) {
  Process& process = processes_.at(key);
  KINDLING_ASSIGN(const runtime::Workspace workspace, Prepare(key, launch.submitter()));
  KINDLING_ASSIGN(const DriverFiles files, PlanDriverFiles(launch.description(), workspace.folder));
  KINDLING_ASSIGN(process.spec, commands_.ForDriver(launch, workspace, files));
  if (files.copies.empty()) return {};
  process.staging =
      std::make_unique<Staging>(loop_, machine_.stager, master, files, workspace.account,
                                [this, key](const Result<>& outcome) { OnStaged(key, outcome); });
  return {};
}

void Processes::Launch(const ProcessKey& key, const pb::LaunchExecutor& launch) {
  pb::LaunchDetails details;
  *details.mutable_booking() = launch.booking();
  details.set_application_name(launch.application_name());
  details.set_user(launch.user());
  details.set_profile_id(launch.profile_id());
  *details.mutable_command() = redactor_.Mask(launch.command());
  if (!Admit(key, std::move(details))) return;
  StageWhenJavaAnswers(key, JavaHomeIn(launch.command().environment()),
                       [this, key, launch] { OnStaged(key, StageExecutor(key, launch)); });
}

Result<> Processes::StageExecutor(const ProcessKey& key, const pb::LaunchExecutor& launch) {
  KINDLING_ASSIGN(const runtime::Workspace workspace, Prepare(key, launch.submitter()));
  if (machine_.shuffle != nullptr) {
    KINDLING_TRY(machine_.shuffle->Grant(key.owner_id, workspace.scratch));
  }
  KINDLING_ASSIGN(processes_.at(key).spec, commands_.ForExecutor(launch, workspace));
  return {};
}

void Processes::OnStaged(const ProcessKey& key, const Result<>& outcome) {
  if (!outcome) return FailToStart(key, outcome.error());
  Process& process = processes_.at(key);
  const bool was_delayed = process.report.has_waiting_for();
  process.EndStaging(Phase::kReady);
  if (was_delayed) delegate_.OnChanged(process.report);
  SpawnReady();
}

void Processes::SpawnReady() {
  for (const auto& [key, process] : processes_) {
    if (process.phase != Phase::kReady) continue;
    if (Fits(key, {Phase::kSpawned, Phase::kStopping})) {
      Spawn(key);
    } else if (!Fits(key, {Phase::kSpawned})) {
      End(key, Verdict(pb::Exit::NOT_DELIVERED, "it does not fit beside what the worker runs"));
    }
  }
}

bool Processes::Fits(const ProcessKey& key, std::initializer_list<Phase> beside) const {
  pb::Capacity used = processes_.at(key).details.booking();
  for (const auto& [other_key, other] : processes_) {
    if (!std::ranges::contains(beside, other.phase)) continue;
    if (IsDriver(key) && IsDriver(other_key) && other_key.owner_id == key.owner_id) return false;
    AddTo(used, other.details.booking());
  }
  return IsWithin(used, options_.capacity);
}

void Processes::Spawn(const ProcessKey& key) {
  Process& process = processes_.at(key);
  runtime::ProcessSpec spec = std::exchange(process.spec, {});
  spec.key = key;
  spec.leased = process.details.leased();
  spec.note = process.details.SerializeAsString();
  if (spec.leased && loop_.Now() >= machine_.processes.lease_deadline()) {
    return End(key, LeaseVerdict());
  }
  const Result<> started = machine_.processes.Start(spec);
  if (started) {
    process.phase = Phase::kSpawned;
    return;
  }
  const Error& cause = started.error();
  if (cause.code != ErrorCode::kInvalid && cause.code != ErrorCode::kTooLarge) {
    CountSpawnFailure(cause.message);
  }
  FailToStart(key, cause);
}

void Processes::Stop(const ProcessKey& key, const pb::Exit& verdict) {
  const auto found = processes_.find(key);
  if (found == processes_.end() || found->second.phase == Phase::kEnded) return;
  Process& process = found->second;
  if (process.phase == Phase::kStaging || process.phase == Phase::kReady) {
    return End(key, NeverRan(verdict));
  }
  Duration grace = IsDriver(key) ? options_.settings.driver_terminate_timeout : kExecutorGrace;
  if (verdict.cause() == pb::Exit::LEASE_EXPIRED) grace = Duration::zero();
  if (process.phase == Phase::kSpawned) log::Info("Stopping {}", worker::Describe(key));
  process.phase = Phase::kStopping;
  machine_.processes.Stop(key, grace, verdict.SerializeAsString());
}

void Processes::Stop(const Filter& filter, const pb::Exit& verdict) {
  for (const auto& [key, process] : processes_) {
    if (filter(key, process.details)) Stop(key, verdict);
  }
}

void Processes::StopForGood(const pb::Exit& verdict) {
  final_verdict_ = verdict;
  Stop([](const auto&, const auto&) { return true; }, verdict);
}

void Processes::FollowMaster() {
  for (auto& [key, process] : processes_) {
    if (process.staging) process.staging->FollowMaster();
  }
}

void Processes::RenewLease(runtime::Instant deadline) {
  if (loop_.Now() >= machine_.processes.lease_deadline()) {
    Stop([](const auto&, const auto& details) { return details.leased(); }, LeaseVerdict());
  }
  machine_.processes.SetLeaseDeadline(deadline);
}

pb::Exit Processes::LeaseVerdict() const {
  return Translate({.cause = Cause::kLeaseExpired, .time = loop_.WallNow()});
}

void Processes::OnStarted(const ProcessKey& key, const runtime::ProcessStart& start) {
  pb::ProcessReport& report = processes_.at(key).report;
  report.set_pid(start.pid);
  report.set_start_time_ms(ToMillis(start.time));
  spawn_failures_ = 0;
  delegate_.OnChanged(report);
  log::Info("Started {}, pid {}", worker::Describe(key), start.pid);
}

void Processes::OnExited(const ProcessKey& key, const runtime::ProcessExit& exit) {
  pb::Exit translated = Translate(exit);
  if (exit.cause == Cause::kSpawnFailed) CountSpawnFailure(exit.message);
  if (exit.cause == Cause::kSpawnFailed || exit.cause == Cause::kRejected) {
    translated.set_message(
        fmt::format("the worker at {}: {}", options_.address.ToString(), exit.message));
  }
  // A JVM that cannot reach its driver ends in an uncaught exception.
  if (exit.cause == Cause::kExited && exit.code == 1 && !IsDriver(key)) {
    if (const auto diagnosis = delegate_.Diagnose(key)) translated.MergeFrom(*diagnosis);
  }
  End(key, std::move(translated));
  SpawnReady();
}

void Processes::FailToStart(const ProcessKey& key, const Error& cause) {
  pb::Exit exit;
  exit.set_cause(pb::Exit::NOT_STARTED);
  exit.set_message(fmt::format("the worker at {}: {}", options_.address.ToString(),
                               redact::Redactor::MaskUrls(cause.message)));
  End(key, std::move(exit));
}

void Processes::End(const ProcessKey& key, pb::Exit exit) {
  Process& process = processes_.at(key);
  if (!exit.has_time_ms()) exit.set_time_ms(ToMillis(loop_.WallNow()));
  log::Info("{} {}{}{}", worker::Describe(key),
            exit.has_code() ? fmt::format("ended with code {}", exit.code()) : "is over",
            exit.message().empty() ? "" : ": ", exit.message());
  *process.report.mutable_exit() = std::move(exit);
  process.EndStaging(Phase::kEnded);
  process.spec = {};
  options_.jvm_planner->OnEnded(key);
  if (!IsDriver(key)) {
    pb::WorkerStatus::Process& finished = finished_executors_.emplace_back();
    *finished.mutable_report() = process.report;
    finished.mutable_report()->mutable_exit()->clear_stderr_tail();
    *finished.mutable_details() = process.details;
    if (std::ssize(finished_executors_) > options_.settings.worker_retained_executors) {
      finished_executors_.pop_front();
    }
  }
  delegate_.OnChanged(process.report);
}

// After a rest the worker gets one more try, and rests again if that fails too.
void Processes::CountSpawnFailure(const std::string& cause) {
  if (++spawn_failures_ < kSpawnFailuresBeforeRest) return;
  spawn_fault_ = fmt::format("{} launches in a row have failed: {}", spawn_failures_, cause);
  spawn_fault_timer_ = loop_.After(kRestAfterSpawnFailures, [this] {
    spawn_fault_.clear();
    delegate_.OnFitnessChanged();
  });
  delegate_.OnFitnessChanged();
}

const std::string& Processes::unfit_reason() const {
  return machine_fault_.empty() ? spawn_fault_ : machine_fault_;
}

void Processes::Forget(const ProcessKey& key) {
  const auto found = processes_.find(key);
  if (found == processes_.end() || found->second.phase != Phase::kEnded) return;
  machine_.processes.Forget(key);
  processes_.erase(found);
}

bool Processes::AnyLive(const Filter& filter) const {
  return std::ranges::any_of(processes_, [&](const auto& entry) {
    return entry.second.phase != Phase::kEnded && filter(entry.first, entry.second.details);
  });
}

std::vector<pb::ProcessReport> Processes::Reports() const {
  std::vector<pb::ProcessReport> reports;
  reports.reserve(processes_.size());
  for (const auto& [key, process] : processes_) reports.push_back(process.report);
  return reports;
}

void Processes::Describe(pb::WorkerStatus& status) const {
  for (const auto& [key, process] : processes_) {
    if (process.phase == Phase::kEnded) continue;
    AddTo(*status.mutable_used(), process.details.booking());
    pb::WorkerStatus::Process& shown =
        IsDriver(key) ? *status.add_drivers() : *status.add_executors();
    *shown.mutable_report() = process.report;
    *shown.mutable_details() = process.details;
  }
  status.mutable_finished_executors()->Assign(finished_executors_.begin(),
                                              finished_executors_.end());
}

}  // namespace kindling::worker
