#include "kindling/redact/redactor.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "kindling/base/text.h"

namespace kindling::redact {
namespace {

constexpr size_t kLongestJobPattern = 4096;

std::shared_ptr<const RE2> Compile(std::string_view pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  return std::make_shared<const RE2>(std::string(pattern), options);
}

bool NamesAClusterSecret(std::string_view text) {
  constexpr std::array kNames = {"KINDLING_DRIVER_SECRET", "KINDLING_OWNER_SECRET",
                                 "KINDLING_TOKEN",         "_SPARK_AUTH_SECRET",
                                 "_SPARK_SSL_RPC_",        "spark.authenticate.secret"};
  const auto has = [text](const char* part) { return text.contains(part); };
  return std::ranges::any_of(kNames, has) || (has("spark.ssl.") && has("Password"));
}

// Whether the text after a match goes on as `s": ` or ` `, and not as a path or a class name does.
bool EndsALabel(std::string_view rest) {
  const auto in_label = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '"' || c == '\'';
  };
  const auto* end = std::ranges::find_if_not(rest, in_label);
  return end != rest.end() && (*end == ':' || std::isspace(static_cast<unsigned char>(*end)) != 0);
}

}  // namespace

Result<Redactor> Redactor::Create(const std::string& pattern) {
  Redactor redactor;
  redactor.patterns_ = {Compile(pattern)};
  if (redactor.patterns_.front()->ok()) return redactor;
  return Fail(ErrorCode::kInvalid, "spark.redaction.regex: {} cannot be used: {}", Quoted(pattern),
              redactor.patterns_.front()->error());
}

Redactor Redactor::With(std::string_view job_pattern) const {
  Redactor wider = *this;
  if (job_pattern.empty() || job_pattern.size() > kLongestJobPattern) return wider;
  if (auto pattern = Compile(job_pattern); pattern->ok()) wider.patterns_.push_back(pattern);
  return wider;
}

bool Redactor::Matches(std::string_view text) const {
  return NamesAClusterSecret(text) || std::ranges::any_of(patterns_, [text](const auto& pattern) {
           return RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), *pattern);
         });
}

bool Redactor::HasLabel(std::string_view text) const {
  constexpr int kMostMatches = 16;  // text with more of them is taken for a secret
  return std::ranges::any_of(patterns_, [text](const auto& pattern) {
    re2::StringPiece rest(text.data(), text.size());
    for (int count = 0; RE2::FindAndConsume(&rest, *pattern); ++count) {
      if (count == kMostMatches || EndsALabel({rest.data(), rest.size()})) return true;
    }
    return false;
  });
}

std::string Redactor::MaskValue(std::string_view key, std::string_view value) const {
  return Matches(key) || Matches(value) ? std::string(kMask) : MaskUrls(std::string(value));
}

std::string Redactor::MaskWord(std::string_view word) const {
  const size_t equals = word.find('=');
  const std::string_view name = word.substr(0, equals);
  if (HasLabel(name)) return std::string(kMask);
  const bool is_secret_pair =
      equals != std::string_view::npos &&
      (Matches(name.substr(name.starts_with("-D") ? 2 : 0)) || Matches(word.substr(equals + 1)));
  if (!is_secret_pair) return MaskUrls(std::string(word));
  // An = inside a URL may be part of its password, which cutting there would show.
  if (name.contains("://")) return std::string(kMask);
  return fmt::format("{}={}", name, kMask);
}

std::vector<std::string> Redactor::Mask(std::span<const std::string> words) const {
  std::vector<std::string> masked;
  bool follows_secret_option = false;
  for (const std::string_view word : words) {
    masked.push_back(follows_secret_option ? std::string(kMask) : MaskWord(word));
    follows_secret_option = word.starts_with('-') && !word.contains('=') && Matches(word);
  }
  return masked;
}

pb::Command Redactor::Mask(const pb::Command& command) const {
  pb::Command masked = command;
  masked.clear_authentication();
  for (auto* list : {masked.mutable_arguments(), masked.mutable_java_options(),
                     masked.mutable_class_path(), masked.mutable_library_path()}) {
    const std::vector<std::string> words = Mask(std::vector(list->begin(), list->end()));
    list->Assign(words.begin(), words.end());
  }
  for (pb::KeyValue& variable : *masked.mutable_environment()) {
    variable.set_value(MaskValue(variable.key(), variable.value()));
  }
  return masked;
}

std::string Redactor::MaskUrls(std::string text) {
  if (!text.contains("://")) return text;
  static const RE2 kPassword(R"((://[^/:@\s]*:)[^/\s]*@)", RE2::Latin1);
  static const RE2 kLoneToken(R"(((?i:https?)://)[^/:@\s]+@)", RE2::Latin1);
  static const RE2 kQuery(R"(((?i:https?)://[^?\s,]*\?)[^\s,']+)", RE2::Latin1);
  RE2::GlobalReplace(&text, kPassword, fmt::format("\\1{}@", kMask));
  RE2::GlobalReplace(&text, kLoneToken, fmt::format("\\1{}@", kMask));
  RE2::GlobalReplace(&text, kQuery, fmt::format("\\1{}", kMask));
  return text;
}

}  // namespace kindling::redact
