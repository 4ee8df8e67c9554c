#include "master/explanations.h"

#include "kindling/pb/addresses.h"
#include "master/bookings.h"
#include "master/demands.h"
#include "master/ownership.h"
#include "master/queries.h"
#include "master/shuffle_data.h"
#include "master/spark_versions.h"
#include "master/validation.h"

namespace kindling::master {
namespace {

constexpr int kMostExecutorsPreviewed = 1000;

static_assert(static_cast<int>(scheduler::Obstacle::kMaxDrivers) == pb::WaitReason::MAX_DRIVERS,
              "the two enumerations are in one order");

pb::WaitReason ToReason(const scheduler::Reason& reason) {
  pb::WaitReason converted;
  converted.set_kind(static_cast<pb::WaitReason::Kind>(reason.obstacle));
  converted.set_text(reason.text);
  for (const auto& [worker_id, verdict] : reason.workers) {
    pb::KeyValue& entry = *converted.add_workers();
    entry.set_key(worker_id);
    entry.set_value(verdict);
  }
  return converted;
}

}  // namespace

Explanations::Explanations(const Turn& turn, const Fleet& fleet, Placement& placement,
                           const DriverLifecycle& drivers, const DriverLinks& links)
    : turn_(turn), fleet_(fleet), placement_(placement), drivers_(drivers), links_(links) {}

std::optional<pb::WaitReason> Explanations::ReasonOf(const Driver& driver, Memo& memo) {
  if (!driver.waiting() || drivers_.IsBackingOff(driver)) return ReasonOf(driver);
  const auto [entry, is_new] = memo.try_emplace(DemandOf(driver.record));
  if (is_new) entry->second = WhyWaiting(driver, scheduler::Detail::kSummary);
  return entry->second;
}

std::optional<pb::WaitReason> Explanations::ReasonOf(const Driver& driver) {
  if (driver.waiting()) return WhyWaiting(driver, scheduler::Detail::kSummary);
  if (auto reason = WhyNotStarted(driver.attempt())) return reason;
  const Application* application = ApplicationOf(driver);
  if (application == nullptr || !application->executors.empty()) return std::nullopt;
  Reasons reasons = ReasonsOf(*application);
  if (reasons.empty()) return std::nullopt;
  reasons.at(0).set_text("its application has no executor: " + reasons.at(0).text());
  return std::move(reasons.at(0));
}

Explanations::Reasons Explanations::ReasonsOf(const Application& application,
                                              scheduler::Detail detail) {
  Reasons reasons;
  if (application.ended()) return reasons;
  if (!links_.attached(application)) {
    const HostPort address = ToHostPort(application.record.driver_address());
    reasons.Add()->set_kind(pb::WaitReason::DRIVER_UNREACHABLE);
    reasons.at(0).set_text("the master cannot reach its driver at " + address.ToString());
  }
  for (const auto& [profile_id, reason] :
       placement_.Updated().Explain(application.record.sequence(), detail)) {
    (*reasons.Add() = ToReason(reason)).set_profile_id(profile_id);
  }
  return reasons;
}

Result<rpc::Message> Explanations::Explain(const pb::Explain& request) {
  const auto detail =
      request.by_worker() ? scheduler::Detail::kByWorker : scheduler::Detail::kSummary;
  const Driver* driver = turn_.state().drivers().Find(request.id());
  const Application* application =
      driver != nullptr ? ApplicationOf(*driver) : turn_.state().applications().Find(request.id());
  pb::Explanation explanation;
  if (application != nullptr) {
    explanation.set_id(application->record.id());
    explanation.set_state(WithoutPrefix(ApplicationState_Name(application->record.state())));
    *explanation.mutable_reasons() = ReasonsOf(*application, detail);
    for (const uint32_t number : application->executors) {
      auto reason = WhyNotStarted(application->executor(number));
      if (!reason) continue;
      *explanation.add_reasons() = std::move(*reason);
      break;
    }
  } else if (driver != nullptr) {
    explanation.set_id(driver->record.id());
    explanation.set_state(WithoutPrefix(DriverState_Name(driver->record.state())));
    if (driver->waiting()) *explanation.add_reasons() = WhyWaiting(*driver, detail);
    if (auto reason = WhyNotStarted(driver->attempt()))
      *explanation.add_reasons() = std::move(*reason);
  } else {
    return UnknownId("driver or application", request.id());
  }
  return explanation;
}

Result<rpc::Message> Explanations::Try(const pb::DryRun& request,
                                       const runtime::Principal& caller) {
  pb::RequestSubmitDriver submit;
  *submit.mutable_description() = request.description();
  KINDLING_ASSIGN(Submission submission, ReadSubmission(submit, turn_.options()));
  KINDLING_TRY(ChooseSpark(turn_, submission));
  Attribute(submission, caller);
  const pb::DriverRecord& record = submission.record;
  scheduler::Scheduler& scheduler = placement_.Updated();
  KINDLING_TRY(CheckQueue(record.terms(), submission.user, scheduler.queues()));

  const scheduler::DriverDemand driver = DemandOf(record);
  scheduler::ApplicationDemand application{
      .terms = driver.terms,
      .driver = driver.need,
      .cores_left = submission.max_cores.value_or(turn_.settings().default_cores)};
  pb::ResourceProfile profile;
  *profile.mutable_shape() = record.executor_shape();
  if (record.has_executor_shape()) application.profiles = {DemandOf(profile, 0)};
  const scheduler::Preview preview = scheduler.Try(driver, application);

  pb::DryRunResult result;
  result.set_spark_version(record.spark_version());
  result.set_queue(record.terms().queue());
  *result.mutable_driver()->mutable_shape() = record.shape();
  if (!preview.driver_worker.empty()) result.mutable_driver()->set_worker_id(preview.driver_worker);
  for (const scheduler::Plan::Executor& executor : preview.executors) {
    if (result.executors_size() == kMostExecutorsPreviewed) break;
    pb::DryRunResult::Placed& placed = *result.add_executors();
    placed.set_worker_id(executor.worker_id);
    (*placed.mutable_shape() = record.executor_shape())
        .set_cores(static_cast<int32_t>(executor.cores));
  }
  if (!preview.reason.text.empty()) *result.mutable_reason() = ToReason(preview.reason);
  return result;
}

pb::QueueList Explanations::Queues() {
  const scheduler::Scheduler& scheduler = placement_.Updated();
  const bool is_shared = turn_.settings().fair_sharing || !scheduler.queues().empty();
  pb::QueueList list;
  for (const scheduler::QueueUsage& queue : scheduler.Usage()) {
    pb::QueueView& view = *list.add_queues();
    view.set_name(queue.name);
    view.set_weight(queue.spec.weight);
    *view.mutable_guarantee() = ShapeOf(queue.spec.guarantee);
    *view.mutable_limit() = ShapeOf(queue.spec.limit);
    view.mutable_users()->Add(queue.spec.users.begin(), queue.spec.users.end());
    view.set_order(is_shared && queue.spec.order == scheduler::QueueOrder::kFair ? "fair" : "fifo");
    *view.mutable_used() = ShapeOf(queue.used);
    view.set_share(queue.share);
    view.set_waiting_drivers(queue.waiting_drivers);
    view.set_applications(queue.applications);
  }
  return list;
}

pb::Demand Explanations::Demand() {
  pb::Demand demand;
  for (const scheduler::UnmetDemand& unmet : placement_.Updated().Unmet()) {
    pb::Demand::Unmet& entry = *demand.add_unmet();
    *entry.mutable_shape() = ShapeOf(unmet.need);
    entry.set_constraints(unmet.constraints);
    entry.set_spark_version(unmet.spark_version);
    entry.set_drivers(unmet.drivers);
    entry.set_executors(unmet.executors);
    entry.set_open_ended_applications(unmet.open_ended);
  }
  for (const auto& [id, worker] : turn_.state().workers()) {
    const WorkerLink& link = fleet_.link(id);
    if (!link.connected() || link.idle_since_ms == 0) continue;
    if (ShuffleDataAtStake(turn_, worker, link)) continue;
    pb::Demand::Idle& idle = *demand.add_idle_workers();
    idle.set_worker_id(id);
    idle.set_host(worker.record.address().host());
    idle.set_since_ms(link.idle_since_ms);
  }
  return demand;
}

pb::WaitReason Explanations::WhyWaiting(const Driver& driver, scheduler::Detail detail) {
  if (drivers_.IsBackingOff(driver)) {
    return ToReason({scheduler::Obstacle::kBackingOff, "backing off: " + driver.record.message()});
  }
  return ToReason(
      placement_.Updated().Explain(driver.record.sequence(), DemandOf(driver.record), detail));
}

std::optional<pb::WaitReason> Explanations::WhyNotStarted(const ProcessKey& key) const {
  const pb::ProcessRecord* process = turn_.state().FindProcess(key);
  if (process == nullptr || process->has_exit()) return std::nullopt;
  const auto& delays = fleet_.link(process->worker_id()).delays;
  const auto delay = delays.find(key);
  if (delay == delays.end()) return std::nullopt;
  pb::WaitReason reason;
  reason.set_kind(pb::WaitReason::PREPARING);
  const bool is_driver = key.kind == pb::ProcessId::DRIVER;
  if (!is_driver) reason.set_profile_id(process->profile_id());
  reason.set_text(fmt::format("{} worker, {}, {}",
                              is_driver ? "its" : fmt::format("executor {}'s", key.number),
                              process->worker_id(), delay->second));
  return reason;
}

const Application* Explanations::ApplicationOf(const Driver& driver) const {
  const Application* application =
      turn_.state().applications().Find(driver.record.application_id());
  return application == nullptr || application->ended() ? nullptr : application;
}

}  // namespace kindling::master
