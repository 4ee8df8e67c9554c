// A worker crashes or falls silent, or its sessions overtake one another.
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/submission.pb.h"
#include "sim/cluster_suite/scenario.h"

namespace kindling::sim {
namespace {

using namespace std::chrono_literals;

using WorkerOutage = Scenario;

TEST_F(WorkerOutage, ANewDaemonAdoptsProcessesAndReportsExitsOfTheGap) {
  const Job& stays =
      Submit({.supervise = true, .run_time = 5min, .application = ApplicationPlan()});
  const Job& exits = Submit({.run_time = 20s, .exit_codes = {5}});
  const Application& application = AwaitExecutor(stays);
  const Process& exiting = AwaitRun(exits);
  for (size_t i = 0; i < options().workers; ++i) worker(i).Crash();
  Await([&] { return !exiting.live(); });
  EXPECT_TRUE(exiting.finished_by_itself());
  Heal();
  RunFor(90s);
  EXPECT_TRUE(stays.runs[0]->live());
  EXPECT_TRUE(application.executors[0]->live());
  EXPECT_EQ(DriverOf(stays).attempts(0).pid(), stays.runs[0]->start.value().pid);
  EXPECT_EQ(FinalRecord(exits).exit_code(), 5);
  EXPECT_EQ(stays.runs.size(), 1);
}

TEST_F(WorkerOutage, ASupervisedDriverHasOneCopyHoweverItsWorkerFallsSilent) {
  Machine& leader = master().machine();
  const std::vector<std::function<void(WorkerNode&)>> silences = {
      [](WorkerNode& node) { node.Pause(); },
      [](WorkerNode& node) { node.Crash(); },
      [&](WorkerNode& node) { fabric().Isolate(node.machine()); },
      [&](WorkerNode& node) { fabric().Block(node.machine(), leader); },
      [&](WorkerNode& node) { fabric().Block(leader, node.machine()); },
  };
  for (const auto& silence : silences) {
    const Job& job = Submit({.supervise = true, .run_time = 5min, .ignores_sigterm = true});
    const Process& first = AwaitRun(job);
    RunFor(20s);
    silence(WorkerOf(first));
    const Duration silenced_at = world().now();
    const Process& second = AwaitRun(job, 2);
    EXPECT_LT(first.ended_at.value(), second.spawned_at.value());
    EXPECT_LT(world().now() - silenced_at, 75s);
    EXPECT_EQ(second.spec.key.owner_id, job.driver_id);
    Heal();
    EXPECT_EQ(FinalRecord(job).state(), pb::DRIVER_FINISHED);
  }
}

TEST_F(WorkerOutage, ARebootRelaunchesWithoutWaitingForTheLease) {
  const Job& job = Submit({.supervise = true, .run_time = 1min});
  WorkerNode& node = WorkerOf(AwaitRun(job));
  node.machine().PowerOff();
  node.Start();
  const Duration rebooted_at = world().now();
  EXPECT_LT(AwaitRun(job, 2).spawned_at.value() - rebooted_at, 5s);
}

TEST_F(WorkerOutage, AKeptDriverRunsOnAndIsReplacedOnlyOnTheOperatorsWord) {
  const Job& job = Submit({.supervise = true, .keep_on_disconnect = true, .run_time = 2h});
  const Process& first = AwaitRun(job);
  pb::RemoveWorker removal;
  removal.set_worker_id(DriverOf(job).record().worker_id());
  const auto while_connected = Ask<pb::Boolean>(removal);
  EXPECT_FALSE(while_connected && while_connected->value());

  Machine& machine = WorkerOf(first).machine();
  fabric().Isolate(machine);
  RunFor(30min);
  RestartMaster();
  RunFor(30min);
  EXPECT_TRUE(first.live());
  machine.PowerOff();
  RunFor(30min);
  EXPECT_EQ(job.runs.size(), 1);

  EXPECT_TRUE(Ask<pb::Boolean>(removal).value().value());
  Await([&] { return job.runs.size() == 2; }, 10s);
  Heal();
  RunFor(2h);
  EXPECT_EQ(FinalRecord(job).state(), pb::DRIVER_FINISHED);
}

// A registration lists what the worker ran when it was sent. Held up, it would omit what a later
// session has started, and the master would take that for lost.
class LateRegistration : public Scenario, public testing::WithParamInterface<bool> {
 protected:
  LateRegistration() : Scenario({.masters_listed_twice = GetParam(), .workers = 1}) {}
};

TEST_P(LateRegistration, DoesNotLoseWhatStartedSince) {
  NetworkOptions& network = fabric().options();
  network.max_stall = GetParam() ? 10s : 30s;
  for (int round = 0; round < 60; ++round) {
    fabric().Reset(worker(0).machine(), master().machine());
    RunFor(1ms);
    network.stall_chance = 0.3;
    RunFor(5ms);
    network.stall_chance = 0;
    const Job& job = Submit({.run_time = 30s});
    RunFor(90s);
    ASSERT_EQ(DriverOf(job).record().state(), pb::DRIVER_FINISHED) << "round " << round;
  }
}

INSTANTIATE_TEST_SUITE_P(OneNameOrTwo, LateRegistration, testing::Bool());

class MasterListedTwice : public Scenario {
 protected:
  MasterListedTwice()
      : Scenario({.masters_listed_twice = true, .workers = 1, .max_fetch_time = 10s}) {}

  // Of what is sent from now on.
  void SetDelay(Duration delay) {
    fabric().options().min_delay = fabric().options().max_delay = delay;
  }
};

TEST_F(MasterListedTwice, AKillThatIsLostWithTheFirstSessionIsRepeatedInTheSecond) {
  worker(0).Crash();
  worker(0).Start();
  Await([&] { return fabric().CountSockets(worker(0).daemon()) == 1; });
  SetDelay(20ms);
  Await([&] { return fabric().CountSockets(worker(0).daemon()) == 2; });
  SetDelay(100us);
  RunFor(5ms);
  Job& job = Submit({.run_time = kUntilKilled});
  RunFor(5ms);

  Kill(job);
  RunFor(500us);
  SetDelay(1s);
  RunFor(2ms);
  SetDelay(100us);
  RunFor(30s);  // its files have arrived by now
  EXPECT_EQ(DriverOf(job).record().state(), pb::DRIVER_KILLED);
  EXPECT_TRUE(job.runs.empty());
}

}  // namespace
}  // namespace kindling::sim
