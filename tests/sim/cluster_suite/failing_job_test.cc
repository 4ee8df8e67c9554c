// The daemons are sound, and a job fails or cannot be reached.
#include "sim/cluster_suite/scenario.h"

namespace kindling::sim {
namespace {

using namespace std::chrono_literals;

using FailingJob = Scenario;

std::vector<Duration> GapsBetween(const std::vector<Process*>& runs) {
  std::vector<Duration> gaps;
  for (size_t i = 1; i < runs.size(); ++i) {
    gaps.push_back(runs[i]->spawned_at.value() - runs[i - 1]->ended_at.value());
  }
  return gaps;
}

TEST_F(FailingJob, ACrashLoopBacksOffToACapAndMovesBetweenWorkers) {
  Job& job = Submit({.supervise = true, .run_time = 100ms, .exit_codes = {9}});
  AwaitRun(job, 16);
  const std::vector<Duration> gaps = GapsBetween(job.runs);
  EXPECT_GT(gaps[5], gaps[1] * 4);
  EXPECT_LT(gaps[14], gaps[13] * 5 / 4);
  EXPECT_NE(job.runs[0]->table, job.runs[1]->table);
  const pb::DriverView view = DriverOf(job);
  EXPECT_EQ(view.record().attempt(), 16);
  EXPECT_EQ(view.attempts(view.attempts_size() - 2).exit().code(), 9);
  Kill(job);
  EXPECT_EQ(FinalRecord(job).state(), pb::DRIVER_KILLED);
}

TEST_F(FailingJob, ACrashLoopEndsAtItsLimit) {
  const Job& job = Submit({.supervise = true,
                           .properties = {{"spark.kindling.driver.maxAttempts", "3"}},
                           .exit_codes = {9}});
  const pb::DriverRecord record = FinalRecord(job);
  EXPECT_EQ(record.state(), pb::DRIVER_FAILED);
  EXPECT_EQ(record.exit_code(), 9);
  EXPECT_EQ(job.runs.size(), 3);
}

TEST_F(FailingJob, AWorkerOnWhichExecutorsDieIsSetAside) {
  const JobPlan plan{
      .run_time = 4min,
      .application = ApplicationPlan{.executors = 8, .broken_machines = {"worker-0"}}};
  StartInClientMode(plan);
  StartInClientMode(plan);
  RunFor(150s);
  const pb::WorkerView broken = Ask<pb::WorkerList>(pb::ListWorkers()).value().workers(0);
  EXPECT_EQ(broken.record().address().host(), "worker-0");
  EXPECT_PRED2(Contains, broken.unfit_reason(), "set aside");
  const size_t tried = worker(0).table().processes().size();
  ExpectCleanEnd();
  EXPECT_EQ(worker(0).table().processes().size(), tried);
  for (const Job& job : jobs()) EXPECT_TRUE(job.applications[0].completed);
}

TEST_F(FailingJob, ExecutorsThatDieEverywhereFailTheApplicationWithTheirStderr) {
  const Job& job = StartInClientMode(
      {.application = ApplicationPlan{.broken_machines = {"worker-0", "worker-1", "worker-2"}}});
  ExpectCleanEnd();
  const Application& application = job.applications[0];
  EXPECT_PRED2(Contains, application.removed.value_or(""), kBrokenExecutorStderr);
  EXPECT_EQ(ViewOf(application).record().state(), pb::APPLICATION_FAILED);
  const std::vector<Duration> gaps = GapsBetween(application.executors);
  EXPECT_GT(gaps.back(), gaps.front() * 4);
}

TEST_F(FailingJob, LostMachinesDoNotCountAgainstAnApplication) {
  const Job& job = StartInClientMode({.run_time = 50min, .application = ApplicationPlan()});
  const Application& application = AwaitExecutor(job);
  for (size_t lost = 1; lost <= 20; ++lost) {
    WorkerNode& node = WorkerOf(*application.executors.back());
    node.machine().PowerOff();
    node.Start();
    Await([&] { return application.executors.size() > lost; }, 10s);
  }
  ExpectCleanEnd();
  EXPECT_TRUE(application.completed);
}

TEST_F(FailingJob, ADriverThatWorkersCannotReachIsToldWhatToChange) {
  const Job& job = StartInClientMode(
      {.run_time = kUntilKilled, .application = ApplicationPlan{.announced_host = "laptop.home"}});
  Await([&] { return job.applications[0].removed.has_value(); }, 2min);
  for (const char* part : {"worker-", "laptop.home:", "spark.driver.host"}) {
    EXPECT_PRED2(Contains, job.applications[0].removed.value(), part);
  }
}

TEST_F(FailingJob, ADriverThatWasOutOfReachLearnsThatItsApplicationEnded) {
  const Job& job = StartInClientMode(
      {.run_time = 5min, .application = ApplicationPlan{.executors_outlive_driver = false}});
  const Application& application = AwaitExecutor(job);
  fabric().Isolate(laptop());
  WorkerOf(*application.executors[0]).Terminate();
  RunFor(10min);
  RestartMaster();
  RunFor(10min);
  Heal();
  Await([&] { return application.removed.has_value(); }, 3min);
  EXPECT_EQ(application.removed, ViewOf(application).record().message());
}

TEST_F(FailingJob, AnApplicationWhoseDriverIsKilledIsNotFinished) {
  const JobPlan plan{.run_time = kUntilKilled, .application = ApplicationPlan()};
  for (Job* job : {&Submit(plan), &StartInClientMode(plan)}) {
    const Application& application = AwaitExecutor(*job);
    Kill(*job);
    Await([&] { return !application.executors[0]->live(); }, 10s);
    const pb::ApplicationState state = ViewOf(application).record().state();
    EXPECT_TRUE(state == pb::APPLICATION_KILLED || state == pb::APPLICATION_FAILED)
        << pb::ApplicationState_Name(state);
  }
}

}  // namespace
}  // namespace kindling::sim
