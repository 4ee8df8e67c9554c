#include "kindling/host/spark_home.h"

#include <clocale>
#include <utility>

#include "host/files.h"
#include "kindling/base/text.h"
#include "kindling/host/java.h"
#include "kindling/shim/folder_listing.h"

namespace kindling::host {
namespace {

bool IsInstalledLocale(const std::string& name) {
  locale_t locale = newlocale(LC_CTYPE_MASK, name.c_str(), nullptr);
  if (locale != nullptr) freelocale(locale);
  return locale != nullptr;
}

// A JVM in the C locale cannot open a file with an accent in its name, and it is in that locale if
// any of these variables names one that is missing, as those that ssh forwards often do.
void MendLocale(Properties& environment) {
  std::erase_if(environment, [](const auto& variable) {
    const auto& [name, value] = variable;
    return (name == "LANG" || name.starts_with("LC_")) &&
           (value.empty() || !IsInstalledLocale(value));
  });
  const char* deciding = "LANG";
  for (const char* name : {"LC_CTYPE", "LC_ALL"}) {
    if (environment.contains(name)) deciding = name;
  }
  std::string& locale = environment[deciding];
  if (locale.empty() || locale == "C" || locale == "POSIX") locale = "C.UTF-8";
}

Result<std::vector<std::string>> LoadJavaOptions(const std::string& path) {
  const auto text = ReadTextFile(path);
  if (!text && text.error().code != ErrorCode::kNotFound) return Failure(text.error());
  std::vector<std::string> options;
  for (const std::string& line : SplitList(text.value_or(""), '\n')) {
    if (line.starts_with('#')) continue;
    const auto words = SplitJavaOptions(line);
    if (!words) return Fail(path, words.error());
    options.append_range(*words);
  }
  return options;
}

}  // namespace

Result<std::string> FindSparkHome(const Properties& environment) {
  if (const std::string home(Trim(ValueOr(environment, "SPARK_HOME"))); !home.empty()) {
    // A link is kept, as operators switch it to upgrade.
    auto absolute = home.starts_with('/') ? Result<std::string>(home) : RealPath(home);
    if (!absolute) return Fail("SPARK_HOME", absolute.error());
    return absolute;
  }
  if (const auto launcher = RealPath(FindOnPath("spark-class", environment))) {
    auto home = RealPath(launcher->substr(0, launcher->rfind('/')) + "/..");
    if (home && !shim::ListFolder(*home + "/jars").empty()) return home;
  }
  return Fail(ErrorCode::kNotFound, "set SPARK_HOME to the folder that holds Spark's jars/");
}

Result<SparkHome> LoadSparkHome(const std::string& home, const std::string& conf_folder,
                                Properties environment) {
  const auto absolute = [](const std::string& path) {
    return path.starts_with('/') ? path : RealPath(path).value_or(path);
  };
  const std::string conf = absolute(conf_folder);
  SparkHome spark{.class_path = {conf + "/"}};
  // Spark 4 puts this first, so that no copy inside another jar is found instead.
  for (const std::string& jar : shim::ListFolder(home + "/jars")) {
    if (jar.starts_with("slf4j-api-"))
      spark.class_path.push_back(fmt::format("{}/jars/{}", home, jar));
  }
  spark.class_path.push_back(home + "/jars/*");
  for (const char* name : {"HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_DIST_CLASSPATH"}) {
    for (const std::string& entry : SplitList(ValueOr(environment, name), ':')) {
      spark.class_path.push_back(absolute(entry));
    }
  }
  KINDLING_ASSIGN(spark.java_options, LoadJavaOptions(conf + "/java-opts"));
  environment["SPARK_HOME"] = home;
  environment["SPARK_CONF_DIR"] = conf;
  // The token of whoever started the worker is not for its jobs.
  environment.erase("KINDLING_TOKEN");
  environment.erase("KINDLING_TOKEN_FILE");
  MendLocale(environment);
  spark.environment = std::move(environment);
  return spark;
}

}  // namespace kindling::host
