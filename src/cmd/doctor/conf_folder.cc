#include "cmd/doctor/conf_folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "cmd/doctor/program_output.h"
#include "kindling/base/setting_review.h"
#include "kindling/base/text.h"
#include "kindling/platform/file.h"

namespace kindling::doctor {
namespace {

using enum Verdict;
using Fate = SettingReview::Fate;

constexpr const char* kDefaultsFile = "spark-defaults.conf";
constexpr const char* kNoJvm = "The daemons are not JVMs.";
constexpr std::array kOptionVariables = {"SPARK_DAEMON_JAVA_OPTS", "SPARK_MASTER_OPTS",
                                         "SPARK_WORKER_OPTS"};

// Of a variable or a file. Any other is honoured, as jobs inherit the one and can read the other.
struct Exception {
  std::string_view name;
  Verdict verdict;
  const char* text;
};

constexpr const char* kJobsLogging =
    "Drivers and executors still read it. The daemons follow spark.kindling.log.level.";

constexpr auto kExceptions = std::to_array<Exception>({
    {"SPARK_DAEMON_MEMORY", kNotApplicable,
     "The daemons are not JVMs. The history server reads it."},
    {"SPARK_DAEMON_CLASSPATH", kNotApplicable, kNoJvm},
    {"SPARK_MASTER", kNotApplicable, "The scripts never rsync over the installation."},
    {"SPARK_SCALA_VERSION", kNotApplicable, "It is read from each installation's jars."},
    {"SPARK_WORKER_INSTANCES", kChanged,
     "Each worker after the first has its own instance-N inside the work folder."},
    {"log4j.properties", kChanged, kJobsLogging},
    {"log4j2.properties", kChanged, kJobsLogging},
    {"log4j2.xml", kChanged, kJobsLogging},
});

Finding ReviewName(std::string area, const std::string& name) {
  const auto* found = std::ranges::find(kExceptions, name, &Exception::name);
  if (found == kExceptions.end()) return {kHonoured, std::move(area), name};
  return {found->verdict, std::move(area), name, found->text};
}

Finding ReviewKey(const std::string& area, const std::string& key, const std::string& value) {
  const auto [fate, text] = ReviewSetting(key, value);
  switch (fate) {
    case Fate::kHonoured:
      return {kHonoured, area, key, text};
    case Fate::kChanged:
      return {kChanged, area, key, text};
    case Fate::kNotApplicable:
      return {kNotApplicable, area, key, text};
    case Fate::kForJobs:
      if (area == kDefaultsFile) return {kHonoured, area, key, "Jobs read it, as before."};
      return {kNotApplicable, area, key, "No daemon reads it, and jobs do not see this variable."};
    case Fate::kUnknown:
      return {kWarning, area, key, text, "Correct its name, or remove it."};
    case Fate::kFatal:
      break;
  }
  return {kError, area, key, text, "Change or remove it: the daemons do not start with it."};
}

void ReviewDefaults(const std::string& folder, Findings& findings) {
  const Result<Properties> properties = LoadProperties(folder + "/" + kDefaultsFile);
  if (properties) {
    for (const auto& [key, value] : *properties) {
      findings.push_back(ReviewKey(kDefaultsFile, key, value));
    }
  } else if (properties.error().code != ErrorCode::kNotFound) {
    findings.push_back({kError, kDefaultsFile, kDefaultsFile, properties.error().message,
                        "Make it a readable Java properties file."});
  }
}

void ReviewOptions(const std::string& variable, const std::string& text, Findings& findings) {
  const Result<std::vector<std::string>> words = SplitJavaOptions(text);
  if (!words) {
    return findings.push_back(
        {kError, variable, variable, words.error().message, "Correct its quotes in spark-env.sh."});
  }
  for (const auto& [key, value] : PropertiesOfJavaOptions(text).value_or(Properties())) {
    findings.push_back(ReviewKey(variable, key, value));
  }
  for (const std::string& word : *words) {
    if (word.starts_with("-Dspark.")) continue;
    const std::string name = word.substr(0, word.find('='));
    if (word.starts_with("-javaagent") || word.starts_with("-Dcom.sun.management.jmxremote")) {
      findings.push_back({kWarning, variable, name,
                          "The daemons are not JVMs, so what monitors them this way gets nothing.",
                          "Scrape /metrics on their UI ports: see docs/monitoring.md."});
    } else {
      findings.push_back({kNotApplicable, variable, name, kNoJvm});
    }
  }
}

// Those that spark-env.sh sets, and Spark's own wherever they come from.
void ReviewVariables(const Properties& before, const Properties& after, Findings& findings) {
  constexpr auto kOfTheScripts = std::to_array<std::string_view>(
      {"_", "OLDPWD", "PWD", "SHLVL", "PYTHONPATH", "PYSPARK_PYTHONPATH_SET", "SPARK_CONF_DIR",
       "SPARK_ENV_LOADED"});
  for (const auto& [name, value] : after) {
    if (std::ranges::contains(kOfTheScripts, name) ||
        std::ranges::contains(kOptionVariables, name)) {
      continue;
    }
    if (name.starts_with("SPARK_") || ValueOr(before, name) != value) {
      findings.push_back(ReviewName("spark-env.sh and the environment", name));
    }
  }
  for (const char* variable : kOptionVariables) {
    ReviewOptions(variable, ValueOr(after, variable), findings);
  }
}

bool IsSameFolder(const std::string& one, const std::string& other) {
  struct stat ones{};
  struct stat others{};
  return stat(one.c_str(), &ones) == 0 && stat(other.c_str(), &others) == 0 &&
         ones.st_dev == others.st_dev && ones.st_ino == others.st_ino;
}

void ReviewFiles(const std::string& installation, const std::string& folder, Findings& findings) {
  constexpr const char* kArea = "Files";
  const auto names = platform::ListFolder(folder).value_or(std::vector<std::string>());
  for (const std::string& name : names) {
    if (name.ends_with(".template") || name.starts_with('.')) continue;
    if (name == "slaves" && std::ranges::contains(names, "workers")) {
      findings.push_back({kNotApplicable, kArea, name, "The file workers takes its place."});
    } else if (name == "metrics.properties") {
      findings.push_back(ReviewKey(kArea, "spark.metrics.conf", name));
      findings.back().subject = name;
    } else {
      findings.push_back(ReviewName(kArea, name));
    }
  }
  if (!names.empty() && !IsSameFolder(folder, installation + "/conf")) {
    findings.push_back(
        {kChanged, kArea, folder,
         fmt::format("Unless SPARK_CONF_DIR is set on each host, Kindling reads {}/conf.",
                     installation),
         "Copy these files there on every host."});
  }
}

// What differs although nothing was set.
void ReviewSilence(Findings& findings) {
  constexpr auto kDefaults = std::to_array<std::pair<const char*, const char*>>({
      {"spark.kindling.trustedNetworks",
       "The cluster is closed: clients on other machines, and other users, need a credential or "
       "this setting. See docs/moving.md."},
      {"spark.deploy.recoveryMode", "The master keeps its state on disk, and resumes from it."},
      {"spark.executor.logs.rolling.strategy", "The output of jobs is rotated by size."},
      {"spark.master.rest.enabled", "The REST port is open, as in Spark 4 and unlike Spark 3."},
      {"spark.worker.cleanup.enabled",
       "Old work folders are deleted, as in Spark 4 and unlike Spark 3."},
  });
  for (const auto& [key, text] : kDefaults) {
    const std::string lower = ToLower(key);
    const auto is_it = [&](const Finding& finding) { return ToLower(finding.subject) == lower; };
    if (std::ranges::none_of(findings, is_it))
      findings.push_back({kChanged, "Defaults", key, text});
  }
}

}  // namespace

Result<Properties> LoadEnvironment(const std::string& script, const Properties& before) {
  // The file may print, so an empty entry marks where the variables begin.
  KINDLING_ASSIGN(
      const std::string output,
      OutputOf({"bash", "-c", R"(source "$0" || exit; printf '\0\0'; /usr/bin/env -0)", script},
               before, std::chrono::minutes(2)));
  const size_t start = output.rfind(std::string_view("\0\0", 2));
  if (start == std::string::npos) return Fail(ErrorCode::kInvalid, "it exits the shell");
  Properties after;
  for (std::string_view rest = std::string_view(output).substr(start + 2); !rest.empty();) {
    const std::string_view entry = rest.substr(0, rest.find('\0'));
    const size_t equals = entry.find('=');
    if (equals != std::string_view::npos)
      after.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
  }
  return after;
}

Findings ReviewConfFolder(const std::string& installation, const Properties& before,
                          const Properties& after) {
  const std::string folder = ValueOr(before, "SPARK_CONF_DIR");
  Findings findings;
  ReviewFiles(installation, folder, findings);
  ReviewDefaults(folder, findings);
  ReviewVariables(before, after, findings);
  ReviewSilence(findings);
  return findings;
}

}  // namespace kindling::doctor
