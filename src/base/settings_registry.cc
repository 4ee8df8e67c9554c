#include "base/settings_registry.h"

#include <array>
#include <limits>

#include "kindling/base/ids.h"
#include "kindling/base/spark_version.h"
#include "kindling/base/text.h"

namespace kindling {
namespace {

using namespace std::chrono_literals;
using Assign = std::function<Result<>(std::string_view, Settings&)>;

constexpr int64_t kIntMax = std::numeric_limits<int32_t>::max();

template <class Member, class Parse>
Assign Parsed(Member Settings::* member, const Parse& parse) {
  return [member, read = std::decay_t<Parse>(parse)](std::string_view text,
                                                     Settings& settings) -> Result<> {
    KINDLING_ASSIGN(settings.*member, read(text));
    return {};
  };
}

Assign Text(std::string Settings::* member) {
  return Parsed(member, [](std::string_view text) { return Result<std::string>(text); });
}

Assign List(std::vector<std::string> Settings::* member) {
  return Parsed(member, [](std::string_view text) {
    return Result<std::vector<std::string>>(SplitList(text));
  });
}

Assign Flag(bool Settings::* member) { return Parsed(member, ParseBoolean); }

Assign Size(ByteCount Settings::* member, ByteCount least = {}) {
  return Parsed(member, [=](std::string_view text) -> Result<ByteCount> {
    KINDLING_ASSIGN(const ByteCount size, ParseSize(text));
    if (size >= least) return size;
    return Fail(ErrorCode::kInvalid, "{} is less than {}", Quoted(text), FormatSize(least));
  });
}

template <class Member>
Assign Number(Member Settings::* member, int64_t least, int64_t most = kIntMax) {
  return Parsed(member, [=](std::string_view text) { return ParseInteger(text, least, most); });
}

Result<Duration> ParseTime(std::string_view text, Duration least) {
  constexpr Duration kLongest = std::chrono::days(3650);
  KINDLING_ASSIGN(const Duration time, ParseDuration(text));
  if (time >= least && time <= kLongest) return time;
  return Fail(ErrorCode::kInvalid, "{} is not from {} to {}", Quoted(text), FormatDuration(least),
              FormatDuration(kLongest));
}

Assign Time(Duration Settings::* member, Duration least) {
  return Parsed(member, [=](std::string_view text) { return ParseTime(text, least); });
}

Assign Choice(std::string Settings::* member, std::string_view choices) {
  return Parsed(member, [=](std::string_view text) -> Result<std::string> {
    for (const std::string& choice : SplitList(choices)) {
      if (ToLower(choice) == ToLower(text)) return choice;
    }
    return Fail(ErrorCode::kInvalid, "{} is not one of {}", Quoted(text), choices);
  });
}

// `sample` stands for the values that the pattern will be given. Its last, a number, must show.
Assign IdPattern(std::string Settings::* member, std::vector<IdArgument> sample) {
  return Parsed(member, [sample = std::move(sample)](std::string_view text) -> Result<std::string> {
    std::vector<IdArgument> next = sample;
    ++std::get<uint64_t>(next.back());
    KINDLING_ASSIGN(const std::string id, FormatId(text, sample));
    if (id != FormatId(text, next).value_or(id)) return std::string(text);
    return Fail(ErrorCode::kInvalid, "{} leaves out the number, so ids would repeat", Quoted(text));
  });
}

Result<std::string> ParseLinkBase(std::string_view text) {
  const std::string lower = ToLower(text);
  if (!lower.starts_with("http://") && !lower.starts_with("https://") && !lower.starts_with('/')) {
    return Fail(ErrorCode::kInvalid, "{} does not start with http://, https:// or /", Quoted(text));
  }
  return std::string(text.substr(0, text.find_last_not_of('/') + 1));
}

Result<std::string> ParseAbsolutePath(std::string_view text) {
  if (text.starts_with('/')) return std::string(text);
  return Fail(ErrorCode::kInvalid, "{} is not an absolute path", Quoted(text));
}

Result<Duration> ParseRollingInterval(std::string_view text) {
  const std::string word = ToLower(text);
  if (word == "daily") return 24h;
  if (word == "hourly") return 1h;
  if (word == "minutely") return 1min;
  return ParseTime(text, 1s);
}

std::vector<SettingDefinition> SharedSettings() {
  return {
      {"spark.kindling.trustedNetworks", "", List(&Settings::trusted_networks),
       "Addresses and CIDR blocks, separated by commas, whose callers are served. Anyone there can "
       "run code on the cluster. Without it, only the daemon's own user and root on its machine "
       "are served."},
      {"spark.kindling.ui.allowedHosts", "", List(&Settings::ui_allowed_hosts),
       "Names, separated by commas, by which a browser may reach the daemon, besides its own, "
       "`localhost` and IP addresses. `*.example.com` stands for a whole domain."},
      {"spark.kindling.log.level", "info", Choice(&Settings::log_level, "debug, info, warn, error"),
       "`debug`, `info`, `warn` or `error`."},
      {"spark.log.structuredLogging.enabled", "false", Flag(&Settings::structured_logging),
       "Write the daemon's log as [JSON lines](monitoring.md#logs)."},
      {"spark.ui.reverseProxy", "false", Flag(&Settings::ui_reverse_proxy),
       "Point the links that jobs and monitoring agents are given at the master's "
       "[proxy](monitoring.md#the-proxy), which is always served. Set it on the workers too."},
      {"spark.ui.reverseProxyUrl", "", Parsed(&Settings::ui_reverse_proxy_url, ParseLinkBase),
       "What those links begin with: the URL or path at which a front end publishes the master's "
       "UI port. Browsers may use its host name."},
      {"spark.worker.timeout", "60s", Time(&Settings::worker_timeout, 1s),
       "How long a worker may be silent before its work is given up, and so the lease of "
       "supervised drivers. Workers follow the master's value."},
      {"spark.redaction.regex", "(?i)secret|password|token|access[.]?key",
       Text(&Settings::redaction_regex),
       "Values whose key or text matches are [kept secret](worker.md#secrets): they reach the job, "
       "and no page, log or command line."},
      {"spark.port.maxRetries", "16", Number(&Settings::port_max_retries, 0, 1000),
       "How many further ports a worker's UI tries. Any other busy port stops the daemon."},
      {"spark.kindling.bindAddress", "", Text(&Settings::bind_address),
       "The address that every port listens on, such as `0.0.0.0`, when `--host` is a name that "
       "only others can use, as behind NAT."},
      {"spark.kindling.advertisedPort", "", Number(&Settings::advertised_port, 1, 65535),
       "The RPC port that peers are told, if it is forwarded to `--port`."},
      {"spark.kindling.ui.advertisedPort", "", Number(&Settings::advertised_ui_port, 1, 65535),
       "The port in links to the daemon's pages, if it is forwarded to `--webui-port`. Their host "
       "is `SPARK_PUBLIC_DNS`."},
      {"spark.kindling.sparkHomes", "", List(&Settings::spark_homes),
       "More Spark installations besides `SPARK_HOME`, separated by commas. A worker runs jobs on "
       "each. A master lets work for each wait even while no worker has it."},
  };
}

std::vector<SettingDefinition> KeySettings() {
  return {
      {"spark.kindling.keys.dir", "", Parsed(&Settings::keys_dir, ParseAbsolutePath),
       "The folder of the [cluster key and job secret](keys.md). The default is "
       "`${XDG_STATE_HOME:-~/.local/state}/kindling/keys`."},
      {"spark.kindling.tls.mode", "auto", Choice(&Settings::tls_mode, "auto, always, off"),
       "When one of Kindling's programs dials with TLS. `auto`: if it has keys, a token or an "
       "authority, unless both ends are one user on one machine. Else `always` or `off`."},
      {"spark.kindling.tls.certificate", "", Text(&Settings::tls_certificate),
       "A PEM file with this host's own certificate, followed by its issuers. Without it the "
       "daemon is certified by the cluster key."},
      {"spark.kindling.tls.privateKey", "", Text(&Settings::tls_private_key),
       "The PEM file with that certificate's key, if it is not the same file."},
      {"spark.kindling.tls.authority", "", Text(&Settings::tls_authority),
       "What a caller without the cluster key checks a master against: the value from `kindling "
       "client-config`, or a PEM file. The default is the system's authorities."},
      {"spark.kindling.tls.clusterAuthority", "", Text(&Settings::tls_cluster_authority),
       "A PEM file of authorities. Whoever shows a certificate from one of them is a daemon of "
       "this cluster, as if it held the cluster key."},
      {"spark.ssl.enabled", "false", Flag(&Settings::ssl_enabled),
       "Serve other machines by HTTPS alone, and put `https` in links. Without it every port "
       "answers both. [Spark's key store settings](keys.md#sparks-tls-settings) apply."},
      {"spark.ssl.standalone.enabled", "", Parsed(&Settings::ssl_standalone_enabled, ParseBoolean),
       "Overrides `spark.ssl.enabled`."},
      {"spark.ssl.rpc.enabled", "false", Flag(&Settings::ssl_rpc_enabled),
       "Speak Spark's protocol only inside TLS, as Spark 4 can."},
  };
}

std::vector<SettingDefinition> AuthenticationSettings() {
  return {
      {"spark.authenticate", "false", Flag(&Settings::authenticate),
       "Demand the job secret of every Spark process, even the daemon's own user's. Otherwise it "
       "is one way [through the gate](spark-protocol.md#authentication)."},
      {"spark.authenticate.secret", "", Text(&Settings::authenticate_secret),
       "The job secret, in place of the one among the cluster's keys."},
      {"spark.authenticate.enableSaslEncryption", "false", Flag(&Settings::sasl_encryption),
       "Cluster-mode drivers encrypt with SASL's 3DES. Prefer AES."},
      {"spark.network.sasl.serverAlwaysEncrypt", "false", Flag(&Settings::sasl_always_encrypt),
       "Refuse SASL without encryption."},
      {"spark.network.crypto.enabled", "false", Flag(&Settings::crypto_enabled),
       "Cluster-mode drivers encrypt with AES, and the next three settings apply. A client may use "
       "AES without it."},
      {"spark.network.crypto.saslFallback", "true", Flag(&Settings::crypto_sasl_fallback),
       "Still serve clients that use SASL."},
      {"spark.network.crypto.authEngineVersion", "1",
       Number(&Settings::crypto_engine_version, 1, 2),
       "The least version of the AES handshake that is served, and the one that drivers get."},
      {"spark.network.crypto.cipher", "AES/CTR/NoPadding",
       Choice(&Settings::crypto_cipher, "AES/CTR/NoPadding, AES/GCM/NoPadding"),
       "The cipher that drivers get. With `AES/GCM/NoPadding`, no other is served."},
  };
}

std::vector<SettingDefinition> MasterSettings() {
  const std::vector<IdArgument> id_sample = {"20270102071818", uint64_t{0}};
  return {
      {"spark.deploy.spreadOutApps", "true", Flag(&Settings::spread_out_apps),
       "Spread an application's executors over the workers, or pack them on few.",
       "spark.deploy.spreadOut"},
      {"spark.deploy.spreadOutDrivers", "true", Flag(&Settings::spread_out_drivers),
       "Spread drivers over shuffled workers, or pack them on the lowest worker id."},
      {"spark.kindling.defaultSparkVersion", "",
       Parsed(&Settings::default_spark_version, ParseSparkVersion),
       "The Spark, such as `3.5` or `3.5.5`, for work that several installations fit. Without it, "
       "the `SPARK_HOME` of most workers."},
      {"spark.deploy.workerSelectionPolicy", "CORES_FREE_DESC",
       Choice(&Settings::worker_selection_policy,
              "CORES_FREE_DESC, CORES_FREE_ASC, MEMORY_FREE_DESC, MEMORY_FREE_ASC, WORKER_ID"),
       "The order in which workers get executors: `CORES_FREE_DESC`, `CORES_FREE_ASC`, "
       "`MEMORY_FREE_DESC`, `MEMORY_FREE_ASC` or `WORKER_ID`."},
      {"spark.deploy.defaultCores", "2147483647", Number(&Settings::default_cores, 1),
       "The core cap of an application that sets no `spark.cores.max`."},
      {"spark.deploy.maxDrivers", "2147483647", Number(&Settings::max_drivers, 1),
       "The most drivers placed at once. The rest wait."},
      {"spark.kindling.maxQueuedDrivers", "2000000", Number(&Settings::max_queued_drivers, 1),
       "Submissions are refused while this many drivers have not ended."},
      {"spark.deploy.maxExecutorRetries", "10", Number(&Settings::max_executor_retries, -kIntMax),
       "An application with no healthy executor fails after this many executor failures in a "
       "row. Negative means never."},
      {"spark.kindling.driver.maxAttempts", "0", Number(&Settings::driver_max_attempts, 0),
       "The most attempts of a supervised driver; 0 means no limit. A submission may set its own."},
      {"spark.kindling.driver.onDisconnect", "stop",
       Choice(&Settings::driver_on_disconnect, "stop, keep"),
       "What a supervised driver does when its worker loses the master for longer than the lease: "
       "`stop` and be relaunched, or `keep` running and not be replaced. A submission may set its "
       "own."},
      {"spark.deploy.retainedApplications", "200", Number(&Settings::retained_applications, 0),
       "How many ended applications are remembered."},
      {"spark.deploy.retainedDrivers", "200", Number(&Settings::retained_drivers, 0),
       "How many ended drivers are remembered. So that their submitters can learn the outcome, "
       "those of the last five minutes are kept too, up to 100,000, unless this is set."},
      {"spark.kindling.retainedProcesses", "100", Number(&Settings::retained_processes, 1),
       "How many ended executors, or attempts, are remembered for each application or driver."},
      {"spark.dead.worker.persistence", "15", Number(&Settings::dead_worker_persistence, 0, 100000),
       "A dead worker stays listed for this many further timeouts."},
      {"spark.deploy.appIdPattern", "app-%s-%04d", IdPattern(&Settings::app_id_pattern, id_sample),
       "Filled with the time and a counter."},
      {"spark.deploy.driverIdPattern", "driver-%s-%04d",
       IdPattern(&Settings::driver_id_pattern, id_sample), "Filled with the time and a counter."},
      {"spark.deploy.appNumberModulo", "", Number(&Settings::app_number_modulo, 1000),
       "The application counter wraps here."},
  };
}

std::vector<SettingDefinition> StateAndPortSettings() {
  return {
      {"spark.deploy.recoveryMode", "FILESYSTEM",
       Choice(&Settings::recovery_mode, "FILESYSTEM, ROCKSDB, ZOOKEEPER, NONE"),
       "`FILESYSTEM` and `ROCKSDB` both mean the embedded store. `ZOOKEEPER` allows [several "
       "masters](high-availability.md). `NONE` keeps state in memory, so a restart loses every "
       "job."},
      {"spark.deploy.zookeeper.url", "", Text(&Settings::zookeeper_url),
       "ZooKeeper's servers, as in `zk1:2181,zk2:2181,zk3:2181`. A path may follow the last."},
      {"spark.deploy.zookeeper.dir", "/spark", Text(&Settings::zookeeper_dir),
       "The state is kept in the node `kindling` under this one."},
      {"spark.kindling.master.failoverTimeout", "1500ms", Time(&Settings::failover_timeout, 300ms),
       "How long a leader that hangs, or cannot reach ZooKeeper, keeps its term."},
      {"spark.kindling.artifacts.requireTwoCopies", "false",
       Flag(&Settings::artifacts_need_two_copies),
       "With `ZOOKEEPER`, refuse uploads while no second master can be reached to take a copy."},
      {"spark.deploy.recoveryDirectory", "", Text(&Settings::recovery_directory),
       "The master's state and uploaded files. The default is a folder for each port under "
       "`${XDG_STATE_HOME:-~/.local/state}/kindling`."},
      {"spark.kindling.artifacts.maxSize", "32g", Size(&Settings::max_artifact_size),
       "The largest file that can be uploaded."},
      {"spark.kindling.artifacts.ttl", "1d", Time(&Settings::artifact_ttl, 1s),
       "How long an uploaded file that no driver needs is kept, so that it need not be sent "
       "again."},
      {"spark.master.rest.enabled", "true", Flag(&Settings::rest_enabled),
       "Open the REST port. The RPC port answers the same requests either way."},
      {"spark.master.rest.port", "6066", Number(&Settings::rest_port, 0, 65535),
       "The REST port; 0 takes any."},
      {"spark.master.rest.host", "", Text(&Settings::rest_host),
       "The REST port's address, if not the master's."},
      {"spark.master.ui.port", "", Number(&Settings::master_ui_port, 0, 65535),
       "Overrides `--webui-port`."},
      {"spark.ui.killEnabled", "true", Flag(&Settings::ui_kill_enabled),
       "Serve `/app/kill` and `/driver/kill`, and the native API's kills on the UI port."},
      {"spark.kindling.ui.sessionLifetime", "12h", Time(&Settings::session_lifetime, 1s),
       "How long a browser stays signed in."},
      {"spark.kindling.audit.file", "", Text(&Settings::audit_file),
       "Where the audit log is written. The default is `audit.log` in the state folder."},
      {"spark.kindling.audit.maxSize", "64m", Size(&Settings::audit_max_size, Kibibytes(4)),
       "The size at which the audit log is rotated. Nine older files are kept."},
      {"spark.master.ui.title", "", Text(&Settings::ui_title), "The cluster's name in the web UI."},
      {"spark.master.ui.historyServerUrl", "", Parsed(&Settings::history_server_url, ParseLinkBase),
       "Spark's history server, to which the web UI links applications that have ended."},
      {"spark.decommission.enabled", "false", Flag(&Settings::decommission_enabled),
       "Serve `/workers/kill`."},
      {"spark.master.ui.decommission.allow.mode", "LOCAL",
       Choice(&Settings::decommission_allow_mode, "LOCAL, ALLOW, DENY"),
       "Who may use `/workers/kill`: `LOCAL` callers, any admitted caller (`ALLOW`) or none "
       "(`DENY`)."},
  };
}

std::vector<SettingDefinition> SharingSettings() {
  return {
      {"spark.kindling.scheduler.fair", "false", Flag(&Settings::fair_sharing),
       "Share the cluster fairly between applications. Any queue in the queue file turns it on."},
      {"spark.kindling.scheduler.queueFile", "", Text(&Settings::queue_file),
       "The file of queues, if not `queues.conf` in the configuration folder."},
      {"spark.kindling.scheduler.deadlockGuard", "true", Flag(&Settings::deadlock_guard),
       "Start a driver only if every running driver still has room for an executor."},
      {"spark.kindling.scheduler.reserveAfter", "60s", Time(&Settings::reserve_after, 0s),
       "How long a request may be overtaken before a worker is held for it; 0 means never."},
      {"spark.kindling.preemption.enabled", "true", Flag(&Settings::preemption_enabled),
       "Under fair sharing, take executors back from those above their share."},
      {"spark.kindling.preemption.after", "1s", Time(&Settings::preempt_after, 0s),
       "How long work waits before executors are taken back for it."},
      {"spark.kindling.preemption.grace", "5s", Time(&Settings::eviction_grace, 0s),
       "From decommissioning an executor to ending it, in preemption and at a drain's deadline."},
  };
}

std::vector<SettingDefinition> LaunchSettings() {
  return {
      {"spark.kindling.worker.labels", "", Text(&Settings::worker_labels),
       "What constraints can ask of this worker, such as `zone=a,ssd`."},
      {"spark.kindling.javaHomes", "", List(&Settings::java_homes),
       "More Java installations, separated by commas. A Spark that does not support the worker's "
       "own Java gets the first of these that it does."},
      {"spark.kindling.worker.runAs", "", Text(&Settings::run_as),
       "The user that [jobs run as](worker.md#running-jobs-as-other-users), on a worker that is "
       "root."},
      {"spark.kindling.worker.runAsSubmitter", "false", Flag(&Settings::run_as_submitter),
       "Run a job as the user who has its token's name. Other work runs as `runAs`, or is "
       "refused."},
      {"spark.kindling.worker.runAsMinUid", "1000", Number(&Settings::run_as_min_uid, 1),
       "A token's name never leads to a user below this uid."},
      {"spark.kindling.worker.cgroups", "true", Flag(&Settings::cgroups_enabled),
       "Where the worker may create cgroups, weigh each process's CPU by its booked cores."},
      {"spark.kindling.worker.memoryLimits", "false", Flag(&Settings::memory_limits_enabled),
       "Also hold each process to its heap plus overhead. The kernel kills one that goes over."},
      {"spark.kindling.worker.classArchives", "true", Flag(&Settings::class_archives_enabled),
       "Start drivers and executors from class-data archives, and with options for a quick start."},
      {"spark.kindling.worker.classArchives.learn", "true", Flag(&Settings::class_archives_learn),
       "Build and renew them from what jobs load. If off, only those that exist are used."},
      {"spark.kindling.worker.classArchives.dir", "", Text(&Settings::class_archive_folder),
       "Where they are kept, if not in the work folder. Workers of one user may share it."},
      {"spark.kindling.worker.classArchives.maxSize", "1g", Size(&Settings::class_archive_max_size),
       "The disk that they may take. The least recently used go first."},
      {"spark.kindling.worker.jvmTuning", "false", Flag(&Settings::jvm_tuning_enabled),
       "Put off the optimizing compiler: a quicker start, and slower for the first minutes."},
  };
}

std::vector<SettingDefinition> WorkerSettings() {
  std::vector<SettingDefinition> all = LaunchSettings();
  const std::vector<SettingDefinition> rest = {
      {"spark.worker.decommission.signal", "PWR", Text(&Settings::decommission_signal),
       "The signal that makes a worker decommission itself."},
      {"spark.worker.ui.port", "", Number(&Settings::worker_ui_port, 0, 65535),
       "Overrides `--webui-port`."},
      {"spark.worker.idPattern", "worker-%s-%s-%d",
       IdPattern(&Settings::worker_id_pattern, {"20270102071818", "host", uint64_t{7078}}),
       "Filled with the time, host and port of the first start on a work folder."},
      {"spark.worker.driverTerminateTimeout", "10s", Time(&Settings::driver_terminate_timeout, 0s),
       "From SIGTERM to SIGKILL when a driver is stopped. Write the unit: Spark takes a bare "
       "number for milliseconds."},
      {"spark.worker.ui.retainedExecutors", "1000", Number(&Settings::worker_retained_executors, 0),
       "How many ended executors the worker lists."},
      {"spark.worker.cleanup.enabled", "true", Flag(&Settings::cleanup_enabled),
       "Delete the folders of ended work by age."},
      {"spark.worker.cleanup.interval", "30min", Time(&Settings::cleanup_interval, 1s),
       "How often that is done."},
      {"spark.worker.cleanup.appDataTtl", "7d", Time(&Settings::app_data_ttl, 0s),
       "The age at which a folder goes."},
      {"spark.kindling.worker.minFreeDisk", "1g", Size(&Settings::min_free_disk),
       "Below this much free space the worker deletes the oldest ended work, and takes no new "
       "work if that is not enough."},
      {"spark.executor.logs.rolling.strategy", "size",
       Choice(&Settings::rolling_strategy, "size, time, none"),
       "Rotate the output of drivers and executors by `size`, by `time`, or not at all (`none`)."},
      {"spark.executor.logs.rolling.maxSize", "256m",
       Size(&Settings::rolling_max_size, Kibibytes(1)), "The size at which a file is rotated."},
      {"spark.executor.logs.rolling.time.interval", "daily",
       Parsed(&Settings::rolling_interval, ParseRollingInterval),
       "`daily`, `hourly`, `minutely` or a duration."},
      {"spark.executor.logs.rolling.maxRetainedFiles", "16",
       Number(&Settings::rolling_max_retained_files, -1),
       "How many rotated files of each stream are kept; -1 keeps all, which is the default once "
       "the strategy is set. 0 keeps none, where Spark keeps all."},
      {"spark.executor.logs.rolling.enableCompression", "false",
       Flag(&Settings::rolling_compression), "Compress rotated files with gzip."},
      {"spark.shuffle.service.enabled", "false", Flag(&Settings::shuffle_enabled),
       "Serve executors' [shuffle data](shuffle.md), so that it outlives them."},
      {"spark.shuffle.service.port", "7337", Number(&Settings::shuffle_port, 1, 65535),
       "The shuffle service's port. Applications must name the same one."},
      {"spark.shuffle.io.serverThreads", "0", Number(&Settings::shuffle_threads, 0, 1024),
       "The most threads that serve shuffle data; 0 means two for each core, up to 16."},
      {"spark.shuffle.service.index.cache.size", "100m", Size(&Settings::shuffle_index_cache_size),
       "The most memory for shuffle index files."},
      {"spark.storage.cleanupFilesAfterExecutorExit", "true",
       Flag(&Settings::cleanup_after_executor_exit),
       "When an executor that used the shuffle service ends, delete its files that are not "
       "served, such as spills."},
      {"spark.worker.resourcesFile", "", Text(&Settings::resources_file),
       "Spark's JSON file of custom resources. `spark.worker.resource.NAME.amount` and "
       "`.discoveryScript` declare and find one, such as `gpu`."},
  };
  all.append_range(rest);
  return all;
}

}  // namespace

std::span<const SettingDefinition> SettingDefinitions(SettingScope scope) {
  static const std::array kByScope = {SharedSettings(),        KeySettings(),     MasterSettings(),
                                      StateAndPortSettings(),  SharingSettings(), WorkerSettings(),
                                      AuthenticationSettings()};
  return kByScope.at(static_cast<size_t>(scope));
}

}  // namespace kindling
