#include "kindling/base/setting_review.h"

#include <array>

#include "base/settings_registry.h"
#include "kindling/base/text.h"

namespace kindling {
namespace {

using enum SettingReview::Fate;

// A key that is acted on, though not quite as in Spark.
struct Difference {
  std::string_view key;
  std::string_view value;  // in lower case; empty stands for any
  std::string_view text;
};

constexpr std::string_view kOwnStore =
    "State goes to Kindling's embedded store. Spark's own recovery files are not read, and are "
    "left as they are.";

constexpr auto kDifferences = std::to_array<Difference>({
    {"spark.deploy.recoveryMode", "filesystem", kOwnStore},
    {"spark.deploy.recoveryMode", "rocksdb", kOwnStore},
    {"spark.deploy.recoveryMode", "zookeeper",
     "State goes to the node kindling under spark.deploy.zookeeper.dir. Spark's nodes are not "
     "read, and are left as they are."},
    {"spark.worker.timeout", "",
     "It is also the lease of supervised drivers, which are restarted if their worker hears from "
     "no master for this long. Workers follow the master's value."},
    {"spark.port.maxRetries", "",
     "Of the daemons' ports only a worker's UI moves on. Any other busy port stops the daemon."},
    {"spark.executor.logs.rolling.strategy", "", "The output of drivers is rotated too."},
    {"spark.metrics.conf*", "",
     "Drivers and executors still read it. The daemons have no sinks: scrape /metrics on their UI "
     "ports, as docs/monitoring.md describes."},
    {"spark.ssl.*", "",
     "Jobs read it as before. The daemons take PKCS #12 and PEM files but not JKS, and serve HTTPS "
     "on their usual ports: docs/keys.md lists what they read."},
    {"spark.executor.instances", "",
     "`kindling submit` makes it the number of executors. With spark-submit it still limits "
     "nothing."},
});

// A final * stands for any ending.
bool Names(std::string_view pattern, std::string_view lower_key) {
  if (!pattern.ends_with('*')) return ToLower(pattern) == lower_key;
  return lower_key.starts_with(ToLower(pattern.substr(0, pattern.size() - 1)));
}

SettingReview Accepted(std::string_view lower_key, std::string_view value, SettingReview usual) {
  for (const Difference& difference : kDifferences) {
    if (usual.fate == kHonoured && difference.key.ends_with('*')) continue;  // it has its own row
    if (Names(difference.key, lower_key) &&
        (difference.value.empty() || difference.value == ToLower(value))) {
      return {kChanged, std::string(difference.text)};
    }
  }
  return usual;
}

SettingReview ReviewForeign(const ForeignSetting& setting, std::string_view value) {
  using enum ForeignSetting::Effect;
  const std::string reason(setting.reason);
  if (setting.effect == kIgnored) return {kNotApplicable, reason};
  if (value.empty() || ToLower(value) == "false") return {kHonoured, "It is off."};
  if (setting.effect == kWarned) return {kChanged, "It has no effect. " + reason};
  return {kFatal, "It cannot be honoured, and running without it would be unsafe. " + reason};
}

}  // namespace

SettingReview ReviewSetting(std::string_view key, std::string_view value) {
  const std::string lower = ToLower(key);
  value = Trim(value);
  for (const SettingScope scope : kSettingScopes) {
    for (const SettingDefinition& setting : SettingDefinitions(scope)) {
      if (!Names(setting.key, lower) && !Names(setting.old_key, lower)) continue;
      Settings scratch;
      const Result<> read = value.empty() ? Result<>() : setting.assign(value, scratch);
      if (!read) return {kFatal, read.error().message + "."};
      if (const auto other = OtherMeaningInSpark(setting.key, value)) {
        return {kChanged, std::string(*other)};
      }
      return Accepted(lower, value, {kHonoured});
    }
  }
  for (const ForeignSetting& setting : ForeignSettings()) {
    if (Names(setting.key, lower)) return ReviewForeign(setting, value);
  }
  if (IsWorkerResourceKey(key)) return {kHonoured};
  if (const auto nearest = NearestSettingIfOurs(key)) {
    return {kUnknown, fmt::format("No daemon knows it. The nearest is {}.", *nearest)};
  }
  return Accepted(lower, value, {kForJobs});
}

}  // namespace kindling
