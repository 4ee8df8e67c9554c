#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "kindling/base/settings.h"

namespace kindling {

enum class SettingScope : uint8_t {
  kBoth,
  kKeys,
  kMaster,
  kStateAndPorts,
  kSharing,
  kWorker,
  kAuthentication
};

inline constexpr std::array kSettingScopes = {
    SettingScope::kBoth,          SettingScope::kKeys,    SettingScope::kMaster,
    SettingScope::kStateAndPorts, SettingScope::kSharing, SettingScope::kWorker,
    SettingScope::kAuthentication};

struct SettingDefinition {
  std::string_view key;
  std::string_view default_text;  // empty leaves the member unset
  std::function<Result<>(std::string_view text, Settings& settings)> assign;
  std::string_view meaning;
  std::string_view old_key;  // Spark's earlier name, if any
};

std::span<const SettingDefinition> SettingDefinitions(SettingScope scope);

// Whether it is one of spark.worker.resource.NAME.*, which no definition covers.
bool IsWorkerResourceKey(std::string_view key);
// For an unknown key that is named like a daemon's, the most similar that exists.
std::optional<std::string_view> NearestSettingIfOurs(std::string_view key);

// For a value that is good here and in Spark, but means something else there, how the two differ.
std::optional<std::string_view> OtherMeaningInSpark(std::string_view key, std::string_view value);

// A key of stock Spark's daemons that Kindling knows and does not act on.
struct ForeignSetting {
  enum class Effect : uint8_t {
    kIgnored,  // harmless
    kWarned,   // when switched on: jobs may behave differently
    kRefused,  // when switched on: running without it would be unsafe
  };

  std::string_view key;  // of one that is ignored, a final * stands for any ending
  Effect effect;
  std::string_view reason;
};

std::span<const ForeignSetting> ForeignSettings();

}  // namespace kindling
