#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>

#include "kindling/pb/worker.pb.h"
#include "kindling/rpc/endpoint.h"
#include "kindling/runtime/loop.h"

namespace kindling::bench {

// Many workers behind one endpoint, each with a connection of its own. They register, send
// heartbeats and redial as real ones do, but start nothing: an executor is reported as running
// until it is killed, and a driver as having finished at once.
class Workers final : public rpc::RpcEndpoint {
 public:
  // Each has 16 cores, and is named by its number.
  Workers(HostPort master, const pb::SparkInstallation& spark, size_t first_number = 0);

  void Add(size_t count);
  // The oldest workers leave in good order, and as many new ones join.
  void Replace(size_t count);

  bool all_registered() const { return registered_ == workers_.size() && leaving_ == 0; }
  size_t size() const { return workers_.size(); }
  size_t registrations() const { return registrations_; }
  size_t running() const { return running_; }
  size_t unstored_exits() const { return unstored_exits_; }
  // Set once the master has not confirmed that a worker left.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  using Key = std::tuple<int, std::string, uint32_t>;

  struct Worker {
    size_t number = 0;
    rpc::RpcEndpointRef master;
    bool registered = false;
    runtime::Instant lost_at;
    std::map<Key, pb::ProcessReport> processes;
    runtime::Handle pending;  // the one ask or timer that it waits for
  };

  static Key KeyOf(const pb::ProcessId& id) { return {id.kind(), id.owner_id(), id.number()}; }

  void Receive(const rpc::Message& message, const rpc::RpcEndpointRef& sender) override;
  void OnDisconnected(rpc::ConnectionId connection, const Error& cause) override;

  void Register(Worker& worker);
  void OnRegistered(Worker& worker, const pb::RegisteredWorker& reply);
  void Beat(Worker& worker, Duration period);
  void Start(Worker& worker, const pb::ProcessId& id, const pb::Capacity& booking);
  void End(Worker& worker, const pb::ProcessId& id, int32_t code);
  void Report(Worker& worker, pb::ProcessReport& report);
  int64_t NowNanos() const;

  HostPort master_;
  pb::RegisterWorker description_;
  std::deque<Worker> workers_;
  std::unordered_map<rpc::ConnectionId, Worker*> sessions_;
  size_t next_number_;
  size_t registered_ = 0;
  size_t registrations_ = 0;
  size_t leaving_ = 0;
  size_t running_ = 0;
  size_t unstored_exits_ = 0;
  std::optional<Error> failure_;
};

}  // namespace kindling::bench
