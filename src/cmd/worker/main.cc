// kindling-worker: wires the Worker actor to this machine.
#include <algorithm>
#include <array>
#include <csignal>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cmd/daemon/daemon.h"
#include "cmd/daemon/spark_security.h"
#include "cmd/worker/job_security.h"
#include "cmd/worker/offer.h"
#include "cmd/worker/shuffle.h"
#include "kindling/access/token_book.h"
#include "kindling/api/worker_site.h"
#include "kindling/artifacts/stager.h"
#include "kindling/base/log.h"
#include "kindling/base/spark_version.h"
#include "kindling/base/text.h"
#include "kindling/host/local_machine.h"
#include "kindling/host/tree_usage.h"
#include "kindling/http/server.h"
#include "kindling/jvm/quick_start.h"
#include "kindling/monitoring/routes.h"
#include "kindling/monitoring/vitals.h"
#include "kindling/proxy/page_service.h"
#include "kindling/rpc/env.h"
#include "kindling/sparkwire/spark_protocol.h"
#include "kindling/worker/worker.h"

namespace kindling::cmd {
namespace {

host::MachineOptions MachineOptionsOf(const DaemonConfig& config,
                                      const worker::SparkRuntime& spark) {
  const auto work_folder = config.Find("--work-dir");
  return {.settings = config.settings,
          .work_folder = work_folder ? work_folder->text : config.installation_folder + "/work",
          .scratch_roots = ScratchRoots(config),
          .libexec_folder = config.installation_folder + "/libexec",
          .java = {config.environment,
                   spark.java_home.empty() ? JavaRangeOf(spark.installation.version()).least : 0}};
}

artifacts::StagerOptions StagerOptionsOf(const DaemonConfig& config,
                                         const worker::SparkRuntime& spark,
                                         host::LocalMachine& machine) {
  return {.cache_folder = machine.cache_folder(),
          .fetch_program = config.installation_folder + "/libexec/kindling-fetch",
          .max_size = config.settings.max_artifact_size,
          .environment = spark.environment,
          .find_java = [&machine,
                        home = spark.java_home] { return machine.processes().FindJava(home); },
          .class_path = spark.class_path,
          .properties = config.properties};
}

Result<worker::WorkerOptions> WorkerOptionsOf(const Daemon& daemon) {
  const DaemonConfig& config = daemon.config;
  const std::string url =
      config.Find("master").value_or(Given{ValueOr(config.properties, "spark.master")}).text;
  if (url.empty()) {
    return Fail(ErrorCode::kInvalid,
                "name the master, as in spark://HOST:7077, or set spark.master");
  }
  worker::WorkerOptions options;
  options.settings = config.settings;
  KINDLING_ASSIGN(options.masters, ParseMasterUrl(url));
  KINDLING_ASSIGN(options.capacity, FindCapacity(config));
  KINDLING_ASSIGN(options.spark, FindSparkRuntime(config));
  KINDLING_ASSIGN(options.other_sparks, FindOtherSparks(config, options.spark));
  options.measure_trees = host::MeasureTrees;
  options.metrics = daemon.metrics;
  options.on_registered = [&daemon] { daemon.readiness.ReportLast("registered"); };
  options.on_attempt_failed = [&daemon](const Error& cause) {
    const char* outcome = cause.code == ErrorCode::kDenied ? "refused" : "waiting";
    daemon.readiness.ReportLast(fmt::format("{} {}", outcome, Printable(cause.message)));
  };
  return options;
}

http::Site SiteOf(const Daemon& daemon, const rpc::RpcEndpointRef& worker) {
  http::Site site = api::MakeWorkerSite(worker);
  for (http::Route& route : monitoring::WorkerRoutes(*daemon.metrics, worker)) {
    site.routes.push_back(std::move(route));
  }
  return site;
}

// Several workers share a host, so this port alone moves on when it is busy.
Result<uint16_t> ListenOnUiPort(http::Server& server, const DaemonConfig& config) {
  HostPort address = config.web_ui_bind;
  const int64_t last = std::min<int64_t>(address.port + config.settings.port_max_retries, 65535);
  while (true) {
    auto bound = server.Listen(address);
    if (bound) return bound;
    if (bound.error().code != ErrorCode::kInUse || address.port >= last) {
      return ListenFailure(bound.error(), "--webui-port or SPARK_WORKER_WEBUI_PORT");
    }
    ++address.port;
  }
}

Result<int> DecommissionSignal(const Settings& settings) {
  constexpr std::array kSignals = {std::pair("pwr", SIGPWR),   std::pair("usr1", SIGUSR1),
                                   std::pair("quit", SIGQUIT), std::pair("alrm", SIGALRM),
                                   std::pair("urg", SIGURG),   std::pair("winch", SIGWINCH)};
  const std::string given = ToLower(Trim(settings.decommission_signal));
  for (const auto& [name, number] : kSignals) {
    if (given == name || given == fmt::format("sig{}", name)) return number;
  }
  return Fail(ErrorCode::kInvalid,
              "spark.worker.decommission.signal: {} is not PWR, USR1, QUIT, ALRM, URG or WINCH",
              Quoted(settings.decommission_signal));
}

// sbin/decommission-worker.sh sends SIGPWR or SIGRTMIN, whatever the setting says.
std::vector<runtime::Handle> WatchForDecommission(platform::EventLoop& loop, int chosen_signal,
                                                  worker::Worker& worker,
                                                  const runtime::Task& stop) {
  std::vector<runtime::Handle> watches;
  const auto watch = [&](int signal, const runtime::Task& on_empty) {
    watches.push_back(loop.OnSignal(signal, [&loop, &worker, on_empty] {
      log::Info("Decommissioning{}", on_empty ? ", to stop when nothing runs here" : "");
      loop.Post([&worker, on_empty] { worker.Decommission(on_empty); });  // so it follows OnStart
    }));
  };
  watch(SIGPWR, nullptr);
  if (chosen_signal != SIGPWR) watch(chosen_signal, nullptr);
  watch(SIGRTMIN, stop);
  return watches;
}

Result<> RunWorker(const Daemon& daemon) {
  const DaemonConfig& config = daemon.config;
  KINDLING_ASSIGN(const int decommission_signal, DecommissionSignal(config.settings));
  KINDLING_ASSIGN(worker::WorkerOptions options, WorkerOptionsOf(daemon));
  KINDLING_ASSIGN(const auto policy, SparkSecurityOf(daemon));
  const host::MachineOptions host_options = MachineOptionsOf(config, options.spark);
  KINDLING_TRY(SecureJobs(policy, host_options, options));
  KINDLING_ASSIGN(const auto machine,
                  host::LocalMachine::Open(daemon.loop, daemon.runtime.random, host_options));

  sparkwire::SparkProtocol spark;
  spark.SetSecurity(policy);
  // Tokens are for a worker's pages and metrics. Its RPC port is for daemons and its own jobs.
  access::TokenBook tokens(daemon.loop, runtime::Role::kViewer);
  rpc::RpcEnv env(daemon.runtime, {.gate = daemon.gate});
  env.SetupEndpoint(access::kEndpointName, tokens);
  env.ServeSpark([&spark] { return spark.AcceptingCodec(); });
  const auto port = env.Listen(config.rpc_bind);
  if (!port) return ListenFailure(port.error(), "--port or SPARK_WORKER_PORT");
  options.address = config.AdvertisedAddress(*port);

  const monitoring::Vitals vitals(daemon.loop, *daemon.metrics);
  const http::Site site = SiteOf(daemon, env.LocalRef("Worker"));
  const auto pages = proxy::MakePageService(site);
  env.SetupEndpoint("Pages", *pages);
  http::Server web_ui(daemon.runtime, {tokens.Opening(daemon.gate), config.BrowserNames()}, site);
  KINDLING_ASSIGN(const uint16_t ui_port, ListenOnUiPort(web_ui, config));
  options.web_ui_url = config.WebUiUrl(ui_port);
  log::Info("Serving logs and status at {}", options.web_ui_url);

  KINDLING_ASSIGN(
      const auto stager,
      artifacts::MakeStager(env, daemon.loop, StagerOptionsOf(config, options.spark, *machine)));
  machine->CleanCacheOf(*stager);

  KINDLING_ASSIGN(const auto shuffle,
                  StartShuffleService(daemon, policy, options.masters, machine->shuffle_folder()));

  options.jvm_planner = jvm::MakeQuickStart(daemon.loop, config.settings, host_options.work_folder,
                                            host_options.libexec_folder);

  Result<> outcome;
  options.on_fatal = [&](const Error& cause) {
    outcome = Failure(cause);
    env.Shutdown();
  };
  KINDLING_ASSIGN(const auto worker,
                  worker::MakeWorker(std::move(options), {machine->processes(), machine->folder(),
                                                          *stager, shuffle.get()}));
  env.SetupEndpoint("Worker", *worker);

  const runtime::Task leave = [&] {
    log::Info("Stopping, together with all drivers and executors");
    daemon.loop.Post([&] { worker->Leave([&] { env.Shutdown(); }); });  // so it follows OnStart
  };
  const runtime::Handle stop = daemon.OnStopSignal(leave);
  const runtime::Handle hang_up = daemon.OnHangUpUnlessIgnored(leave);
  const auto decommission = WatchForDecommission(daemon.loop, decommission_signal, *worker, leave);
  const runtime::Handle restart = daemon.loop.OnSignal(SIGUSR2, [&] {
    log::Info("Exiting for a restart; drivers and executors keep running");
    env.Shutdown();
  });
  daemon.readiness.Report("started");
  env.AwaitTermination();
  daemon.loop.RunUntil([&] { return !machine->busy(); });
  return outcome;
}

}  // namespace
}  // namespace kindling::cmd

int main(int argc, char** argv) {
  return kindling::cmd::RunDaemon(argc, argv, kindling::cmd::WorkerSpec(),
                                  kindling::cmd::RunWorker);
}
