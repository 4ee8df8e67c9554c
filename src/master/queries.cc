#include "master/queries.h"

#include <algorithm>
#include <optional>

#include "kindling/base/text.h"
#include "kindling/base/version.h"
#include "master/ownership.h"
#include "master/shuffle_data.h"
#include "master/spark_versions.h"

namespace kindling::master {
namespace {

constexpr uint32_t kLongestPage = 1000;
constexpr size_t kMostScanned = 20'000;
constexpr size_t kMostExecutorsShown = 20'000;

// Walks a map from the cursor, adding to the page each entry that `add` accepts. Returns the key
// from which to go on, unless the map has ended.
template <class Map, class Add>
std::optional<typename Map::key_type> Walk(const Map& entries, const pb::Page& page,
                                           const std::optional<typename Map::key_type>& cursor,
                                           const Add& add) {
  const auto walk = [&](auto entry, const auto& end) -> std::optional<typename Map::key_type> {
    uint32_t room = page.limit() == 0 ? kLongestPage : std::min(page.limit(), kLongestPage);
    for (size_t scanned = 0; entry != end; ++entry, ++scanned) {
      if (room == 0 || scanned == kMostScanned) return entry->first;
      if (add(entry->second)) --room;
    }
    return std::nullopt;
  };
  if (!page.newest_first()) {
    return walk(cursor ? entries.lower_bound(*cursor) : entries.begin(), entries.end());
  }
  return walk(std::make_reverse_iterator(cursor ? entries.upper_bound(*cursor) : entries.end()),
              entries.rend());
}

template <class Entry, class List, class Add>
Result<> WalkRoster(const Roster<Entry>& roster, const pb::Page& page, List& list, const Add& add) {
  std::optional<uint64_t> cursor;
  if (!page.cursor().empty()) {
    const Result<int64_t> sequence = ParseInteger(page.cursor(), 0, INT64_MAX);
    if (!sequence) return Fail(ErrorCode::kInvalid, "{} is not a cursor", Quoted(page.cursor()));
    cursor = *sequence;
  }
  const std::optional<uint64_t> next = Walk(roster.all(), page, cursor, add);
  if (next) list.set_next_cursor(std::to_string(*next));
  return {};
}

bool IsAmong(int state, const google::protobuf::RepeatedField<int>& states) {
  return states.empty() || std::ranges::contains(states, state);
}

bool Contains(const std::string& name, const std::string& lower_part) {
  return lower_part.empty() || ToLower(name).contains(lower_part);
}

void CopyBriefly(const pb::DriverRecord& record, pb::DriverRecord& brief) {
  brief.set_id(record.id());
  brief.set_state(record.state());
  brief.set_main_class(record.main_class());
  *brief.mutable_shape() = record.shape();
  brief.set_submit_time_ms(record.submit_time_ms());
  if (record.has_worker_id()) brief.set_worker_id(record.worker_id());
}

}  // namespace

Failure UnknownId(std::string_view kind, std::string_view id) {
  return Fail(ErrorCode::kNotFound, "there is no {} {}, or it is no longer retained", kind,
              Quoted(id));
}

Queries::Queries(const Turn& turn, const Fleet& fleet, Explanations& explanations)
    : turn_(turn), fleet_(fleet), explanations_(explanations), start_time_ms_(turn.now_ms()) {}

pb::BoundPortsResponse Queries::Ports() const { return PortsOf(turn_.options()); }

pb::BoundPortsResponse PortsOf(const MasterOptions& options) {
  pb::BoundPortsResponse ports;
  ports.set_web_ui_port(options.web_ui_port);
  if (options.rest_port) ports.set_rest_port(*options.rest_port);
  return ports;
}

pb::ClusterSummary Queries::Cluster() const {
  const ClusterState& state = turn_.state();
  pb::ClusterSummary summary;
  summary.set_url(turn_.url());
  summary.set_web_ui_url(turn_.options().web_ui_url);
  summary.set_version(std::string(Version()));
  for (const std::string& version : SparkOnOffer(turn_)) summary.add_spark_versions(version);
  summary.set_leader_url(turn_.url());
  for (const HostPort& standby : turn_.options().standbys()) {
    summary.add_standby_urls("spark://" + standby.ToString());
  }
  summary.set_epoch(turn_.term().epoch());
  summary.set_start_time_ms(start_time_ms_);
  summary.set_workers(static_cast<uint32_t>(state.workers().size()));
  for (const auto& [id, worker] : state.workers()) {
    if (fleet_.StateOf(worker) != pb::WORKER_ALIVE) continue;
    const pb::Capacity used = fleet_.Used(worker);
    summary.set_alive_workers(summary.alive_workers() + 1);
    summary.set_cores(summary.cores() + worker.record.capacity().cores());
    summary.set_cores_used(summary.cores_used() + used.cores());
    summary.set_memory_mib(summary.memory_mib() + worker.record.capacity().memory_mib());
    summary.set_memory_used_mib(summary.memory_used_mib() + used.memory_mib());
  }
  summary.set_running_drivers(state.CountDrivers(pb::DRIVER_RUNNING));
  summary.set_waiting_drivers(state.drivers().active_count() - summary.running_drivers());
  summary.set_active_applications(state.applications().active_count());
  summary.set_waiting_applications(std::ranges::count_if(
      state.applications().all(),
      [](const auto& entry) { return entry.second.record.state() == pb::APPLICATION_WAITING; }));
  return summary;
}

pb::WorkerView Queries::ViewOf(const Worker& worker) const {
  const pb::WorkerState state = fleet_.StateOf(worker);
  const WorkerLink& link = fleet_.link(worker.record.id());
  pb::WorkerView view;
  *view.mutable_record() = worker.record;
  view.mutable_record()->clear_token();
  view.mutable_record()->set_state(state);
  *view.mutable_used() = fleet_.Used(worker);
  view.set_last_heartbeat_ms(link.heard_ms);
  const std::string& unfit_reason = fleet_.UnfitReason(worker);
  if (state == pb::WORKER_ALIVE && !unfit_reason.empty()) view.set_unfit_reason(unfit_reason);
  if (const size_t processes = worker.live.size() + link.strays.size(); processes > 0) {
    view.set_removal_blocker(
        fmt::format("{} process{} there", processes, processes == 1 ? " runs" : "es run"));
  } else if (auto at_stake = ShuffleDataAtStake(turn_, worker, link)) {
    view.set_removal_blocker(std::move(*at_stake));
  } else if (worker.record.state() == pb::WORKER_ALIVE) {
    view.set_removal_blocker("it is not draining, so it may get work at any moment");
  }
  return view;
}

pb::ApplicationView Queries::ViewOf(const Application& application) {
  pb::ApplicationView view;
  *view.mutable_record() = application.record;
  view.set_cores_granted(application.held.cores);
  view.set_live_executors(static_cast<uint32_t>(application.executors.size()));
  return view;
}

Result<rpc::Message> Queries::List(const pb::ListWorkers& request) const {
  pb::WorkerList list;
  const auto add = [&](const Worker& worker) {
    const bool wanted = IsAmong(fleet_.StateOf(worker), request.states());
    if (wanted) *list.add_workers() = ViewOf(worker);
    return wanted;
  };
  if (request.has_id()) {
    if (const Worker* worker = turn_.state().FindWorker(request.id())) add(*worker);
    return list;
  }
  const std::string& cursor = request.page().cursor();
  const auto next = Walk(turn_.state().workers(), request.page(),
                         cursor.empty() ? std::nullopt : std::optional(cursor), add);
  if (next) list.set_next_cursor(*next);
  return list;
}

Result<rpc::Message> Queries::List(const pb::ListDrivers& request) const {
  const std::string name_part = ToLower(request.name_contains());
  pb::DriverList list;
  Explanations::Memo memo;
  KINDLING_TRY(WalkRoster(turn_.state().drivers(), request.page(), list, [&](const Driver& driver) {
    const pb::DriverRecord& record = driver.record;
    if (!IsAmong(record.state(), request.states()) || !Contains(record.name(), name_part) ||
        (request.has_queue() && record.terms().queue() != ToLower(request.queue())) ||
        (request.has_worker_id() && record.worker_id() != request.worker_id())) {
      return false;
    }
    pb::DriverView& view = *list.add_drivers();
    if (request.brief()) {
      CopyBriefly(record, *view.mutable_record());
    } else {
      *view.mutable_record() = record;
    }
    if (record.state() == pb::DRIVER_RUNNING) {
      *view.add_attempts() = *turn_.state().FindProcess(driver.attempt());
    }
    if (request.with_reasons()) {
      if (auto reason = explanations_.ReasonOf(driver, memo)) *view.mutable_reason() = *reason;
    }
    return true;
  }));
  return list;
}

Result<rpc::Message> Queries::List(const pb::ListApplications& request) const {
  const std::string name_part = ToLower(request.name_contains());
  pb::ApplicationList list;
  const auto add = [&](const Application& application) {
    const pb::ApplicationRecord& record = application.record;
    const bool wanted =
        IsAmong(record.state(), request.states()) && Contains(record.name(), name_part) &&
        (!request.has_queue() || record.terms().queue() == ToLower(request.queue())) &&
        (!request.has_user() || record.user() == request.user());
    if (!wanted) return false;
    pb::ApplicationView& view = *list.add_applications();
    view = ViewOf(application);
    if (request.with_reasons()) *view.mutable_reasons() = explanations_.ReasonsOf(application);
    return true;
  };
  KINDLING_TRY(WalkRoster(turn_.state().applications(), request.page(), list, add));
  return list;
}

Result<rpc::Message> Queries::GetDriver(const std::string& id) const {
  const Driver* driver = turn_.state().drivers().Find(id);
  if (driver == nullptr) return UnknownId("driver", id);
  pb::DriverView view;
  *view.mutable_record() = driver->record;
  for (const pb::ProcessRecord* attempt : turn_.state().ProcessesOf(pb::ProcessId::DRIVER, id)) {
    *view.add_attempts() = *attempt;
  }
  if (auto reason = explanations_.ReasonOf(*driver)) *view.mutable_reason() = *reason;
  return view;
}

Result<rpc::Message> Queries::GetApplication(const std::string& id) const {
  const Application* application = turn_.state().applications().Find(id);
  if (application == nullptr) return UnknownId("application", id);
  pb::ApplicationView view = ViewOf(*application);
  *view.mutable_reasons() = explanations_.ReasonsOf(*application);
  const auto executors = turn_.state().ProcessesOf(pb::ProcessId::EXECUTOR, id);
  for (const pb::ProcessRecord* executor :
       std::span(executors).last(std::min(executors.size(), kMostExecutorsShown))) {
    *view.add_executors() = *executor;
  }
  return view;
}

pb::DriverStatusResponse Queries::Status(const std::string& driver_id) const {
  const Driver* driver = turn_.state().drivers().Find(driver_id);
  pb::DriverStatusResponse status;
  status.set_found(driver != nullptr);
  if (driver == nullptr) return status;
  const pb::DriverRecord& record = driver->record;
  status.set_state(record.state());
  if (const auto reason = explanations_.ReasonOf(*driver)) status.set_waiting(reason->text());
  if (record.has_worker_id()) {
    status.set_worker_id(record.worker_id());
    *status.mutable_worker_address() = record.worker_address();
  }
  if (record.state() == pb::DRIVER_FAILED || record.state() == pb::DRIVER_ERROR) {
    const pb::ProcessRecord* attempt = turn_.state().FindProcess(driver->attempt());
    const std::string output = attempt != nullptr ? attempt->exit().stderr_tail() : "";
    status.set_failure(fmt::format("Driver {} {}{}{}", driver_id, record.message(),
                                   output.empty() ? "" : kBeforeOutput, output));
  }
  return status;
}

pb::ArtifactsInUse Queries::Artifacts() const {
  pb::ArtifactsInUse in_use;
  for (const auto& [sha256, drivers] : turn_.state().artifacts()) in_use.add_sha256(sha256);
  return in_use;
}

}  // namespace kindling::master
