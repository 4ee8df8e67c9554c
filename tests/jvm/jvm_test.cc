// The JDK here is a script. tests/e2e/test_jvm_start.py has the cases that need a real one.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <future>

#include "host/temporary_folder.h"
#include "jvm/archiver.h"
#include "jvm/class_list.h"
#include "jvm/link_jar.h"
#include "jvm/shelf.h"
#include "jvm/tidying.h"
#include "kindling/base/text.h"
#include "kindling/jvm/quick_start.h"

namespace kindling::jvm {
namespace {

template <class T>
std::string ErrorOf(const Result<T>& result) {
  return result ? "" : result.error().message;
}

std::string Names(std::string_view stem, size_t count) {
  std::string text;
  for (size_t index = 0; index < count; ++index) text += fmt::format("{}{}\n", stem, index);
  return text;
}

void SetAge(const std::string& path, time_t seconds) {
  const timespec then{time(nullptr) - seconds, 0};
  const std::array times = {then, then};
  ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), times.data(), 0), 0);
}

TEST(OptionsTest, AJobWithCompilerSettingsGetsNoneOfOurs) {
  EXPECT_FALSE(CompilerOptionsBeside({"-XX:+UseG1GC", "-Dname=Tier"}).empty());
  for (const char* option : {"-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation", "-Xint",
                             "-XX:CompileThresholdScaling=0.5", "@more", "-XX:Flags=.hotspotrc"}) {
    EXPECT_TRUE(CompilerOptionsBeside({option}).empty()) << option;
  }
}

TEST(OptionsTest, StartOptionsLeaveAloneWhatTheJobHasOptionsFor) {
  const auto added = [](const char* option, int java_version = 17) {
    const std::string all = Join(StartOptionsBeside({option}, java_version), " ");
    return std::pair(all.contains("-XX:CompileCommand="), all.contains("-Dio.netty.jfr."));
  };
  EXPECT_EQ(added("-XX:+UseG1GC"), std::pair(true, true));
  EXPECT_EQ(added("-XX:+UseG1GC", 11), std::pair(false, false));
  EXPECT_EQ(added("@more"), std::pair(false, false));
  for (const char* option : {"-XX:+TieredCompilation", "-XX:CompileCommand=exclude,A::b",
                             "-XX:CompileCommandFile=mine", "-XX:CompilerDirectivesFile=mine"}) {
    EXPECT_EQ(added(option), std::pair(false, true)) << option;
  }
  for (const char* option : {"-XX:StartFlightRecording", "-Dio.netty.jfr.enabled=true"}) {
    EXPECT_EQ(added(option), std::pair(true, false)) << option;
  }
}

TEST(OptionsTest, SomeRuleOutAnArchive) {
  EXPECT_TRUE(AllowArchive({"-XX:+PerfDisableSharedMem", "-javaagent:a.jar", "-Xss4m"}));
  for (const char* option : {"-Xshare:off", "-XX:SharedArchiveFile=mine", "-XX:AOTCache=mine",
                             "-XX:ArchiveClassesAtExit=f", "-Xbootclasspath/a:x", "-cp", "@more",
                             "--patch-module=java.base=x", "-Djava.system.class.loader=Mine"}) {
    EXPECT_FALSE(AllowArchive({option})) << option;
  }
  EXPECT_EQ(ErrorOf(AllowArchive({"-XX:Flags=hush"})), "it has the option '-XX:Flags'");
}

TEST(OptionsTest, TheLayoutFollowsTheHeapAndTheLastWordOnEachFlag) {
  const Words wide = {"-XX:-UseCompressedOops"};
  EXPECT_EQ(LayoutOptions({"-XX:+UseParallelGC"}, Gibibytes(31)), Words());
  EXPECT_EQ(LayoutOptions({}, Gibibytes(32)), wide);
  EXPECT_EQ(LayoutOptions({"-XX:+UseZGC"}, Gibibytes(1)), wide);
  EXPECT_EQ(LayoutOptions({"-XX:ObjectAlignmentInBytes=16"}, Gibibytes(48)),
            Words{"-XX:ObjectAlignmentInBytes=16"});
  runtime::JvmLaunch launch{.options = {"-XX:+UseCompressedOops"}};
  launch.environment["JAVA_TOOL_OPTIONS"] = wide.front();
  EXPECT_EQ(LayoutOptions(OptionsOf(launch), Gibibytes(1)), Words());
  launch.environment["_JAVA_OPTIONS"] = wide.front();
  EXPECT_EQ(LayoutOptions(OptionsOf(launch), Gibibytes(1)), wide);
}

TEST(ClassListTest, TakesNamesAndNothingThatLeadsToAFile) {
  ClassList list;
  list.Add(
      "# a comment\njava/lang/Object id: 0\nscala/Option$\nscala/Option$\n"
      "Mine id: 7 super: 0 source: /home/mine.jar\nMine\tsource: /home/mine.jar\n"
      "../../Mine\n/Mine\n@cp java/lang/Object 8 38\n@lambda-proxy A source: /home/mine.jar\n"
      "@lambda-proxy a/B run ()V REF_newInvokeSpecial a/B <init> ([I)V\n"
      "@lambda-form-invoker [LF_RESOLVE] java.lang.invoke.Invokers$Holder invoker L3_L\n" +
      std::string(5000, 'a') + "\ncut/Sho");
  EXPECT_EQ(list.Text(100),
            "java/lang/Object\nscala/Option$\n"
            "@lambda-proxy a/B run ()V REF_newInvokeSpecial a/B <init> ([I)V\n"
            "@lambda-form-invoker [LF_RESOLVE] java.lang.invoke.Invokers$Holder invoker L3_L\n");
}

TEST(ClassListTest, TakesTheJdksAndSparksNamesFromTheLogOfJava11) {
  ClassList list;
  list.Add(
      "java.lang.Object source: shared objects file\njava.net.URI source: jrt:/java.base\n"
      "scala.Option source: file:/spark/jars/scala.jar\nMine source: file:/work/mine.jar\n"
      "a.B$$Lambda$1/0x0800 source: a.B\ncom.sun.proxy.$Proxy0 source: __JVM_DefineClass__\n");
  EXPECT_EQ(list.Text(100), "java/lang/Object\njava/net/URI\nscala/Option\n");
}

TEST(ClassListTest, IsBounded) {
  ClassList many;
  many.Add(Names("A", ClassList::kMostLines + 5));
  EXPECT_EQ(many.lines().size(), ClassList::kMostLines);
  ClassList large;
  large.Add(Names(std::string(1900, 'a'), 4500));
  EXPECT_LE(large.Text(4500).size(), ClassList::kMostBytes);
}

TEST(LinkJarTest, FolderUrlsAreSpeltAsTheJvmSpellsThem) {
  EXPECT_EQ(FolderUrl("/opt/my caf\xC3\xA9+1/").value_or(""), "file:/opt/my%20caf%c3%a9+1/");
  EXPECT_FALSE(FolderUrl("/opt/a\nMain-Class/"));
}

// Its archive is a copy of the class list, and it fails on a class called Poison.
constexpr const char* kFakeJava = R"(#!/bin/sh
for word; do case $word in
  -XX:SharedArchiveFile=*) archive=${word#*=};;
  -XX:SharedClassListFile=*) list=${word#*=};;
esac; done
[ -n "$list" ] || exit 0
/bin/grep -q Poison "$list" && echo choked && exit 3
/bin/cat "$list" > "$archive"
)";

class ArchivesTest : public testing::Test {
 protected:
  ArchivesTest() {
    chmod(root.path().c_str(), 0755);
    launch.java = launch.workers_java = WriteJdk("jdk", "17.0.1");
    root.Write("conf/log4j2.properties", "");
    root.Write("jars/core.jar", "core");
    launch.spark_class_path = {root / "conf/", root / "jars/*", root / "hadoop"};
  }

  std::string WriteJdk(const std::string& name, std::string_view version) {
    root.Write(name + "/release", fmt::format("JAVA_VERSION=\"{}\"\n", version));
    for (const char* file : {"classlist", "modules", "server/libjvm.so"}) {
      root.Write(fmt::format("{}/lib/{}", name, file), "");
    }
    return root.Write(name + "/bin/java", kFakeJava, 0755);
  }

  Result<Fit> FitNow() const {
    return FitRecipe(launch, IdentifyJdk(launch.java).value(), launch.options);
  }
  Shelf ShelfNow() const { return Shelf::For(root / "store", FitNow().value().recipe); }

  Result<std::string> Learn(const std::string& recording) const {
    return Archive({root / "store", max_size, min_free_disk, FitNow().value().recipe}, {recording});
  }
  std::string Archived() const { return host::ReadWholeFile(ShelfNow().archive()).value_or(""); }

  runtime::JvmPlan Plan() {
    settings.class_archive_folder = root / "store";
    return MakeQuickStart(real.loop(), settings, root.path(), root.path())->Plan(launch);
  }
  bool PlansArchive() { return Join(Plan().options, " ").contains("SharedArchiveFile"); }

  host::TemporaryFolder root;
  platform::RealRuntime real;
  Settings settings = Settings::Defaults();
  runtime::JvmLaunch launch{.heap = Gibibytes(1)};
  ByteCount max_size = Mebibytes(1);
  ByteCount min_free_disk;
};

TEST_F(ArchivesTest, TheClassPathKeepsItsOrder) {
  EXPECT_EQ(Plan().class_path, launch.spark_class_path);
  ASSERT_TRUE(Learn("A\n"));
  const Words class_path = Plan().class_path;
  ASSERT_EQ(class_path.size(), 4U);
  EXPECT_EQ(StampOf(class_path[0]), StampOf(ShelfNow().link(0)));
  EXPECT_EQ(Words(class_path.begin() + 1, class_path.end()),
            (Words{root / "jars/*", root / "conf/", root / "hadoop"}));
}

TEST_F(ArchivesTest, NoNameIsOnTheClassPathTwice) {
  launch.spark_class_path = {root / "jars/core.jar", root / "jars/*", root / "jars/*"};
  EXPECT_EQ(FitNow().value().recipe.class_path, (Words{root / "jars/./core.jar", root / "jars/*"}));
}

TEST_F(ArchivesTest, SettingsTurnEachPartOff) {
  ASSERT_TRUE(Learn("A\n"));
  settings.class_archives_learn = settings.jvm_tuning_enabled = false;
  EXPECT_EQ(Plan().options.size(), StartOptionsBeside({}, 17).size() + 3);
  settings.class_archives_enabled = false;
  EXPECT_EQ(Plan().options, Words());
  EXPECT_EQ(Plan().class_path, launch.spark_class_path);
}

TEST_F(ArchivesTest, Java8IsOnlyTunedAndOtherProgramsAreLeftAlone) {
  launch.java = launch.workers_java = WriteJdk("jdk8", "1.8.0_392");
  EXPECT_EQ(Plan().options, Words());  // by default, as it slows a job's first minutes
  settings.jvm_tuning_enabled = true;
  EXPECT_EQ(Plan().options, CompilerOptionsBeside({}));
  launch.java = root.Write("wrapper/bin/java", kFakeJava, 0755);
  EXPECT_EQ(Plan().options, Words());
  EXPECT_FALSE(root.Has("store"));
}

TEST_F(ArchivesTest, AModularJavaWithoutAReleaseFileCountsAs11) {
  unlink((root / "jdk/release").c_str());
  EXPECT_EQ(IdentifyJdk(launch.java).value().version, 11);
}

TEST_F(ArchivesTest, AnyChangeOfJarsJavaOrLayoutNeedsAnotherArchive) {
  const std::array<std::function<void()>, 4> changes = {
      [&] { root.Write("jars/core.jar", "core, patched"); },
      [&] { root.Write("jars/more.jar", ""); }, [&] { root.Write("jdk/lib/modules", "updated"); },
      [&] { launch.heap = Gibibytes(64); }};
  for (const auto& change : changes) {
    ASSERT_TRUE(Learn("A\n"));
    EXPECT_TRUE(PlansArchive());
    change();
    EXPECT_FALSE(PlansArchive());
  }
}

TEST_F(ArchivesTest, ConfigurationMayChangeAndMoveButNotHoldClasses) {
  ASSERT_TRUE(Learn("A\n"));
  root.Write("other/hive-site.xml", "");
  launch.spark_class_path.front() = root / "other/";
  EXPECT_TRUE(PlansArchive());
  root.Write("other/org/Patch.class", "");
  EXPECT_FALSE(PlansArchive());
}

TEST_F(ArchivesTest, AJobsOwnJarsCountOnlyIfNoOtherUserCanChangeThemAndAllCanReadThem) {
  const std::string jar = root.Write("jdbc.jar", "");
  ASSERT_EQ(symlink(jar.c_str(), (root / "alias.jar").c_str()), 0);
  launch.job_class_path = {root / "alias.jar", root / "missing.jar"};
  EXPECT_EQ(FitNow().value().recipe.class_path, (Words{jar, root / "conf/", root / "jars/*"}));
  EXPECT_EQ(FitNow().value().rest, (Words{root / "missing.jar", root / "hadoop"}));
  chmod(jar.c_str(), 0646);
  EXPECT_EQ(ErrorOf(FitNow()), "another user can change " + jar);
  chmod(jar.c_str(), 0600);
  EXPECT_EQ(ErrorOf(FitNow()), "not every user can read " + jar);
  chmod(jar.c_str(), 0644);
  chmod(root.path().c_str(), 0757);
  EXPECT_EQ(ErrorOf(FitNow()), "another user can change " + root.path());
  for (const char* entry : {"staged.jar", ".", ""}) {
    launch.job_class_path = {entry};
    EXPECT_FALSE(FitNow()) << entry;
  }
}

TEST_F(ArchivesTest, AnEntryThatTheWorkerCannotReadIsNotTakenForMissing) {
  ASSERT_EQ(symlink("loop", (root / "loop").c_str()), 0);  // which not even root can read
  for (const char* entry : {"loop", "loop/*"}) {
    launch.job_class_path = {root / entry};
    EXPECT_FALSE(FitNow()) << entry;
  }
}

// A pool whose threads are all stuck stands in for a mount that hangs.
TEST_F(ArchivesTest, AClassPathThatCannotBeReadInTimeCostsOnlyTheArchive) {
  launch.job_class_path = {root.Write("jdbc.jar", "")};
  ASSERT_TRUE(Learn("A\n"));
  settings.class_archive_folder = root / "store";
  const auto planner = MakeQuickStart(real.loop(), settings, root.path(), root.path());
  const auto has_archive = [&] {
    return Join(planner->Plan(launch).options, " ").contains("SharedArchiveFile");
  };
  std::promise<void> answer;
  const std::shared_future<void> answered = answer.get_future();
  for (int thread = 0; thread < 100; ++thread) {
    real.loop().Offload([answered] { answered.wait(); }, [] {});
  }
  EXPECT_FALSE(has_archive());
  EXPECT_EQ(planner->Plan(launch).class_path.front(), root / "jdbc.jar");
  answer.set_value();
  const runtime::Instant deadline = real.loop().Now() + std::chrono::minutes(1);
  while (!has_archive()) ASSERT_LT(real.loop().Now(), deadline);
}

TEST_F(ArchivesTest, TheWorkerNeverRunsAJavaThatAJobCouldHaveWritten) {
  launch.java = WriteJdk("theirs", "21");
  for (const char* folder : {"", "/bin", "/lib", "/lib/server"}) {
    chmod((root / "theirs").append(folder).c_str(), 0755);
  }
  EXPECT_TRUE(FitNow());
  chmod((root / "theirs/lib").c_str(), 0757);
  EXPECT_EQ(ErrorOf(FitNow()), "another user can change " + root / "theirs/lib");
}

TEST_F(ArchivesTest, AStoreIsNotUsedIfOthersCanWriteToItOrTheJobCannotReachIt) {
  ASSERT_TRUE(Learn("A\n"));
  launch.account = runtime::Account{.uid = 4321};
  EXPECT_TRUE(PlansArchive());
  chmod(root.path().c_str(), 0700);
  EXPECT_FALSE(PlansArchive());
  launch.account.reset();
  EXPECT_TRUE(PlansArchive());
  chmod((root / "store").c_str(), 01777);
  EXPECT_FALSE(PlansArchive());
  EXPECT_FALSE(Learn("A\n"));
}

TEST_F(ArchivesTest, ItIsBuiltAgainOnlyForManyNewClassesOrDamage) {
  EXPECT_TRUE(Learn("A\n").value().contains("1 entries"));
  EXPECT_EQ(Learn(Names("B", 150)).value(), "");
  EXPECT_EQ(Archived(), "A\n");
  EXPECT_TRUE(Learn(Names("C", 50)).value().contains("201 entries"));
  const Shelf shelf = ShelfNow();
  for (const std::string& file : {shelf.archive(), shelf.seal(), shelf.link(0)}) {
    ASSERT_TRUE(ReplaceFile(file, "rubbish", 0644));
    EXPECT_TRUE(Learn("").value().contains("201 entries")) << file;
    EXPECT_EQ(Learn("").value(), "");
  }
}

TEST_F(ArchivesTest, AJvmVerifiesOnlyAnArchiveThatHasChangedSinceItWasChecked) {
  const auto is_verified = [&] {
    return Join(Plan().options, " ").contains("+VerifySharedSpaces");
  };
  ASSERT_TRUE(Learn("A\n"));
  EXPECT_FALSE(is_verified());
  const Shelf shelf = ShelfNow();
  ASSERT_TRUE(ReplaceFile(shelf.archive(), "A\n", 0444));  // as when a store is restored
  EXPECT_TRUE(is_verified());
  EXPECT_EQ(Learn("").value(), "");
  EXPECT_FALSE(is_verified());
  // A seal may lack the stamp.
  const std::string seal = host::ReadWholeFile(shelf.seal()).value();
  ASSERT_TRUE(ReplaceFile(shelf.seal(), seal.substr(0, seal.rfind(' ')), 0600));
  EXPECT_TRUE(is_verified());
  EXPECT_EQ(Learn("").value(), "");
  EXPECT_FALSE(is_verified());
}

TEST_F(ArchivesTest, AFailedBuildKeepsTheOldArchiveAndIsNotRepeatedForAnHour) {
  ASSERT_TRUE(Learn("A\n"));
  EXPECT_TRUE(ErrorOf(Learn(Names("Poison", 200))).contains("ended with code 3: 'choked'"));
  EXPECT_EQ(Learn(Names("B", 200)).value(), "");
  EXPECT_EQ(Archived(), "A\n");
  SetAge(ShelfNow().pause(), 3700);
  EXPECT_TRUE(Learn(""));
  EXPECT_EQ(Archived(), "A\n" + Names("B", 200));
}

TEST_F(ArchivesTest, NothingIsBuiltOnAFullDiskOrKeptPastTheLimit) {
  min_free_disk = Gibibytes(int64_t{1} << 30);
  EXPECT_EQ(Learn("A\n").value(), "");
  min_free_disk = {};
  max_size = {1};
  EXPECT_TRUE(ErrorOf(Learn("A\n")).contains("classArchives.maxSize"));
  EXPECT_EQ(Archived(), "");
}

TEST_F(ArchivesTest, TheLeastRecentlyUsedArchiveGivesWayAndStaysAway) {
  max_size = {5};
  const auto learn_with = [&](const char* option, time_t age) {
    launch.options = {option};
    EXPECT_TRUE(Learn("A\n"));
    SetAge(ShelfNow().used(), age);
    return ShelfNow();
  };
  const Shelf used_again = learn_with("-XX:+UseZGC", 300);
  const Shelf idle = learn_with("-XX:-CompactStrings", 200);
  launch.options = {"-XX:+UseZGC"};
  EXPECT_TRUE(PlansArchive());
  learn_with("-XX:+UseG1GC", 0);
  EXPECT_NE(StampOf(used_again.archive()), "");
  learn_with("-XX:-CompactStrings", 0);
  EXPECT_EQ(StampOf(idle.archive()), "");
}

TEST_F(ArchivesTest, OldShelvesGoAndOtherFilesStay) {
  root.Write("store/notes/mine", "");
  for (size_t index = 0; index <= kMostShelves; ++index) {
    // An hour apart, as the clock moves on between them.
    SetAge(root.Write(fmt::format("store/v1-{}/used", index), ""),
           static_cast<time_t>(index) * 3600);
  }
  KeepWithinLimits(root / "store", max_size);
  EXPECT_TRUE(root.Has(fmt::format("store/v1-{}", kMostShelves - 1)));
  EXPECT_FALSE(root.Has(fmt::format("store/v1-{}", kMostShelves)));
  SetAge(root / "store/v1-0/used", time_t{31} * 24 * 3600);
  KeepWithinLimits(root / "store", max_size);
  EXPECT_FALSE(root.Has("store/v1-0"));
  EXPECT_TRUE(root.Has("store/notes/mine"));
}

TEST_F(ArchivesTest, OnlyARegularFileOfTheJobsIsTakenAsItsRecording) {
  launch.folder = root.path();
  const auto planner = MakeQuickStart(real.loop(), settings, root.path(), root.path());
  const auto is_taken = [&] {
    planner->Plan(launch);
    planner->OnEnded(launch.key);
    return unlink((root / ".kindling-classes").c_str()) != 0;
  };
  ASSERT_EQ(symlink(launch.java.c_str(), (root / ".kindling-classes").c_str()), 0);
  EXPECT_FALSE(is_taken());
  ASSERT_EQ(mkfifo((root / ".kindling-classes").c_str(), 0600), 0);
  EXPECT_FALSE(is_taken());
  root.Write(".kindling-classes", "A\n");
  EXPECT_TRUE(is_taken());
  launch.account = runtime::Account{.uid = geteuid() + 1};
  root.Write(".kindling-classes", "A\n");
  EXPECT_FALSE(is_taken());
}

}  // namespace
}  // namespace kindling::jvm
