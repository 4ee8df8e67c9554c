// Seeded runs under random faults. KINDLING_SIM_SEEDS=N or FIRST-LAST chooses the seeds; with
// KINDLING_SIM_LOG=1 one seed shows its whole story.
#include "sim/cluster/chaos.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "kindling/base/log.h"
#include "kindling/base/text.h"
#include "kindling/base/units.h"
#include "sim/cluster/checker.h"

namespace kindling::sim {
namespace {

constexpr uint64_t kFullRun = 1000;
#ifdef NDEBUG
constexpr uint64_t kDefaultSeeds = kFullRun;
#else
constexpr uint64_t kDefaultSeeds = 50;  // each is 15 times slower, and more under a sanitizer
#endif
constexpr uint64_t kDefaultSeedsOnZooKeeper = kDefaultSeeds / 10;  // the pulse makes each run long

using Runner = ChaosOutcome (*)(uint64_t, Sabotage);

std::pair<uint64_t, uint64_t> ChosenSeeds(uint64_t by_default) {
  const char* text = std::getenv("KINDLING_SIM_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  if (text == nullptr) return {1, by_default};
  const std::vector<std::string> ends = SplitList(text, '-');
  return {std::stoull(ends.at(0)), std::stoull(ends.back())};
}

class ChaosTest : public testing::Test {
 protected:
  // Formatting lines that nobody reads would take much of the time.
  void SetUp() override {
    if (!World::EchoesLog()) log::SetLevel(log::Level::kOff);
  }
  void TearDown() override { log::SetLevel(log::Level::kInfo); }

  // The search begins at a seed that is known to catch it. After a change to the daemons that may
  // be a later one, which is printed.
  static bool IsCaught(Sabotage sabotage, std::string_view promise, uint64_t first_seed,
                       Runner run = RunChaos) {
    for (uint64_t seed = first_seed; seed < first_seed + kFullRun; ++seed) {
      for (const std::string& violation : run(seed, sabotage).violations) {
        if (!violation.starts_with(promise)) continue;
        fmt::print("caught: {}\n", violation);
        return true;
      }
    }
    return false;
  }
};

void ExpectEveryPromiseToHold(Runner run, uint64_t default_seeds) {
  const auto [first, last] = ChosenSeeds(default_seeds);
  std::map<std::string, uint64_t> totals;
  for (uint64_t seed = first; seed <= last; ++seed) {
    const ChaosOutcome outcome = run(seed, Sabotage::kNone);
    if (!outcome.violations.empty()) ADD_FAILURE() << Join(outcome.violations, "\n");
    totals["steps"] += outcome.steps;
    for (const auto& [name, count] : outcome.counts) totals[name] += count;
  }
  for (const auto& [name, total] : totals) {
    fmt::print("{:>12} {}\n", total, name);
    if (last - first + 1 >= kFullRun) {
      EXPECT_GT(total, 0) << "the seeds never reached: " << name;
    }
  }
}

// The new master, whose clock is minutes ahead, ends the application before the driver has its id.
TEST_F(ChaosTest, ADriverThatGetsItsIdLateFromADeposedMasterIsDismissed) {
  EXPECT_EQ(Join(RunChaos(31334, Sabotage::kNone).violations, "\n"), "");
}

TEST_F(ChaosTest, EveryPromiseHolds) { ExpectEveryPromiseToHold(RunChaos, kDefaultSeeds); }

TEST_F(ChaosTest, SeedsThatReachRareRacesHold) {
  for (const uint64_t seed : {17074, 20833, 36700}) {
    EXPECT_EQ(Join(RunChaos(seed).violations, "\n"), "");
  }
}

TEST_F(ChaosTest, EveryPromiseHoldsOnZooKeeper) {
  ExpectEveryPromiseToHold(RunChaosOnZooKeeper, kDefaultSeedsOnZooKeeper);
  EXPECT_EQ(RunChaosOnZooKeeper(1).trace, RunChaosOnZooKeeper(1).trace);
}

TEST_F(ChaosTest, WithoutConditionalWritesTwoMastersLead) {
  EXPECT_TRUE(IsCaught(Sabotage::kNoVersions, "", 10, RunChaosOnZooKeeper));
}

TEST_F(ChaosTest, OneSeedGivesOneTrace) {
  std::vector<uint64_t> traces;
  for (uint64_t seed = 1; seed <= 20; ++seed) traces.push_back(RunChaos(seed).trace);
  // In another order, so that each run finds the heap in another state.
  for (uint64_t seed = 20; seed >= 1; --seed) {
    EXPECT_EQ(RunChaos(seed).trace, traces[seed - 1]) << "seed " << seed;
    EXPECT_EQ(std::ranges::count(traces, traces[seed - 1]), 1) << "seed " << seed;
  }
}

TEST_F(ChaosTest, WithoutTheSyncASubmissionIsLost) {
  EXPECT_TRUE(IsCaught(Sabotage::kNoSync, kLostSubmission, 8));
}

TEST_F(ChaosTest, WithoutTheLeaseTwoCopiesRun) {
  EXPECT_TRUE(IsCaught(Sabotage::kNoLease, kTwoCopies, 122));
}

}  // namespace
}  // namespace kindling::sim
