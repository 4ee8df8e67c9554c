#include "worker/command_builder.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "kindling/base/java_files.h"
#include "kindling/base/percent_encoding.h"
#include "kindling/base/spark_version.h"
#include "kindling/base/text.h"
#include "kindling/runtime/account_environment.h"
#include "kindling/runtime/private_files.h"
#include "worker/devices.h"
#include "worker/environment.h"
#include "worker/job_secrets.h"
#include "worker/memory_limit.h"
#include "worker/process_key.h"
#include "worker/spark_choice.h"

namespace kindling::worker {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kSparkSubmit = "org.apache.spark.deploy.SparkSubmit";
constexpr std::string_view kDriverWrapper = "org.apache.spark.deploy.worker.DriverWrapper";
// DriverWrapper exits when its connection to this URL closes, and does not mind if there never is
// one. Nothing can listen on port 0, so the driver outlives the worker daemon.
constexpr std::string_view kNoWorkerUrl = "spark://Worker@127.0.0.1:0";

std::string ReplaceAll(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// What Spark's launcher gives a driver (JavaModuleOptions, 3.3 to 4.1), and a cluster-mode client
// leaves out. The first lets Java 8 skip the others. Executors get theirs from the driver.
Words ModuleOptions(std::string_view spark_version) {
  Words options = {"-XX:+IgnoreUnrecognizedVMOptions"};
  for (const std::string_view package :
       {"java.lang", "java.lang.invoke", "java.lang.reflect", "java.io", "java.net", "java.nio",
        "java.util", "java.util.concurrent", "java.util.concurrent.atomic", "jdk.internal.ref",
        "sun.nio.ch", "sun.nio.cs", "sun.security.action", "sun.util.calendar"}) {
    options.push_back(fmt::format("--add-opens=java.base/{}=ALL-UNNAMED", package));
  }
  options.emplace_back("--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED");
  options.emplace_back("-Djdk.reflect.useDirectMethodHandle=false");
  if (spark_version.starts_with("3.")) return options;
  options.emplace_back("--add-modules=jdk.incubator.vector");
  options.emplace_back("-Dio.netty.tryReflectionSetAccessible=true");
  if (spark_version.starts_with("4.0.")) return options;
  options.emplace_back("-Dio.netty.allocator.type=pooled");
  options.emplace_back("-Dio.netty.handler.ssl.defaultEndpointVerificationAlgorithm=NONE");
  options.emplace_back("--enable-native-access=ALL-UNNAMED");
  return options;
}

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    const bool plain = c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' ';
    json += plain ? std::string(1, c) : fmt::format("\\u{:04x}", static_cast<int>(c));
  }
  return json + '"';
}

// A list of Spark's ResourceAllocation.
std::string ResourcesFile(std::string_view component, const pb::Capacity& booking) {
  Words allocations;
  for (const pb::ResourceAddresses& resource : booking.resources()) {
    Words addresses;
    for (const std::string& address : resource.addresses())
      addresses.push_back(JsonString(address));
    allocations.push_back(
        fmt::format(R"({{"id":{{"componentName":"{}","resourceName":{}}},"addresses":[{}]}})",
                    component, JsonString(resource.name()), Join(addresses, ",")));
  }
  return fmt::format("[{}]", Join(allocations, ","));
}

// Only whole arguments are placeholders. --worker-url is left out, as an executor that has one
// exits together with the worker daemon.
Words ExecutorArguments(const pb::LaunchExecutor& launch, const HostPort& worker) {
  const Properties values = {{"{{APP_ID}}", launch.id().owner_id()},
                             {"{{EXECUTOR_ID}}", std::to_string(launch.id().number())},
                             {"{{HOSTNAME}}", worker.UrlHost()},
                             {"{{CORES}}", std::to_string(launch.booking().cores())},
                             {"{{RESOURCE_PROFILE_ID}}", std::to_string(launch.profile_id())}};
  Words arguments;
  for (const std::string& argument : launch.command().arguments()) {
    if (!arguments.empty() && arguments.back() == "--worker-url") {
      arguments.pop_back();
    } else {
      arguments.push_back(ValueOr(values, argument, argument));
    }
  }
  return arguments;
}

// The master serves every log page too.
const std::string& LogPagesUrl(const WorkerOptions& options) {
  const Settings& settings = options.settings;
  return settings.ui_reverse_proxy ? settings.ui_reverse_proxy_url : options.web_ui_url;
}

void AddLogLinks(Properties& environment, std::string_view prefix, const std::string& page) {
  environment[fmt::format("{}_STDOUT", prefix)] = page + "&logType=stdout";
  environment[fmt::format("{}_STDERR", prefix)] = page + "&logType=stderr";
}

bool IsPython(std::string_view application) { return application.ends_with(".py"); }

// DriverWrapper runs only a named class, and keeps --packages from the executors. It takes its
// settings as JVM options, which Java 8 could not keep secret.
bool NeedsSparkSubmit(const std::string& main_class, const DriverFiles& files, int java_version) {
  // Requests written for stock Spark's REST port name one of its launchers to run a script.
  if (main_class == kSparkSubmit || main_class == "org.apache.spark.deploy.PythonRunner") {
    return false;
  }
  return !ReadsArgumentFiles(java_version) || main_class.empty() || IsPython(files.application) ||
         !Trim(ValueOr(files.properties, "spark.jars.packages")).empty();
}

// Even when empty, the file keeps this worker's spark-defaults.conf out of the job, as under
// DriverWrapper.
Words SparkSubmitArguments(const std::string& main_class, const DriverFiles& files,
                           const std::string& settings_file) {
  Words arguments = {"--deploy-mode", "client", "--properties-file", settings_file};
  for (const auto& [key, value] : files.properties) {
    if (key == "spark.submit.deployMode") continue;
    arguments.append_range(Words{"--conf", fmt::format("{}={}", key, value)});
  }
  if (!main_class.empty() && !IsPython(files.application)) {
    arguments.append_range(Words{"--class", main_class});
  }
  const bool is_path = files.application.starts_with('/');
  arguments.push_back(is_path ? "file:" + PercentEncodePath(files.application) : files.application);
  return arguments;
}

Result<Words> DriverJavaOptions(const Properties& properties) {
  Words options;
  for (const std::string_view key :
       {"spark.driver.defaultJavaOptions", "spark.driver.extraJavaOptions"}) {
    const auto words = SplitJavaOptions(ValueOr(properties, key));
    if (!words) return Fail(key, words.error());
    options.append_range(*words);
  }
  return options;
}

}  // namespace

struct CommandBuilder::Jvm {
  std::string_view banner_title;
  ProcessKey key;
  const SparkRuntime* spark = nullptr;
  uint32_t number = 0;  // of the attempt or the executor
  redact::Redactor redactor;
  std::string java;
  int java_version = 0;
  Words class_path;
  Words library_path;
  Words options;
  std::string main_class;
  Words arguments;
  Properties environment;  // laid over the worker's
  Properties files;
  ByteCount memory_limit;
};

Result<runtime::ProcessSpec> CommandBuilder::ForExecutor(
    const pb::LaunchExecutor& launch, const runtime::Workspace& workspace) const {
  const pb::Command& command = launch.command();
  const std::string& application_id = launch.id().owner_id();
  const std::string executor_id = std::to_string(launch.id().number());
  KINDLING_ASSIGN(const SparkRuntime* spark, FindSpark(options_, launch.spark_version()));
  Jvm jvm{.banner_title = "Spark Executor Command",
          .key = {ProcessKey::Kind::kExecutor, application_id, launch.id().number()},
          .spark = spark,
          .number = launch.id().number(),
          .redactor = redactor_,
          .main_class = command.main_class(),
          .arguments = ExecutorArguments(launch, options_.address)};
  jvm.class_path.append_range(command.class_path());
  jvm.library_path.append_range(command.library_path());
  for (const std::string& option : command.java_options()) {
    jvm.options.push_back(ReplaceAll(ReplaceAll(option, "{{APP_ID}}", application_id),
                                     "{{EXECUTOR_ID}}", executor_id));
  }
  // All of these were asked for by name, through spark.executorEnv.
  for (const pb::KeyValue& variable : command.environment()) {
    jvm.environment[variable.key()] = variable.value();
  }
  KINDLING_TRY(GiveDriversSecret(options_, command.authentication(), jvm.environment));
  KINDLING_TRY(ChooseJava(jvm));
  const pb::Capacity booking = ConfineToBookedGpus(launch.booking(), options_, jvm.environment);
  if (!booking.resources().empty()) {
    const std::string name = fmt::format("resource-executor-{}.json", executor_id);
    jvm.files[name] = ResourcesFile("spark.executor", booking);
    jvm.arguments.append_range(Words{"--resourcesFile", workspace.folder + "/" + name});
  }
  if (options_.settings.memory_limits_enabled) {
    KINDLING_ASSIGN(jvm.memory_limit,
                    ExecutorMemoryLimit(Mebibytes(booking.memory_mib()), jvm.environment));
  }
  jvm.environment["SPARK_LAUNCH_WITH_SCALA"] = "0";
  AddLogLinks(jvm.environment, "SPARK_LOG_URL",
              fmt::format("{}/logPage/?appId={}&executorId={}", LogPagesUrl(options_),
                          application_id, executor_id));
  return Assemble(std::move(jvm), launch.booking(), workspace);
}

Result<runtime::ProcessSpec> CommandBuilder::ForDriver(const pb::LaunchDriver& launch,
                                                       const runtime::Workspace& workspace,
                                                       DriverFiles files) const {
  const pb::DriverDescription& description = launch.description();
  const std::string& driver_id = launch.id().owner_id();
  KINDLING_ASSIGN(const SparkRuntime* spark, FindSpark(options_, launch.spark_version()));
  Jvm jvm{
      .banner_title = "Launch Command",
      .key = {ProcessKey::Kind::kDriver, driver_id, launch.id().number()},
      .spark = spark,
      .number = launch.id().number(),
      .redactor = redactor_.With(ValueOr(files.properties, "spark.redaction.regex")),
      .class_path = SplitList(ValueOr(files.properties, "spark.driver.extraClassPath"), ':'),
      .library_path = SplitList(ValueOr(files.properties, "spark.driver.extraLibraryPath"), ':'),
      .options = ModuleOptions(spark->installation.version()),
      .environment = PortableVariables(description, spark->environment)};
  KINDLING_ASSIGN(const Words own_options, DriverJavaOptions(files.properties));
  jvm.options.append_range(own_options);
  KINDLING_TRY(ChooseJava(jvm));
  files.properties.insert(spark->driver_properties.begin(), spark->driver_properties.end());
  GiveJobSecret(options_, files.properties, jvm.environment);
  const Properties tags = {{"KINDLING_DRIVER_ID", driver_id},
                           {std::string(kSparkVersionHint), spark->installation.version()},
                           {"KINDLING_DRIVER_ATTEMPT", std::to_string(launch.id().number())}};
  for (const auto& [name, value] : tags) {
    jvm.environment[name] = value;
    files.properties["spark.executorEnv." + name] = value;
  }
  AddLogLinks(jvm.environment, "SPARK_DRIVER_LOG_URL",
              fmt::format("{}/logPage/?driverId={}", LogPagesUrl(options_), driver_id));
  const pb::Capacity booking = ConfineToBookedGpus(launch.booking(), options_, jvm.environment);
  if (options_.settings.memory_limits_enabled) {
    KINDLING_ASSIGN(jvm.memory_limit,
                    DriverMemoryLimit(Mebibytes(booking.memory_mib()), files.properties));
  }
  if (!booking.resources().empty()) {
    const std::string name = fmt::format("resource-driver-{}.json", launch.id().number());
    jvm.files[name] = ResourcesFile("spark.driver", booking);
    files.properties["spark.driver.resourcesFile"] = workspace.folder + "/" + name;
  }
  ChooseLauncher(description, files, jvm);

  KINDLING_ASSIGN(runtime::ProcessSpec spec, Assemble(std::move(jvm), launch.booking(), workspace));
  spec.archives = std::move(files.archives);
  spec.errors_on_stdout = IsPython(files.application);  // PythonRunner merges the two streams
  return spec;
}

Result<> CommandBuilder::ChooseJava(Jvm& jvm) const {
  const std::string java_home = ValueOr(jvm.environment, "JAVA_HOME");
  Result<std::string> found = host_.FindJava(java_home);
  if (found != java_home + "/bin/java") {
    jvm.environment.erase("JAVA_HOME");
    if (!jvm.spark->java_home.empty()) found = host_.FindJava(jvm.spark->java_home);
  }
  KINDLING_ASSIGN(jvm.java, std::move(found));
  jvm.java_version = options_.java_version(jvm.java);
  return {};
}

void CommandBuilder::ChooseLauncher(const pb::DriverDescription& description, DriverFiles& files,
                                    Jvm& jvm) {
  if (NeedsSparkSubmit(description.main_class(), files, jvm.java_version)) {
    const std::string name = runtime::PrivateSettingsName(jvm.number);
    jvm.files[name] = PropertiesFileText(TakeSecretSettings(jvm.redactor, files.properties));
    jvm.main_class = kSparkSubmit;
    jvm.arguments = SparkSubmitArguments(description.main_class(), files, name);
  } else {
    // Side by side, the secret ones take no others with them into the argument file.
    const Properties secrets = TakeSecretSettings(jvm.redactor, files.properties);
    for (const Properties* group : {&std::as_const(files.properties), &secrets}) {
      for (const auto& [key, value] : *group)
        jvm.options.push_back(fmt::format("-D{}={}", key, value));
    }
    jvm.main_class = kDriverWrapper;
    jvm.arguments = {std::string(kNoWorkerUrl), files.application, description.main_class()};
  }
  jvm.arguments.append_range(description.arguments());
}

Result<runtime::ProcessSpec> CommandBuilder::Assemble(Jvm jvm, const pb::Capacity& booking,
                                                      const runtime::Workspace& workspace) const {
  const SparkRuntime& spark = *jvm.spark;
  runtime::ProcessSpec spec{.environment = std::move(jvm.environment),
                            .files = std::move(jvm.files),
                            .cores = booking.cores(),
                            .memory_limit = jvm.memory_limit,
                            .account = workspace.account};
  spec.environment.merge(runtime::EnvironmentFor(workspace.account, spark.environment));
  spec.environment["PWD"] = workspace.folder;
  // Drivers honour this too, so no JVM that is killed leaves blocks or temporary files behind.
  spec.environment["SPARK_EXECUTOR_DIRS"] = Join(workspace.scratch, ":");
  if (!jvm.library_path.empty()) {
    jvm.library_path.append_range(SplitList(ValueOr(spec.environment, "LD_LIBRARY_PATH"), ':'));
    spec.environment["LD_LIBRARY_PATH"] = Join(jvm.library_path, ":");
  }

  jvm.options.insert(jvm.options.begin(), spark.java_options.begin(), spark.java_options.end());
  const runtime::JvmPlan plan =
      options_.jvm_planner->Plan({.key = jvm.key,
                                  .java = jvm.java,
                                  .workers_java = host_.FindJava(spark.java_home).value_or(""),
                                  .job_class_path = jvm.class_path,
                                  .spark_class_path = spark.class_path,
                                  .options = jvm.options,
                                  .heap = Mebibytes(booking.memory_mib()),
                                  .environment = spec.environment,
                                  .folder = workspace.folder,
                                  .account = spec.account});
  spec.command = {jvm.java, "-cp", Join(plan.class_path, ":"),
                  fmt::format("-Xmx{}M", booking.memory_mib()),
                  "-Djava.io.tmpdir=" + workspace.scratch.front()};
  spec.command.append_range(plan.options);
  spec.command.append_range(jvm.options);
  const CommandShape shape{runtime::PrivateArgumentsName(jvm.number), spec.command.size(),
                           jvm.java_version};
  spec.command.push_back(jvm.main_class);
  spec.command.append_range(jvm.arguments);
  const Words masked = jvm.redactor.Mask(spec.command);
  spec.banner = fmt::format("{}: \"{}\"\n{}\n\n", jvm.banner_title,
                            Printable(Join(masked, "\" \"")), std::string(40, '='));
  KINDLING_TRY(HideSecretWords(spec, masked, shape));
  return spec;
}

}  // namespace kindling::worker
