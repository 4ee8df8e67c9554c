#include <fcntl.h>

#include "host/local_machine_fixture.h"
#include "kindling/shim/folder_listing.h"

namespace kindling::host {
namespace {

TEST_F(LocalMachineTest, DeletesAProcesssPrivateFilesWhenItIsForgotten) {
  auto spec = Spec("");
  spec.files = {{".kindling-private-1.args", "a"}, {".kindling-private-1.conf", "b"}};
  RunToEnd(spec);
  machine->processes().Forget(spec.key);
  EXPECT_EQ(shim::ListFolder(root / "work/d"), (Names{".kindling-work", "stderr", "stdout"}));
}

TEST(RemoveTreeTest, RemovesATreeDeeperThanAnyPathAndNothingThatItLinksTo) {
  const TemporaryFolder root;
  root.Write("kept/file", "");
  Result<platform::File> level = platform::File::Open(root.path(), O_RDONLY);
  for (int depth = 0; depth < 500; ++depth) {
    ASSERT_EQ(mkdirat(level->descriptor(), "a-long-name", 0700), 0);
    level = platform::File(openat(level->descriptor(), "a-long-name", O_RDONLY), "");
    ASSERT_EQ(symlinkat((root / "kept").c_str(), level->descriptor(), "link"), 0);
  }
  RemoveTree(root / "a-long-name");
  EXPECT_EQ(shim::ListFolder(root.path()), Names{"kept"});
  EXPECT_TRUE(root.Has("kept/file"));
}

TEST_F(LocalMachineTest, KeepsItsIdentityAndTermAndRefusesASecondWorker) {
  Open();
  ASSERT_TRUE(machine->folder().SaveIdentity({"worker-1", "token"}));
  ASSERT_TRUE(machine->folder().SaveTerm({"a long name\n", 12}));
  ASSERT_TRUE(machine->folder().SaveTerm({"c", 3}));
  const auto open_again = [&] {
    return LocalMachine::Open(real.loop(), real.runtime().random, options);
  };
  EXPECT_EQ(open_again().error().code, ErrorCode::kInUse);
  Open();
  EXPECT_EQ(machine->folder().identity().value_or(runtime::WorkerIdentity()).token, "token");
  EXPECT_EQ(machine->folder().term(), (runtime::WorkerTerm{"c", 3}));
  machine.reset();
  root.Write("work/.kindling/identity", "kindling-identity 2\nworker-1\ntoken\n");
  EXPECT_EQ(open_again().error().code, ErrorCode::kDamaged);
}

TEST_F(LocalMachineTest, RemovesScratchFoldersEvenAfterARestartWithOtherRoots) {
  root.Write("scratch/theirs", "");
  options.scratch_roots.push_back(root / "scratch/theirs/broken");
  Spec("", Driver("crashed-while-staging"));
  Spec("", Executor(0));
  const Names shared = workspace.scratch;
  ASSERT_EQ(shared.size(), 1);
  RunToEnd(Spec(
      fmt::format("cd {} && mkdir -p a/b && ln -s ../../theirs a/link && chmod 500 a", shared[0]),
      Executor(1)));
  EXPECT_EQ(workspace.scratch, shared);
  options.scratch_roots = {root / "elsewhere"};
  Open();
  EXPECT_EQ(machine->folder().ApplicationsWithScratch(), Names{"app"});
  machine->folder().RemoveScratch("app");
  Spec("", Driver());
  machine->processes().Forget(Driver());
  ASSERT_TRUE(Await([&] { return !machine->busy(); }));
  EXPECT_EQ(shim::ListFolder(root / "scratch"), Names{"theirs"});
  EXPECT_EQ(shim::ListFolder(root / "elsewhere"), Names{});
}

TEST_F(LocalMachineTest, CleansUpByAgeOnlyFinishedWorkOfItsOwn) {
  options.settings.cleanup_interval = 10ms;
  root.Write("work/driver-of-stock-spark/stdout", "");
  RunToEnd(Spec("ln -s .. up; touch -d '8 days ago' .kindling-work", Driver("unstored")));
  for (const ProcessKey& key :
       {Driver("driver-of-stock-spark"), Driver("young"), Driver("old"), Executor(0)}) {
    RunToEnd(Spec("ln -s ../young link", key));
    machine->processes().Forget(key);
  }
  RunToEnd(
      Spec("cd ..; touch -d '8 days ago' driver-of* old/.kindling-work "
           "app/0/.kindling-work",
           Driver("clock")));
  ASSERT_TRUE(Await([&] { return !root.Has("work/old") && !root.Has("work/app"); }));
  EXPECT_EQ(shim::ListFolder(root / "work"),
            (Names{".kindling", "clock", "driver-of-stock-spark", "unstored", "young"}));
  EXPECT_TRUE(root.Has("work/young/stdout"));
  EXPECT_TRUE(Await([&] { return shim::ListFolder(root / "work/.kindling/trash").empty(); }));
}

TEST_F(LocalMachineTest, OnAFullDiskDeletesJarsBeforeLogsAndThenSaysThatItIsUnfit) {
  struct Cache : runtime::FileStager {
    runtime::Handle Stage(runtime::StageRequest /*request*/,
                          std::function<void(Result<>)> /*done*/) override {
      return {};
    }
    void Collect(Duration /*max_age*/, ByteCount wanted, std::function<void()> done) override {
      if (wanted.bytes > 0) on_pressure();
      done();
    }
    std::function<void()> on_pressure;
  } cache;
  std::vector<Names> seen;
  cache.on_pressure = [&] { seen.push_back(shim::ListFolder(root / "work/d")); };
  Start(Spec("touch job.jar; exec sleep 300", Driver("running")));
  ASSERT_TRUE(Await([&] { return root.Has("work/running/job.jar"); }));
  RunToEnd(Spec("touch job.jar"));
  machine->processes().Forget(Driver());

  root.Write("work/.kindling-archives/v1-0/classes.jsa", "");
  root.Write("work/.kindling-archives/v1-0/link-0.jar", "");

  options.settings.min_free_disk = Gibibytes(int64_t{1} << 30);
  Open();
  machine->CleanCacheOf(cache);
  ASSERT_TRUE(Await([&] { return seen.size() >= 3; }));
  machine.reset();
  EXPECT_EQ(seen[0], (Names{".kindling-work", "job.jar", "stderr", "stdout"}));
  EXPECT_EQ(seen[1], (Names{".kindling-work", "stderr", "stdout"}));
  EXPECT_FALSE(root.Has("work/d"));
  EXPECT_EQ(shim::ListFolder(root / "work/.kindling-archives/v1-0"), Names{"link-0.jar"});
  EXPECT_TRUE(root.Has("work/running/job.jar"));
  EXPECT_NE(unfit.find("nearly full"), std::string::npos) << unfit;
  Open();
}

TEST_F(LocalMachineTest, IsUnfitWhileItHasNoJava) {
  Open();
  root.Write("jdk/bin/java", "", 0644);
  EXPECT_TRUE(Await([&] { return unfit.contains("no Java"); }));
  root.Write("jdk/bin/java", "", 0755);
  EXPECT_TRUE(Await([&] { return unfit.empty(); }));
  EXPECT_EQ(machine->processes().FindJava(root / "absent"), root / "jdk/bin/java");
  const std::string other = root.Write("other/bin/java", "", 0755);
  EXPECT_EQ(machine->processes().FindJava(root / "other"), other);
}

}  // namespace
}  // namespace kindling::host
