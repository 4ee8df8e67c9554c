#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kindling/base/properties.h"
#include "kindling/base/result.h"

// spark-submit's command line, with Spark's grammar and precedence. No I/O.
namespace kindling::client {

inline constexpr std::string_view kMasterKey = "spark.master";

struct SubmitArguments {
  enum class Action : uint8_t { kSubmit, kStatus, kKill, kHelp, kVersion };

  // Options end at the first word that is not one, the application.
  static Result<SubmitArguments> Parse(std::span<const std::string> words);

  // The value of an option that is not a property, by its long name. A switch has "".
  std::optional<std::string> Find(std::string_view option) const;

  // Whether the application is a word that Spark's launcher knows only as its first argument.
  bool IsForLauncher() const;

  Action action = Action::kSubmit;
  Properties options;                  // those for Find
  Properties properties;               // from --conf, overridden by flags
  std::vector<std::string> variables;  // from --env: NAME or NAME=VALUE
  std::vector<std::string> warnings;   // these matter only in cluster mode

  std::vector<std::string> spark_options;  // as typed, less those that only Kindling has
  std::vector<std::string> rest;           // the application and its arguments
};

std::string SubmitHelp(std::string_view program);

struct SubmitPlan {
  // For a job that Spark's own spark-submit must run: its arguments. Of the rest, only
  // `properties` applies then, and is empty unless the driver will turn to a standalone master.
  std::optional<std::vector<std::string>> handover;

  Properties properties;   // kMasterKey is among them
  Properties environment;  // for the driver
  bool wait = false;
  std::vector<std::string> warnings;
};

struct SubmitContext {
  Properties defaults;  // from properties files
  Properties environment;
  std::string local_master;  // the URL of last resort
  // Whether a job in client mode goes to `local_master` too, or runs where Spark would run it.
  bool local_master_in_client_mode = true;
};

Result<SubmitPlan> PlanSubmission(const SubmitArguments& arguments, const SubmitContext& context);

bool IsStandaloneUrl(std::string_view master);

// The Main-Class of a jar's manifest, or "".
std::string MainClassOfManifest(std::string_view manifest);

}  // namespace kindling::client
