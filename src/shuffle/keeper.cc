#include "shuffle/keeper.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace kindling::shuffle {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPause = 2s;
constexpr uint64_t kIdleRounds = 5min / kPause;

// An executor of the application that may have data.
std::optional<std::string> FindWitness(Registry& registry, const std::string& application,
                                       const std::string& likeliest) {
  const auto may_hold_data = [&](const std::string& executor) {
    const auto files = registry.Find({application, executor});
    return files ? (*files)->MayHoldData() : files.error().code == ErrorCode::kUnavailable;
  };
  if (may_hold_data(likeliest)) return likeliest;
  const Result<std::vector<std::string>> executors = registry.Executors(application);
  if (!executors) return likeliest;
  const auto found = std::ranges::find_if(*executors, may_hold_data);
  return found == executors->end() ? std::nullopt : std::optional(*found);
}

}  // namespace

void Keeper::Adopt(const std::vector<std::string>& applications,
                   std::function<void()> on_released) {
  on_released_ = std::move(on_released);
  for (const std::string& application : store_->registry.Applications()) {
    if (!std::ranges::contains(applications, application)) {
      store_->registry.Revoke(application);
    } else {
      holders_[application] = {};
    }
  }
  RunSoon();
}

void Keeper::Revoke(const std::string& application) {
  store_->registry.Revoke(application);
  holders_.erase(application);
  RunSoon();
}

void Keeper::OnExecutorEnded(const ExecutorId& executor) {
  if (leftovers_ == Leftovers::kDelete) untidy_.push_back(executor);
  RunSoon();
  holders_[executor.application] = {last_change_, executor.executor};
}

std::vector<std::string> Keeper::Holders() const {
  std::vector<std::string> applications;
  applications.reserve(holders_.size());
  for (const auto& [application, holder] : holders_) applications.push_back(application);
  return applications;
}

void Keeper::RunSoon() {
  ++last_change_;
  if (!in_round_) timer_ = loop_.After(0s, [this] { OnTimer(); });
}

void Keeper::OnTimer() {
  store_->registry.Refresh();
  const bool has_changed = std::exchange(last_round_, last_change_) != last_change_;
  if (!has_changed && holders_.empty() && store_->cache.usage().index_bytes == 0) {
    timer_ = loop_.After(kPause, [this] { OnTimer(); });
    return;
  }
  in_round_ = true;
  auto round = [store = store_, holders = holders_, untidy = std::exchange(untidy_, {}),
                has_changed]() mutable {
    store->cache.Age(kIdleRounds);
    if (has_changed) store->registry.Purge();
    for (const ExecutorId& executor : untidy) {
      if (const auto files = store->registry.Find(executor)) (*files)->RemoveUnserved();
    }
    for (auto& [application, holder] : holders) {
      holder.witness = FindWitness(store->registry, application, *holder.witness);
    }
    return std::move(holders);
  };
  runtime::Compute(loop_, std::move(round),
                   lifetime_.Guard([this](const HolderMap& surveyed) { OnSurveyed(surveyed); }));
}

void Keeper::OnSurveyed(const HolderMap& surveyed) {
  in_round_ = false;
  timer_ = loop_.After(last_round_ == last_change_ ? kPause : 0s, [this] { OnTimer(); });
  const size_t before = holders_.size();
  for (const auto& [application, result] : surveyed) {
    const auto holder = holders_.find(application);
    if (holder == holders_.end() || holder->second.change != result.change) continue;
    if (result.witness) {
      holder->second = result;
    } else {
      holders_.erase(holder);
    }
  }
  if (holders_.size() < before) on_released_();
}

}  // namespace kindling::shuffle
