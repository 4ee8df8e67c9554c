#include <gtest/gtest.h>

#include "kindling/pb/journal.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/sharing.pb.h"
#include "master/master_fixture.h"

namespace kindling::master {
namespace {

using namespace std::chrono_literals;

class MasterTest : public testing::Test, public MasterFixture {
 public:
  explicit MasterTest(Properties properties = {}) : MasterFixture(std::move(properties)) {}

  Result<pb::SubmitDriverResponse> Submit(const Properties& properties = {}) {
    return Ask<pb::SubmitDriverResponse>(Submission(properties));
  }

  void Exit(const rpc::RpcEndpointRef& session, const pb::ProcessId& id, int code) {
    pb::ProcessReport report;
    *report.mutable_id() = id;
    report.mutable_exit()->set_cause(pb::Exit::EXITED);
    report.mutable_exit()->set_code(code);
    session.Send(report);
    Settle();
  }

  std::string LaunchedProperty(std::string_view key) const {
    const pb::LaunchDriver launch = workers.All<pb::LaunchDriver>().back();
    for (const pb::KeyValue& property : launch.description().properties()) {
      if (property.key() == key) return property.value();
    }
    return "(absent)";
  }
};

TEST_F(MasterTest, TellsItsPorts) {
  const pb::BoundPortsResponse ports = Ask<pb::BoundPortsResponse>(pb::BoundPortsRequest()).value();
  EXPECT_EQ(ports.rest_port(), 6066);
}

TEST_F(MasterTest, BadSubmissionsAreRefusedByFieldAndLeaveNothing) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"spark.driver.cores", "-8"},
      {"spark.driver.cores", "1.5"},
      {"spark.driver.memory", "2048t"},
      {"spark.driver.memory", "-1g"},
      {"spark.driver.memory", "200000"},
      {"spark.driver.supervise", "maybe"},
      {"spark.executor.cores", "0"},
      {"spark.driver.resource.gpu.amount", "x"},
      {"spark.kindling.driver.onDisconnect", "go"},
      {"spark.nul", std::string("a\0b", 3)},
      {"spark.long", std::string(200'000, 'x')}};
  for (const auto& [key, value] : cases) {
    EXPECT_TRUE(Submit({{key, value}}).error().message.starts_with(key)) << key;
  }
  EXPECT_EQ(Ask<pb::DriverList>(pb::ListDrivers()).value().drivers_size(), 0);
}

TEST_F(MasterTest, DriversGetValuesThatSparkCanUseOnAWorker) {
  Join(Offer("w1", 8, 8192));
  ASSERT_TRUE(Submit({{"spark.driver.memory", "1.5g"}}));
  EXPECT_EQ(DriverRecord(0).shape().memory_mib(), 1536);
  EXPECT_EQ(LaunchedProperty("spark.driver.memory"), "1536m");
  EXPECT_EQ(LaunchedProperty("spark.master"), "spark://master:7077");
  ASSERT_TRUE(Submit({{"spark.master", "spark://alias:6066,localhost:17077"}}));
  EXPECT_EQ(LaunchedProperty("spark.master"), "spark://alias:7077,master:7077");

  ASSERT_TRUE(Submit({{"spark.master", "spark://127.racks.example:7077,127.0.1.1:7077"}}));
  EXPECT_EQ(LaunchedProperty("spark.master"), "spark://127.racks.example:7077,master:7077");
}

TEST_F(MasterTest, ADriverThatCannotBeReachedIsNamedByItsAddress) {
  pb::RegisterApplication registration = Registration(5000);
  registration.mutable_driver_address()->set_host("2001:db8::1");
  client.Send(registration);
  Settle();
  program->Crash();
  Start();
  const pb::WaitReason reason = ApplicationView(0).reasons().at(0);
  EXPECT_EQ(reason.kind(), pb::WaitReason::DRIVER_UNREACHABLE);
  EXPECT_EQ(reason.text(), "the master cannot reach its driver at [2001:db8::1]:5000");
}

TEST_F(MasterTest, ADriverThatIsSlowToStartIsExplainedInItsWorkersWords) {
  const rpc::RpcEndpointRef session = Join(Offer("w1", 1));
  ASSERT_TRUE(Submit({}));
  pb::Explain explain;
  explain.set_id("driver-0");
  const auto reasons_after = [&](const pb::ProcessReport& report) {
    session.Send(report);
    Settle();
    return Ask<pb::Explanation>(explain).value().reasons();
  };
  pb::ProcessReport report;
  *report.mutable_id() = workers.All<pb::LaunchDriver>().at(0).id();
  report.set_waiting_for("is fetching job.jar");
  const pb::WaitReason reason = reasons_after(report).at(0);
  EXPECT_EQ(reason.kind(), pb::WaitReason::PREPARING);
  EXPECT_EQ(reason.text(), "its worker, w1, is fetching job.jar");

  report.clear_waiting_for();
  report.set_pid(77);
  EXPECT_TRUE(reasons_after(report).empty());
}

TEST_F(MasterTest, AnExecutorThatIsSlowToStartIsExplainedToo) {
  const rpc::RpcEndpointRef session = Join(Offer("w1", 1));
  client.Send(Registration(5000));
  Settle();
  pb::ProcessReport report;
  *report.mutable_id() = workers.All<pb::LaunchExecutor>().at(0).id();
  report.set_waiting_for("has no answer");
  session.Send(report);
  Settle();
  pb::Explain explain;
  explain.set_id("app-0");
  EXPECT_EQ(Ask<pb::Explanation>(explain).value().reasons().rbegin()->text(),
            "executor 0's worker, w1, has no answer");
}

TEST_F(MasterTest, ASubmissionAndItsPlacementShareOneSyncThatPrecedesTheLaunch) {
  Join(Offer("w1", 1));
  const uint64_t writes = disk.writes();
  disk.options().min_delay = disk.options().max_delay = 1s;
  bool answered = false;
  const runtime::Handle ask = client.AskAny(Submission(), [&](auto) { answered = true; });
  world.RunFor(1900ms);
  EXPECT_FALSE(answered);
  EXPECT_TRUE(workers.All<pb::LaunchDriver>().empty());
  world.RunFor(200ms);
  EXPECT_TRUE(answered);
  EXPECT_EQ(workers.All<pb::LaunchDriver>().size(), 1);
  EXPECT_EQ(disk.writes(), writes + 1);
}

TEST_F(MasterTest, ARepeatedKeyNamesTheSameDriverEvenAfterARestart) {
  pb::RequestSubmitDriver request = Submission();
  request.set_idempotency_key("key");
  EXPECT_EQ(Ask<pb::SubmitDriverResponse>(request).value().driver_id(), "driver-0");
  program->Crash();
  Start();
  EXPECT_EQ(Ask<pb::SubmitDriverResponse>(request).value().driver_id(), "driver-0");
  EXPECT_EQ(Submit().value().driver_id(), "driver-1");
}

TEST_F(MasterTest, AKilledDriverHoldsItsCoreUntilItIsGone) {
  const rpc::RpcEndpointRef worker = Join(Offer("w1", 1));
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(Submit());
  pb::RequestKillDriver kill;
  for (const char* id : {"driver-0", "driver-1"}) {
    kill.set_driver_id(id);
    EXPECT_TRUE(Ask<pb::KillDriverResponse>(kill).value().success());
  }
  EXPECT_FALSE(Ask<pb::KillDriverResponse>(kill).value().success());
  EXPECT_EQ(DriverRecord(1).state(), pb::DRIVER_KILLED);
  EXPECT_EQ(DriverRecord(2).state(), pb::DRIVER_SUBMITTED);
  Exit(worker, workers.All<pb::KillProcess>().at(0).id(), 143);
  EXPECT_EQ(DriverRecord(0).state(), pb::DRIVER_KILLED);
  EXPECT_EQ(DriverRecord(2).state(), pb::DRIVER_RUNNING);
}

TEST_F(MasterTest, AProcessThatWasGivenUpIsKilledAndHoldsItsCoreUntilThen) {
  pb::RegisterWorker offer = Offer("w1", 1);
  pb::ProcessReport& stray = *offer.add_processes();
  stray.mutable_id()->set_owner_id("driver-of-another-life");
  stray.mutable_booking()->set_cores(1);
  const rpc::RpcEndpointRef worker = Dial();
  EXPECT_EQ(Ask<pb::RegisteredWorker>(offer, worker).value().kill_size(), 1);
  ASSERT_TRUE(Submit());
  EXPECT_EQ(DriverRecord(0).state(), pb::DRIVER_SUBMITTED);
  Exit(worker, stray.id(), 143);
  EXPECT_EQ(DriverRecord(0).state(), pb::DRIVER_RUNNING);
}

TEST_F(MasterTest, AnExecutorThatOnlyAReportRevealsHasItsScratchFolderRemoved) {
  pb::ProcessId executor;
  executor.set_kind(pb::ProcessId::EXECUTOR);
  executor.set_owner_id("app-that-has-ended");
  Exit(Join(Offer("w1", 1)), executor, 1);
  EXPECT_EQ(workers.All<pb::ApplicationFinished>().at(0).application_id(), "app-that-has-ended");
}

TEST_F(MasterTest, ALaunchThatMissedAStoppingWorkerGoesElsewhere) {
  const rpc::RpcEndpointRef first = Join(Offer("w1", 1));
  ASSERT_TRUE(Submit());
  Join(Offer("w2", 1));
  ASSERT_TRUE(Ask<pb::Boolean>(pb::WorkerLeaving(), first));
  EXPECT_EQ(DriverRecord(0).worker_id(), "w2");
}

TEST_F(MasterTest, TwoWorkersCannotShareAnId) {
  Join(Offer("w1", 1));
  pb::RegisterWorker other = Offer("w1", 1);
  other.set_token("another");
  EXPECT_EQ(Ask<pb::RegisteredWorker>(other, Dial()).error().code, ErrorCode::kInUse);
  pb::RegisterWorker copy = Offer("w1", 1);
  copy.set_boot_id("elsewhere");
  copy.mutable_address()->set_host("clone");
  EXPECT_EQ(Ask<pb::RegisteredWorker>(copy, Dial()).error().code, ErrorCode::kInUse);
}

TEST_F(MasterTest, ASilentWorkerIsLostAndLaterForgotten) {
  Join(Offer("w1", 1));
  client.Send(Registration(5000));
  world.RunFor(59s);
  EXPECT_TRUE(drivers.All<pb::ExecutorUpdated>().empty());
  world.RunFor(3s);
  const pb::ExecutorUpdated lost = drivers.All<pb::ExecutorUpdated>().at(0);
  EXPECT_EQ(lost.state(), pb::PROCESS_LOST);
  EXPECT_EQ(lost.worker_host(), "w1");
  EXPECT_FALSE(lost.has_exit_code());
  EXPECT_EQ(drivers.All<pb::WorkerRemoved>().at(0).worker_id(), "w1");
  EXPECT_EQ(Ask<pb::WorkerList>(pb::ListWorkers())->workers(0).record().state(), pb::WORKER_DEAD);
  world.RunFor(15min);
  EXPECT_EQ(Ask<pb::WorkerList>(pb::ListWorkers())->workers_size(), 0);
}

TEST_F(MasterTest, ADuplicateRegistrationIsDroppedAndABadOneRefused) {
  client.Send(Registration(5000));
  Dial().Send(Registration(5000));
  Dial().Send(Registration(5001, 0));
  Settle();
  EXPECT_EQ(drivers.All<pb::RegisteredApplication>().size(), 1);
  EXPECT_TRUE(drivers.All<pb::ApplicationRemoved>().at(0).message().starts_with(
      "spark.executor.memory in MiB is 0"));
}

TEST_F(MasterTest, ARepeatedRegistrationAfterARestartKeepsTheDriversId) {
  pb::RegisterApplication registration = Registration(5000);
  registration.mutable_driver_address()->set_host("unresolvable");
  client.Send(registration);
  Settle();
  program->Crash();
  Start();
  client.Send(registration);
  Settle();
  ASSERT_EQ(drivers.All<pb::MasterChanged>().size(), 1);
  pb::MasterChangeAcknowledged acknowledgement;
  acknowledgement.set_application_id("app-0");
  client.Send(acknowledgement);
  Join(Offer("w1", 1));
  EXPECT_EQ(Ask<pb::ApplicationList>(pb::ListApplications())->applications_size(), 1);
  EXPECT_EQ(drivers.All<pb::ExecutorAdded>().size(), 1);
}

TEST_F(MasterTest, TargetsAreTotalsAndKilledExecutorsAreNotReported) {
  const rpc::RpcEndpointRef worker = Join(Offer("w1", 4));
  pb::RegisterApplication registration = Registration(5000);
  registration.mutable_description()->mutable_default_profile()->set_target(0);
  registration.mutable_description()->mutable_default_profile()->mutable_shape()->set_cores(1);
  client.Send(registration);
  pb::RequestExecutors request;
  request.set_application_id("app-0");
  request.add_profiles();
  for (const int target : {2, 2, 1}) {
    request.mutable_profiles(0)->set_target(target);
    ASSERT_TRUE(Ask<pb::Boolean>(request).value().value());
    EXPECT_EQ(ApplicationView(0).live_executors(), 2);
  }
  pb::KillExecutors kill;
  kill.set_application_id("app-0");
  kill.add_executor_ids(0);
  ASSERT_TRUE(Ask<pb::Boolean>(kill).value().value());
  Exit(worker, workers.All<pb::KillProcess>().at(0).id(), 143);
  EXPECT_EQ(ApplicationView(0).live_executors(), 1);
  EXPECT_TRUE(drivers.All<pb::ExecutorUpdated>().empty());
}

TEST_F(MasterTest, ADecommissionedWorkersExecutorsAreReplacedElsewhere) {
  Join(Offer("w1", 1));
  pb::RegisterApplication registration = Registration(5000);
  registration.mutable_description()->set_max_cores(1);
  client.Send(registration);
  Settle();
  Join(Offer("w2", 1));
  pb::DecommissionWorkersOnHosts request;
  request.add_hosts("W1");
  ASSERT_TRUE(Ask<pb::Boolean>(request).value().value());
  EXPECT_EQ(drivers.All<pb::ExecutorUpdated>().at(0).state(), pb::PROCESS_DECOMMISSIONED);
  EXPECT_EQ(drivers.All<pb::ExecutorAdded>().at(1).worker_id(), "w2");
}

TEST_F(MasterTest, ADriverThatSucceededIsNotEvictedAfterTheFact) {
  const rpc::RpcEndpointRef worker = Join(Offer("w1", 1));
  ASSERT_TRUE(Submit({{"spark.driver.supervise", "true"}}));
  pb::DrainWorker drain;
  drain.set_worker("w1");
  drain.set_deadline_ms(0);
  ASSERT_TRUE(Ask<pb::WorkerList>(drain));
  Exit(worker, workers.All<pb::KillProcess>().at(0).id(), 0);
  EXPECT_EQ(DriverRecord(0).state(), pb::DRIVER_FINISHED);
}

TEST_F(MasterTest, PagesCoverAListOnceInEitherDirection) {
  for (int i = 0; i < 5; ++i)
    ASSERT_TRUE(Submit({{"spark.app.name", i == 2 ? "other" : "Wanted"}}));
  for (const auto& [newest_first, expected] : {std::pair(false, "0134"), std::pair(true, "4310")}) {
    pb::ListDrivers request;
    request.set_name_contains("want");
    request.mutable_page()->set_limit(3);
    request.mutable_page()->set_newest_first(newest_first);
    std::string seen;
    do {
      const pb::DriverList list = Ask<pb::DriverList>(request).value();
      for (const pb::DriverView& view : list.drivers()) seen += view.record().id().back();
      request.mutable_page()->set_cursor(list.next_cursor());
    } while (!request.page().cursor().empty());
    EXPECT_EQ(seen, expected);
  }
}

TEST_F(MasterTest, EventsFollowOnFromACursorAndAdmitToGaps) {
  pb::WatchEvents watch;
  watch.set_cursor(Ask<pb::EventList>(watch).value().next_cursor());
  ASSERT_TRUE(Submit());
  const pb::EventList list = Ask<pb::EventList>(watch).value();
  ASSERT_EQ(list.events_size(), 1);
  EXPECT_EQ(list.events(0).state(), "SUBMITTED");
  EXPECT_FALSE(list.missed());
  program->Crash();
  Start();
  EXPECT_TRUE(Ask<pb::EventList>(watch).value().missed());
}

TEST_F(MasterTest, RecentOutcomesOutlastTheRetainedCount) {
  for (int i = 0; i < 250; ++i) ASSERT_TRUE(Submit());
  ASSERT_TRUE(Ask<pb::Boolean>(pb::KillAllDrivers()));
  EXPECT_EQ(Ask<pb::DriverList>(pb::ListDrivers())->drivers_size(), 250);
  world.RunFor(6min);
  EXPECT_EQ(Ask<pb::DriverList>(pb::ListDrivers())->drivers_size(), 200);
  ASSERT_TRUE(Ask<pb::Boolean>(pb::ClearCompleted()));
  EXPECT_EQ(disk.records().size(), 2) << "only the header and the counters";
}

TEST_F(MasterTest, AStateOfALaterFormatIsLeftAlone) {
  ASSERT_TRUE(Submit());
  program->Crash();
  pb::JournalHeader header;
  header.set_format(2);
  disk.records().at("!journal") = header.SerializeAsString();
  const sim::Disk::Records before = disk.records();
  Start();
  Settle();
  ASSERT_TRUE(fatal);
  EXPECT_EQ(fatal->message,
            "the state has format 2, and this release reads 1; use a newer Kindling");
  EXPECT_EQ(disk.records(), before);
}

}  // namespace
}  // namespace kindling::master
