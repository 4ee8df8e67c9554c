#include <algorithm>
#include <charconv>

#include "cmd/doctor/checks.h"
#include "cmd/doctor/program_output.h"
#include "kindling/base/spark_version.h"
#include "kindling/base/text.h"
#include "kindling/host/java_choice.h"
#include "kindling/host/spark_home.h"
#include "kindling/sparkwire/installation.h"

namespace kindling::doctor {
namespace {

using enum Verdict;

constexpr Duration kPatience = std::chrono::minutes(1);

void CheckSpark(const std::string& home, std::string_view source,
                std::vector<std::string>& versions, Findings& findings) {
  const Result<pb::SparkInstallation> found = sparkwire::ReadInstallation(home);
  if (!found || !home.starts_with('/')) {
    return findings.push_back({kError, "spark", home,
                               found ? "It is not a full path." : found.error().message,
                               fmt::format("Install Spark there, or correct {}.", source)});
  }
  const std::string& version = found->version();
  if (std::ranges::contains(versions, version)) return;
  versions.push_back(version);
  if (IsOlderSpark(version, "3.3") || !IsOlderSpark(version, "4.2")) {
    return findings.push_back({kWarning, "spark", home,
                               fmt::format("Spark {} has not been tested with Kindling.", version),
                               "Use Spark 3.3 to 4.1, or try a job before you move."});
  }
  findings.push_back({kOk, "spark", home, fmt::format("Spark {}.", version)});
}

std::vector<std::string> CheckSparks(const cmd::DaemonConfig& config, Findings& findings) {
  std::vector<std::string> versions;
  if (const Result<std::string> home = host::FindSparkHome(config.environment)) {
    CheckSpark(*home, "SPARK_HOME", versions, findings);
  } else {
    findings.push_back({kError, "spark", "SPARK_HOME", home.error().message,
                        "Export SPARK_HOME, or set it in spark-env.sh."});
  }
  for (const std::string& home : config.settings.spark_homes) {
    CheckSpark(home, "spark.kindling.sparkHomes", versions, findings);
  }
  return versions;
}

Finding CheckJava(const cmd::DaemonConfig& config, const std::string& spark) {
  const JavaRange range = JavaRangeOf(spark);
  const std::string subject = "for Spark " + spark;
  const std::string remedy =
      fmt::format("Install Java {}, and name it in JAVA_HOME or spark.kindling.javaHomes.",
                  std::min(range.most, 17));
  const auto choice = host::ChooseJava(spark, config.environment, config.settings.java_homes);
  if (!choice) return {kError, "java", subject, choice.error().message, remedy};
  const host::Java& java = choice->java;
  if (const auto ran = OutputOf({java.program, "-version"}, config.environment, kPatience); !ran) {
    return {kError, "java", subject,
            fmt::format("{} does not start: {}", java.program, ran.error().message), remedy};
  }
  if (java.version == 0) return {kOk, "java", subject, java.program + " starts."};
  const std::string what = fmt::format("{} is Java {}", java.program, java.version);
  if (range.Holds(java.version)) return {kOk, "java", subject, what + "."};
  return {kWarning, "java", subject,
          fmt::format("{}, and this Spark supports up to {}.", what, range.most), remedy};
}

// The minor numbers of the Python 3 releases that PySpark runs on.
std::pair<int, int> PythonRangeOf(const std::string& spark) {
  constexpr int kAny = 99;
  if (IsOlderSpark(spark, "3.4")) return {7, 10};
  if (IsOlderSpark(spark, "3.5")) return {7, kAny};
  if (IsOlderSpark(spark, "4.0")) return {8, kAny};
  return {IsOlderSpark(spark, "4.1") ? 9 : 10, kAny};
}

// Only warnings, since many clusters run no Python.
void CheckPython(const cmd::DaemonConfig& config, const std::vector<std::string>& sparks,
                 Findings& findings) {
  constexpr const char* kRemedy = "For PySpark jobs, install one that fits and set PYSPARK_PYTHON.";
  constexpr std::string_view kMark = "version ";
  std::string name = ValueOr(config.properties, "spark.pyspark.python",
                             ValueOr(config.environment, "PYSPARK_PYTHON", "python3"));
  if (name.contains('/') && !name.starts_with('/')) {
    return findings.push_back({kOk, "python", name, "Jobs bring it in an archive."});
  }
  const std::string program =
      name.starts_with('/') ? name : host::FindOnPath(name, config.environment);
  const auto output = OutputOf({program.empty() ? name : program, "-c",
                                "import sys; print('version %d.%d' % sys.version_info[:2])"},
                               config.environment, kPatience);
  const size_t mark = output ? output->rfind(kMark) : std::string::npos;
  if (mark == std::string::npos) {
    return findings.push_back({kWarning, "python", name,
                               output ? "It is not a Python." : output.error().message, kRemedy});
  }
  const std::string version(Trim(output->substr(mark + kMark.size())));
  int minor = 0;
  if (version.starts_with("3.")) {
    std::from_chars(version.data() + 2, version.data() + version.size(), minor);
  }
  findings.push_back({kOk, "python", "Python " + version, program + "."});
  for (const std::string& spark : sparks) {
    const auto [least, most] = PythonRangeOf(spark);
    if (minor >= least && minor <= most) continue;
    findings.push_back(
        {kWarning, "python", "for Spark " + spark,
         fmt::format("{} is Python {}, and this Spark needs 3.{} or {}.", program, version,
                     minor < least ? least : most, minor < least ? "later" : "earlier"),
         kRemedy});
  }
}

}  // namespace

void CheckSoftware(const Patient& worker, Findings& findings) {
  const std::vector<std::string> sparks = CheckSparks(worker.config, findings);
  for (const std::string& spark : sparks) findings.push_back(CheckJava(worker.config, spark));
  CheckPython(worker.config, sparks, findings);
}

}  // namespace kindling::doctor
