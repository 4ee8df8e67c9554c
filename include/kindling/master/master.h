#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kindling/base/address.h"
#include "kindling/base/settings.h"
#include "kindling/journal/shared_journal.h"
#include "kindling/master/access_hooks.h"
#include "kindling/metrics/registry.h"
#include "kindling/pb/model.pb.h"
#include "kindling/rpc/endpoint.h"

namespace kindling::master {

// The operator's file of queues. It outlasts terms, so a mistake in it costs nothing that worked.
struct QueueFile {
  std::function<Result<Properties>()> read = [] { return Properties(); };
  Properties accepted;

  // Reads the file, and accepts it if it has no mistake. Call it before the master starts.
  Result<> Reload();
};

struct MasterOptions {
  Settings settings = Settings::Defaults();
  HostPort address;  // as advertised
  std::string web_ui_url;
  uint16_t web_ui_port = 0;
  std::optional<uint16_t> rest_port;
  std::shared_ptr<QueueFile> queue_file = std::make_shared<QueueFile>();
  std::shared_ptr<metrics::Registry> metrics = std::make_shared<metrics::Registry>();

  // Told of every Spark installation that is stored, or that a worker reports. May repeat.
  std::function<void(const pb::SparkInstallation&)> on_installation = [](const auto&) {};
  // Told which versions work can be admitted for, when that may have changed.
  std::function<void(const std::vector<std::string>&)> on_spark_versions = [](const auto&) {};
  // The versions that work may wait for although no worker has them.
  std::function<std::vector<std::string>()> promised_spark_versions = [] {
    return std::vector<std::string>();
  };
  // A codec for dialling a Spark driver that registered so. Null means our own protocol.
  std::function<Result<std::unique_ptr<rpc::Codec>>(const std::string& spark_version,
                                                    const pb::SparkAuthentication&)>
      driver_codec = [](const auto&, const auto&) { return nullptr; };
  // Fails unless the uploaded file with this SHA-256 is stored.
  std::function<Result<>(const std::string& sha256)> check_artifact = [](const auto&) {
    return Result<>();
  };
  // With several masters: brings these uploaded files here, and to another master.
  std::function<void(const std::set<std::string>& sha256, std::function<void(Result<>)> done)>
      secure_artifacts = [](const auto&, const auto& done) { done({}); };
  // The state is loaded and requests are served, or passed on to a leader. May repeat.
  std::function<void()> on_ready = [] {};
  // The state is damaged, or could not be opened at start. The program should exit.
  std::function<void(const Error&)> on_fatal = [](const auto&) {};
  AccessHooks access;

  // MakeSharedMaster fills these in: all the cluster's masters, and the standbys in touch.
  std::function<std::vector<HostPort>()> masters = [] { return std::vector<HostPort>(); };
  std::function<std::vector<HostPort>()> standbys = masters;
};

// The Master actor, to be registered as "Master". It serves worker.proto, application.proto,
// submission.proto, query.proto and log.proto. Requests that arrive while the state loads wait for
// it; while the journal cannot be written they fail with kUnavailable and the cause.
std::unique_ptr<rpc::RpcEndpoint> MakeMaster(MasterOptions options, journal::Journal& journal);

// A Master that is one of several. It also serves masters.proto. While another leads, it passes
// requests on; while none can, they fail with kUnavailable after a few seconds.
class SharedMaster : public rpc::RpcEndpoint {
 public:
  // Hands over if it leads. Calls `done` within a second, when the program can stop.
  virtual void Leave(std::function<void()> done) = 0;
};

std::unique_ptr<SharedMaster> MakeSharedMaster(MasterOptions options,
                                               journal::SharedJournal& journal);

}  // namespace kindling::master
