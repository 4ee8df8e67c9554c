#include "monitoring/usage_series.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "kindling/view/json_writer.h"

namespace kindling::monitoring {
namespace {

using Amounts = pb::Usage::Amounts;
using Shares = google::protobuf::RepeatedPtrField<pb::Usage::Share>;
using Steps = std::vector<std::optional<pb::Usage>>;

constexpr uint32_t kFormatVersion = 1;
constexpr int64_t kMinuteMs = 60'000;
constexpr int64_t kRecentMs = 60 * kMinuteMs;
constexpr int64_t kMostSteps = 300;
constexpr size_t kMostShares = 8;
constexpr size_t kLongestName = 64;

struct Count {
  std::string_view name;
  double (pb::Usage::*get)() const;
  void (pb::Usage::*set)(double);
};

constexpr auto kCounts = std::to_array<Count>({
    {"masters", &pb::Usage::masters, &pb::Usage::set_masters},
    {"alive_workers", &pb::Usage::alive_workers, &pb::Usage::set_alive_workers},
    {"waiting_drivers", &pb::Usage::waiting_drivers, &pb::Usage::set_waiting_drivers},
    {"running_drivers", &pb::Usage::running_drivers, &pb::Usage::set_running_drivers},
    {"waiting_applications", &pb::Usage::waiting_applications,
     &pb::Usage::set_waiting_applications},
    {"running_applications", &pb::Usage::running_applications,
     &pb::Usage::set_running_applications},
});

struct Amount {
  std::string_view name;
  double (Amounts::*get)() const;
};

constexpr auto kAmounts = std::to_array<Amount>(
    {{"cores", &Amounts::cores}, {"memory_mib", &Amounts::memory_mib}, {"gpus", &Amounts::gpus}});

void AddTo(Amounts& sum, const Amounts& more, double weight) {
  sum.set_cores(sum.cores() + (more.cores() * weight));
  sum.set_memory_mib(sum.memory_mib() + (more.memory_mib() * weight));
  if (more.gpus() > 0) sum.set_gpus(sum.gpus() + (more.gpus() * weight));
}

// Adds up shares by name. The empty name stands for the rest.
class ShareSum {
 public:
  void Add(const Shares& shares, double weight) {
    for (const pb::Usage::Share& share : shares) {
      AddTo(by_name_[share.name().substr(0, kLongestName)], share.held(), weight);
    }
  }

  // By cores, and then the rest if there is any.
  Shares Largest() const {
    std::vector<std::pair<std::string_view, const Amounts*>> ranked;
    ranked.reserve(by_name_.size());
    for (const auto& [name, held] : by_name_) ranked.emplace_back(name, &held);
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) {
      return std::pair(!entry.first.empty(), entry.second->cores());
    });
    Shares shares;
    for (const auto& [name, held] : ranked) {
      if (shares.empty() || shares.rbegin()->has_name()) {
        pb::Usage::Share& added = *shares.Add();
        if (!name.empty() && std::cmp_less_equal(shares.size(), kMostShares)) {
          added.set_name(std::string(name));
        }
      }
      AddTo(*shares.rbegin()->mutable_held(), *held, 1);
    }
    return shares;
  }

 private:
  std::map<std::string, Amounts> by_name_;
};

// At the time of the first.
pb::Usage MeanOf(const std::vector<pb::Usage>& parts) {
  uint32_t samples = 0;
  for (const pb::Usage& part : parts) samples += part.samples();
  pb::Usage mean;
  mean.set_time_ms(parts.front().time_ms());
  mean.set_samples(samples);
  ShareSum queues;
  ShareSum users;
  for (const pb::Usage& part : parts) {
    const double weight = static_cast<double>(part.samples()) / samples;
    for (const Count& count : kCounts) {
      (mean.*count.set)((mean.*count.get)() + ((part.*count.get)() * weight));
    }
    AddTo(*mean.mutable_offered(), part.offered(), weight);
    AddTo(*mean.mutable_used(), part.used(), weight);
    queues.Add(part.queues(), weight);
    users.Add(part.users(), weight);
  }
  *mean.mutable_queues() = queues.Largest();
  *mean.mutable_users() = users.Largest();
  return mean;
}

pb::Usage Parsed(const std::string& usage) {
  pb::Usage parsed;
  parsed.ParseFromString(usage);
  return parsed;
}

void WriteColumn(view::JsonWriter& json, std::string_view name, const Steps& steps,
                 const std::function<double(const pb::Usage&)>& value_of) {
  json.Key(name).BeginArray();
  for (const std::optional<pb::Usage>& step : steps) {
    const double value = step ? value_of(*step) : NAN;
    json.Raw(std::isfinite(value) ? fmt::format("{}", std::round(value * 100) / 100) : "null");
  }
  json.EndArray();
}

// The same names for every step: the largest over all of them.
void WriteShares(view::JsonWriter& json, const Steps& steps,
                 const Shares& (pb::Usage::*shares_of)() const) {
  ShareSum sum;
  for (const std::optional<pb::Usage>& step : steps) {
    if (step) sum.Add(((*step).*shares_of)(), 1);
  }
  const Shares largest = sum.Largest();
  const auto listed_as = [&](const std::string& name) {
    const bool is_listed = std::ranges::contains(largest, name, &pb::Usage::Share::name);
    return is_listed ? std::string_view(name) : std::string_view();
  };
  json.BeginArray();
  for (const pb::Usage::Share& row : largest) {
    json.BeginObject().Key("name").StringOrNull(row.name());
    for (const Amount& amount : kAmounts) {
      WriteColumn(json, amount.name, steps, [&](const pb::Usage& step) {
        double total = 0;
        for (const pb::Usage::Share& share : (step.*shares_of)()) {
          if (listed_as(share.name()) == row.name()) total += (share.held().*amount.get)();
        }
        return total;
      });
    }
    json.EndObject();
  }
  json.EndArray();
}

void WriteColumns(view::JsonWriter& json, const Steps& steps) {
  for (const Count& count : kCounts) WriteColumn(json, count.name, steps, count.get);
  for (const Amount& amount : kAmounts) {
    WriteColumn(json, amount.name, steps,
                [&](const pb::Usage& step) { return (step.offered().*amount.get)(); });
    const std::string used =
        amount.name == "memory_mib" ? "memory_used_mib" : fmt::format("{}_used", amount.name);
    WriteColumn(json, used, steps,
                [&](const pb::Usage& step) { return (step.used().*amount.get)(); });
  }
  WriteShares(json.Key("queues"), steps, &pb::Usage::queues);
  WriteShares(json.Key("users"), steps, &pb::Usage::users);
}

}  // namespace

Result<UsageSeries> UsageSeries::Parse(std::string_view stored) {
  const Failure damaged = Fail(ErrorCode::kDamaged, "it is damaged");
  pb::UsageHistory history;
  if (!history.ParseFromArray(stored.data(), static_cast<int>(stored.size()))) return damaged;
  if (history.format_version() != kFormatVersion) {
    return Fail(ErrorCode::kDamaged, "its format is {}, and this release reads {}",
                history.format_version(), kFormatVersion);
  }
  UsageSeries series;
  for (const auto& [points, from] : {std::pair(&series.minutes_, &history.minutes()),
                                     std::pair(&series.recent_, &history.recent())}) {
    for (const std::string& bytes : *from) {
      pb::Usage usage;
      const int64_t previous_ms = points->empty() ? 0 : points->back().time_ms;
      if (!usage.ParseFromString(bytes) || usage.time_ms() <= previous_ms) return damaged;
      points->push_back({usage.time_ms(), bytes});
    }
  }
  return series;
}

std::string UsageSeries::Serialize() const {
  pb::UsageHistory history;
  history.set_format_version(kFormatVersion);
  for (const Point& point : minutes_) history.add_minutes(point.usage);
  for (const Point& point : recent_) history.add_recent(point.usage);
  return history.SerializeAsString();
}

void UsageSeries::Add(pb::Usage sample) {
  const int64_t now_ms = sample.time_ms();
  for (const auto& [points, life_ms] :
       {std::pair(&recent_, kRecentMs), std::pair(&minutes_, ToMillis(kLongestSpan))}) {
    while (!points->empty() && points->back().time_ms >= now_ms) points->pop_back();
    while (!points->empty() && points->front().time_ms < now_ms - life_ms) points->pop_front();
  }
  std::vector<pb::Usage> minute = {MeanOf({std::move(sample)})};
  recent_.push_back({now_ms, minute.front().SerializeAsString()});
  if (!minutes_.empty() && minutes_.back().time_ms / kMinuteMs == now_ms / kMinuteMs) {
    minute.insert(minute.begin(), Parsed(minutes_.back().usage));
    minutes_.pop_back();
  }
  minutes_.push_back({minute.front().time_ms(), MeanOf(minute).SerializeAsString()});
}

std::string UsageSeries::ToJson(Duration span, int64_t now_ms) const {
  // A history that is shorter than the span is shown in finer steps.
  const int64_t since_ms = minutes_.empty() ? now_ms : minutes_.front().time_ms;
  const int64_t length_ms = std::clamp<int64_t>(now_ms - since_ms, 1, ToMillis(span));
  const bool is_recent = length_ms <= kRecentMs;
  const int64_t unit_ms = is_recent ? ToMillis(kSampleInterval) : kMinuteMs;
  const int64_t step_ms = (((length_ms - 1) / (kMostSteps * unit_ms)) + 1) * unit_ms;

  std::map<int64_t, std::vector<pb::Usage>> by_step;
  for (const Point& point : is_recent ? recent_ : minutes_) {
    if (point.time_ms < now_ms - length_ms || point.time_ms > now_ms) continue;
    by_step[point.time_ms / step_ms].push_back(Parsed(point.usage));
  }
  view::JsonWriter json;
  json.BeginObject().Key("step_ms").Integer(step_ms).Key("since_ms").Integer(since_ms);
  json.Key("time_ms").BeginArray();
  Steps steps;
  for (const auto& [number, parts] : by_step) {
    const int64_t first = by_step.begin()->first;
    while (first + std::ssize(steps) <= number) {
      json.Integer((first + std::ssize(steps)) * step_ms);
      steps.emplace_back();
    }
    steps.back() = MeanOf(parts);
  }
  json.EndArray();
  WriteColumns(json, steps);
  return json.EndObject().Take();
}

}  // namespace kindling::monitoring
