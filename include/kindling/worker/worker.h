#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kindling/base/address.h"
#include "kindling/base/properties.h"
#include "kindling/base/settings.h"
#include "kindling/metrics/registry.h"
#include "kindling/pb/model.pb.h"
#include "kindling/rpc/endpoint.h"
#include "kindling/runtime/file_stager.h"
#include "kindling/runtime/jvm_planner.h"
#include "kindling/runtime/process_host.h"
#include "kindling/runtime/shuffle_host.h"
#include "kindling/runtime/tree_usage.h"

namespace kindling::worker {

// One Spark installation, and what its JVMs are launched with.
struct SparkRuntime {
  pb::SparkInstallation installation;
  std::vector<std::string> class_path;    // after the job's own entries
  std::vector<std::string> java_options;  // from conf/java-opts
  Properties environment;                 // inherited by every child, SPARK_HOME included
  std::string java_home;                  // if the worker's own Java does not suit it
  Properties driver_properties;           // for each driver that does not set these keys
};

struct WorkerOptions {
  Settings settings = Settings::Defaults();
  std::vector<HostPort> masters;
  HostPort address;  // as advertised
  std::string web_ui_url;
  pb::Capacity capacity;
  SparkRuntime spark;                      // SPARK_HOME
  std::vector<SparkRuntime> other_sparks;  // spark.kindling.sparkHomes

  // The job secret with this SparkAuthentication.secret_id, or without one the secret in use.
  // Empty if there is no such secret.
  std::function<std::string(std::optional<uint32_t> id)> job_secret = [](auto) { return ""; };
  // Of the `java` at this path: 8, 11 and so on, or 0 if that cannot be told. Any thread.
  std::function<int(const std::string& java)> java_version = [](const auto&) { return 0; };
  // Looks a user up on this machine. kNotFound if there is none.
  std::function<Result<runtime::Account>(const std::string& name)> find_account;
  std::shared_ptr<metrics::Registry> metrics = std::make_shared<metrics::Registry>();
  std::shared_ptr<runtime::JvmPlanner> jvm_planner = std::make_shared<runtime::JvmPlanner>();
  // What the trees under these pids use. Called off the loop's thread.
  std::function<runtime::TreeUsages(const std::set<int>& pids)> measure_trees = [](const auto&) {
    return runtime::TreeUsages();
  };

  // A master has accepted the worker. Repeats with each session.
  std::function<void()> on_registered = [] {};
  // An attempt to register failed, with kDenied if the gate refused it. Another will follow.
  std::function<void(const Error&)> on_attempt_failed = [](const auto&) {};
  // The worker's identity could not be stored. The program should exit.
  std::function<void(const Error&)> on_fatal = [](const auto&) {};
};

// These outlive the worker, and serve no other after it.
struct Machine {
  runtime::ProcessHost& processes;
  runtime::WorkFolder& folder;
  runtime::FileStager& stager;
  runtime::ShuffleHost* shuffle = nullptr;  // if shuffle data is served
};

// The Worker actor, to be registered as "Worker". It speaks worker.proto to the masters, and
// answers log.proto and worker_state.proto. Destroying it leaves its processes running for the next
// worker on the same machine.
class Worker : public rpc::RpcEndpoint {
 public:
  // Ends every process, reports the exits to the master if one can be reached within a few seconds,
  // and then calls `done`. Only the first call counts. Not before OnStart.
  virtual void Leave(std::function<void()> done) = 0;

  // Asks the master for no more work, in each new session until one has answered. `on_empty`, if
  // given, is called once that is settled, and no process or shuffle data is left. Not before
  // OnStart.
  virtual void Decommission(std::function<void()> on_empty) = 0;
};

// Fails on a setting that cannot be used.
Result<std::unique_ptr<Worker>> MakeWorker(WorkerOptions options, Machine machine);

}  // namespace kindling::worker
