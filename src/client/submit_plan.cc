// From a command line and its surroundings to the job's settings.
#include <algorithm>
#include <array>
#include <limits>

#include "client/submit_flags.h"
#include "kindling/base/address.h"
#include "kindling/base/resource_name.h"
#include "kindling/base/text.h"
#include "kindling/base/units.h"
#include "kindling/client/submit_arguments.h"

namespace kindling::client {
namespace {

constexpr const char* kDeployMode = "spark.submit.deployMode";
constexpr const char* kInstances = "spark.executor.instances";
constexpr const char* kExecutorCores = "spark.executor.cores";
constexpr const char* kTotalCores = "spark.cores.max";
constexpr int64_t kLargestCount = std::numeric_limits<int32_t>::max();

constexpr std::array kVariableFallbacks = {
    std::pair("MASTER", "spark.master"),
    std::pair("DEPLOY_MODE", kDeployMode),
    std::pair("SPARK_REMOTE", "spark.remote"),
    std::pair("SPARK_DRIVER_MEMORY", "spark.driver.memory"),
    std::pair("SPARK_EXECUTOR_MEMORY", "spark.executor.memory"),
    std::pair("SPARK_EXECUTOR_CORES", kExecutorCores)};

// "--driver-memory (spark.driver.memory)", as either may have been given.
std::string NameOf(std::string_view key) {
  const auto flag = std::ranges::find(SubmitFlags(), key, &SubmitFlag::key);
  return flag == SubmitFlags().end() ? std::string(key) : fmt::format("{} ({})", flag->name, key);
}

Result<std::optional<int64_t>> CountOf(const Properties& properties, std::string_view key) {
  const auto found = properties.find(key);
  if (found == properties.end()) return std::nullopt;
  const Result<int64_t> count = ParseInteger(found->second, 1, kLargestCount);
  if (!count) return Fail(NameOf(key), count.error());
  return *count;
}

Result<bool> IsOn(const Properties& properties, std::string_view key) {
  Result<bool> on = ParseBoolean(ValueOr(properties, key, "false"));
  if (!on) return Fail(NameOf(key), on.error());
  return on;
}

// Checks sizes and counts, and respells those that are plain to people but not to the JVM.
Result<> NormalizeAmounts(Properties& properties) {
  for (const char* key : {"spark.driver.cores", kExecutorCores, kTotalCores}) {
    KINDLING_ASSIGN(const auto count, CountOf(properties, key));
    if (count) properties[key] = std::to_string(*count);
  }
  for (const char* key : {"spark.driver.memory", "spark.executor.memory"}) {
    if (!properties.contains(key)) continue;
    std::string& text = properties[key];
    const Result<ByteCount> size = ParseSize(text);
    if (!size) return Fail(NameOf(key), size.error());
    if (size->bytes <= 0) return Fail(ErrorCode::kInvalid, "{} must be above 0", NameOf(key));
    const size_t unit = std::min(text.find_first_not_of("0123456789"), text.size());
    if (unit == 0 || text.size() > unit + 1) text = fmt::format("{}m", size->mebibytes());
  }
  return {};
}

// A standalone master has no count of executors, only the cores of each and of all.
Result<> ApplyExecutorCount(const Properties& command_line, SubmitPlan& plan) {
  Properties& properties = plan.properties;
  if (!properties.contains(kInstances)) return {};
  KINDLING_ASSIGN(const bool dynamic, IsOn(properties, "spark.dynamicAllocation.enabled"));
  if (dynamic) return {};  // Spark itself makes it the initial count
  // Where the count and the total compete, the command line beats a file.
  if (command_line.contains(kTotalCores) && !command_line.contains(kInstances)) return {};
  if (command_line.contains(kInstances) && !command_line.contains(kTotalCores)) {
    properties.erase(kTotalCores);
  }
  KINDLING_ASSIGN(const auto instances, CountOf(properties, kInstances));
  KINDLING_ASSIGN(const auto total, CountOf(properties, kTotalCores));
  KINDLING_ASSIGN(const auto given_cores, CountOf(properties, kExecutorCores));
  KINDLING_ASSIGN(const auto task_cores, CountOf(properties, "spark.task.cpus"));
  const int64_t cores =
      given_cores.value_or(std::max(task_cores.value_or(1), total.value_or(0) / *instances));
  const int64_t needed = cores * *instances;
  if (needed > total.value_or(kLargestCount)) {
    return Fail(ErrorCode::kInvalid, "{} executors with {} cores each need {} cores, but {} is {}",
                *instances, cores, needed, total ? NameOf(kTotalCores) : "the limit",
                total.value_or(kLargestCount));
  }
  properties[kExecutorCores] = std::to_string(cores);
  properties[kTotalCores] = std::to_string(needed);
  return {};
}

// Spark's own SPARK_ variables configure a machine or a daemon, and may hold its secrets.
bool IsForTheJob(std::string_view name) {
  constexpr std::array kOfTheMachine = {
      "SPARK_CONF_",    "SPARK_DAEMON_", "SPARK_DIST_",   "SPARK_DRIVER_", "SPARK_ENV_",
      "SPARK_HISTORY_", "SPARK_HOME",    "SPARK_IDENT_",  "SPARK_LOCAL_",  "SPARK_LOG_",
      "SPARK_MASTER",   "SPARK_NO_",     "SPARK_PID_",    "SPARK_PUBLIC_", "SPARK_SCALA_",
      "SPARK_SLAVE",    "SPARK_SSH_",    "SPARK_SUBMIT_", "SPARK_WORKER",  "SPARK_EXECUTOR_"};
  const auto begins = [name](std::string_view prefix) { return name.starts_with(prefix); };
  if (name == "JAVA_HOME" || name == "PYSPARK_PYTHON") return true;
  return begins("SPARK_") && std::ranges::none_of(kOfTheMachine, begins);
}

Result<Properties> DriverEnvironment(const SubmitArguments& arguments, const Properties& own) {
  Properties variables;
  for (const auto& [name, value] : own) {
    if (IsForTheJob(name)) variables[name] = value;
  }
  for (const std::string& variable : arguments.variables) {
    const size_t equals = variable.find('=');
    const std::string name = variable.substr(0, equals);
    if (name.empty()) return Fail(ErrorCode::kInvalid, "--env needs NAME or NAME=VALUE");
    if (equals == std::string::npos && !own.contains(name)) {
      return Fail(ErrorCode::kInvalid, "--env: the variable {} is not set", Quoted(name));
    }
    variables[name] = equals == std::string::npos ? own.at(name) : variable.substr(equals + 1);
  }
  return variables;
}

// What was typed, and after it, as the last of a flag wins, what differs from Spark's own reading.
std::vector<std::string> Handover(const SubmitArguments& arguments, const Properties& as_given,
                                  const Properties& as_planned) {
  std::vector<std::string> words = arguments.spark_options;
  for (const SubmitFlag& flag : SubmitFlags()) {
    const auto planned = as_planned.find(flag.key);
    if (flag.group == SubmitFlag::Group::kSharing) continue;
    if (planned == as_planned.end() || planned->second == ValueOr(as_given, flag.key)) continue;
    words.insert(words.end(), {std::string(flag.name), planned->second});
  }
  words.append_range(arguments.rest);
  return words;
}

// Spark has no flags that set these.
std::vector<std::string> WithSharingHints(const SubmitArguments& arguments,
                                          std::vector<std::string> words) {
  for (const SubmitFlag& flag : SubmitFlags()) {
    const auto hint = arguments.properties.find(flag.key);
    if (flag.group != SubmitFlag::Group::kSharing || !arguments.Find(flag.name) ||
        hint == arguments.properties.end()) {
      continue;
    }
    words.insert(words.end() - std::ssize(arguments.rest),
                 {"--conf", fmt::format("{}={}", hint->first, hint->second)});
  }
  return words;
}

Result<std::string> CanonicalUrl(std::string_view url) {
  KINDLING_ASSIGN(const std::vector<HostPort> masters, ParseMasterUrl(url));
  std::vector<std::string> addresses;
  std::ranges::transform(masters, std::back_inserter(addresses), &HostPort::ToString);
  return "spark://" + Join(addresses, ",");
}

Properties Merge(const SubmitArguments& arguments, const SubmitContext& context) {
  Properties properties = arguments.properties;
  properties.insert(context.defaults.begin(), context.defaults.end());
  for (const auto& [variable, key] : kVariableFallbacks) {
    const std::string value = ValueOr(context.environment, variable);
    if (!value.empty()) properties.emplace(key, value);
  }
  return properties;
}

Result<> CompleteForCluster(const SubmitArguments& arguments, const SubmitContext& context,
                            SubmitPlan& plan) {
  if (arguments.rest.empty() || arguments.rest.front().empty()) {
    return Fail(ErrorCode::kInvalid, "name the application: a jar or a Python file");
  }
  const std::string& application = arguments.rest.front();
  if (application.starts_with('-')) {
    return Fail(ErrorCode::kInvalid, "unknown option {}; --help lists them", Quoted(application));
  }
  if (ToLower(application).ends_with(".r") || application == "spark-shell" ||
      application == "pyspark-shell") {
    return Fail(ErrorCode::kInvalid, "R and shells run only in client mode");
  }
  plan.properties.emplace("spark.app.name",
                          arguments.Find("--class").value_or(FileNameIn(application)));
  KINDLING_ASSIGN(plan.environment, DriverEnvironment(arguments, context.environment));
  KINDLING_ASSIGN(plan.wait, IsOn(plan.properties, "spark.standalone.submit.waitAppCompletion"));
  plan.wait = plan.wait || arguments.Find("--wait") || arguments.Find("--follow");
  plan.warnings = arguments.warnings;
  return {};
}

}  // namespace

Result<SubmitPlan> PlanSubmission(const SubmitArguments& arguments, const SubmitContext& context) {
  const Properties as_given = Merge(arguments, context);
  SubmitPlan plan{.properties = as_given};
  const bool submits = arguments.action == SubmitArguments::Action::kSubmit;
  const std::string mode = ToLower(Trim(ValueOr(as_given, kDeployMode, "client")));
  if (mode != "client" && mode != "cluster") {
    return Fail(ErrorCode::kInvalid, "{} must be client or cluster, not {}", NameOf(kDeployMode),
                Quoted(ValueOr(as_given, kDeployMode)));
  }
  const bool runs_here = submits && mode == "client";
  if (!runs_here || context.local_master_in_client_mode) {
    plan.properties.emplace(kMasterKey, context.local_master);
  }
  const bool is_remote = runs_here && as_given.contains("spark.remote");
  std::string& master = plan.properties[std::string(kMasterKey)];
  if (arguments.IsForLauncher() || is_remote || !IsStandaloneUrl(master)) {
    if (arguments.Find("--priority") || arguments.Find("--constraints")) {
      return Fail(ErrorCode::kInvalid, "--priority and --constraints need a spark:// master");
    }
    return SubmitPlan{.handover = Handover(arguments, as_given, as_given)};
  }
  KINDLING_ASSIGN(master, CanonicalUrl(master));
  if (!submits) return plan;

  if (as_given.contains(kDeployMode)) plan.properties[kDeployMode] = mode;
  KINDLING_TRY(NormalizeAmounts(plan.properties));
  KINDLING_TRY(ApplyExecutorCount(arguments.properties, plan));
  if (runs_here) {
    plan.handover = WithSharingHints(arguments, Handover(arguments, as_given, plan.properties));
    return plan;
  }
  KINDLING_TRY(CompleteForCluster(arguments, context, plan));
  return plan;
}

}  // namespace kindling::client
