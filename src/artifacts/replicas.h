#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "artifacts/download.h"
#include "kindling/artifacts/service.h"

namespace kindling::artifacts {

// The store of a master that is one of several, each of which keeps every file that drivers need.
// An upload is copied to all the others that can be reached, and finishes with the first copy. A
// master that was away fetches what it has missed.
//
// Belongs to the loop's thread. A `done` may run inside the call, and not after destruction.
class Replicas final : public Store {
 public:
  using Done = std::function<void(Result<>)>;

  Replicas(rpc::RpcEnv& env, Store& own, ReplicationOptions options);
  Replicas(const Replicas&) = delete;
  Replicas& operator=(const Replicas&) = delete;
  ~Replicas() override;

  Result<ByteCount> Find(const std::string& sha256) override { return own_.Find(sha256); }
  Result<std::unique_ptr<Upload>> Begin(const std::string& sha256,
                                        std::optional<ByteCount> size) override;

  // Brings the file here from `source`, or from any other master. Fails with kNotFound only if
  // every master says that it lacks the file.
  void Fetch(const std::string& sha256, std::optional<HostPort> source, Done done);

  // Succeeds when another master has a file of ours, or none can be reached and that is allowed.
  void Spread(const std::string& sha256, Done done);

 private:
  struct Peer {
    rpc::RpcEndpointRef ref;
    bool away = false;      // it failed the last probe
    runtime::Handle probe;  // the ask, or the pause before the next
  };

  struct Transfer {
    std::deque<HostPort> sources;  // the first is being tried
    std::unique_ptr<Download> download;
    std::optional<Error> doubt;  // why some master could not say that it lacks the file
    std::vector<Done> waiting;
  };

  void MeetPeers();
  void Probe(const HostPort& address);
  void OnProbed(const HostPort& address, const Result<>& outcome);
  void TrySource(const std::string& sha256);
  void OnDownloaded(const std::string& sha256, const Result<>& outcome);
  Result<> KeepAlone(const std::string& sha256) const;
  void Repair();
  void RepairNext();
  void TellWhatIsLacking();

  rpc::RpcEnv& env_;
  Store& own_;
  ReplicationOptions options_;
  std::map<HostPort, Peer> peers_;
  std::map<std::string, Transfer> transfers_;
  std::vector<std::string> missing_;
  std::vector<Error> lacking_;  // why files could not be fetched in this round
  std::optional<size_t> told_lacking_;
  runtime::Handle repair_;
  runtime::Lifetime lifetime_;
};

}  // namespace kindling::artifacts
