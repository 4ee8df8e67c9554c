#include "kindling/scheduler/scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace kindling::scheduler {
namespace {

WorkerOffer OfferOf(const Resources& free) { return {{8, 8}, free, free}; }

TEST(Scheduler, SpreadDriversReachEveryWorkerAlike) {
  runtime::Random random(1);
  Scheduler scheduler({});
  std::map<std::string, int> counts;
  for (uint64_t sequence = 0; sequence < 4000; ++sequence) {
    for (const char* id : {"a", "b", "c", "d"}) scheduler.SetWorker(id, OfferOf({1, 1}));
    scheduler.AddWaitingDriver(sequence, {.need = {1, 1}}, {});
    ++counts[scheduler.Place({}, random).drivers.at(0).worker_id];
  }
  ASSERT_EQ(counts.size(), 4);
  for (const auto& [id, count] : counts) EXPECT_NEAR(count, 1000, 120) << id;
}

// A pass skips work by what it remembers of earlier ones. A plain walk must agree with it.
TEST(Scheduler, AgreesWithAPlainWalkOverRandomHistories) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    runtime::Random random(seed);
    const auto draw = [&](uint64_t least) -> Resources {
      const auto cores = static_cast<int64_t>(least + random.Below(4));
      return {cores, static_cast<int64_t>(least + random.Below(4))};
    };
    Scheduler scheduler({.driver_layout = Layout::kPack});
    std::map<std::string, Resources> free;
    std::map<uint64_t, Resources> waiting;
    for (uint64_t step = 0; step < 60; ++step) {
      scheduler.AddWaitingDriver(step, {.need = waiting[step] = draw(1)}, {});
      const std::string changed = std::to_string(random.Below(4));
      scheduler.SetWorker(changed, OfferOf(free[changed] = draw(0)));

      std::vector<std::pair<uint64_t, std::string>> expected;
      for (const auto& [sequence, need] : waiting) {
        const auto fit = std::ranges::find_if(free, [&](auto& w) { return w.second.Covers(need); });
        if (fit == free.end()) continue;
        fit->second -= need;
        expected.emplace_back(sequence, fit->first);
      }
      std::vector<std::pair<uint64_t, std::string>> placed;
      for (const auto& [sequence, id] : scheduler.Place({}, random).drivers) {
        placed.emplace_back(sequence, id);
        waiting.erase(sequence);
      }
      ASSERT_EQ(placed, expected) << "seed " << seed << ", step " << step;
    }
  }
}

QueueSpecs DefaultQueueLimitedTo(const std::string& limit) {
  return ParseQueues({{"spark.kindling.queue.default.limit", limit}}).value();
}

TEST(Scheduler, ALimitHoldsAResourceWhoseNameHasCapitals) {
  runtime::Random random(1);
  Scheduler scheduler({});
  scheduler.SetQueues(DefaultQueueLimitedTo("FPGA=2"));
  const Resources room{8, 8, {{"FPGA", 8}}};
  scheduler.SetWorker("a", {room, room, room});
  for (uint64_t sequence = 0; sequence < 5; ++sequence) {
    scheduler.AddWaitingDriver(sequence, {.need = {1, 1, {{"FPGA", 1}}}}, {});
  }
  EXPECT_EQ(scheduler.Place({}, random).drivers.size(), 2);
}

TEST(UnmetDemand, StopsAtTheQueuesLimit) {
  Scheduler scheduler({});
  scheduler.SetQueues(DefaultQueueLimitedTo("cores=14"));
  scheduler.AddRunningDriver({.need = {1, 1}});
  for (uint64_t sequence = 0; sequence < 3; ++sequence) {
    scheduler.AddWaitingDriver(sequence, {.need = {1, 1}}, {});
  }
  const ApplicationDemand greedy{.cores_left = INT32_MAX,
                                 .profiles = {{.need = {3, 1}, .executors_left = INT32_MAX}}};
  for (const uint64_t sequence : {0, 1}) scheduler.SetApplication(sequence, greedy, {});

  std::vector<UnmetDemand> unmet = scheduler.Unmet();
  ASSERT_EQ(unmet.size(), 2);
  EXPECT_EQ(unmet[0].drivers, 3);
  EXPECT_EQ(unmet[1].executors, 4);
  EXPECT_EQ(unmet[1].open_ended, 0);

  scheduler.SetQueues(DefaultQueueLimitedTo("cores=3"));
  unmet = scheduler.Unmet();
  ASSERT_EQ(unmet.size(), 1);
  EXPECT_EQ(unmet[0].drivers, 2);

  scheduler.SetQueues(DefaultQueueLimitedTo("gpu=1"));
  EXPECT_EQ(scheduler.Unmet().at(1).open_ended, 2);
}

TEST(UnmetDemand, DriversThatWouldFillTheLimitHideNoExecutors) {
  Scheduler scheduler({});
  scheduler.SetQueues(DefaultQueueLimitedTo("cores=14"));
  for (uint64_t sequence = 0; sequence < 20; ++sequence) {
    scheduler.AddWaitingDriver(sequence, {.need = {1, 1}}, {});
  }
  scheduler.SetApplication(
      0, {.cores_left = 2, .profiles = {{.need = {2, 1}, .executors_left = 1}}}, {});
  const std::vector<UnmetDemand> unmet = scheduler.Unmet();
  ASSERT_EQ(unmet.size(), 2);
  EXPECT_EQ(unmet[0].drivers, 14);
  EXPECT_EQ(unmet[1].executors, 1);
}

TEST(UnmetDemand, StopsAtMaxDrivers) {
  Scheduler scheduler({.max_drivers = 4});
  scheduler.AddRunningDriver({.need = {1, 1}});
  for (uint64_t sequence = 0; sequence < 10; ++sequence) {
    scheduler.AddWaitingDriver(sequence, {.need = {sequence < 2 ? 1 : 2, 1}}, {});
  }
  const std::vector<UnmetDemand> unmet = scheduler.Unmet();
  ASSERT_EQ(unmet.size(), 2);
  EXPECT_EQ(unmet[0].drivers, 2);
  EXPECT_EQ(unmet[1].drivers, 3);
}

TEST(Constraints, MistakesAreRefused) {
  for (const char* bad : {"zone=", "=a", "a b", "!zone=a", "zone==a", "!"}) {
    EXPECT_FALSE(Constraints::Parse(bad)) << bad;
  }
  EXPECT_FALSE(ParseLabels("zone=a,Zone=b"));
}

}  // namespace
}  // namespace kindling::scheduler
