#include "master/fleet.h"

#include "kindling/base/log.h"
#include "kindling/base/text.h"
#include "master/bookings.h"

namespace kindling::master {
namespace {

constexpr size_t kComplaintsToSetAside = 2;
constexpr Duration kSetAsideTime = std::chrono::minutes(5);

scheduler::Labels LabelsOf(const pb::WorkerRecord& record) {
  scheduler::Labels labels = scheduler::ParseLabels(record.labels()).value_or(scheduler::Labels());
  labels.try_emplace("host", ToLower(record.address().host()));
  for (const std::string& version : record.spark_versions()) {
    std::string& versions = labels[scheduler::kSparkLabel];
    versions += (versions.empty() ? "" : "|") + ToLower(version);
  }
  return labels;
}

}  // namespace

Fleet::Fleet(Turn& turn) : turn_(turn) {
  // An earlier term may have renewed a lease at its very end.
  for (const auto& [id, worker] : turn_.state().workers()) {
    links_[id].heard = turn_.loop().Now();
    turn_.Touch(id);
  }
}

WorkerLink& Fleet::Attach(const std::string& worker_id, rpc::RpcEndpointRef ref) {
  WorkerLink& attached = links_[worker_id];
  if (attached.ref.connection() != ref.connection()) {
    Detach(worker_id, "the worker registered again");
  }
  sessions_[ref.connection()] = worker_id;
  attached.latest_session = ref.connection();
  attached.ref = std::move(ref);
  attached.strays.clear();
  attached.latest_report_nanos = 0;
  turn_.Touch(worker_id);
  return attached;
}

void Fleet::Detach(const std::string& worker_id, const std::string& reason) {
  WorkerLink& detached = link(worker_id);
  if (!detached.connected()) return;
  sessions_.erase(detached.ref.connection());
  turn_.Disconnect(std::exchange(detached.ref, {}), reason);
  detached.strays.clear();
  detached.delays.clear();
  turn_.Touch(worker_id);
}

void Fleet::Forget(const Worker& worker) {
  Detach(worker.record.id(), "the worker was removed");
  links_.erase(worker.record.id());
  turn_.Erase(worker);
}

void Fleet::DisconnectAll(const std::string& reason) {
  for (const auto& [connection, worker_id] : sessions_) link(worker_id).ref.Disconnect(reason);
}

void Fleet::Broadcast(const rpc::Message& message) {
  for (const auto& [connection, worker_id] : sessions_) turn_.Send(link(worker_id).ref, message);
}

const Worker* Fleet::WorkerAt(rpc::ConnectionId connection) const {
  const auto found = sessions_.find(connection);
  return found == sessions_.end() ? nullptr : turn_.state().FindWorker(found->second);
}

pb::Capacity Fleet::Used(const Worker& worker) const {
  pb::Capacity used;
  for (const auto& [key, process] : worker.live) Add(used, process->booking());
  for (const auto& [key, booking] : link(worker.record.id()).strays) Add(used, booking);
  return used;
}

pb::WorkerState Fleet::StateOf(const Worker& worker) const {
  const pb::WorkerState state = worker.record.state();
  const bool is_away = state == pb::WORKER_ALIVE && !link(worker.record.id()).connected();
  return is_away ? pb::WORKER_UNKNOWN : state;
}

const std::string& Fleet::UnfitReason(const Worker& worker) const {
  const WorkerLink& known = link(worker.record.id());
  return known.unfit_reason.empty() ? known.set_aside_reason : known.unfit_reason;
}

scheduler::WorkerOffer Fleet::OfferOf(const Worker& worker) const {
  const pb::Capacity& capacity = worker.record.capacity();
  scheduler::WorkerOffer offer{.capacity = AmountsOf(capacity),
                               .free = AmountsOf(Remainder(capacity, Used(worker))),
                               .labels = LabelsOf(worker.record)};
  pb::Capacity drivers;
  for (const auto& [key, process] : worker.live) {
    if (key.kind == pb::ProcessId::DRIVER) Add(drivers, process->booking());
    offer.settling |= process->has_eviction();
  }
  offer.headroom = AmountsOf(Remainder(capacity, drivers));
  if (worker.record.has_drain()) {
    offer.unavailable = "draining";
  } else if (StateOf(worker) != pb::WORKER_ALIVE) {
    offer.unavailable = "not connected";
  } else if (!UnfitReason(worker).empty()) {
    offer.unavailable = "taking no work: " + UnfitReason(worker);
  }
  return offer;
}

const pb::ProcessRecord& Fleet::Book(const ProcessKey& key, const std::string& worker_id,
                                     const pb::Shape& shape, int32_t profile_id) {
  const Worker& worker = turn_.state().worker(worker_id);
  pb::ProcessRecord record;
  *record.mutable_id() = key.ToId();
  record.set_worker_id(worker_id);
  *record.mutable_booking() =
      master::Book(Remainder(worker.record.capacity(), Used(worker)), shape);
  record.set_profile_id(profile_id);
  record.set_state(pb::PROCESS_LAUNCHING);
  record.set_launch_time_ms(turn_.now_ms());
  return turn_.Record(std::move(record));
}

void Fleet::Kill(const ProcessKey& key) {
  const pb::ProcessRecord* process = turn_.state().FindProcess(key);
  if (process == nullptr || process->has_exit() || process->kill_requested()) return;
  pb::ProcessRecord record = *process;
  record.set_kill_requested(true);
  pb::KillProcess kill;
  *kill.mutable_id() = record.id();
  Order(turn_.Record(std::move(record)).worker_id(), std::move(kill));
}

void Fleet::Complain(const std::string& worker_id, const std::string& application_id,
                     const std::string& cause) {
  WorkerLink& suspect = link(worker_id);
  suspect.complaints.insert(application_id);
  if (suspect.complaints.size() < kComplaintsToSetAside) return;
  suspect.complaints.clear();
  suspect.set_aside_reason =
      fmt::format("set aside for {}: executors that run elsewhere fail here; the last {}",
                  FormatDuration(kSetAsideTime), cause);
  log::Warn("Worker {} is {}", worker_id, suspect.set_aside_reason);
  suspect.set_aside_timer = turn_.loop().After(kSetAsideTime, [this, worker_id] {
    link(worker_id).set_aside_reason.clear();
    turn_.Touch(worker_id);
  });
  turn_.Touch(worker_id);
}

}  // namespace kindling::master
