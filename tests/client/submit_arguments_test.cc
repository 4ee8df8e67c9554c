// spark-submit's grammar and precedence, and what is made of them.
#include "kindling/client/submit_arguments.h"

#include <gtest/gtest.h>

namespace kindling::client {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kLocal = "spark://127.0.0.1:7077";

Result<SubmitPlan> Plan(const Words& words, Properties defaults = {}, Properties environment = {}) {
  KINDLING_ASSIGN(const SubmitArguments arguments, SubmitArguments::Parse(words));
  return PlanSubmission(arguments, {std::move(defaults), std::move(environment), kLocal});
}

Result<SubmitPlan> OnCluster(Words words, Properties defaults = {}, Properties environment = {}) {
  words.insert(words.end(), {"--deploy-mode", "cluster", "job.py"});
  return Plan(words, std::move(defaults), std::move(environment));
}

std::string ErrorOf(const Result<SubmitPlan>& plan) { return plan ? "" : plan.error().message; }

// "cores of each/cores of all"
std::string Cores(const Words& words, Properties defaults = {}) {
  const Properties properties = OnCluster(words, std::move(defaults)).value().properties;
  return ValueOr(properties, "spark.executor.cores") + "/" + ValueOr(properties, "spark.cores.max");
}

TEST(SubmitArgumentsTest, OptionsEndAtTheApplication) {
  const Words rest = {"job.py", "--name", "", "--wait", "a b\n\xFF", "--", "-h"};
  Words words = {"--name=first", "-c", "spark.a=b=c ", "--name", "--second", "--wait"};
  words.append_range(rest);
  const SubmitArguments arguments = SubmitArguments::Parse(words).value();
  EXPECT_EQ(arguments.rest, rest);
  EXPECT_EQ(arguments.properties,
            (Properties{{"spark.a", "b=c "}, {"spark.app.name", "--second"}}));
  EXPECT_EQ(arguments.spark_options, Words(words.begin(), words.begin() + 5));
}

TEST(SubmitArgumentsTest, BadUsageNamesTheCause) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"--nmae", "x"}, "unknown option '--nmae'"},
      {{"--name"}, "--name needs NAME"},
      {{"--conf", "spark.a"}, "KEY=VALUE"},
      {{"--supervise=false", "job.py"}, "takes no value"},
      {{"--status", "a", "--kill", "b"}, "only one"},
      {{"--json", "--follow", "job.py"}, "standard output"},
      {{"--deploy-mode", "clustre", "job.py"}, "client or cluster"},
      {{"--deploy-mode", "cluster"}, "name the application"},
      {{"--deploy-mode", "cluster", "job.R"}, "only in client mode"},
      {{"--master", "spark://host:port", "job.py"}, "bad master URL"},
      {{"--driver-cores", "-8", "job.py"}, "--driver-cores (spark.driver.cores)"},
      {{"--executor-memory", "lots", "job.py"}, "--executor-memory"},
      {{"--driver-memory", "0", "job.py"}, "above 0"},
      {{"--num-executors", "0", "job.py"}, "--num-executors"},
      {{"--num-executors", "2000000000", "--executor-cores", "2", "job.py"}, "the limit"},
      {{"--num-executors", "3", "--executor-cores", "2", "--total-executor-cores", "4", "job.py"},
       "need 6 cores"},
      {{"--env", "UNSET", "--deploy-mode", "cluster", "job.py"}, "'UNSET' is not set"}};
  for (const auto& [words, cause] : cases) {
    EXPECT_NE(ErrorOf(Plan(words)).find(cause), std::string::npos) << ErrorOf(Plan(words));
  }
}

TEST(SubmitPlanTest, AFlagBeatsConfWhichBeatsTheFileWhichBeatsTheEnvironment) {
  const std::string key = "spark.driver.memory";
  const Properties file = {{key, "3g"}};
  const Properties environment = {{"SPARK_DRIVER_MEMORY", "4g"}};
  const Words both = {"--driver-memory", "1g", "--conf", key + "=2g"};
  EXPECT_EQ(OnCluster(both, file, environment).value().properties.at(key), "1g");
  EXPECT_EQ(OnCluster({"-c", key + "=2g"}, file, environment).value().properties.at(key), "2g");
  EXPECT_EQ(OnCluster({}, file, environment).value().properties.at(key), "3g");
  EXPECT_EQ(OnCluster({}, {}, environment).value().properties.at(key), "4g");
}

TEST(SubmitPlanTest, NumExecutorsBecomesCores) {
  EXPECT_EQ(Cores({}), "/");
  EXPECT_EQ(Cores({"--num-executors", "3"}), "1/3");
  EXPECT_EQ(Cores({"--num-executors", "3", "--executor-cores", "4"}), "4/12");
  EXPECT_EQ(Cores({"--num-executors", "3", "--total-executor-cores", "7"}), "2/6");
  EXPECT_EQ(Cores({"--num-executors", "3", "-c", "spark.task.cpus=2"}), "2/6");
  EXPECT_EQ(Cores({"--num-executors", "3"}, {{"spark.cores.max", "2"}}), "1/3");
  EXPECT_EQ(Cores({"--total-executor-cores", "8"}, {{"spark.executor.instances", "2"}}), "/8");
  EXPECT_EQ(Cores({"--num-executors", "0"}, {{"spark.dynamicAllocation.enabled", "TRUE"}}), "/");
}

TEST(SubmitPlanTest, SizesAreRespelledOnlyIfTheJvmMightRefuseThem) {
  for (const auto& [typed, sent] :
       {std::pair("1.5g", "1536m"), {"2 GiB", "2048m"}, {"2G", "2G"}, {"512m", "512m"}}) {
    const SubmitPlan plan = OnCluster({"--executor-memory", typed}).value();
    EXPECT_EQ(plan.properties.at("spark.executor.memory"), sent);
  }
}

TEST(SubmitPlanTest, OnlyVariablesMeantForTheJobAreSent) {
  const Properties environment = {{"AWS_SECRET_ACCESS_KEY", "s"},
                                  {"PATH", "/bin"},
                                  {"SPARK_MASTER_OPTS", "-Dp=s"},
                                  {"SPARK_LOCAL_IP", "10.0.0.1"},
                                  {"PYSPARK_PYTHON", "./e/python"},
                                  {"SPARK_JOB_DATE", "today"},
                                  {"REGION", "north"}};
  EXPECT_EQ(OnCluster({"--env", "REGION", "--env", "A=b=c"}, {}, environment).value().environment,
            (Properties{{"A", "b=c"},
                        {"PYSPARK_PYTHON", "./e/python"},
                        {"REGION", "north"},
                        {"SPARK_JOB_DATE", "today"}}));
}

TEST(SubmitPlanTest, WaitsWhenSparksSettingSaysSo) {
  EXPECT_FALSE(OnCluster({}).value().wait);
  EXPECT_TRUE(OnCluster({}, {{"spark.standalone.submit.waitAppCompletion", "True"}}).value().wait);
}

TEST(SubmitPlanTest, ClientModeIsHandedOverWithWhatSparkWouldMiss) {
  EXPECT_EQ(Plan({"--wait", "--num-executors", "2", "job.py", "--wait"}).value().handover,
            (Words{"--num-executors", "2", "--master", kLocal, "--executor-cores", "1",
                   "--total-executor-cores", "2", "job.py", "--wait"}));
}

TEST(SubmitPlanTest, AHandoverNamesTheStandaloneMasterThatItsDriverTurnsTo) {
  const auto master = [](const Words& words, const Properties& environment = {}) {
    return ValueOr(Plan(words, {}, environment).value().properties, kMasterKey);
  };
  EXPECT_EQ(master({"job.py"}, {{"MASTER", "spark://m:1"}}), "spark://m:1");
  EXPECT_EQ(master({"job.py"}, {{"MASTER", ""}}), kLocal);
  EXPECT_EQ(master({"job.py"}, {{"SPARK_REMOTE", "sc://host"}}), "");
  EXPECT_EQ(master({"--master", "yarn", "job.py"}), "");
}

TEST(SubmitPlanTest, SharingFlagsBecomeHintsInBothModes) {
  const std::string hint = "spark.executorEnv.KINDLING_";
  EXPECT_EQ(OnCluster({"--priority", "-5"}).value().properties.at(hint + "PRIORITY"), "-5");
  EXPECT_FALSE(OnCluster({"--queue", "root.default"}).value().properties.contains(hint + "QUEUE"));
  EXPECT_EQ(Plan({"--master", kLocal, "--queue", "etl", "--constraints=ssd", "job.py", "a"})
                .value()
                .handover,
            (Words{"--master", kLocal, "--queue", "etl", "--conf", hint + "QUEUE=etl", "--conf",
                   hint + "CONSTRAINTS=ssd", "job.py", "a"}));
  const Words for_yarn = {"--master", "yarn", "--queue", "etl", "job.py"};
  EXPECT_EQ(Plan(for_yarn).value().handover, for_yarn);
  EXPECT_FALSE(Plan({"--master", "yarn", "--priority", "1", "job.py"}));
}

TEST(SubmitPlanTest, WhatIsNotOursIsHandedOverUntouched) {
  for (const Words& words :
       {Words{"--master", "yarn", "--deploy-mode", "cluster", "--num-executors", "2", "job.py"},
        Words{"--master", "k8s://https://h:1", "--kill", "a:b"},
        Words{"--remote", "sc://host", "job.py"}, Words{"pyspark-shell-main", "--name", "shell"},
        Words{"--master", kLocal, "--class", "org.apache.spark.sql.Cli", "-e", "select 1"}}) {
    EXPECT_EQ(Plan(words).value().handover, words);
  }
}

TEST(ManifestTest, FindsTheMainClassOfTheMainSection) {
  EXPECT_EQ(MainClassOfManifest("A: b\r\nMain-Class: com.exa\r\n mple.Job \r\nC: d\r\n e\r\n"),
            "com.example.Job");
  EXPECT_EQ(MainClassOfManifest("main-class: Job"), "Job");
  EXPECT_EQ(MainClassOfManifest("A: b\n Main-Class: No\n\nMain-Class: Other\n"), "");
}

}  // namespace
}  // namespace kindling::client
