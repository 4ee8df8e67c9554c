#include "kindling/scheduler/constraints.h"

#include <algorithm>
#include <cctype>

#include "kindling/base/spark_version.h"
#include "kindling/base/text.h"

namespace kindling::scheduler {
namespace {

constexpr size_t kLongestList = 4096;

Result<std::string> ParseWord(std::string_view text) {
  std::string word = ToLower(Trim(text));
  const bool is_plain = std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./:+").contains(static_cast<char>(c));
  });
  if (!word.empty() && is_plain) return word;
  return Fail(ErrorCode::kInvalid, "{} is not a label or a value: use letters, digits and -_./:+",
              Quoted(text));
}

Result<std::vector<std::string>> SplitItems(std::string_view text) {
  if (text.size() <= kLongestList) return SplitList(text);
  return Fail(ErrorCode::kTooLarge, "the list is longer than {} bytes", kLongestList);
}

bool ListsSpark(std::string_view versions, std::string_view wanted) {
  while (!versions.empty()) {
    const std::string_view version = versions.substr(0, versions.find('|'));
    if (SelectsSpark(wanted, version)) return true;
    versions.remove_prefix(std::min(version.size() + 1, versions.size()));
  }
  return false;
}

}  // namespace

Result<Labels> ParseLabels(std::string_view text) {
  KINDLING_ASSIGN(const std::vector<std::string> items, SplitItems(text));
  Labels labels;
  for (const std::string_view item : items) {
    const size_t equals = item.find('=');
    KINDLING_ASSIGN(const std::string name, ParseWord(item.substr(0, equals)));
    if (!labels.try_emplace(name).second) {
      return Fail(ErrorCode::kInvalid, "the label {} is given twice", name);
    }
    if (equals == std::string_view::npos) continue;
    KINDLING_ASSIGN(labels[name], ParseWord(item.substr(equals + 1)));
  }
  return labels;
}

Result<Constraints> Constraints::Parse(std::string_view text) {
  KINDLING_ASSIGN(const std::vector<std::string> items, SplitItems(text));
  Constraints constraints;
  constraints.text_ = Join(items, ",");
  for (const std::string_view item : items) {
    Term& term = constraints.terms_.emplace_back();
    const size_t equals = item.find('=');
    std::string_view name = item.substr(0, equals);
    const bool has_values = equals != std::string_view::npos;
    term.negated = has_values ? name.ends_with('!') : name.starts_with('!');
    if (term.negated) name = name.substr(has_values ? 0 : 1, name.size() - 1);
    KINDLING_ASSIGN(term.name, ParseWord(name));
    if (!has_values) continue;
    for (const std::string& value : SplitList(item.substr(equals + 1), '|')) {
      KINDLING_ASSIGN(term.values.emplace_back(), ParseWord(value));
    }
    if (term.values.empty()) return Fail(ErrorCode::kInvalid, "{} has no value", Quoted(item));
  }
  return constraints;
}

void Constraints::RequireSpark(std::string_view version) {
  if (version.empty()) return;
  spark_version_ = version;
  terms_.push_back({.name = kSparkLabel, .values = {ToLower(version)}});
}

bool Constraints::Term::IsMetBy(const Labels& labels) const {
  const auto label = labels.find(name);
  const auto is_there = [&](const std::string& value) {
    return value == label->second || (name == kSparkLabel && ListsSpark(label->second, value));
  };
  const bool matches =
      label != labels.end() && (values.empty() || std::ranges::any_of(values, is_there));
  return matches != negated;
}

bool Constraints::AreMetBy(const Labels& labels) const {
  return std::ranges::all_of(terms_, [&](const Term& term) { return term.IsMetBy(labels); });
}

bool Constraints::AllowsSpark(std::string_view version) const {
  return std::ranges::all_of(terms_, [&](const Term& term) {
    return term.name != kSparkLabel || term.IsMetBy({{kSparkLabel, ToLower(version)}});
  });
}

}  // namespace kindling::scheduler
