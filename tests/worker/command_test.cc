#include <gtest/gtest.h>

#include <algorithm>

#include "kindling/base/percent_encoding.h"
#include "kindling/base/text.h"
#include "kindling/worker/job_account.h"
#include "worker/command_builder.h"
#include "worker/fake_machine.h"

namespace kindling::worker {
namespace {

using Words = std::vector<std::string>;

void Fill(google::protobuf::RepeatedPtrField<pb::KeyValue>& list, const Properties& values) {
  for (const auto& [key, value] : values) {
    pb::KeyValue& item = *list.Add();
    item.set_key(key);
    item.set_value(value);
  }
}

Words From(const Words& words, const std::string& first) {
  return {std::ranges::find(words, first), words.end()};
}

class CommandTest : public testing::Test {
 protected:
  CommandTest() {
    options.address = {"w", 7078};
    options.web_ui_url = "http://w:8081";
    options.spark.installation.set_version("3.5.5");
    options.spark.class_path = {"/conf/", "/spark/jars/*"};
    options.spark.environment = {
        {"PATH", "/bin"}, {"JAVA_HOME", "/usr"}, {"LD_LIBRARY_PATH", "/lib"}};
    driver.mutable_id()->set_owner_id("d");
    driver.mutable_id()->set_number(2);
    driver.mutable_booking()->set_memory_mib(512);
    description.set_app_resource("kindling://aa/job.jar");
    description.set_main_class("Job");
  }

  Result<DriverFiles> Plan(const Properties& properties) {
    description.clear_properties();
    Fill(*description.mutable_properties(), properties);
    return PlanDriverFiles(description, workspace.folder);
  }

  runtime::ProcessSpec BuildDriver(const Properties& properties = {}) {
    const DriverFiles files = Plan(properties).value();
    return builder.ForDriver(driver, workspace, files).value();
  }

  FakeMachine machine;
  WorkerOptions options;
  redact::Redactor redactor = redact::Redactor::Create(options.settings.redaction_regex).value();
  CommandBuilder builder{options, redactor, machine};
  runtime::Workspace workspace{"/w", {"/s1", "/s2"}};
  pb::LaunchDriver driver;
  pb::DriverDescription& description = *driver.mutable_description();
};

TEST_F(CommandTest, ShowsCudaOnlyTheBookedGpusAndNumbersThemAsCudaWill) {
  // "what CUDA is told/the addresses that Spark is told"
  const auto launch = [this](const Words& offered, const Words& booked,
                             const Properties& own = {}) {
    pb::LaunchExecutor executor;
    Fill(*executor.mutable_command()->mutable_environment(), own);
    for (const auto& [capacity, addresses] :
         {std::pair(&options.capacity, offered), {executor.mutable_booking(), booked}}) {
      capacity->Clear();
      if (addresses.empty()) continue;
      capacity->add_resources()->set_name("gpu");
      capacity->mutable_resources(0)->mutable_addresses()->Add(addresses.begin(), addresses.end());
    }
    const runtime::ProcessSpec spec = builder.ForExecutor(executor, workspace).value();
    const std::string file = ValueOr(spec.files, "resource-executor-0.json", "[]");
    const size_t list = file.rfind('[') + 1;
    return ValueOr(spec.environment, "CUDA_VISIBLE_DEVICES", "unset") + "/" +
           file.substr(list, file.find(']') - list);
  };
  EXPECT_EQ(launch({"0", "1", "2"}, {"1", "2"}), R"(1,2/"0","1")");
  EXPECT_EQ(launch({"GPU-a", "GPU-b"}, {"GPU-b"}), R"(GPU-b/"0")");
  EXPECT_EQ(launch({"0", "1"}, {}), "/");
  EXPECT_EQ(launch({}, {}), "unset/");
  EXPECT_EQ(launch({"card0"}, {"card0"}), R"(unset/"card0")");
  EXPECT_EQ(launch({"0", "1"}, {"1"}, {{"CUDA_VISIBLE_DEVICES", "0,1"}}), R"(0,1/"1")");
  options.spark.environment["CUDA_VISIBLE_DEVICES"] = "4,5";
  EXPECT_EQ(launch({"0", "1"}, {"1"}), R"(5/"0")");
  EXPECT_EQ(launch({"4", "5"}, {"4"}), R"(4/"0")");
}

TEST_F(CommandTest, LimitsMemoryToHeapPlusOverheadOnlyWhenAsked) {
  EXPECT_EQ(BuildDriver().memory_limit, ByteCount());
  options.settings.memory_limits_enabled = true;
  EXPECT_EQ(BuildDriver().memory_limit, Mebibytes(512 + 384));
  EXPECT_EQ(BuildDriver({{"spark.driver.memoryOverhead", "100"}}).memory_limit, Mebibytes(612));
  EXPECT_EQ(BuildDriver({{"spark.driver.memoryOverheadFactor", "1.5"}}).memory_limit,
            Mebibytes(512 + 768));
  EXPECT_FALSE(builder.ForDriver(driver, workspace,
                                 Plan({{"spark.driver.memoryOverhead", "lots"}}).value()));

  pb::LaunchExecutor launch;
  launch.mutable_booking()->set_memory_mib(10'000);
  EXPECT_EQ(builder.ForExecutor(launch, workspace).value().memory_limit, Mebibytes(11'000));
  Fill(*launch.mutable_command()->mutable_environment(), {{"KINDLING_MEMORY_OVERHEAD", "1m"},
                                                          {"KINDLING_MEMORY_OFF_HEAP", "20m"},
                                                          {"KINDLING_MEMORY_PYTHON", "300m"}});
  EXPECT_EQ(builder.ForExecutor(launch, workspace).value().memory_limit, Mebibytes(10'321));
}

TEST_F(CommandTest, FillsInAnExecutorsTemplateAndDropsItsWorkerUrl) {
  pb::LaunchExecutor launch;
  launch.mutable_id()->set_owner_id("app");
  launch.mutable_id()->set_number(4);
  launch.set_profile_id(1);
  launch.mutable_booking()->set_cores(3);
  launch.mutable_booking()->set_memory_mib(600);
  launch.mutable_booking()->add_resources()->set_name("gpu");
  launch.mutable_booking()->mutable_resources(0)->add_addresses("a\"b");
  pb::Command& command = *launch.mutable_command();
  command.set_main_class("Backend");
  for (const char* argument : {"{{EXECUTOR_ID}}", "{{HOSTNAME}}", "{{CORES}}", "{{APP_ID}}",
                               "--worker-url", "{{WORKER_URL}}", "{{RESOURCE_PROFILE_ID}}"}) {
    command.add_arguments(argument);
  }
  command.add_java_options("-Dgc={{APP_ID}}-{{EXECUTOR_ID}}-{{CORES}}");
  command.add_class_path("/mine.jar");
  command.add_library_path("/native");
  Fill(*command.mutable_environment(), {{"PATH", "/chosen"}, {"JAVA_HOME", "/jdk21"}});

  const runtime::ProcessSpec spec = builder.ForExecutor(launch, workspace).value();
  EXPECT_EQ(spec.command,
            (Words{"/jdk21/bin/java", "-cp", "/mine.jar:/conf/:/spark/jars/*", "-Xmx600M",
                   "-Djava.io.tmpdir=/s1", "-Dgc=app-4-{{CORES}}", "Backend", "4", "w", "3", "app",
                   "1", "--resourcesFile", "/w/resource-executor-4.json"}));
  EXPECT_EQ(spec.files.at("resource-executor-4.json"),
            R"([{"id":{"componentName":"spark.executor","resourceName":"gpu"},)"
            R"("addresses":["a\u0022b"]}])");
  EXPECT_EQ(spec.environment.at("PATH"), "/chosen");
  EXPECT_EQ(spec.environment.at("LD_LIBRARY_PATH"), "/native:/lib");
  EXPECT_EQ(spec.environment.at("SPARK_EXECUTOR_DIRS"), "/s1:/s2");
  EXPECT_EQ(spec.environment.at("SPARK_LOG_URL_STDERR"),
            "http://w:8081/logPage/?appId=app&executorId=4&logType=stderr");
  EXPECT_TRUE(spec.banner.starts_with(R"(Spark Executor Command: "/jdk21/bin/java" "-cp")"));
}

TEST_F(CommandTest, RunsAClassInDriverWrapperWithItsArgumentsUntouched) {
  const Words arguments = {"{{USER_JAR}}", "{{WORKER_URL}}", "--worker-url", "", "a b\n", "\xff"};
  description.mutable_arguments()->Assign(arguments.begin(), arguments.end());
  const auto spec = BuildDriver({{"spark.driver.extraJavaOptions", "-Dx='a b' -ea"}});
  Words expected = {"org.apache.spark.deploy.worker.DriverWrapper", "spark://Worker@127.0.0.1:0",
                    "/w/job.jar", "Job"};
  expected.append_range(arguments);
  EXPECT_EQ(From(spec.command, expected[0]), expected);
  for (const char* option :
       {"-Dx=a b", "-ea", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
        "-Dspark.executorEnv.KINDLING_DRIVER_ID=d", "-Dspark.jars=file:/w/job.jar"}) {
    EXPECT_TRUE(std::ranges::contains(spec.command, option)) << option;
  }
  EXPECT_FALSE(std::ranges::contains(spec.command,
                                     "--add-modules=jdk.incubator.vector"));  // Java 11 lacks it
  EXPECT_EQ(spec.environment.at("KINDLING_DRIVER_ATTEMPT"), "2");
}

TEST_F(CommandTest, RunsScriptsAndJobsWithPackagesThroughSparkSubmit) {
  const std::string spark_submit = "org.apache.spark.deploy.SparkSubmit";
  const Words with_packages = BuildDriver({{"spark.jars.packages", "a:b:1"}}).command;
  EXPECT_TRUE(std::ranges::contains(with_packages, spark_submit));
  EXPECT_EQ(From(with_packages, "--class"), (Words{"--class", "Job", "file:/w/job.jar"}));

  description.clear_main_class();
  description.set_app_resource("kindling://aa/my%20job.py");
  description.add_arguments("--verbose");
  const auto spec = BuildDriver({{"spark.submit.deployMode", "cluster"}});
  EXPECT_EQ(
      From(spec.command, spark_submit),
      (Words{spark_submit, "--deploy-mode", "client", "--properties-file",
             ".kindling-private-2.conf", "--conf", "spark.executorEnv.KINDLING_DRIVER_ATTEMPT=2",
             "--conf", "spark.executorEnv.KINDLING_DRIVER_ID=d", "--conf",
             "spark.executorEnv.KINDLING_SPARK_VERSION=3.5.5", "file:/w/my%20job.py",
             "--verbose"}));
  EXPECT_TRUE(spec.errors_on_stdout);
}

TEST_F(CommandTest, PutsASubmittedPythonPathAfterTheWorkers) {
  options.spark.environment["PYTHONPATH"] = "/spark/python";
  Fill(*description.mutable_environment(), {{"PYTHONPATH", "/team"}});
  EXPECT_EQ(BuildDriver().environment.at("PYTHONPATH"), "/spark/python:/team");
}

TEST_F(CommandTest, TakesWhatDescribesAMachineFromTheWorker) {
  Fill(*description.mutable_environment(), {{"PATH", "/laptop"},
                                            {"JAVA_HOME", "/laptop"},
                                            {"LD_LIBRARY_PATH", "/laptop"},
                                            {"SPARK_LOCAL_IP", "laptop"},
                                            {"LC_ALL", "laptop"},
                                            {"HADOOP_CONF_DIR", "/hadoop"},
                                            {"KINDLING_DRIVER_ID", "laptop"},
                                            {"MINE", "1"}});
  const auto spec = BuildDriver();
  EXPECT_EQ(spec.command[0], "/usr/bin/java");
  EXPECT_EQ(spec.environment.at("JAVA_HOME"), "/usr");
  EXPECT_EQ(spec.environment.at("MINE"), "1");
  EXPECT_EQ(spec.environment.at("HADOOP_CONF_DIR"), "/hadoop");
  for (const auto& [name, value] : spec.environment) {
    EXPECT_EQ(value.find("laptop"), std::string::npos) << name;
  }
}

TEST_F(CommandTest, KeepsSecretsOutOfTheBannerAndTheCommandLine) {
  for (const char* argument :
       {"--db-password", "s1", "--token=s2", "jdbc://me:s3@db/x", "https://store/x?sig=s4",
        R"({"secret": "s7"})", "https://s8@git/x", "https://me:s9=@host/?token=1", "visible"}) {
    description.add_arguments(argument);
  }
  const auto spec = BuildDriver({{"spark.hadoop.fs.s3a.ACCESS.KEY", "s5"},
                                 {"spark.executor.extraJavaOptions", "-Dsecret=s6"}});
  const std::string shown = spec.banner + Join(spec.command, "\" \"");
  const std::string& file = spec.files.at(".kindling-private-2.args");
  for (const char* secret : {"\"s1", "=s2", "s3@", "s4", "s5", "s6", "s7", "s8", "s9"}) {
    EXPECT_EQ(shown.find(secret), std::string::npos) << secret << " in " << shown;
    EXPECT_NE(file.find(secret), std::string::npos) << secret << " in " << file;
  }
  EXPECT_NE(spec.banner.find("\"visible\""), std::string::npos);
  EXPECT_EQ(From(spec.command, "@.kindling-private-2.args"),
            (Words{"@.kindling-private-2.args", "visible"}));
  EXPECT_FALSE(redact::Redactor::Create("(unclosed"));
}

TEST_F(CommandTest, HidesWhatTheJobsOwnPatternOrNoPatternMatches) {
  redactor = redact::Redactor::Create("nothing").value();
  const auto spec = BuildDriver({{"spark.redaction.regex", "[.]pin$"},
                                 {"spark.bank.pin", "a \"b\"\n\\"},
                                 {"spark.executorEnv.KINDLING_DRIVER_SECRET", "link"}});
  EXPECT_EQ(spec.files.at(".kindling-private-2.args"),
            R"("-Dspark.bank.pin=a \"b\"\n\\")"
            "\n\"-Dspark.executorEnv.KINDLING_DRIVER_SECRET=link\"\n");
  EXPECT_TRUE(std::ranges::contains(spec.command, "org.apache.spark.deploy.worker.DriverWrapper"));
}

TEST_F(CommandTest, OnJava8PassesSecretSettingsInAFileAndRefusesOtherSecrets) {
  options.java_version = [](const auto&) { return 8; };
  const auto spec = BuildDriver({{"spark.db.password", "a b"}});
  EXPECT_TRUE(std::ranges::contains(spec.command, "org.apache.spark.deploy.SparkSubmit"));
  EXPECT_EQ(spec.files,
            (Properties{{".kindling-private-2.conf", "spark.db.password a\\u0020b\n"}}));

  description.add_arguments("--token=s1");
  const auto refused = builder.ForDriver(driver, workspace, Plan({}).value());
  EXPECT_TRUE(refused.error().message.starts_with("'--token=*********(redacted)' holds a secret"));
}

TEST_F(CommandTest, GivesADriverTheSecretInUseAndAnExecutorItsDrivers) {
  EXPECT_FALSE(BuildDriver().environment.contains("_SPARK_AUTH_SECRET"));
  options.job_secret = [](std::optional<uint32_t> id) {
    return !id ? "new" : id == 1 ? "old" : "";
  };
  const auto spec = BuildDriver({{"spark.authenticate.secret", "mine"}});
  EXPECT_TRUE(std::ranges::contains(spec.command, "-Dspark.authenticate=true"));
  EXPECT_EQ(spec.files.at(".kindling-private-2.args"), "\"-Dspark.authenticate.secret=new\"\n");
  EXPECT_EQ(spec.environment.at("_SPARK_AUTH_SECRET"), "new");
  const Properties opting_out = {{"spark.authenticate", "false"}};
  EXPECT_FALSE(BuildDriver(opting_out).environment.contains("_SPARK_AUTH_SECRET"));
  options.settings.authenticate = true;
  EXPECT_TRUE(std::ranges::contains(BuildDriver(opting_out).command, "-Dspark.authenticate=true"));

  pb::LaunchExecutor launch;
  EXPECT_FALSE(builder.ForExecutor(launch, workspace)->environment.contains("_SPARK_AUTH_SECRET"));
  pb::SparkAuthentication& proven = *launch.mutable_command()->mutable_authentication();
  proven.set_scheme(pb::SparkAuthentication::SASL);
  proven.set_secret_id(1);
  EXPECT_EQ(builder.ForExecutor(launch, workspace)->environment.at("_SPARK_AUTH_SECRET"), "old");
  proven.set_secret_id(2);
  EXPECT_EQ(builder.ForExecutor(launch, workspace).error().code, ErrorCode::kDenied);
}

TEST_F(CommandTest, AnotherUsersJobInheritsNeitherRootsSessionNorTheDaemonsSettings) {
  options.spark.environment = {
      {"HOME", "/root"}, {"SSH_AUTH_SOCK", "/s"}, {"SPARK_WORKER_OPTS", "-D"}};
  workspace.account = {.name = "ann", .uid = 1001, .home = "/home/ann"};
  const auto spec = BuildDriver();
  EXPECT_EQ(spec.account->uid, 1001);
  EXPECT_EQ(spec.environment.at("HOME"), "/home/ann");
  EXPECT_FALSE(spec.environment.contains("SSH_AUTH_SOCK"));
  EXPECT_FALSE(spec.environment.contains("SPARK_WORKER_OPTS"));
}

TEST_F(CommandTest, NoSubmittersNameLeadsToRootOrToASystemAccount) {
  options.find_account = [](const std::string& name) -> Result<runtime::Account> {
    const std::vector<runtime::Account> users = {
        {"root", 0, 0},     {"toor", 0, 1000},      {"wheel", 1002, 1002, {0}},
        {"jobs", 400, 400}, {"postgres", 110, 110}, {"ann", 1001, 1001}};
    if (name == "remote") return Fail(ErrorCode::kUnavailable, "no name service");
    const auto found = std::ranges::find(users, name, &runtime::Account::name);
    if (found == users.end()) return Fail(ErrorCode::kNotFound, "no such user");
    return *found;
  };
  const auto chosen = [this](const std::string& submitter) -> std::string {
    const auto account = ChooseAccount(options, submitter);
    return !account ? "refused" : *account ? (*account)->name : "the worker";
  };
  EXPECT_EQ(chosen("ann"), "the worker");
  options.settings.run_as_submitter = true;
  for (const std::string fallback : {"", "jobs", "root"}) {
    options.settings.run_as = fallback;
    EXPECT_EQ(chosen("ann"), "ann");
    EXPECT_EQ(chosen("remote"), "refused");
    for (const char* name : {"root", "toor", "wheel", "postgres", "nobody here", ""}) {
      EXPECT_EQ(chosen(name), fallback == "jobs" ? "jobs" : "refused") << name;
    }
  }
  options.settings.run_as_submitter = false;
  options.settings.run_as = "jobs";
  EXPECT_EQ(chosen("ann"), "jobs");
}

TEST_F(CommandTest, CopiesEachFileOnceUnderItsOwnName) {
  const DriverFiles files =
      Plan({{"spark.jars", "kindling://aa/job.jar, kindling://bb/job.jar,local:/l.jar,/lib/*"},
            {"spark.files", "/data/caf\xc3\xa9 1%.txt,file:///data/stdout,hdfs://n/big#b"},
            {"spark.archives", "kindling://cc/env.tgz#env,s3a://b/more.zip"}})
          .value();
  EXPECT_EQ(files.copies,
            (std::vector<FileCopy>{{"kindling://aa/job.jar", "/w/job.jar"},
                                   {"file:/data/caf%C3%A9%201%25.txt", "/w/caf\xc3\xa9 1%.txt"},
                                   {"file:/data/stdout", "/w/.kindling-file-2/stdout"},
                                   {"kindling://bb/job.jar", "/w/.kindling-file-3/job.jar"},
                                   {"kindling://cc/env.tgz", "/w/env.tgz"},
                                   {"s3a://b/more.zip", "/w/.kindling-file-5/more.zip"}}));
  EXPECT_EQ(files.properties.at("spark.jars"),
            "file:/w/job.jar,file:/w/.kindling-file-3/job.jar,local:/l.jar,/lib/*");
  EXPECT_EQ(files.properties.at("spark.archives"), "file:/w/env.tgz#env,s3a://b/more.zip");
  EXPECT_EQ(files.archives, (Properties{{"/w/env", "/w/env.tgz"},
                                        {"/w/more.zip", "/w/.kindling-file-5/more.zip"}}));
}

TEST_F(CommandTest, RefusesNamesThatWouldLeaveTheFolderOrReplaceItsLogs) {
  for (const char* archives : {"/a.zip#..", "/a.zip#x/y", "/a.zip#%2E%2E", "/a.zip#stderr",
                               "/a.zip#same,/b.zip#same", "http://host/", "file:/a/..", "a.zip"}) {
    const auto files = Plan({{"spark.archives", archives}});
    ASSERT_FALSE(files) << archives;
    EXPECT_TRUE(files.error().message.starts_with("spark.archives: ")) << files.error().message;
  }
}

TEST(PercentEncodingTest, RoundTripsEveryByteAndLeavesAStrayPercentSign) {
  std::string all;
  for (int byte = 0; byte < 256; ++byte) all += static_cast<char>(byte);
  EXPECT_EQ(PercentDecode(PercentEncodePath(all)), all);
  EXPECT_EQ(PercentEncodePath("/a b,#"), "/a%20b%2C%23");
  EXPECT_EQ(PercentDecode("100% %4 %-1 %"), "100% %4 %-1 %");
}

}  // namespace
}  // namespace kindling::worker
