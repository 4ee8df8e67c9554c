#pragma once

#include <gtest/gtest.h>

#include <stdexcept>

#include "kindling/base/text.h"
#include "sim/cluster/cluster.h"

namespace kindling::sim {

inline bool Contains(std::string_view text, std::string_view part) { return text.contains(part); }

// A named situation with its right result. Every test also ends with the full audit.
class Scenario : public testing::Test, protected Cluster {
 protected:
  explicit Scenario(ClusterOptions options = {}) : Cluster(std::move(options)) {}

  void TearDown() override { ExpectCleanEnd(); }
  void ExpectCleanEnd() { EXPECT_EQ(Join(Finish(), "\n"), ""); }

  void RunFor(Duration duration) { world().RunFor(duration); }
  void Await(const std::function<bool()>& condition, Duration limit = std::chrono::hours(1)) {
    if (!world().RunUntil(condition, limit)) throw std::runtime_error("it never happened");
  }
  // The job's nth run, from 1, once it has begun and its submission has been acknowledged.
  const Process& AwaitRun(const Job& job, size_t number = 1) {
    Await([&] { return job.driver_id && job.runs.size() >= number; });
    return *job.runs[number - 1];
  }
  const Application& AwaitExecutor(const Job& job) {
    Await([&] { return !job.applications.empty() && !job.applications[0].executors.empty(); });
    RunFor(std::chrono::seconds(1));
    return job.applications[0];
  }
  pb::DriverRecord FinalRecord(const Job& job) {
    ExpectCleanEnd();
    return DriverOf(job).record();
  }
  void RestartMaster(Duration gap = std::chrono::seconds(1)) {
    master().Crash();
    RunFor(gap);
    master().Start();
  }
};

}  // namespace kindling::sim
