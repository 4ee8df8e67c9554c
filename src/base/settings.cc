#include "kindling/base/settings.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "base/settings_registry.h"
#include "kindling/base/check.h"
#include "kindling/base/log.h"
#include "kindling/base/text.h"

namespace kindling {
namespace {

constexpr std::string_view kResourcePrefix = "spark.worker.resource.";

// The properties that no definition has claimed yet. Keys match in any letter case.
class Unclaimed {
 public:
  explicit Unclaimed(Properties properties) : properties_(std::move(properties)) {}

  // Nullopt if the key is absent or empty.
  Result<std::optional<std::string>> Take(std::string_view key) {
    const std::string lower = ToLower(key);
    std::optional<std::string> value;
    for (auto entry = properties_.begin(); entry != properties_.end();) {
      if (ToLower(entry->first) != lower) {
        ++entry;
        continue;
      }
      if (value && *value != Trim(entry->second)) {
        return Fail(ErrorCode::kInvalid, "{} is set twice, in different letter case", key);
      }
      value = Trim(entry->second);
      entry = properties_.erase(entry);
    }
    if (value.value_or("").empty()) return std::nullopt;
    return value;
  }

  const Properties& rest() const { return properties_; }

 private:
  Properties properties_;
};

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (c == to[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

Result<> TakeSetting(const SettingDefinition& setting, Unclaimed& unclaimed, Settings& settings) {
  for (const std::string_view key : {setting.old_key, setting.key}) {
    if (key.empty()) continue;
    KINDLING_ASSIGN(const auto text, unclaimed.Take(key));
    if (!text) continue;
    if (const Result<> done = setting.assign(*text, settings); !done) {
      return Fail(key, done.error());
    }
    if (const auto other = OtherMeaningInSpark(setting.key, *text)) {
      log::Warn("{} is {}. {}", key, *text, *other);
    }
  }
  return {};
}

Result<> TakeForeign(const ForeignSetting& setting, Unclaimed& unclaimed) {
  KINDLING_ASSIGN(const auto text, unclaimed.Take(setting.key));
  if (!text || ToLower(*text) == "false") return {};
  if (setting.effect == ForeignSetting::Effect::kRefused) {
    return Fail(ErrorCode::kInvalid, "{} cannot be honoured. {}", setting.key, setting.reason);
  }
  if (setting.effect == ForeignSetting::Effect::kWarned) {
    log::Warn("{} has no effect. {}", setting.key, setting.reason);
  }
  return {};
}

Result<std::vector<WorkerResourceSetting>> TakeResources(Unclaimed& unclaimed) {
  std::vector<WorkerResourceSetting> resources;
  for (const auto& [key, value] : unclaimed.rest()) {
    if (!key.starts_with(kResourcePrefix)) continue;
    const size_t start = kResourcePrefix.size();
    const std::string name = key.substr(start, key.find('.', start) - start);
    if (resources.empty() || resources.back().name != name) resources.push_back({.name = name});
  }
  for (WorkerResourceSetting& resource : resources) {
    const std::string stem = std::string(kResourcePrefix) + resource.name;
    KINDLING_ASSIGN(const auto amount, unclaimed.Take(stem + ".amount"));
    KINDLING_ASSIGN(const auto script, unclaimed.Take(stem + ".discoveryScript"));
    KINDLING_TRY(unclaimed.Take(stem + ".vendor"));
    if (!amount) return Fail(ErrorCode::kInvalid, "{}.amount is missing", stem);
    const Result<int64_t> count = ParseInteger(*amount, 0, 4096);
    if (!count) return Fail(stem + ".amount", count.error());
    resource.amount = *count;
    resource.discovery_script = script.value_or("");
  }
  return resources;
}

// Some of our defaults hold only until the operator has chosen for themselves with Spark's keys.
void FollowSparkWhereSet(const Properties& properties, Settings& settings) {
  const auto is_set = [&](std::string_view key) {
    return Unclaimed(properties).Take(key).value_or(std::nullopt).has_value();
  };
  if (is_set("spark.executor.logs.rolling.strategy") &&
      !is_set("spark.executor.logs.rolling.maxRetainedFiles")) {
    settings.rolling_max_retained_files = -1;
  }
  if (is_set("spark.deploy.retainedDrivers")) settings.retained_recent_drivers = 0;
}

}  // namespace

bool IsWorkerResourceKey(std::string_view key) {
  return key.starts_with(kResourcePrefix) &&
         (key.ends_with(".amount") || key.ends_with(".discoveryScript") ||
          key.ends_with(".vendor"));
}

std::optional<std::string_view> NearestSettingIfOurs(std::string_view key) {
  constexpr std::array kOurs = {"spark.deploy.", "spark.worker.", "spark.master.",
                                "spark.kindling."};
  if (std::ranges::none_of(kOurs, [&](const char* prefix) { return key.starts_with(prefix); })) {
    return std::nullopt;
  }
  std::vector<std::string_view> known;
  for (const SettingScope scope : kSettingScopes) {
    for (const SettingDefinition& setting : SettingDefinitions(scope)) known.push_back(setting.key);
  }
  const auto distance = [&](std::string_view candidate) { return EditDistance(key, candidate); };
  return std::ranges::min(known, {}, distance);
}

std::optional<std::string_view> OtherMeaningInSpark(std::string_view key, std::string_view value) {
  const Result<int64_t> number = ParseInteger(value, 0, std::numeric_limits<int64_t>::max());
  if (!number) return std::nullopt;
  if (key == "spark.worker.driverTerminateTimeout" && *number > 0) {
    return "That is seconds here, and milliseconds in Spark: add the unit.";
  }
  if (key == "spark.executor.logs.rolling.maxRetainedFiles" && *number == 0) {
    return "That keeps no rotated file here, and all in Spark: write -1 to keep all.";
  }
  return std::nullopt;
}

Settings Settings::Defaults() {
  Settings settings;
  for (const SettingScope scope : kSettingScopes) {
    for (const SettingDefinition& setting : SettingDefinitions(scope)) {
      KINDLING_CHECK(setting.default_text.empty() ||
                     setting.assign(setting.default_text, settings));
    }
  }
  return settings;
}

Result<Settings> Settings::From(const Properties& properties) {
  Settings settings = Defaults();
  Unclaimed unclaimed(properties);
  for (const SettingScope scope : kSettingScopes) {
    for (const SettingDefinition& setting : SettingDefinitions(scope)) {
      KINDLING_TRY(TakeSetting(setting, unclaimed, settings));
    }
  }
  for (const ForeignSetting& setting : ForeignSettings()) {
    KINDLING_TRY(TakeForeign(setting, unclaimed));
  }
  KINDLING_ASSIGN(settings.worker_resources, TakeResources(unclaimed));
  FollowSparkWhereSet(properties, settings);
  for (const auto& [key, value] : unclaimed.rest()) {
    if (const auto nearest = NearestSettingIfOurs(key)) {
      log::Warn("Unknown setting {} is ignored; the nearest is {}", Quoted(key), *nearest);
    }
  }
  return settings;
}

}  // namespace kindling
