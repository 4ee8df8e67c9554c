#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <csignal>

#include "host/local_machine_fixture.h"
#include "kindling/shim/folder_listing.h"

namespace kindling::host {
namespace {

TEST_F(LocalMachineTest, CapturesOutputAndTheExitCode) {
  auto spec = Spec("cat given; printf '%s|' \"$@\"; echo $$ > pid; echo oops >&2; exit 3");
  spec.command.insert(spec.command.end(), {"sh", "", "a b", "\xff"});
  spec.files = {{"given", "file|"}};
  spec.banner = "banner\n";
  const ProcessExit exit = RunToEnd(spec);
  EXPECT_EQ(exit.cause, Cause::kExited);
  EXPECT_EQ(exit.code, 3);
  EXPECT_EQ(exit.stderr_tail, "oops\n");
  EXPECT_EQ(root.Read("work/d/stdout"), "file||a b|\xff|");
  EXPECT_EQ(root.Read("work/d/stderr"), "banner\noops\n");
  EXPECT_EQ(std::stoi(root.Read("work/d/pid")), starts.at(Driver()).pid);
}

TEST_F(LocalMachineTest, EndsTheTailWithStdoutForAJobThatPrintsItsErrorsThere) {
  auto spec = Spec("seq 9000; echo traceback; seq 9000 >&2; kill -SEGV $$");
  spec.errors_on_stdout = true;
  const ProcessExit exit = RunToEnd(spec);
  EXPECT_EQ(exit.code, 128 + SIGSEGV);
  EXPECT_EQ(exit.signal, SIGSEGV);
  EXPECT_EQ(exit.stderr_tail.size(), 4096);
  EXPECT_TRUE(exit.stderr_tail.ends_with("traceback\n"));
}

TEST_F(LocalMachineTest, PassesOnNoDescriptorAndNoSignalSetting) {
  auto spec = Spec("");
  spec.command = {"/bin/grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"};
  const auto before = std::signal(SIGHUP, SIG_IGN);
  RunToEnd(spec);
  std::signal(SIGHUP, before);
  const int leaked = dup(STDERR_FILENO);
  RunToEnd(Spec("exec ls /proc/self/fd", Driver("d", 2)));
  close(leaked);
  const Names lines = SplitList(root.Read("work/d/stdout"), '\n');
  ASSERT_EQ(lines.size(), 6);  // the two masks, and 0, 1, 2 and the listing's own
  // Signals 32 and 33 are the C library's.
  for (const int mask : {0, 1})
    EXPECT_EQ(std::stoull(lines[mask].substr(8), nullptr, 16) & 0x7fffffff, 0);
}

TEST_F(LocalMachineTest, ReportsAnExitOnlyWhenAllThatTheJobLeftIsGone) {
  EXPECT_EQ(RunToEnd(Spec(std::string(kLitter) + "exit 0")).code, 0);
  ExpectNoLitter();
}

TEST_F(LocalMachineTest, GivesAStoppedJobItsGraceAndKeepsTheFirstVerdict) {
  StartLitter("trap 'touch told' TERM; touch trapped; while :; do sleep 0.01; done");
  ASSERT_TRUE(Await([&] { return root.Has("work/d/trapped"); }));
  machine->processes().Stop(Driver(), 1h, "first");
  ASSERT_TRUE(Await([&] { return root.Has("work/d/told"); }));
  Open();
  machine->processes().Stop(Driver(), 10ms, "second");
  const ProcessExit exit = AwaitExit();
  EXPECT_EQ(exit.cause, Cause::kStopped);
  EXPECT_EQ(exit.signal, SIGKILL);
  EXPECT_EQ(exit.verdict, "first");
  ExpectNoLitter();
}

TEST_F(LocalMachineTest, AdoptsARunningJobAndAnExitDuringTheGap) {
  const pid_t pid = Start(Spec(std::string(kAwaitGo) + "echo later; exit 7"));
  auto adopted = Open();
  ASSERT_EQ(adopted.size(), 1);
  EXPECT_EQ(adopted[0].note, "note");
  EXPECT_EQ(adopted[0].start.value_or(runtime::ProcessStart()).pid, pid);
  EXPECT_FALSE(adopted[0].exit);

  const pid_t shim = ParentOf(pid);
  machine.reset();
  root.Write("work/d/go", "");
  waitpid(shim, nullptr, 0);
  Open();
  EXPECT_EQ(exits.at(Driver()).code, 7);
  EXPECT_EQ(root.Read("work/d/stdout"), "later\n");
  machine->processes().Forget(Driver());
  EXPECT_TRUE(Open().empty());
  EXPECT_TRUE(shim::ListFolder(root / "work/.kindling/processes").empty());
}

TEST_F(LocalMachineTest, AnExitThatCannotBeReadAtOnceIsNotLost) {
  const pid_t shim = ParentOf(Start(Spec(std::string(kAwaitGo) + "exit 3")));
  root.Write("work/d/go", "");
  siginfo_t ended{};
  ASSERT_EQ(waitid(P_PID, shim, &ended, WEXITED | WNOWAIT), 0);
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  int turns = 0;
  Await([&] { return ++turns > 10; });
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_EQ(AwaitExit().code, 3);
}

TEST_F(LocalMachineTest, CleansUpAfterAKilledShim) {
  const pid_t pid = StartLitter("env -i sleep 300 & echo $! > bare; exec sleep 300");
  ASSERT_TRUE(Await([&] { return !root.Read("work/d/bare").empty(); }));
  kill(ParentOf(pid), SIGKILL);
  EXPECT_EQ(AwaitExit().signal, SIGKILL);
  EXPECT_EQ(ParentOf(std::stoi(root.Read("work/d/bare"))), 0);
  ExpectNoLitter();
}

TEST_F(LocalMachineTest, FindsAnOrphanThatOnlyItsControlGroupBetrays) {
  const pid_t pid = Start(
      Spec("cat /proc/self/cgroup > groups;"
           "(setsid env -i /bin/sh -c 'echo $$ > orphan; exec /bin/sleep 300' &); exec sleep 300"));
  ASSERT_TRUE(Await([&] { return !root.Read("work/d/orphan").empty(); }));
  if (!root.Read("work/d/groups").contains("kindling-job-")) {
    GTEST_SKIP() << "this user may make no control groups";
  }
  kill(ParentOf(pid), SIGKILL);
  AwaitExit();
  EXPECT_EQ(ParentOf(std::stoi(root.Read("work/d/orphan"))), 0);
}

TEST_F(LocalMachineTest, AJobDiesWithItsShimEvenWhileNoWorkerWatches) {
  const pid_t pid = StartLitter("exec sleep 300");
  machine.reset();
  kill(ParentOf(pid), SIGKILL);
  EXPECT_TRUE(Await([&] { return ParentOf(pid) == 0; }));
  Open();
  EXPECT_EQ(AwaitExit().cause, Cause::kLost);
  ExpectNoLitter();
}

TEST_F(LocalMachineTest, TellsARebootFromAProcessThatNeverStarted) {
  options.libexec_folder = root / "libexec";
  root.Write("libexec/kindling-shim", "#!/bin/sh\n", 0755);
  for (const char* id : {"never", "rebooted", "torn"}) {
    EXPECT_EQ(RunToEnd(Spec("", Driver(id))).cause, Cause::kSpawnFailed);
  }
  const std::string boot_id = machine->processes().boot_id();
  machine->processes().SetLeaseDeadline(real.loop().Now() + 1h);
  for (const char* name : {"work/.kindling/processes/driver,rebooted,1", "work/.kindling/lease"}) {
    std::string bytes = root.Read(name);
    root.Write(name, bytes.replace(bytes.find(boot_id), 1, "x"));
  }
  root.Write("work/.kindling/processes/driver,torn,1", "");
  const auto adopted = Open();
  ASSERT_EQ(adopted.size(), 1);
  EXPECT_EQ(exits.at(Driver("rebooted")).cause, Cause::kLost);
  EXPECT_EQ(machine->processes().lease_deadline(), runtime::Instant());
}

TEST_F(LocalMachineTest, NeverStartsALeasedJobWithoutALease) {
  auto spec = Spec("touch ran");
  spec.leased = true;
  EXPECT_EQ(RunToEnd(spec).cause, Cause::kLeaseExpired);
  EXPECT_FALSE(root.Has("work/d/ran"));
}

TEST_F(LocalMachineTest, ALeasedJobFollowsRenewalsAndEndsWithoutItsWorker) {
  auto spec = Spec(std::string(kLitter) + "trap '' TERM; exec sleep 300");
  spec.leased = true;
  const runtime::Instant first = real.loop().Now() + 3s;
  const runtime::Instant second = first + 1s;
  machine->processes().SetLeaseDeadline(first);
  const pid_t shim = ParentOf(Start(spec));
  machine->processes().SetLeaseDeadline(second);
  machine.reset();
  waitpid(shim, nullptr, 0);
  EXPECT_GE(real.loop().Now(), second);
  Open();
  EXPECT_EQ(machine->processes().lease_deadline(), second);
  EXPECT_EQ(AwaitExit().cause, Cause::kLeaseExpired);
  ExpectNoLitter();
}

TEST_F(LocalMachineTest, ALeasedJobEndsEvenIfItsShimIsFrozen) {
  auto spec = Spec("exec sleep 300");
  spec.leased = true;
  machine->processes().SetLeaseDeadline(real.loop().Now() + 3s);
  const pid_t pid = Start(spec);
  const pid_t shim = ParentOf(pid);
  ASSERT_NE(shim, 0) << "the lease ran out too soon";  // kill(0) would stop the whole test run
  kill(shim, SIGSTOP);
  EXPECT_EQ(AwaitExit().cause, Cause::kLeaseExpired);
  EXPECT_EQ(ParentOf(pid), 0);
}

TEST_F(LocalMachineTest, AShimFoundKilledAfterItsLeaseIsPutDownToThat) {
  auto spec = Spec("exec sleep 300");
  spec.leased = true;
  machine->processes().SetLeaseDeadline(real.loop().Now() + 1h);
  const pid_t shim = ParentOf(Start(spec));
  ASSERT_NE(shim, 0);
  machine->processes().SetLeaseDeadline(real.loop().Now());
  machine.reset();
  kill(shim, SIGKILL);
  waitpid(shim, nullptr, 0);
  Open();
  EXPECT_EQ(AwaitExit().cause, Cause::kLeaseExpired);
}

TEST_F(LocalMachineTest, TellsTheMachinesFaultFromTheJobs) {
  auto spec = Spec("");
  spec.command = {root / "absent"};
  const ProcessExit missing = RunToEnd(spec);
  EXPECT_EQ(missing.cause, Cause::kSpawnFailed);
  EXPECT_FALSE(missing.code);
  EXPECT_EQ(RunToEnd(Spec(std::string(size_t{8} << 20, ' '), Driver("long"))).cause,
            Cause::kRejected);
  EXPECT_EQ(machine->processes().Start(Spec(std::string(1, '\0'), Driver("zero"))).error().code,
            ErrorCode::kInvalid);
}

TEST_F(LocalMachineTest, UnpacksArchivesBeforeTheJobAndNeverOutsideTheirFolder) {
  root.Write("env/bin/tool", "#!/bin/sh\necho packed\n", 0755);
  root.Write("outside", "");
  RunToEnd(
      Spec("ln -s tool ../../env/bin/link && tar czf good.tgz -C ../../env . &&"
           "tar cPf bad.tar ../../outside && echo text > junk.zip"));
  auto spec = Spec("env/bin/link", Driver("d", 2));
  spec.archives = {{root / "work/d/env", root / "work/d/good.tgz"}};
  EXPECT_EQ(RunToEnd(spec).code, 0);
  EXPECT_EQ(root.Read("work/d/stdout"), "packed\n");
  for (const std::string archive : {"bad.tar", "junk.zip"}) {
    ++spec.key.number;
    spec.archives = {{root / "work/d/env", root / ("work/d/" + archive)}};
    const ProcessExit exit = RunToEnd(spec);
    EXPECT_EQ(exit.cause, Cause::kRejected);
    EXPECT_NE(exit.message.find(archive), std::string::npos) << exit.message;
  }
  EXPECT_FALSE(root.Has("work/outside"));
}

TEST_F(LocalMachineTest, TheShimGetsNoneOfTheJobsVariables) {
  auto spec = Spec("echo $MINE; cat /proc/$PPID/environ");
  spec.environment["MINE"] = "mine";
  RunToEnd(spec);
  const std::string printed = root.Read("work/d/stdout");
  EXPECT_TRUE(printed.starts_with("mine\nKINDLING_PROCESS_TAG=")) << printed;
  EXPECT_EQ(printed.find("MINE"), std::string::npos);
}

}  // namespace
}  // namespace kindling::host
