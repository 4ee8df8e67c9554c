// The only master crashes, loses its disk, or is deposed by one that takes its store.
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/submission.pb.h"
#include "sim/cluster/without_epochs.h"
#include "sim/cluster_suite/scenario.h"

namespace kindling::sim {
namespace {

using namespace std::chrono_literals;

using MasterOutage = Scenario;

TEST_F(MasterOutage, QueuedDriversAllRunOnceAfterAPowerLoss) {
  for (int i = 0; i < 20; ++i) Submit({.cores = 4});
  Await([&] { return jobs().back().driver_id.has_value(); });
  master().machine().PowerOff();
  RunFor(5s);
  master().Start();
  ExpectCleanEnd();
  for (const Job& job : jobs()) {
    EXPECT_EQ(job.runs.size(), 1);
    EXPECT_EQ(DriverOf(job).record().state(), pb::DRIVER_FINISHED);
  }
}

TEST_F(MasterOutage, DriversThatEndMeanwhileGetTheirRealOutcome) {
  const Job& succeeds = Submit({.supervise = true});
  const Job& fails = Submit({.exit_codes = {3}});
  AwaitRun(succeeds);
  AwaitRun(fails);
  RestartMaster(1h);
  EXPECT_EQ(FinalRecord(succeeds).state(), pb::DRIVER_FINISHED);
  EXPECT_EQ(succeeds.runs.size(), 1);
  EXPECT_EQ(DriverOf(fails).record().state(), pb::DRIVER_FAILED);
  EXPECT_EQ(DriverOf(fails).record().exit_code(), 3);
}

TEST_F(MasterOutage, RunningWorkStaysThroughAnHourWithoutAMaster) {
  const Job& job = Submit({.run_time = 10min, .application = ApplicationPlan()});
  const Application& application = AwaitExecutor(job);
  RestartMaster(1h);
  EXPECT_TRUE(application.executors[0]->live());
  EXPECT_EQ(FinalRecord(job).state(), pb::DRIVER_FINISHED);
  EXPECT_GE(application.master_changes, 1);
  EXPECT_GE(application.executors.size(), 2);
  EXPECT_EQ(ViewOf(application).record().state(), pb::APPLICATION_FINISHED);
}

TEST_F(MasterOutage, RunningWorkStaysThoughEveryLinkIsResetAgainAndAgain) {
  const Job& job = Submit({.supervise = true, .run_time = 6min, .application = ApplicationPlan()});
  const Application& application = AwaitExecutor(job);
  for (int reset = 0; reset < 100; ++reset) {
    for (size_t i = 0; i < options().workers; ++i) {
      fabric().Reset(worker(i).machine(), master().machine());
    }
    RunFor(world().Between(0s, 3s));
  }
  EXPECT_FALSE(application.executors[0]->verdict);
  EXPECT_EQ(FinalRecord(job).state(), pb::DRIVER_FINISHED);
  EXPECT_EQ(job.runs.size(), 1);
}

TEST_F(MasterOutage, HistoryAndIdCountersSurvive) {
  const Job& failed = Submit({.exit_codes = {7}});
  const Job& with_executors = Submit({.application = ApplicationPlan()});
  ExpectCleanEnd();
  const std::string driver_before = DriverOf(failed).SerializeAsString();
  const std::string application_before = ViewOf(with_executors.applications[0]).SerializeAsString();
  RestartMaster();
  EXPECT_EQ(DriverOf(failed).SerializeAsString(), driver_before);
  EXPECT_EQ(ViewOf(with_executors.applications[0]).SerializeAsString(), application_before);

  // The counters do not depend on the history.
  ASSERT_TRUE(Ask<pb::Boolean>(pb::ClearCompleted()));
  ForgetJobs();
  RestartMaster();
  const Job& next = Submit({.application = ApplicationPlan()});
  EXPECT_TRUE(AwaitExecutor(next).id.value().ends_with("-0001"));
  EXPECT_TRUE(next.driver_id.value().ends_with("-0002"));
}

TEST_F(MasterOutage, AFullDiskRefusesSubmissionsAndLeavesRunningWorkAlone) {
  const Job& running = Submit({.run_time = 20min});
  const Process& run = AwaitRun(running);
  RunFor(1s);
  disk().SetFault(DiskFault::kFull);
  const Job& waiting = Submit({});
  RunFor(10min);
  EXPECT_FALSE(waiting.driver_id);
  EXPECT_TRUE(waiting.runs.empty());
  EXPECT_TRUE(run.live());
  EXPECT_TRUE(world().Logged("disk is full"));
  EXPECT_TRUE(master().running());

  disk().SetFault(DiskFault::kNone);
  EXPECT_EQ(FinalRecord(running).state(), pb::DRIVER_FINISHED);
  EXPECT_EQ(DriverOf(waiting).record().state(), pb::DRIVER_FINISHED);
}

TEST_F(MasterOutage, ABriefDiskFaultDoesNotEndAStartingApplicationButALongOneSaysWhy) {
  const auto start_during_fault = [&](Duration length) -> const Application& {
    disk().SetFault(DiskFault::kFull);
    Submit({});
    RunFor(1s);
    const Job& job = StartInClientMode({.application = ApplicationPlan()});
    RunFor(length);
    disk().SetFault(DiskFault::kNone);
    ExpectCleanEnd();
    return job.applications[0];
  };
  EXPECT_TRUE(start_during_fault(5s).completed);
  EXPECT_PRED2(Contains, start_during_fault(1min).removed.value_or(""), "disk is full");
}

TEST_F(MasterOutage, ADamagedRecordStopsTheMasterAndChangesNothing) {
  AwaitRun(Submit({}));
  master().Crash();
  const Disk::Records intact = disk().records();
  for (const auto& [key, value] : intact) {
    if (key.ends_with("/description")) continue;  // opaque until launch, under the store's checksum
    disk().records()[key] = "\xff\xff\xff";
    const uint64_t writes = disk().writes();
    master().Start();
    RunFor(1s);
    ASSERT_FALSE(master().running()) << key;
    EXPECT_EQ(master().fatal().value().code, ErrorCode::kDamaged) << key;
    EXPECT_EQ(disk().writes(), writes) << key;
    disk().records() = intact;
  }
  master().Start();
}

TEST_F(MasterOutage, AStoreThatIsFoundDamagedAfterAFailedWriteStopsTheMaster) {
  disk().SetFault(DiskFault::kFull);
  Submit({});
  RunFor(500ms);
  ASSERT_TRUE(master().running());
  disk().SetFault(DiskFault::kDamaged);
  Await([&] { return !master().running(); }, 10s);
  EXPECT_EQ(master().fatal().value().code, ErrorCode::kDamaged);
  Heal();
}

class DeposedMaster : public Scenario {
 protected:
  DeposedMaster() : Scenario({.masters = 2, .workers = 2}) {}
};

TEST_F(DeposedMaster, GrantsNoLeaseToTheWorkersThatStillReachIt) {
  const Job& job = Submit({.supervise = true, .run_time = 10min});
  const Process& first = AwaitRun(job);
  fabric().Partition(WorkerOf(first).machine(), master(1).machine());
  master(1).Start();
  const Process& second = AwaitRun(job, 2);
  EXPECT_FALSE(first.live());
  EXPECT_NE(first.table, second.table);
  Heal(1);
}

TEST_F(DeposedMaster, WakesFromAPauseAndDisturbsNothing) {
  const Job& job = Submit({.supervise = true, .run_time = 10min, .application = ApplicationPlan()});
  AwaitExecutor(job);
  master(0).Pause();
  master(1).Start();
  RunFor(3min);
  master(0).Resume();
  EXPECT_EQ(FinalRecord(job).state(), pb::DRIVER_FINISHED);
  EXPECT_EQ(job.runs.size(), 1);
}

TEST_F(DeposedMaster, DoesNotTurnAwayAnApplicationThatItsSuccessorAccepts) {
  master(1).Start();
  Submit({});
  RunFor(5min);
  const Job& job = StartInClientMode({.application = ApplicationPlan()});
  ExpectCleanEnd();
  EXPECT_TRUE(job.applications[0].completed);
}

TEST_F(DeposedMaster, DoesNotAnswerAKillOfADriverThatOnlyItsSuccessorKnows) {
  master(1).Start();
  RunFor(1s);
  pb::RequestKillDriver kill;
  kill.set_driver_id("driver-of-the-successor");
  master(1).Pause();
  EXPECT_FALSE(Ask<pb::KillDriverResponse>(kill, 5s));
  master(1).Resume();
}

TEST_F(DeposedMaster, CannotKeepADriverThatItsLateMasterChangedReaches) {
  const Job& job = StartInClientMode({.run_time = 2min, .application = ApplicationPlan()});
  const Application& application = AwaitExecutor(job);
  fabric().Reset(laptop(), master(0).machine());
  Await([&] { return fabric().CountSockets(*application.driver) == 0; });
  Await([&] { return fabric().CountSockets(*application.driver) == 1; });
  fabric().Block(master(0).machine(), laptop());
  RunFor(1s);
  master(1).Start();
  Await([&] { return application.master_changes == 1; });
  fabric().Heal();
  Await([&] { return application.master_changes == 2; }, 1s);
  ExpectCleanEnd();
  EXPECT_TRUE(application.completed);
}

// The old master's answer to a registration, and a launch behind it, are held up until the
// successor has run that driver to its end, and has died.
std::vector<std::string> DeliverALateLaunch(MasterNode::JournalWrapper wrap_journal) {
  Cluster cluster({.masters = 2, .workers = 1, .wrap_journal = std::move(wrap_journal)});
  World& world = cluster.world();
  const Machine& old = cluster.master(0).machine();
  const Machine& worker = cluster.worker(0).machine();
  cluster.worker(0).Pause();
  const Job& job = cluster.Submit({.run_time = 1s});
  world.RunFor(1s);
  cluster.worker(0).Crash();
  cluster.master(0).Pause();
  cluster.worker(0).Start();
  world.RunFor(1s);
  cluster.fabric().Block(old, worker);
  cluster.master(0).Resume();
  world.RunFor(1s);

  cluster.master(1).Start();
  world.RunFor(5s);
  EXPECT_EQ(job.runs.size(), 1);
  cluster.master(1).Crash();
  world.RunFor(100ms);
  cluster.fabric().Heal();
  world.RunFor(2s);
  cluster.Heal(1);
  return cluster.Finish();
}

TEST(EpochTest, ALateLaunchFromADeposedMasterIsRefused) {
  EXPECT_EQ(Join(DeliverALateLaunch([](auto journal) { return journal; }), "\n"), "");
}

TEST(EpochTest, WithoutEpochsItRunsTheDriverTwice) {
  EXPECT_PRED2(Contains, Join(DeliverALateLaunch(WithoutEpochs), "\n"), kRanTwice);
}

}  // namespace
}  // namespace kindling::sim
