#include "sparkwire/dialect.h"

#include <algorithm>

#include "kindling/base/spark_version.h"

namespace kindling::sparkwire {

Dialect::Dialect(const pb::SparkInstallation& installation) : version_(installation.version()) {
  for (const auto& entry : installation.class_uids()) uids_.emplace(entry.name(), entry.uid());
}

std::optional<int64_t> Dialect::Uid(std::string_view class_name) const {
  const auto found = uids_.find(class_name);
  return found == uids_.end() ? std::nullopt : std::optional(found->second);
}

bool Dialect::Matches(std::span<const javaser::ClassId> classes) const {
  bool knows_one = false;
  for (const javaser::ClassId& id : classes) {
    const std::optional<int64_t> uid = Uid(id.name);
    if (uid && *uid != id.uid) return false;
    knows_one = knows_one || uid.has_value();
  }
  return knows_one;
}

void DialectRegistry::Add(const pb::SparkInstallation& installation) {
  std::erase(dialects_, Find(installation.version()));
  const auto older = std::ranges::find_if(dialects_, [&](const auto& known) {
    return IsOlderSpark(known->version(), installation.version());
  });
  dialects_.insert(older, std::make_shared<const Dialect>(installation));
}

std::vector<std::shared_ptr<const Dialect>> DialectRegistry::Matching(
    std::span<const javaser::ClassId> classes) const {
  std::vector<std::shared_ptr<const Dialect>> matching = dialects_;
  std::erase_if(matching, [&](const auto& known) { return !known->Matches(classes); });
  std::ranges::stable_partition(matching, [&](const auto& known) {
    return std::ranges::contains(on_offer_, known->version());
  });
  return matching;
}

std::shared_ptr<const Dialect> DialectRegistry::Find(std::string_view version) const {
  const auto found = std::ranges::find(dialects_, version, &Dialect::version);
  return found == dialects_.end() ? nullptr : *found;
}

std::vector<std::string> DialectRegistry::OnOffer() const {
  if (!on_offer_.empty()) return on_offer_;
  std::vector<std::string> versions;
  for (const auto& known : dialects_) versions.insert(versions.begin(), known->version());
  return versions;
}

}  // namespace kindling::sparkwire
