#include "master/spark_versions.h"

#include <algorithm>
#include <functional>

#include "kindling/base/spark_version.h"
#include "kindling/base/text.h"
#include "master/demands.h"

namespace kindling::master {
namespace {

using Versions = std::vector<std::string>;

// Keeps the versions that pass, unless none does.
template <class Test>
bool Narrow(Versions& versions, const Test& test) {
  if (std::ranges::none_of(versions, test)) return false;
  std::erase_if(versions, std::not_fn(test));
  return true;
}

bool NarrowTo(Versions& versions, const std::string& wanted) {
  return Narrow(versions, [&](const std::string& each) { return SelectsSpark(wanted, each); });
}

template <class Range>
bool NarrowToAnyOf(Versions& versions, const Range& wanted) {
  return Narrow(versions,
                [&](const std::string& each) { return std::ranges::contains(wanted, each); });
}

// Scripts state all kinds of versions, as Spark never looks at them, so this one only guides.
bool NarrowToNearest(Versions& versions, const std::string& stated) {
  return NarrowTo(versions, stated) || NarrowTo(versions, SparkLine(stated)) ||
         Narrow(versions,
                [&](const std::string& each) { return SparkMajor(each) == SparkMajor(stated); });
}

// Empty if there is none.
Result<std::string> HintIn(const google::protobuf::RepeatedPtrField<pb::KeyValue>& entries,
                           std::string_view key) {
  const std::string text = ValueIn(entries, key);
  if (Trim(text).empty()) return "";
  Result<std::string> hint = ParseSparkVersion(text);
  if (!hint) return Fail(kSparkVersionKey, hint.error());
  return hint;
}

std::string Likeliest(const Turn& turn, Versions versions) {
  NarrowTo(versions, turn.settings().default_spark_version);
  const SparkCensus& census = turn.state().spark_census();
  return std::ranges::max(versions, [&](const std::string& one, const std::string& other) {
    const SparkCensus::Count ones = census.Of(one);
    const SparkCensus::Count others = census.Of(other);
    return ones == others ? IsOlderSpark(one, other) : ones < others;
  });
}

// A job runs on any release of its line. Storing just that lets it outlast an upgrade of workers.
std::string AsLooselyAsPossible(const std::string& version, const Versions& offered) {
  const std::string line = SparkLine(version);
  const auto is_in_line = [&](const std::string& each) { return SelectsSpark(line, each); };
  return is_in_line(version) && std::ranges::count_if(offered, is_in_line) == 1 ? line : version;
}

bool IsSpokenByADriver(const ClusterState& state, const std::string& version) {
  return std::ranges::any_of(state.applications().all(), [&](const auto& entry) {
    const Application& application = entry.second;
    return application.record.spark_version() == version &&
           (!application.ended() || application.record.driver_may_wait());
  });
}

}  // namespace

std::vector<std::string> SparkOnOffer(const Turn& turn) {
  const ClusterState& state = turn.state();
  Versions versions = turn.options().promised_spark_versions();
  for (const auto& [version, count] : state.spark_census().counts()) versions.push_back(version);
  if (state.spark_census().empty()) {
    for (const auto& [version, installation] : state.installations()) versions.push_back(version);
  }
  std::ranges::sort(versions, IsOlderSpark);
  versions.erase(std::unique(versions.begin(), versions.end()), versions.end());
  return versions;
}

Result<> ChooseSpark(const Turn& turn, Submission& submission) {
  const pb::DriverDescription& description = submission.description;
  const Versions offered = SparkOnOffer(turn);
  Versions versions = offered;
  KINDLING_ASSIGN(const std::string hint, HintIn(description.properties(), kSparkVersionKey));
  if (!hint.empty()) {
    if (!NarrowTo(versions, hint) && !turn.state().spark_census().empty()) {
      return Failure(SparkIsMissing("Spark " + hint, offered));
    }
    submission.record.set_spark_version(hint);
    return {};
  }
  const std::string& fallback = turn.settings().default_spark_version;
  if (offered.empty()) {
    if (!fallback.empty()) submission.record.set_spark_version(fallback);
    return {};
  }
  if (offered.size() > 1) {
    const scheduler::Constraints constraints = TermsOf(submission.record.terms(), "").constraints;
    Narrow(versions, [&](const std::string& each) { return constraints.AllowsSpark(each); });
  }
  const bool has_preference = NarrowToAnyOf(versions, description.spark_matches()) ||
                              NarrowToNearest(versions, description.client_spark_version());
  if (!has_preference && offered.size() == 1 && fallback.empty()) return {};
  submission.record.set_spark_version(AsLooselyAsPossible(Likeliest(turn, versions), offered));
  return {};
}

Result<std::string> ChooseSpark(const Turn& turn, const pb::RegisterApplication& request) {
  Versions versions(request.spark_matches().begin(), request.spark_matches().end());
  if (versions.empty()) return request.spark_version();  // it came by our own protocol
  KINDLING_ASSIGN(const std::string hint,
                  HintIn(request.description().command().environment(), kSparkVersionHint));
  if (!hint.empty() && !NarrowTo(versions, hint)) {
    return Fail(ErrorCode::kInvalid, "{} is {}, but this driver runs Spark {}", kSparkVersionKey,
                hint, Join(versions, " or "));
  }
  const Versions offered = SparkOnOffer(turn);
  if (!NarrowToAnyOf(versions, offered) && !turn.state().spark_census().empty()) {
    return Failure(SparkIsMissing("this client's Spark", offered));
  }
  return Likeliest(turn, std::move(versions));
}

void ReviewInstallations(Turn& turn) {
  const ClusterState& state = turn.state();
  const Versions offered = SparkOnOffer(turn);
  Versions unused;
  for (const auto& [version, installation] : state.installations()) {
    if (!std::ranges::contains(offered, version) && !IsSpokenByADriver(state, version)) {
      unused.push_back(version);
    }
  }
  for (const std::string& version : unused) turn.EraseInstallation(version);
  turn.options().on_spark_versions(offered);
}

}  // namespace kindling::master
