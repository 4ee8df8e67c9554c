#include "cmd/worker/offer.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "kindling/base/log.h"
#include "kindling/base/text.h"
#include "kindling/host/capacity.h"
#include "kindling/host/java_choice.h"
#include "kindling/host/spark_home.h"
#include "kindling/sparkwire/installation.h"

namespace kindling::cmd {
namespace {

constexpr int64_t kMostCores = 1'000'000;

Result<host::Amount> Cores(const DaemonConfig& config) {
  const auto given = config.Find("--cores");
  if (!given) return host::DetectCores();
  const auto cores = ParseInteger(given->text, 1, kMostCores);
  if (!cores) return Fail(given->source, cores.error());
  return host::Amount{*cores, given->source};
}

Result<host::Amount> Memory(const DaemonConfig& config) {
  const auto given = config.Find("--memory");
  if (!given) return host::DetectMemory();
  const auto size = ParseSize(given->text);
  if (!size) return Fail(given->source, size.error());
  if (size->mebibytes() < 1 || size->mebibytes() > std::numeric_limits<int32_t>::max()) {
    return Fail(ErrorCode::kInvalid, "{}: {} is {}; give a size with its unit, such as 512m or 8g",
                given->source, Quoted(given->text), FormatSize(*size));
  }
  return host::Amount{size->mebibytes(), given->source};
}

Result<worker::SparkRuntime> RuntimeOf(const DaemonConfig& config, const std::string& home,
                                       pb::SparkInstallation installation) {
  KINDLING_ASSIGN(host::SparkHome spark,
                  host::LoadSparkHome(home, config.conf_folder, config.environment));
  spark.environment["SPARK_SCALA_VERSION"] = installation.scala_version();
  log::Info("Using Spark {} in {}", installation.version(), home);
  tls::JobSsl ssl = tls::SslForJobs(config.settings, config.properties);
  spark.environment.merge(ssl.environment);
  return worker::SparkRuntime{.installation = std::move(installation),
                              .class_path = std::move(spark.class_path),
                              .java_options = std::move(spark.java_options),
                              .environment = std::move(spark.environment),
                              .driver_properties = std::move(ssl.properties)};
}

Result<> SetJava(const DaemonConfig& config, worker::SparkRuntime& spark) {
  const std::string& version = spark.installation.version();
  const auto choice = host::ChooseJava(version, config.environment, config.settings.java_homes);
  if (!choice && choice.error().code != ErrorCode::kNotFound) return Failure(choice.error());
  if (!choice || choice->home.empty()) return {};
  log::Info("Spark {} runs on Java {} in {}", version, choice->java.version, choice->home);
  spark.java_home = choice->home;
  spark.environment["JAVA_HOME"] = choice->home;
  return {};
}

}  // namespace

DaemonSpec WorkerSpec() {
  return {
      Role::kWorker,
      {{"master", "", "spark://HOST:PORT[,HOST:PORT...] (default: spark.master)"},
       {"-c,--cores", "SPARK_WORKER_CORES", "Cores to offer (default: all that it may use)"},
       {"-m,--memory", "SPARK_WORKER_MEMORY", "Memory to offer, as in 8g (default: all but 1g)"},
       {"-d,--work-dir", "SPARK_WORKER_DIR", "Where jobs run and keep logs (default: work/)"}}};
}

std::vector<std::string> ScratchRoots(const DaemonConfig& config) {
  for (const std::string& list : {ValueOr(config.environment, "SPARK_LOCAL_DIRS"),
                                  ValueOr(config.properties, "spark.local.dir")}) {
    if (auto roots = SplitList(list); !roots.empty()) return roots;
  }
  return {"/tmp"};
}

Result<pb::Capacity> FindCapacity(const DaemonConfig& config) {
  KINDLING_ASSIGN(const host::Amount cores, Cores(config));
  KINDLING_ASSIGN(const host::Amount memory, Memory(config));
  KINDLING_ASSIGN(const auto resources,
                  host::DiscoverResources(config.settings, config.environment));
  log::Info("Offering {} cores, from {}", cores.value, cores.source);
  log::Info("Offering {} MiB, from {}", memory.value, memory.source);
  pb::Capacity capacity;
  capacity.set_cores(static_cast<int32_t>(cores.value));
  capacity.set_memory_mib(memory.value);
  for (const auto& [name, addresses] : resources) {
    log::Info("Offering {} {}", name, Join(addresses, ", "));
    pb::ResourceAddresses& resource = *capacity.add_resources();
    resource.set_name(name);
    resource.mutable_addresses()->Assign(addresses.begin(), addresses.end());
  }
  return capacity;
}

Result<worker::SparkRuntime> FindSparkRuntime(const DaemonConfig& config) {
  KINDLING_ASSIGN(const std::string home, host::FindSparkHome(config.environment));
  auto installation = sparkwire::ReadInstallation(home);
  if (!installation) return Fail("SPARK_HOME", installation.error());
  KINDLING_ASSIGN(worker::SparkRuntime spark, RuntimeOf(config, home, std::move(*installation)));
  // With only its own Java, the worker starts anyway, and takes no work until that is put right.
  if (!config.settings.java_homes.empty()) {
    KINDLING_TRY(SetJava(config, spark));
  }
  return spark;
}

Result<std::vector<worker::SparkRuntime>> FindOtherSparks(const DaemonConfig& config,
                                                          const worker::SparkRuntime& first) {
  std::vector<worker::SparkRuntime> others;
  std::vector<std::string> versions = {first.installation.version()};
  for (const std::string& home : config.settings.spark_homes) {
    auto installation = sparkwire::ReadInstallation(home);
    if (!home.starts_with('/')) {
      installation = Fail(ErrorCode::kInvalid, "{} is not a full path", Quoted(home));
    }
    if (!installation) return Fail("spark.kindling.sparkHomes", installation.error());
    if (std::ranges::contains(versions, installation->version())) continue;
    versions.push_back(installation->version());
    KINDLING_ASSIGN(others.emplace_back(), RuntimeOf(config, home, std::move(*installation)));
    KINDLING_TRY(SetJava(config, others.back()));
  }
  return others;
}

}  // namespace kindling::cmd
