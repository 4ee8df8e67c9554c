#include <gtest/gtest.h>
#include <sched.h>

#include "host/temporary_folder.h"
#include "kindling/host/capacity.h"
#include "kindling/host/java.h"
#include "kindling/host/spark_home.h"

namespace kindling::host {
namespace {

using Words = std::vector<std::string>;

TEST(CapacityTest, TakesTheLeastLimitOfAnyEnclosingV2Group) {
  const TemporaryFolder root;
  root.Write("proc/self/cgroup", "0::/pod/box\n");
  root.Write("proc/self/mountinfo", "30 23 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n");
  root.Write("cg/pod/memory.max", "805306368\n");
  root.Write("cg/pod/box/memory.max", "max\n");
  root.Write("cg/pod/cpu.max", "max 100000\n");
  root.Write("cg/pod/box/cpu.max", "50000 100000\n");
  root.Write("cg/other/memory.max", "1048576\n");
  EXPECT_EQ(DetectCores(root.path()).value, 1);
  EXPECT_EQ(DetectMemory(root.path()).value, 768);
  EXPECT_TRUE(DetectMemory(root.path()).source.contains("cg/pod/memory.max"));
}

TEST(CapacityTest, ReadsV1GroupsThatAreMountedAtTheContainersOwn) {
  const TemporaryFolder root;
  root.Write("proc/self/cgroup", "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n3:cpuset:/x\n");
  root.Write("proc/self/mountinfo",
             "1 0 0:1 /docker/a /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
             "2 0 0:2 /docker/a /cg/memory ro - cgroup cgroup rw,memory\n");
  root.Write("cg/cpu/cpu.cfs_quota_us", "100000\n");
  root.Write("cg/cpu/cpu.cfs_period_us", "100000\n");
  root.Write("cg/memory/memory.limit_in_bytes", "2281701376\n");
  EXPECT_EQ(DetectCores(root.path()).value, 1);
  EXPECT_EQ(DetectMemory(root.path()).value, 1152);

  root.Write("cg/cpu/cpu.cfs_quota_us", "-1\n");
  root.Write("cg/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_FALSE(DetectCores(root.path()).source.contains("quota"));
  EXPECT_TRUE(DetectMemory(root.path()).source.contains("host"));
}

TEST(CapacityTest, FollowsTheCpuAffinity) {
  cpu_set_t before{};
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(DetectCores().value, 1);
  sched_setaffinity(0, sizeof before, &before);
}

TEST(ResourcesTest, ReadsTheFileBeforeRunningScripts) {
  const TemporaryFolder root;
  Settings settings = Settings::Defaults();
  settings.resources_file = root.Write(
      "resources.json",
      "\xEF\xBB\xBF[\r\n"
      R"({"id":{"componentName":"spark.worker","resourceName":"gpu"},"addresses":["0"," 1"]},)"
      R"({"id":{"componentName":"spark.driver","resourceName":"tpu"},"addresses":["0"]}])");
  const std::string script =
      root.Write("find fpga", R"(echo "{\"name\":\"fpga\",\"addresses\":[\"$CARD\"]}")", 0755);
  settings.worker_resources = {{"gpu", 1, root / "never-run"}, {"fpga", 1, script}};
  EXPECT_EQ(DiscoverResources(settings, {{"CARD", "f0"}}).value(),
            (ResourceAddresses{{"fpga", {"f0"}}, {"gpu", {"0", "1"}}}));

  root.Write("resources.json",
             R"([{"id":{"componentName":"spark.worker","resourceName":"gpu\u0000"}}])");
  EXPECT_TRUE(DiscoverResources(settings, {}).error().message.contains("is no resource name"));
}

TEST(ResourcesTest, NamesTheSettingAndTheCauseOfEachFailure) {
  const TemporaryFolder root;
  const Properties cases = {{"exit 4", "code 4"},
                            {"echo two GPUs", "is not JSON"},
                            {"exec yes", "more than 1 MiB"},
                            {R"(echo '{"name":"tpu","addresses":[]}')", "found 'tpu'"},
                            {R"(echo '{"name":"gpu","addresses":[0,1]}')", "must be a string"},
                            {R"(echo '{"name":"gpu","addresses":["0","0"]}')", "listed twice"},
                            {R"(echo '{"name":"gpu","addresses":["0",""]}')", "only 1 were found"}};
  for (const auto& [script, cause] : cases) {
    Settings settings = Settings::Defaults();
    settings.worker_resources = {{"gpu", 2, root.Write("script", script, 0755)}};
    const auto found = DiscoverResources(settings, {{"PATH", "/usr/bin:/bin"}});
    ASSERT_FALSE(found) << script;
    EXPECT_TRUE(found.error().message.starts_with("spark.worker.resource.gpu."));
    EXPECT_TRUE(found.error().message.contains(cause)) << found.error().message;
  }
}

TEST(JavaTest, PrefersJavaHomeToThePathAndKnowsVersionsFrom8To21) {
  const TemporaryFolder root;
  root.Write("8/jre/bin/java", "", 0755);
  root.Write("8/release", "JAVA_VERSION=\"1.8.0_392\"\n");
  root.Write("21/bin/java", "", 0755);
  root.Write("21/release", "JAVA_VERSION_DATE=\"2023-09-19\"\nJAVA_VERSION=\"21\"\n");
  JavaSearch search{{{"PATH", root / "none:" + root / "8/jre/bin"}}};
  EXPECT_EQ(FindJava(search).value().version, 8);
  search.least_version = 17;
  EXPECT_TRUE(FindJava(search).error().message.contains("needs 17 or later"));
  search.environment["JAVA_HOME"] = root / "21";
  EXPECT_EQ(FindJava(search).value().version, 21);
}

TEST(JavaTest, KnowsAJava8WithoutAReleaseFileAndWaitsForNoFifoInItsPlace) {
  const TemporaryFolder root;
  const std::string java = root.Write("jdk/bin/java", "", 0755);
  ASSERT_EQ(mkfifo((root / "jdk/release").c_str(), 0600), 0);
  EXPECT_EQ(JavaVersionOf(java), 0);
  root.Write("jdk/jre/lib/rt.jar", "");
  EXPECT_EQ(JavaVersionOf(java), 8);
}

TEST(SparkHomeTest, BuildsSparksClassPathAndReadsJavaOptionsAsTheyAreSaved) {
  const TemporaryFolder root;
  root.Write("spark/jars/slf4j-api-2.jar", "");
  root.Write("spark/bin/spark-class", "", 0755);
  root.Write("conf/java-opts", "\xEF\xBB\xBF-ea  -Dx=\"a b\"\r\n\r\n# none\r\n-Xss2m");
  const Properties environment = {{"PATH", root / "spark/bin"}, {"HADOOP_CONF_DIR", "/hadoop"}};
  ASSERT_EQ(FindSparkHome(environment), root / "spark");
  const SparkHome spark = LoadSparkHome(root / "spark", root / "conf", environment).value();
  EXPECT_EQ(spark.class_path, (Words{root / "conf/", root / "spark/jars/slf4j-api-2.jar",
                                     root / "spark/jars/*", "/hadoop"}));
  EXPECT_EQ(spark.java_options, (Words{"-ea", "-Dx=a b", "-Xss2m"}));
  EXPECT_FALSE(FindSparkHome({{"PATH", root.path()}}));
}

TEST(SparkHomeTest, GivesChildrenALocaleThatCanNameAnyFile) {
  const auto locale_of = [](const Properties& environment) {
    Properties given = LoadSparkHome("/none", "/none", environment).value().environment;
    std::erase_if(given, [](const auto& variable) { return variable.first.starts_with("SPARK"); });
    return given;
  };
  const Properties mended = {{"LANG", "C.UTF-8"}};
  EXPECT_EQ(locale_of({}), mended);
  EXPECT_EQ(locale_of({{"LANG", "xx_XX.UTF-8"}, {"LC_TIME", "xx_XX"}, {"LC_ALL", ""}}), mended);
  EXPECT_EQ(locale_of({{"LC_ALL", "POSIX"}}), (Properties{{"LC_ALL", "C.UTF-8"}}));
}

}  // namespace
}  // namespace kindling::host
