#include "sim/cluster/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "kindling/base/log.h"

namespace kindling::sim {
namespace {

using Cause = runtime::ProcessExit::Cause;

bool IsDriver(const Process& process) {
  return process.spec.key.kind == runtime::ProcessKey::Kind::kDriver;
}

std::string Name(const Process& process) {
  return fmt::format("{} on {}", ToString(process.spec.key), process.table->machine().name());
}

bool Succeeded(const Process* run) { return run->exit && run->exit->code == 0; }

bool HasEnded(pb::DriverState state) {
  return state == pb::DRIVER_FINISHED || state == pb::DRIVER_KILLED || state == pb::DRIVER_FAILED ||
         state == pb::DRIVER_ERROR;
}

}  // namespace

void Checker::CheckStep() {
  for (const Process* process : changed_) {
    if (process->job == nullptr) continue;  // never spawned
    if (process->live() && !process->verdict) CheckSpawn(*process);
    const bool stopped =
        process->verdict || (process->exit && process->exit->cause == Cause::kLeaseExpired);
    if (stopped && stops_checked_.insert(process).second) CheckStop(*process);
  }
  changed_.clear();
}

void Checker::CheckSpawn(const Process& process) {
  const auto [first, is_new] = spawned_.emplace(process.spec.key, &process);
  if (!is_new) Report(kRanTwice, Name(process) + " has run before, as " + Name(*first->second));
  Claim(process.spec.key.owner_id, *process.job);
  CheckCapacity(*process.table);
  if (IsDriver(process)) CheckDriverSpawn(process);
}

void Checker::CheckDriverSpawn(const Process& process) {
  const Job& job = *process.job;
  for (const Process* earlier : job.runs) {
    if (earlier == &process) continue;
    const std::string pair = Name(*earlier) + " and " + Name(process);
    if (earlier->live()) Report(kTwoCopies, pair);
    if (!job.plan.supervise) Report(kRanTwice, "unsupervised, as " + pair);
    if (Succeeded(earlier) && !earlier->table->DisturbedSince(job.submitted_at)) {
      Report(kRanTwice, "again after a success, as " + pair);
    }
    if (earlier->spec.key.number > process.spec.key.number) {
      Report(kWrongId, "attempts out of order: " + pair);
    }
  }
}

void Checker::CheckCapacity(const ProcessTable& table) {
  int cores = 0;
  int64_t memory_mib = 0;
  for (const Process& process : table.processes()) {
    if (!process.live()) continue;
    const JobPlan& plan = process.job->plan;
    cores += IsDriver(process) ? plan.cores : plan.application.value().executor_cores;
    memory_mib +=
        IsDriver(process) ? plan.memory_mib : plan.application.value().executor_memory_mib;
  }
  if (cores > cores_ || memory_mib > memory_mib_) {
    Report(kOvercommitted,
           fmt::format("{} runs {} cores and {} MiB", table.machine().name(), cores, memory_mib));
  }
}

void Checker::CheckStop(const Process& process) {
  const Job& job = *process.job;
  if (job.kill_requested || process.table->shutting_down()) return;
  if (IsDriver(process)) {
    if (!job.plan.keep_on_disconnect && process.table->DisturbedSince(job.submitted_at)) return;
  } else {
    const Application& application = *process.application;
    if (severity_ == Severity::kAny || application.completed || !application.driver->alive() ||
        std::ranges::contains(application.given_back, process.spec.key.number)) {
      return;
    }
  }
  Report(kNeedlessStop, Name(process));
}

// One job for each id, and one driver id for each job.
void Checker::Claim(const std::string& id, const Job& job) {
  const size_t owner = job_by_id_.emplace(id, job.number).first->second;
  if (owner != job.number) {
    Report(kWrongId, fmt::format("{} names jobs {} and {}", id, owner, job.number));
  }
  if (!id.starts_with("driver")) return;
  const std::string& first = driver_id_by_job_.emplace(job.number, id).first->second;
  if (first != id) Report(kWrongId, fmt::format("job {} is {} and {}", job.number, first, id));
}

void Checker::CheckAcknowledgement(const Job& job) { Claim(job.driver_id.value(), job); }

void Checker::CheckUsage(const pb::WorkerView& worker) {
  const pb::Capacity& used = worker.used();
  if (used.cores() < 0 || used.cores() > cores_ || used.memory_mib() < 0 ||
      used.memory_mib() > memory_mib_) {
    Report(kOvercommitted, fmt::format("the master books {} cores and {} MiB on {}", used.cores(),
                                       used.memory_mib(), worker.record().id()));
  }
}

void Checker::AuditDriver(const Job& job, const pb::DriverRecord* record,
                          const ProcessTable* last_host) {
  if (!job.driver_id) {
    if (!job.refusal) Report(kLeftBehind, fmt::format("job {} got no answer", job.number));
    return;
  }
  const std::string& id = *job.driver_id;
  if (record == nullptr) return Report(kLostSubmission, "the master does not know " + id);
  if (!HasEnded(record->state())) {
    return Report(kLeftBehind, id + " is " + pb::DriverState_Name(record->state()));
  }
  AuditExit(job, *record, last_host);
}

void Checker::AuditExit(const Job& job, const pb::DriverRecord& record,
                        const ProcessTable* last_host) {
  const std::string verdict =
      fmt::format("{} is {} with code {} ({})", record.id(), pb::DriverState_Name(record.state()),
                  record.exit_code(), record.message());
  if (record.state() == pb::DRIVER_KILLED) {
    if (!job.kill_requested) Report(kWrongOutcome, verdict + ", but nobody asked");
    return;
  }
  if (record.state() == pb::DRIVER_FINISHED) {
    if (job.runs.empty() || !Succeeded(job.runs.back()) || record.exit_code() != 0) {
      Report(kWrongOutcome, verdict + ", but its last run did not succeed");
    }
    return;
  }
  const bool retries_for_ever = job.plan.supervise && record.max_attempts() == 0;
  if (retries_for_ever && !job.kill_requested) {
    return Report(kWrongOutcome, verdict + ", though it is supervised");
  }
  if (last_host != nullptr && last_host->DisturbedSince(job.submitted_at)) return;
  if (job.runs.empty()) return Report(kLostSubmission, verdict + ", and never ran");
  const std::optional<runtime::ProcessExit>& exit = job.runs.back()->exit;
  if (!exit || record.state() != pb::DRIVER_FAILED || exit->code != record.exit_code() ||
      exit->code == 0) {
    Report(kWrongOutcome,
           fmt::format("{}, but it exited with {}", verdict, exit ? exit->code.value_or(-1) : -1));
  }
}

void Checker::AuditApplication(const Job& job, const Application& application,
                               const pb::ApplicationRecord* record) {
  if (application.driver->alive()) {
    Report(kLeftBehind, application.driver->name() + " still waits for a master or an executor");
  }
  if (severity_ == Severity::kBrief && application.removed && !job.kill_requested) {
    Report(kNeedlessStop, application.driver->name() + " was told: " + *application.removed);
  }
  if (!application.id) return;
  const std::string& id = *application.id;
  if (record == nullptr) return Report(kLostSubmission, "the master does not know " + id);
  if (record->state() == pb::APPLICATION_FINISHED && !application.completed) {
    Report(kWrongOutcome, id + " is FINISHED, but its driver never finished");
  }
}

void Checker::AuditMachine(const ProcessTable& table, Duration calm_since) {
  const std::string& machine = table.machine().name();
  for (const Process& process : table.processes()) {
    if (process.live()) Report(kLeftBehind, Name(process) + " is running");
  }
  for (const std::string& leftover : table.Leftovers()) {
    Report(kLeftBehind, fmt::format("{} on {}", leftover, machine));
  }
  if (severity_ == Severity::kBrief && table.DisturbedSince(calm_since)) {
    Report(kNeedlessStop, machine + " lost its lease to a brief fault");
  }
}

void Checker::Report(std::string_view promise, std::string_view detail) {
  violations_.push_back(fmt::format("{}: {} (seed {}, at {:.3f} s)", promise, detail, world_.seed(),
                                    std::chrono::duration<double>(world_.now()).count()));
  log::Error("VIOLATION: {}", violations_.back());
}

}  // namespace kindling::sim
