#include "master/process_reports.h"

#include <algorithm>
#include <set>

#include "master/endings.h"

namespace kindling::master {
namespace {

constexpr size_t kLongestDelayText = 1000;

const pb::ProcessRecord* FindLive(const Worker& worker, const ProcessKey& key) {
  const auto found = worker.live.find(key);
  return found == worker.live.end() ? nullptr : found->second;
}

void NoteDelay(WorkerLink& link, const ProcessKey& key, const std::string& waiting_for) {
  if (waiting_for.empty()) {
    link.delays.erase(key);
  } else {
    link.delays[key] = waiting_for.substr(0, kLongestDelayText);
  }
}

}  // namespace

ProcessReports::ProcessReports(Turn& turn, Fleet& fleet, DriverLifecycle& drivers,
                               ApplicationLifecycle& applications, ExecutorLifecycle& executors)
    : turn_(turn),
      fleet_(fleet),
      drivers_(drivers),
      applications_(applications),
      executors_(executors) {}

void ProcessReports::Apply(const Worker& worker, const pb::ProcessReport& report) {
  const std::string& worker_id = worker.record.id();
  const ProcessKey key = ProcessKey::Of(report.id());
  int64_t& latest = fleet_.link(worker_id).latest_report_nanos;
  latest = std::max(latest, report.boot_clock_nanos());
  NoteDelay(fleet_.link(worker_id), key, report.waiting_for());
  if (const pb::ProcessRecord* live = FindLive(worker, key)) {
    pb::ProcessRecord record = *live;
    if (report.has_pid()) record.set_pid(report.pid());
    record.set_reported_boot_clock_nanos(report.boot_clock_nanos());
    if (report.has_start_time_ms()) record.set_start_time_ms(report.start_time_ms());
    if (report.has_exit()) {
      *record.mutable_exit() = report.exit();
      Finish(std::move(record));
    } else if (report.has_pid() && record.state() == pb::PROCESS_LAUNCHING) {
      record.set_state(pb::PROCESS_RUNNING);
      const pb::ProcessRecord& started = turn_.Note(std::move(record));
      if (key.kind == pb::ProcessId::EXECUTOR) executors_.OnStarted(started);
    }
  } else {
    auto& strays = fleet_.link(worker_id).strays;
    if (report.has_exit()) {
      strays.erase(key);
    } else {
      strays[key] = report.booking();
    }
    turn_.Touch(worker_id);
  }
  // An earlier master's launch can arrive after the worker has listed its scratch folders for us.
  if (key.kind == pb::ProcessId::EXECUTOR) applications_.AddHost(key.owner_id, worker_id);
  if (!report.has_exit()) return;
  pb::ExitStored stored;
  *stored.mutable_id() = report.id();
  fleet_.Order(worker_id, std::move(stored));
}

bool ProcessReports::IsUnwanted(const Worker& worker, const pb::ProcessReport& report) {
  const pb::ProcessRecord* live = FindLive(worker, ProcessKey::Of(report.id()));
  return !report.has_exit() && (live == nullptr || live->kill_requested());
}

std::vector<ProcessKey> ProcessReports::Missing(const Worker& worker, const Reports& reports) {
  std::set<ProcessKey> reported;
  for (const pb::ProcessReport& report : reports) reported.insert(ProcessKey::Of(report.id()));
  std::vector<ProcessKey> missing;
  for (const auto& [key, process] : worker.live) {
    if (!reported.contains(key)) missing.push_back(key);
  }
  return missing;
}

void ProcessReports::LaunchAgain(const ProcessKey& key) {
  const pb::ProcessRecord* process = turn_.state().FindProcess(key);
  if (process == nullptr || process->has_exit()) return;
  if (process->has_pid()) {
    GiveUp(key, pb::Exit::WORKER_LOST, "the worker no longer knows it");
  } else if (process->kill_requested() || process->state() == pb::PROCESS_DECOMMISSIONED) {
    GiveUp(key, pb::Exit::NOT_DELIVERED, "it was stopped before its launch arrived");
  } else if (key.kind == pb::ProcessId::DRIVER) {
    drivers_.SendLaunch(*process);
  } else {
    executors_.SendLaunch(*process);
  }
}

void ProcessReports::GiveUp(const ProcessKey& key, pb::Exit::Cause cause,
                            const std::string& message) {
  const pb::ProcessRecord* process = turn_.state().FindProcess(key);
  if (process == nullptr || process->has_exit()) return;
  pb::ProcessRecord record = *process;
  record.mutable_exit()->set_cause(cause);
  record.mutable_exit()->set_message(message);
  record.mutable_exit()->set_time_ms(turn_.now_ms());
  Finish(std::move(record));
}

void ProcessReports::Finish(pb::ProcessRecord record) {
  const ProcessKey key = ProcessKey::Of(record.id());
  // A driver may have ended by itself while the news, or our kill, was on its way.
  if (key.kind == pb::ProcessId::DRIVER && record.has_eviction() && Succeeded(record)) {
    record.clear_eviction();
    record.clear_kill_requested();
  }
  if (record.has_eviction()) {
    record.mutable_exit()->set_cause(pb::Exit::EVICTED);
    record.mutable_exit()->set_message(record.eviction().reason());
  }
  record.set_state(FinalState(record));
  const pb::ProcessRecord& ended = turn_.Record(std::move(record));
  if (key.kind == pb::ProcessId::DRIVER) {
    applications_.OnDriverExit(ended);
    drivers_.OnExit(ended);
  } else if (turn_.state().applications().Find(key.owner_id) != nullptr) {
    executors_.OnExit(ended);
  } else {
    return turn_.Erase(key);  // it outlasted its application's retention
  }
  const ClusterState& state = turn_.state();
  while (std::ssize(state.EndedProcessesOf(key)) > turn_.settings().retained_processes) {
    turn_.Erase(ProcessKey{key.kind, key.owner_id, *state.EndedProcessesOf(key).begin()});
  }
}

}  // namespace kindling::master
