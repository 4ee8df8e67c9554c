// Three masters on the fake ZooKeeper. Times are virtual, so limits on them are exact. Every test
// also ends with the full audit.
#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

#include "kindling/base/text.h"
#include "kindling/pb/masters.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/submission.pb.h"
#include "sim/cluster/cluster.h"

namespace kindling::sim {
namespace {

using namespace std::chrono_literals;

class Failover : public testing::Test, protected Cluster {
 protected:
  Failover() : Cluster({.masters = 3, .zookeeper = true}) { world().RunFor(1s); }

  void TearDown() override {
    Heal();
    EXPECT_EQ(Join(Finish(), "\n"), "");
  }

  MasterNode& leader() { return master(Elected().first); }
  MasterNode& standby(size_t number = 1) { return master((Elected().first + number) % 3); }

  // How long it took.
  Duration Await(const std::function<bool()>& condition) {
    const Duration began = world().now();
    if (!world().RunUntil(condition)) throw std::runtime_error("it never happened");
    return world().now() - began;
  }

  const Job& Launch(JobPlan plan) {
    const Job& job = Submit(std::move(plan));
    Await([&] { return job.driver_id && !job.runs.empty(); });
    return job;
  }

  // Of a driver that is submitted to `entrance` just as `fault` strikes the leader.
  Duration TimeToNewDriver(const MasterNode& entrance, const std::function<void()>& fault) {
    fault();
    const Job& job = SubmitTo(entrance.machine(), {});
    return Await([&] { return !job.runs.empty(); });
  }

  template <rpc::Proto Response>
  Result<Response> AskOnly(const MasterNode& node, const rpc::Message& request) {
    std::optional<Result<Response>> reply;
    const runtime::Handle pending =
        ClientOf(node.machine()).AskOnce<Response>(request, [&](auto r) { reply = r; });
    Await([&] { return reply.has_value(); });
    return *reply;
  }

  void CutFromZooKeeper(const MasterNode& node) {
    fabric().Partition(node.machine(), zookeeper().machine());
  }
};

TEST_F(Failover, FollowsACrashWithinHalfASecond) {
  for (int round = 0; round < 6; ++round) {
    MasterNode& victim = leader();
    EXPECT_LT(TimeToNewDriver(standby(), [&] { victim.Crash(); }), 300ms);
    victim.Start();
    world().RunFor(2037ms);
  }
}

TEST_F(Failover, FollowsAHangACutOrAPowerLossWithinTwoSeconds) {
  const std::vector<std::function<void()>> faults = {
      [&] { leader().Pause(); }, [&] { fabric().Isolate(leader().machine()); },
      [&] { CutFromZooKeeper(leader()); }, [&] { leader().machine().PowerOff(); }};
  for (const auto& fault : faults) {
    const size_t before = Elected().first;
    EXPECT_LT(TimeToNewDriver(standby(), fault), 1800ms);
    const auto elected = Elected();
    EXPECT_NE(elected.first, before);
    Heal();
    world().RunFor(1min);
    EXPECT_EQ(Elected(), elected) << "the old leader took the term back";
    EXPECT_EQ(Ask<pb::ClusterSummary>(pb::GetCluster()).value().standby_urls_size(), 2);
  }
}

TEST_F(Failover, APlannedHandoverTakesMillisecondsAndFailsNoRequest) {
  MasterNode& first = leader();
  pb::StepDown request;
  request.set_epoch(Elected().second);
  const Duration began = world().now();
  ASSERT_TRUE(AskOnly<pb::Boolean>(first, request));
  EXPECT_LT(world().now() - began, 20ms);
  const auto elected = Elected();
  EXPECT_NE(&leader(), &first);
  ASSERT_TRUE(AskOnly<pb::Boolean>(first, request));
  EXPECT_EQ(Elected(), elected) << "a repeated request moved the term again";

  world().RunFor(2s);
  MasterNode& second = leader();
  EXPECT_LT(TimeToNewDriver(second, [&] { second.Terminate(); }), 50ms);
  Await([&] { return !second.running(); });
  EXPECT_TRUE(jobs().back().driver_id);
}

TEST_F(Failover, ACutBetweenMastersChangesNothing) {
  const auto elected = Elected();
  for (int round = 0; round < 20; ++round) {
    for (const size_t number : {1, 2}) {
      if (round % 2 == 0) fabric().Reset(leader().machine(), standby(number).machine());
      fabric().Partition(leader().machine(), standby(number).machine());
    }
    world().RunFor(round * 1s);
    fabric().Heal();
    world().RunFor(3s);
  }
  EXPECT_EQ(Elected(), elected);
}

TEST_F(Failover, ABusyLeaderEarnsPatienceAndPausedStandbysBlameNobody) {
  const auto elected = Elected();
  for (const Duration stall : {1000ms, 2500ms, 4000ms, 4000ms}) {
    leader().Pause();
    world().RunFor(stall);
    leader().Resume();
    world().RunFor(1s);
  }
  world().RunFor(1min);
  for (size_t i = 0; i < 3; ++i) master(i).Pause();
  world().RunFor(10s);
  standby().Resume();
  world().RunFor(500ms);
  Heal();
  EXPECT_EQ(Elected(), elected);
}

TEST_F(Failover, QueuedDriversRunOnceAndOutcomesOfTheGapAreKept) {
  const Job& ends_meanwhile = Launch({.run_time = 5s, .exit_codes = {3}});
  for (int i = 0; i < 20; ++i) Submit({.cores = 4});
  Await([&] { return jobs().back().driver_id.has_value(); });
  for (size_t i = 0; i < 3; ++i) master(i).machine().PowerOff();
  world().RunFor(20s);
  standby().Start();
  EXPECT_EQ(Join(Finish(), "\n"), "");
  for (const Job& job : jobs()) EXPECT_EQ(job.runs.size(), 1);
  EXPECT_EQ(DriverOf(ends_meanwhile).record().exit_code(), 3);
}

TEST_F(Failover, AWorkerThatDiesWithTheLeaderDelaysNothing) {
  const auto fault = [&] {
    worker(0).machine().PowerOff();
    leader().Crash();
  };
  EXPECT_LT(TimeToNewDriver(standby(), fault), 300ms);
}

TEST_F(Failover, WorkersNeedNoNewConnection) {
  MasterNode& victim = leader();
  victim.Pause();
  const size_t log_lines = world().log().size();
  Await([&] { return &leader() != &victim; });
  // Less than the round trips of a new connection and a registration.
  fabric().options().min_delay = fabric().options().max_delay = 100ms;
  world().RunFor(320ms);
  const auto registrations =
      std::count_if(world().log().begin() + static_cast<ptrdiff_t>(log_lines), world().log().end(),
                    [](const std::string& line) { return line.contains("Registered with"); });
  EXPECT_EQ(registrations, 3);
}

TEST_F(Failover, ADeposedLeaderRenewsNoLease) {
  const Job& job = Launch({.supervise = true, .run_time = 5min});
  for (const size_t number : {1, 2}) {
    fabric().Partition(WorkerOf(*job.runs[0]).machine(), standby(number).machine());
  }
  CutFromZooKeeper(leader());
  Await([&] { return job.runs.size() == 2; });
  EXPECT_EQ(job.runs[0]->exit.value().cause, runtime::ProcessExit::Cause::kLeaseExpired);
}

TEST_F(Failover, AnApplicationOutlivesADeposedLeadersLateMasterChanged) {
  const Job& job = StartInClientMode({.run_time = 2min, .application = ApplicationPlan()});
  Await([&] { return !job.applications[0].executors.empty(); });
  MasterNode& first = leader();
  for (const size_t number : {1, 2}) fabric().Block(standby(number).machine(), laptop());
  first.Crash();
  Await([&] { return &leader() != &first; });
  world().RunFor(100ms);  // its dial is now held up
  MasterNode& second = leader();
  first.Start();
  CutFromZooKeeper(second);
  Await([&] { return &leader() != &second; });
  fabric().Heal(leader().machine());
  world().RunFor(1200ms);
  fabric().Heal();
  EXPECT_EQ(Join(Finish(), "\n"), "");
  EXPECT_TRUE(job.applications[0].completed);
  EXPECT_EQ(ViewOf(job.applications[0]).record().state(), pb::APPLICATION_FINISHED);
}

TEST_F(Failover, ADriverThatReachesOnlyStandbysIsOneApplication) {
  leader().Pause();  // so that the registrations arrive between leaders
  const Job& job = StartInClientMode({.application = ApplicationPlan()});
  Await([&] { return job.applications[0].id.has_value(); });
  Heal();
  Await([&] { return job.applications[0].completed; });
  EXPECT_EQ(Ask<pb::ApplicationList>(pb::ListApplications()).value().applications_size(), 1);
}

TEST_F(Failover, WithoutZooKeeperWorkGoesOnAndRequestsAreRefusedWithTheCause) {
  const Job& job = Launch({.supervise = true, .run_time = 2min});
  zookeeper().machine().PowerOff();
  world().RunFor(10s);
  for (size_t i = 0; i < 3; ++i) {
    const Duration began = world().now();
    const Error refusal = AskOnly<pb::Boolean>(master(i), pb::KillAllDrivers()).error();
    EXPECT_EQ(refusal.code, ErrorCode::kUnavailable);
    EXPECT_TRUE(refusal.message.starts_with("no master can lead: ZooKeeper at")) << refusal.message;
    EXPECT_LT(world().now() - began, 10ms);
  }
  world().RunFor(25s);
  Heal();
  EXPECT_EQ(Join(Finish(), "\n"), "");
  EXPECT_EQ(job.runs.size(), 1);
}

TEST_F(Failover, AMasterThatIsCutFromZooKeeperStillForwards) {
  MasterNode& old = leader();
  CutFromZooKeeper(old);
  world().RunFor(10s);
  const pb::ClusterSummary summary = AskOnly<pb::ClusterSummary>(old, pb::GetCluster()).value();
  EXPECT_TRUE(summary.standby());
  EXPECT_EQ(summary.leader_url(), "spark://" + leader().machine().name() + ":7077");
}

}  // namespace
}  // namespace kindling::sim
