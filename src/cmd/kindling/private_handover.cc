#include "cmd/kindling/private_handover.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "kindling/base/java_files.h"
#include "kindling/base/settings.h"
#include "kindling/base/text.h"
#include "kindling/client/submit_arguments.h"
#include "kindling/host/java.h"
#include "kindling/platform/file.h"
#include "kindling/platform/memory_file.h"
#include "kindling/redact/redactor.h"

namespace kindling::cmd {
namespace {

using client::SubmitArguments;
using redact::Redactor;
using Words = std::vector<std::string>;

Redactor RedactorOf(const Properties& settings) {
  return Redactor::Create(Settings::Defaults().redaction_regex)
      ->With(ValueOr(settings, "spark.redaction.regex"));
}

// A flag with its value, and the setting that it makes, if any.
struct Option {
  Words words;
  std::string key;
  std::string value;
};

std::vector<Option> SplitOptions(std::span<const std::string> words) {
  std::vector<Option> options;
  while (!words.empty()) {
    const size_t count = words.size() == 1 || SubmitArguments::Parse(words.first(1)) ? 1 : 2;
    Option& option = options.emplace_back();
    std::ranges::copy(words.first(count), std::back_inserter(option.words));
    const auto parsed = SubmitArguments::Parse(option.words);
    // --queue sets one key for Kindling and another for YARN.
    if (parsed && !parsed->properties.empty() && !words.front().starts_with("--queue")) {
      std::tie(option.key, option.value) = *parsed->properties.begin();
    }
    words = words.subspan(count);
  }
  return options;
}

// True if it changed them.
Result<bool> HideDriverOptions(const Redactor& redactor, const Properties& environment,
                               std::string_view key, std::string& options) {
  const Result<Words> words = SplitJavaOptions(options);
  if (!words || redactor.Mask(*words) == *words) return false;
  const int version = host::FindJava({environment}).value_or(host::Java()).version;
  if (!ReadsArgumentFiles(version)) {
    return Fail(ErrorCode::kInvalid,
                "{} holds a secret, which Java {} could take only on its command line. Use Java 11 "
                "or later, or pass it as a spark.* setting or a variable",
                key, version);
  }
  KINDLING_ASSIGN(const std::string path, platform::InheritedMemoryFile(ArgumentFileText(*words)));
  options = "@" + path;
  return true;
}

}  // namespace

Result<bool> MoveSecretsToFile(Words& words, Properties& file, const Properties& environment) {
  KINDLING_ASSIGN(const SubmitArguments arguments, SubmitArguments::Parse(words));
  Properties settings = arguments.properties;
  settings.insert(file.begin(), file.end());
  const Redactor redactor = RedactorOf(settings);

  const auto options = SplitOptions(std::span(words).first(words.size() - arguments.rest.size()));
  std::set<std::string> moved;
  for (const auto& [typed, key, value] : options) {
    if (!key.empty() && redactor.MaskValue(key, value) != value) moved.insert(key);
  }
  const std::string mode =
      ValueOr(settings, "spark.submit.deployMode", ValueOr(environment, "DEPLOY_MODE"));
  for (const char* key : {"spark.driver.defaultJavaOptions", "spark.driver.extraJavaOptions"}) {
    if (ToLower(mode) == "cluster" || !settings.contains(key)) continue;
    KINDLING_ASSIGN(const bool hidden,
                    HideDriverOptions(redactor, environment, key, settings[key]));
    if (hidden) moved.insert(key);
  }
  for (const std::string& key : moved) {
    file[key] = settings[key];
    if (Trim(file[key]) == file[key] || key.ends_with("JavaOptions")) continue;
    return Fail(
        ErrorCode::kInvalid,
        "{} is a secret that starts or ends with white space, which Spark would drop from a "
        "properties file; pass it in a variable",
        Quoted(key));
  }
  words.clear();
  for (const auto& [typed, key, value] : options) {
    if (!moved.contains(key)) words.append_range(typed);
  }
  words.append_range(arguments.rest);
  return !moved.empty();
}

void MaskOwnCommandLine(const Properties& settings) {
  const auto listed = platform::File::Open("/proc/self/cmdline", O_RDONLY);
  std::vector<char*> places;
  char* place = program_invocation_name;  // argv[0], which the other words follow
  for (int64_t offset = 0; listed;) {
    const std::string part = listed->ReadAt(offset, 4096).value_or("");
    if (part.empty()) break;
    offset += std::ssize(part);
    for (auto ends = std::ranges::count(part, '\0'); ends > 0; --ends) {
      places.push_back(std::exchange(place, place + std::strlen(place) + 1));
    }
  }
  const Words words(places.begin(), places.end());
  const Words masked = RedactorOf(settings).Mask(words);
  for (size_t i = 0; i < words.size(); ++i) {
    const auto kept = std::ranges::mismatch(words[i], masked[i]).in1 - words[i].begin();
    std::fill(places[i] + kept, places[i] + words[i].size(), '*');
  }
}

}  // namespace kindling::cmd
