// A worker's processes, from their launch until the master has stored their exits.
#include "kindling/pb/log.pb.h"
#include "kindling/pb/worker_state.pb.h"
#include "worker/worker_fixture.h"

namespace kindling::worker {
namespace {

using namespace std::chrono_literals;
using Calls = std::vector<std::string>;

TEST_F(WorkerTest, IgnoresARepeatedLaunchAndAnIdThatIsNoFileName) {
  StartBoth();
  Send(DriverLaunch(), Driver("d"));
  Send(DriverLaunch(), Driver("d"));
  machine.End(Driver("d"), 0);
  Send(DriverLaunch(), Driver("d"));
  Send(DriverLaunch(), Driver("../d"));
  EXPECT_EQ(machine.calls, Calls{"start d"});
}

TEST_F(WorkerTest, KeepsAnExitUntilTheMasterHasStoredIt) {
  StartBoth();
  Send(DriverLaunch(), Driver("d"));
  Send(pb::ExitStored(), Driver("d"));
  machine.End(Driver("d"), 3);
  StartWorker();
  const pb::ProcessReport& report = master->registrations.back().processes(0);
  EXPECT_EQ(report.exit().code(), 3);
  EXPECT_EQ(report.exit().stderr_tail(), "last words");
  EXPECT_EQ(report.booking().cores(), 1);
  Send(pb::ExitStored(), Driver("d"));
  EXPECT_EQ(machine.calls, (Calls{"start d", "lease", "forget d"}));
}

TEST_F(WorkerTest, ReportsAnExitThatHappensDuringRegistration) {
  StartBoth();
  Send(DriverLaunch(), Driver("d"));
  master_program->Pause();
  StartWorker();
  machine.End(Driver("d"), 3);
  master_program->Resume();
  Settle();
  EXPECT_EQ(ExitOf(Driver("d")).code(), 3);
}

TEST_F(WorkerTest, EndsLeasedWorkAndAppliesKillsBeforeTakingUpALapsedLease) {
  StartBoth();
  Send(Leased(DriverLaunch()), Driver("leased"));
  Send(DriverLaunch(0), Driver("plain"));
  Send(DriverLaunch(0), Driver("unwanted"));
  Send(Leased(DriverLaunch(1, "file:/job.jar")), Driver("staged"));
  master_program->Crash();
  world.RunFor(61s);
  machine.calls.clear();
  master = &StartMaster(7077, 6);
  master->kill = {Driver("unwanted")};
  world.RunFor(2s);
  EXPECT_EQ(machine.calls, (Calls{"stop unwanted in 10000 ms", "stop leased in 0 ms", "lease"}));
  EXPECT_TRUE(*machine.transfers[0].cancelled);
  EXPECT_EQ(ExitOf(Driver("staged")).cause(), pb::Exit::LEASE_EXPIRED);
  machine.End(Driver("leased"), 137);
  Settle();
  EXPECT_EQ(ExitOf(Driver("leased")).cause(), pb::Exit::LEASE_EXPIRED);
}

TEST_F(WorkerTest, DoesNotStartALeasedDriverWhoseFilesArriveAfterTheLease) {
  StartBoth();
  Send(Leased(DriverLaunch(1, "file:/job.jar")), Driver("d"));
  master_program->Crash();
  world.RunFor(61s);
  std::exchange(machine.transfers[0].done, nullptr)({});
  EXPECT_TRUE(machine.specs.empty());
}

TEST_F(WorkerTest, WaitsForStoppingWorkButRefusesWhatCannotFit) {
  StartBoth();
  Send(DriverLaunch(2), Driver("a"));
  Send(DriverLaunch(1), Driver("refused"));
  EXPECT_EQ(ExitOf(Driver("refused")).cause(), pb::Exit::NOT_DELIVERED);
  Send(pb::KillProcess(), Driver("a"));
  Send(DriverLaunch(1), Driver("waits"));
  EXPECT_EQ(machine.specs.size(), 1);
  machine.End(Driver("a"), 143);
  EXPECT_TRUE(machine.specs.contains(Driver("waits")));
}

TEST_F(WorkerTest, NeverGivesOneGpuToTwoProcessesOrRunsTwoAttemptsOfADriver) {
  StartBoth();
  pb::LaunchDriver with_gpu = DriverLaunch();
  *with_gpu.mutable_booking()->add_resources() = options.capacity.resources(0);
  Send(with_gpu, Driver("a"));
  Send(with_gpu, Driver("b"));
  Send(DriverLaunch(), Driver("a", 2));
  EXPECT_EQ(machine.calls, Calls{"start a"});
}

TEST_F(WorkerTest, NamesItselfAndThePathWhenAFileIsMissing) {
  StartBoth();
  Send(DriverLaunch(1, "/absent.jar"), Driver("d"));
  std::exchange(machine.transfers[0].done, nullptr)(FailWithErrno("/absent.jar", ENOENT));
  Settle();
  EXPECT_EQ(ExitOf(Driver("d")).cause(), pb::Exit::NOT_STARTED);
  EXPECT_EQ(ExitOf(Driver("d")).message(),
            "the worker at w:7078: /absent.jar: No such file or directory");
}

TEST_F(WorkerTest, FetchesAnUploadForAsLongAsItTakesButOtherFilesThreeTimes) {
  StartBoth();
  const auto fail_while_asked = [&] {
    size_t tries = 0;
    for (; tries < 20 && machine.transfers.back().done; ++tries) {
      std::exchange(machine.transfers.back().done, nullptr)(Fail(ErrorCode::kRefused, "down"));
      world.RunFor(3s);
    }
    return tries;
  };
  Send(DriverLaunch(1, "https://repository/job.jar"), Driver("http"));
  EXPECT_EQ(fail_while_asked(), 3);
  Send(DriverLaunch(1, "kindling://00/job.jar"), Driver("upload"));
  EXPECT_EQ(fail_while_asked(), 20);
  EXPECT_EQ(machine.transfers.back().request.master, (HostPort{"m", 7077}));
  Send(pb::KillProcess(), Driver("upload"));
  EXPECT_TRUE(*machine.transfers.back().cancelled);
  EXPECT_EQ(ExitOf(Driver("upload")).cause(), pb::Exit::NOT_STARTED);
}

TEST_F(WorkerTest, SaysWhichFileADriverWaitsForAndWhy) {
  StartBoth();
  Send(DriverLaunch(1, "kindling://00/job.jar"), Driver("d"));
  EXPECT_TRUE(master->reports.empty());
  world.RunFor(1s);
  const pb::ProcessReport& report = master->reports[Driver("d")];
  EXPECT_EQ(report.waiting_for(), "is fetching job.jar");
  std::exchange(machine.transfers.back().done, nullptr)(Fail(ErrorCode::kUnavailable, "away"));
  world.RunFor(1s);
  EXPECT_EQ(report.waiting_for(), "is fetching job.jar. The last try failed: away");

  master_program->Crash();
  master = &StartMaster(7077, 6);
  world.RunFor(5s);
  EXPECT_TRUE(master->registrations.at(0).processes(0).has_waiting_for());
  std::exchange(machine.transfers.back().done, nullptr)({});
  world.RunFor(2s);
  EXPECT_FALSE(master->reports.at(Driver("d")).has_waiting_for());
  EXPECT_TRUE(machine.specs.contains(Driver("d")));
}

TEST_F(WorkerTest, AJavaHomeThatHangsHoldsUpOnlyTheJobsThatNameIt) {
  Calls looks;
  options.capacity.set_cores(4);
  options.java_version = [&](const std::string& java) {
    looks.push_back(java);
    return 21;
  };
  StartBoth();
  worker_program->set_max_offload_time(1h);
  pb::LaunchDriver driver = DriverLaunch();
  pb::KeyValue& variable = *driver.mutable_description()->add_environment();
  variable.set_key("JAVA_HOME");
  variable.set_value("/jdk21");
  pb::LaunchExecutor executor;
  *executor.mutable_command()->add_environment() = variable;
  Send(driver, Driver("waits"));
  variable.set_value("/secret/jdk");
  Send(driver, Driver("killed"));
  world.RunFor(1s);
  EXPECT_TRUE(
      master->reports[Driver("killed")].waiting_for().ends_with(Quoted("*********(redacted)")));
  Send(executor, Executor("app"));
  Send(DriverLaunch(), Driver("other"));
  Send(pb::KillProcess(), Driver("killed"));
  world.RunFor(1s);
  EXPECT_EQ(machine.calls, Calls{"start other"});
  EXPECT_EQ(looks, Calls{"/usr/bin/java"});
  EXPECT_EQ(master->reports[Driver("waits")].waiting_for(),
            "has no answer from the file system of JAVA_HOME, " + Quoted("/jdk21"));
  EXPECT_EQ(ExitOf(Driver("killed")).cause(), pb::Exit::NOT_STARTED);

  world.RunFor(1h);
  EXPECT_EQ(machine.specs.size(), 3);
  EXPECT_EQ(machine.specs[Driver("waits")].command.at(0), "/jdk21/bin/java");
  EXPECT_EQ(machine.specs[Executor("app")].command.at(0), "/jdk21/bin/java");
  EXPECT_EQ(std::ranges::count(looks, "/jdk21/bin/java"), 3);  // one for all, and then one for each
}

TEST_F(WorkerTest, SaysAtOnceWhenItsFitnessChanges) {
  StartBoth();
  machine.observer.on_unfit("the disk is full");
  Settle();
  machine.observer.on_unfit("");
  Settle();
  EXPECT_EQ(master->unfit_reasons, (Calls{"the disk is full", ""}));
}

TEST_F(WorkerTest, RestsAfterRepeatedSpawnFailuresThatAreNotTheJobsFault) {
  StartBoth();
  machine.start_outcome = Fail(ErrorCode::kTooLarge, "too large");
  for (const char* id : {"a", "b", "c"}) Send(DriverLaunch(), Driver(id));
  EXPECT_TRUE(master->unfit_reasons.empty());
  machine.start_outcome = Fail(ErrorCode::kFailed, "no more processes");
  for (const char* id : {"d", "e", "f"}) Send(DriverLaunch(), Driver(id));
  EXPECT_EQ(master->unfit_reasons, Calls{"3 launches in a row have failed: no more processes"});
  world.RunFor(31s);
  EXPECT_EQ(master->unfit_reasons.back(), "");
}

TEST_F(WorkerTest, EndsOnlyTheExecutorsWhoseDriverItCannotReach) {
  StartBoth();
  pb::LaunchExecutor launch;
  launch.mutable_driver_address()->set_host("m");
  launch.mutable_driver_address()->set_port(7077);
  Send(launch, Executor("reachable"));
  launch.mutable_driver_address()->set_host("laptop");
  Send(launch, Executor("hidden"));
  world.RunFor(1s);
  ASSERT_EQ(machine.verdicts.size(), 1);
  machine.End(Executor("hidden"), 143);
  Settle();
  const pb::Exit& exit = ExitOf(Executor("hidden"));
  EXPECT_EQ(exit.cause(), pb::Exit::DRIVER_UNREACHABLE);
  for (const char* part : {"-w-7078", "laptop:7077", "spark.driver.host"}) {
    EXPECT_NE(exit.message().find(part), std::string::npos) << exit.message();
  }
}

TEST_F(WorkerTest, RemovesScratchOnlyAfterTheLastExecutorOfAFinishedApplication) {
  StartBoth();
  Send(pb::LaunchExecutor(), Executor("app", 0));
  machine.End(Executor("app", 0), 0);
  Send(pb::LaunchExecutor(), Executor("app", 1));
  pb::ApplicationFinished finished;
  *finished.mutable_term() = master->term;
  finished.set_application_id("app");
  master->worker.Send(finished);
  Settle();
  EXPECT_TRUE(machine.scratch.contains("app"));
  machine.End(Executor("app", 1), 0);
  EXPECT_TRUE(machine.scratch.empty());
}

TEST_F(WorkerTest, ReportsShuffleDataBeforeTheExitAndStaysForItWhenDecommissioned) {
  shuffle.emplace();
  StartBoth();
  for (const char* application : {"released", "finished"}) {
    Send(pb::LaunchExecutor(), Executor(application));
    machine.End(Executor(application), 0);
  }
  bool empty = false;
  worker->Decommission([&] { empty = true; });
  Settle();
  EXPECT_EQ(master->shuffle_holders_at_report, 2);

  shuffle->holders.erase("released");
  shuffle->on_released();
  Settle();
  EXPECT_EQ(master->shuffle_holders, 1);
  EXPECT_FALSE(empty);

  pb::ApplicationFinished finished;
  *finished.mutable_term() = master->term;
  finished.set_application_id("finished");
  master->worker.Send(finished);
  Settle();
  EXPECT_EQ(shuffle->granted, std::set<std::string>{"released"});
  EXPECT_TRUE(empty);
}

TEST_F(WorkerTest, LeavesOnceItsProcessesAreGoneAndTheirExitsStored) {
  StartBoth();
  Send(DriverLaunch(), Driver("d"));
  bool left = false;
  worker->Leave([&] { left = true; });
  Send(DriverLaunch(), Driver("late"));
  world.RunFor(8s);
  EXPECT_FALSE(left);
  machine.End(Driver("d"), 143);
  Settle();
  EXPECT_TRUE(left);
  ASSERT_EQ(master->farewell.processes_size(), 2);
  EXPECT_EQ(master->farewell.processes(0).exit().cause(), pb::Exit::WORKER_LOST);
  EXPECT_EQ(master->farewell.processes(1).exit().cause(), pb::Exit::NOT_DELIVERED);
  EXPECT_TRUE(machine.specs.empty());
  world.RunFor(1min);
  EXPECT_EQ(master->registrations.size(), 1);
}

TEST_F(WorkerTest, LeavesWithoutAMasterAndLetsTheNextWorkerSayWhy) {
  StartBoth();
  Send(DriverLaunch(), Driver("d"));
  master_program->Crash();
  bool left = false;
  worker->Leave([&] { left = true; });
  machine.End(Driver("d"), 143);
  ASSERT_TRUE(world.RunUntil([&] { return left; }, 4s));
  master = &StartMaster(7077, 6);
  StartWorker();
  EXPECT_EQ(master->registrations.at(0).processes(0).exit().cause(), pb::Exit::WORKER_LOST);
}

TEST_F(WorkerTest, CallsALogEndedOnlyWhenNoAttemptIsLive) {
  StartBoth();
  Send(DriverLaunch(), Driver("d", 2));
  pb::ReadLog read;
  *read.mutable_id() = IdOf(Driver("d", 0));
  read.set_length(1U << 30);
  EXPECT_FALSE(Ask<pb::LogChunk>(read).value().ended());
  machine.End(Driver("d", 2), 0);
  const pb::LogChunk chunk = Ask<pb::LogChunk>(read).value();
  EXPECT_TRUE(chunk.ended());
  EXPECT_EQ(chunk.size(), 1 << 20);  // the fake's echo of the length
  read.mutable_id()->set_owner_id("..");
  EXPECT_EQ(Ask<pb::LogChunk>(read).error().code, ErrorCode::kInvalid);
}

TEST_F(WorkerTest, ShowsLiveExecutorsAndABoundedHistoryWithoutSecrets) {
  options.settings.worker_retained_executors = 2;
  StartBoth();
  pb::LaunchExecutor launch;
  launch.mutable_booking()->set_cores(1);
  launch.mutable_command()->add_java_options("-Ddb.password=hunter2");
  for (uint32_t number = 0; number < 4; ++number) {
    Send(launch, Executor("app", number));
    if (number < 3) machine.End(Executor("app", number), 0);
  }
  const pb::WorkerStatus status = Ask<pb::WorkerStatus>(pb::GetWorkerStatus()).value();
  EXPECT_EQ(status.master_url(), "spark://m:7077");
  EXPECT_EQ(status.used().cores(), 1);
  EXPECT_EQ(status.executors_size(), 1);
  ASSERT_EQ(status.finished_executors_size(), 2);
  EXPECT_EQ(status.finished_executors(0).report().id().number(), 1);
  EXPECT_EQ(status.SerializeAsString().find("hunter2"), std::string::npos);
}

}  // namespace
}  // namespace kindling::worker
