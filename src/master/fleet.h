#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "kindling/scheduler/scheduler.h"
#include "master/turn.h"

namespace kindling::master {

// What this term knows of a worker beyond its record.
struct WorkerLink {
  rpc::RpcEndpointRef ref;  // leads nowhere between sessions
  runtime::Instant heard;   // never earlier than the start of a lease that it may hold
  int64_t heard_ms = 0;
  int64_t latest_report_nanos = 0;  // on its boot clock, in this session
  rpc::ConnectionId latest_session = rpc::ConnectionId::kNone;  // even after it has ended
  std::string unfit_reason;                                     // its own word
  int64_t idle_since_ms = 0;                                    // zero while it runs something
  std::vector<std::string> shuffle_holders;                     // its own word too
  // Processes that it runs and we have given up. They are being killed, and hold their bookings.
  std::map<ProcessKey, pb::Capacity> strays;
  // What its processes that are slow to start are waiting for.
  std::map<ProcessKey, std::string> delays;
  // Applications whose executors fail there and run elsewhere.
  std::set<std::string> complaints;
  std::string set_aside_reason;
  runtime::Handle set_aside_timer;

  bool connected() const { return ref.connection() != rpc::ConnectionId::kNone; }
};

// The workers as places to run things: their sessions, what each has free, and the commands that
// start and stop processes. The lifecycles decide; this carries out.
class Fleet {
 public:
  explicit Fleet(Turn& turn);

  // Every recorded worker has one.
  WorkerLink& link(const std::string& worker_id) { return links_.at(worker_id); }
  const WorkerLink& link(const std::string& worker_id) const { return links_.at(worker_id); }

  WorkerLink& Attach(const std::string& worker_id, rpc::RpcEndpointRef ref);
  void Detach(const std::string& worker_id, const std::string& reason);
  void Forget(const Worker& worker);
  void DisconnectAll(const std::string& reason);
  void Broadcast(const rpc::Message& message);
  // Null unless the connection is a worker's current session.
  const Worker* WorkerAt(rpc::ConnectionId connection) const;

  pb::Capacity Used(const Worker& worker) const;
  pb::WorkerState StateOf(const Worker& worker) const;
  const std::string& UnfitReason(const Worker& worker) const;
  // The worker as the scheduler is to see it.
  scheduler::WorkerOffer OfferOf(const Worker& worker) const;

  // Books room for a process. Its launch command is the caller's to send.
  const pb::ProcessRecord& Book(const ProcessKey& key, const std::string& worker_id,
                                const pb::Shape& shape, int32_t profile_id);
  void Kill(const ProcessKey& key);

  // Sends a command in this term's name. A worker with no session catches up when it registers.
  template <class Command>
  void Order(const std::string& worker_id, Command command) {
    const auto found = links_.find(worker_id);
    if (found == links_.end() || !found->second.connected()) return;
    *command.mutable_term() = turn_.term();
    turn_.Send(found->second.ref, std::move(command));
  }

  // Complaints from several applications set a worker aside for a while; a success clears them.
  void Complain(const std::string& worker_id, const std::string& application_id,
                const std::string& cause);
  void Vouch(const std::string& worker_id) { link(worker_id).complaints.clear(); }

 private:
  Turn& turn_;
  std::unordered_map<std::string, WorkerLink> links_;  // looked up, never iterated
  std::map<rpc::ConnectionId, std::string> sessions_;
};

}  // namespace kindling::master
