// The waiting work that more workers would start. What a queue's limit or spark.deploy.maxDrivers
// would still hold back is left out, or an autoscaler would add machines that nothing may use.
// Each shape is held to those limits by itself, so that one which no machine suits hides no other.
#include <algorithm>
#include <bit>

#include "scheduler/board.h"

namespace kindling::scheduler {
namespace {

// Spark writes "no limit" as the largest int, less what is held.
constexpr int64_t kOpenEnded = INT32_MAX / 2;

Resources Times(Resources need, int64_t count) {
  need.cores *= count;
  need.memory_mib *= count;
  for (auto& [name, amount] : need.custom) amount *= count;
  return need;
}

// What is left of a queue's limit, as its waiting work of one shape is counted against it.
class Allowance {
 public:
  explicit Allowance(const Queue& queue) : queue_(queue), used_(queue.used) {}

  bool Bounds(const Resources& need) const { return need.DominantShareOf(queue_.spec.limit) > 0; }

  // Counts as many of the `wanted` processes as the limit has room for, and returns that number.
  int64_t Take(const Resources& need, int64_t wanted) {
    if (wanted <= 0 || !queue_.Allows(used_ + need)) return 0;
    if (!Bounds(need)) return wanted;
    int64_t taken = 0;
    for (auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(wanted))); step > 0;
         step /= 2) {
      Resources more = used_ + Times(need, step);
      if (taken + step > wanted || !queue_.Allows(more)) continue;
      used_ = std::move(more);
      taken += step;
    }
    return taken;
  }

 private:
  const Queue& queue_;
  Resources used_;
};

}  // namespace

std::vector<UnmetDemand> Scheduler::Unmet() const {
  using Shape = std::pair<Resources, Constraints>;
  std::map<Shape, UnmetDemand> by_shape;
  const auto entry_for = [&](const Resources& need, const Terms& terms) -> UnmetDemand& {
    const auto [entry, is_new] = by_shape.try_emplace({need, terms.constraints});
    if (is_new) entry->second = {need, terms.constraints.text(), terms.constraints.spark_version()};
    return entry->second;
  };
  const int64_t drivers_left = board_->policy.max_drivers - board_->running_drivers;
  for (const auto& [name, queue] : board_->queues) {
    std::map<Shape, Allowance> allowances;
    const auto allowance_for = [&](const Resources& need, const Terms& terms) -> Allowance& {
      return allowances.try_emplace({need, terms.constraints}, queue).first->second;
    };
    for (const auto& [demand, group] : queue.drivers) {
      const int64_t wanted = std::min<int64_t>(std::ssize(group.waiting_since), drivers_left);
      const int64_t drivers = allowance_for(demand.need, demand.terms).Take(demand.need, wanted);
      if (drivers == 0) continue;
      UnmetDemand& entry = entry_for(demand.need, demand.terms);
      entry.drivers = std::min<uint64_t>(entry.drivers + drivers, drivers_left);
    }
    for (const uint64_t sequence : queue.wanting_applications) {
      const Application& application = board_->applications.at(sequence);
      for (const ProfileDemand& profile : application.profiles) {
        Allowance& allowance = allowance_for(profile.need, application.terms);
        const int64_t executors = allowance.Take(
            profile.need,
            std::min(profile.executors_left, application.cores_left / profile.need.cores));
        if (executors == 0) continue;
        const bool is_open = !allowance.Bounds(profile.need) &&
                             std::min(profile.executors_left, application.cores_left) > kOpenEnded;
        UnmetDemand& entry = entry_for(profile.need, application.terms);
        (is_open ? entry.open_ended : entry.executors) += is_open ? 1 : executors;
      }
    }
  }
  std::vector<UnmetDemand> unmet;
  unmet.reserve(by_shape.size());
  for (auto& [shape, entry] : by_shape) unmet.push_back(std::move(entry));
  return unmet;
}

}  // namespace kindling::scheduler
