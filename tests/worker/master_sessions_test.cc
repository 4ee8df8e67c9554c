// Which master a worker obeys, and how it finds one again.
#include "worker/worker_fixture.h"

namespace kindling::worker {
namespace {

using namespace std::chrono_literals;

TEST_F(WorkerTest, KeepsItsIdentityAndTermAcrossARestart) {
  StartBoth();
  options.address.port = 9999;
  StartWorker();
  ASSERT_EQ(master->registrations.size(), 2);
  EXPECT_TRUE(master->registrations[0].worker_id().ends_with("-w-7078"));
  EXPECT_EQ(master->registrations[1].worker_id(), master->registrations[0].worker_id());
  EXPECT_EQ(master->registrations[1].token(), master->registrations[0].token());
  EXPECT_EQ(master->registrations[1].highest_term().epoch(), 5);
}

TEST_F(WorkerTest, FindsARestartedMasterAtOnceAndOneThatWasAwayForAnHourWithinSeconds) {
  StartBoth();
  Send(DriverLaunch(), Driver("d"));
  master_program->Crash();
  world.RunFor(30ms);
  master = &StartMaster(7077, 6);
  ASSERT_TRUE(world.RunUntil([&] { return !master->registrations.empty(); }, 20ms));

  master_program->Crash();
  const uint64_t steps = world.steps();
  world.RunFor(1h);
  EXPECT_LT(world.steps() - steps, 100'000);
  master = &StartMaster(7077, 7);
  ASSERT_TRUE(world.RunUntil([&] { return !master->registrations.empty(); }, 1100ms));
  EXPECT_EQ(master->registrations[0].processes_size(), 1);
  EXPECT_TRUE(machine.verdicts.empty());
}

TEST_F(WorkerTest, DropsASessionWhoseHeartbeatsGoUnansweredBeforeTheLeaseIsOver) {
  StartBoth();
  master->silent = true;
  world.RunFor(29s);
  master->silent = false;
  world.RunFor(2s);
  EXPECT_EQ(master->registrations.size(), 2);
}

TEST_F(WorkerTest, CountsALeaseFromWhenItWasAskedFor) {
  StartMaster(7077, 1);
  master_program->Pause();
  const runtime::Instant asked = worker_host.Now();
  StartWorker();
  world.RunFor(5s);
  master_program->Resume();
  Settle();
  EXPECT_GE(machine.deadline, asked + 60s);
  EXPECT_LT(machine.deadline, asked + 60s + 50ms);
}

TEST_F(WorkerTest, ObeysOnlyTheMasterWithTheHighestEpoch) {
  options.masters.push_back({"m", 7177});
  StartBoth();
  ScriptedMaster& newer = StartMaster(7177, 6);
  world.RunFor(2s);
  // The old master goes on answering registrations, and sends a launch right behind each.
  const size_t seen = master->registrations.size();
  ASSERT_TRUE(world.RunUntil([&] { return master->registrations.size() > seen; }));
  Send(DriverLaunch(), Driver("stale"));
  master = &newer;
  Send(DriverLaunch(), Driver("fresh"));
  EXPECT_EQ(machine.specs.size(), 1);
  EXPECT_TRUE(machine.specs.contains(Driver("fresh")));
  EXPECT_EQ(machine.stored_term.epoch, 6);
}

TEST_F(WorkerTest, RefusesALowerEpochEvenWhenItHasNoOtherMaster) {
  machine.stored_term = {"c", 9};
  StartBoth();
  Send(DriverLaunch(), Driver("d"));
  EXPECT_TRUE(machine.specs.empty());
  EXPECT_EQ(machine.deadline, runtime::Instant());
  EXPECT_TRUE(world.Logged("this worker has seen epoch 9"));
}

TEST_F(WorkerTest, JoinsAnotherClusterOnlyOnceItsOwnMasterIsGone) {
  options.masters.push_back({"m", 7177});
  StartBoth();
  sim::Program* own = master_program;
  StartMaster(7177, 1, "other");
  world.RunFor(30s);
  EXPECT_EQ(machine.stored_term.cluster_id, "c");
  own->Crash();
  world.RunFor(5s);
  EXPECT_EQ(machine.stored_term, (runtime::WorkerTerm{"other", 1}));
}

TEST_F(WorkerTest, KeepsOneSessionWithAMasterThatIsNamedTwice) {
  options.masters.push_back({master_host.address(), 7077});
  StartBoth();
  world.RunFor(5min);
  EXPECT_EQ(master->registrations.size(), 3) << "once under each name, and once to settle it";
  Send(DriverLaunch(), Driver("d"));
  EXPECT_TRUE(machine.specs.contains(Driver("d")));
}

}  // namespace
}  // namespace kindling::worker
