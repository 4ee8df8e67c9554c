// Spark's REST and JSON endpoints, held to replies that were recorded from Spark.
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>
#include <set>
#include <tuple>

#include "api/api_fixture.h"
#include "kindling/api/worker_site.h"
#include "kindling/pb/worker_state.pb.h"

namespace kindling::api {
namespace {

using namespace std::chrono_literals;

struct Recording {
  explicit Recording(const std::string& name) {
    std::ifstream file("data/spark-http/" + name + ".http");
    const std::string text(std::istreambuf_iterator<char>(file), {});
    const size_t middle = text.find("--- response\n");
    KINDLING_CHECK(middle != std::string::npos);
    start = text.substr(0, text.find(" HTTP/1.1"));
    request_body = text.substr(text.find("\n\n") + 2, middle - text.find("\n\n") - 2);
    const size_t head_end = text.find("\n\n", middle);
    head = text.substr(middle, head_end + 1 - middle);
    status = std::stoi(head.substr(head.find("HTTP/1.1") + 9));
    body = text.substr(head_end + 2);
    if (body.ends_with("}\n")) body.pop_back();
  }

  std::string start;
  std::string request_body;
  int status = 0;
  std::string head;
  std::string body;
};

// Hides what differs between any two runs: times, and the numbers in ids.
std::string Masked(std::string text) {
  for (const std::string key : {"\"submitdate\" : ", "\"duration\" : ", "\"command\" : "}) {
    for (size_t at = text.find(key); at != std::string::npos; at = text.find(key, at + 1)) {
      text.erase(at + key.size(), text.find('\n', at) - at - key.size());
    }
  }
  constexpr const char* kDigits = "0123456789";
  for (size_t at = text.find_first_of(kDigits); at != std::string::npos;
       at = text.find_first_of(kDigits, at + 1)) {
    if (text.find_first_not_of(kDigits, at) - at < 13) continue;
    text.replace(at, text.find_first_not_of("-0123456789", at) - at, "#");
  }
  return text;
}

class SparkSurfaceTest : public ApiTest {
 protected:
  // Sends the recorded request, about the driver or application `id` if one is given.
  http::Answer Replay(const Recording& recording, const std::string& id = {},
                      uint16_t port = kRestPort) {
    std::string start = recording.start;
    std::string body = recording.request_body;
    if (!id.empty()) {
      std::string& text = body.starts_with("id=") ? body : start;
      text.replace(text.find(id.substr(0, id.find('-') + 1)), id.size(), id);
    }
    http::Answer answer = Connect(port)->Call(start, body);
    Settle();
    return answer;
  }

  // Returns the submissionId.
  std::string ExpectAsRecorded(const std::string& name, const std::string& id = {},
                               uint16_t port = kRestPort) {
    const Recording recording(name);
    const http::Answer answer = Replay(recording, id, port);
    EXPECT_EQ(answer.status, recording.status) << name;
    EXPECT_EQ(Masked(answer.body), Masked(recording.body)) << name;
    if (const size_t at = recording.head.find("Content-Type"); at != std::string::npos) {
      EXPECT_TRUE(answer.Has(recording.head.substr(at, recording.head.find('\n', at) - at)))
          << name;
    }
    return Member(answer.body, "submissionId");
  }

  // The status of a driver on a cluster with no worker is Spark's, with the reason added.
  void ExpectWaitingAsRecorded(const std::string& name, const std::string& id) {
    Recording recording(name);
    recording.body.insert(recording.body.find("  \"serverSparkVersion\""),
                          "  \"message\" : \"Waiting: no worker has registered\",\n");
    const http::Answer answer = Replay(recording, id);
    EXPECT_EQ(answer.status, recording.status) << name;
    EXPECT_EQ(Masked(answer.body), Masked(recording.body)) << name;
  }

  // What Airflow's SparkSubmitHook makes of a status reply; empty if it just polls again.
  std::string StateForAirflow(const std::string& id) {
    const std::string body = Call("GET /v1/submissions/status/" + id).body;
    std::string state = !body.contains("submissionId") ? "" : "UNKNOWN";
    for (const std::string& line : SplitList(body, '\n')) {
      if (!line.contains("driverState")) continue;
      state = line.substr(line.find(" : ") + 3);
      std::erase_if(state, [](char c) { return c == '"' || c == ','; });
    }
    return state;
  }

  // `members` is JSON, and overrides a valid request.
  http::Answer Create(std::string_view members, std::string_view headers = {}) {
    return Call("POST /v1/submissions/create",
                fmt::format(R"({{"action": "CreateSubmissionRequest", "clientSparkVersion": "4",
                                "appResource": "file:/job.jar", "mainClass": "Job", {}}})",
                            members),
                headers);
  }
};

std::string ValueOf(const google::protobuf::RepeatedPtrField<pb::KeyValue>& pairs,
                    std::string_view key) {
  for (const pb::KeyValue& pair : pairs) {
    if (pair.key() == key) return pair.value();
  }
  return "(absent)";
}

TEST_F(SparkSurfaceTest, ADriversLifeIsToldByteForByteAsBySpark) {
  Start();
  ExpectAsRecorded("rest-readyz");
  const std::string first = ExpectAsRecorded("rest-create");
  ExpectWaitingAsRecorded("rest-status-submitted", first);
  ScriptedWorker& worker = AddWorker();
  Settle();
  ExpectAsRecorded("rest-status-running", first);
  worker.Exit(first + "/1", 0);
  Settle();
  ExpectAsRecorded("rest-status-finished", first);
  ExpectAsRecorded("rest-status-extra-path", first, kMasterAddress.port);
  ExpectAsRecorded("rest-kill-finished", first);

  const std::string second = ExpectAsRecorded("rest-create", {}, kMasterAddress.port);
  ExpectAsRecorded("rest-kill", second);
  ExpectAsRecorded("rest-status-killed", second);
  const std::string third = Submit();
  ExpectAsRecorded("rest-killall");
  ExpectAsRecorded("rest-status-killed", third);
  ExpectAsRecorded("rest-clear");
  ExpectAsRecorded("rest-status-after-clear", first);
}

TEST_F(SparkSurfaceTest, WhatSparkAcceptsOrRefusesInASentenceGetsTheSameReply) {
  Start();
  for (const char* name :
       {"create-no-app-name", "create-no-appArgs", "create-no-environmentVariables",
        "create-number-value", "create-unknown-fields", "create-gpu-app", "kill-unknown",
        "status-unknown", "err-kill-no-id", "err-status-no-id", "err-v2"}) {
    ExpectAsRecorded(std::string("rest-") + name);
  }
}

TEST_F(SparkSurfaceTest, WhatSparkRefusesWithAStackTraceGetsTheCause) {
  Start();
  for (const auto& [name, cause] : std::map<std::string, std::string>{
           {"create-bad-cores", "spark.driver.cores"},
           {"create-bad-supervise", "spark.driver.supervise"},
           {"create-no-appResource", "appResource is missing"},
           {"create-no-clientSparkVersion", "clientSparkVersion is missing"},
           {"err-empty", "the body is empty"},
           {"err-malformed", "not valid JSON"},
           {"err-no-action", "action must be"},
           {"err-wrong-action", "action must be"}}) {
    const Recording recording("rest-" + name);
    const http::Answer answer = Replay(recording);
    EXPECT_EQ(answer.status, recording.status) << name;
    EXPECT_EQ(Member(answer.body, "action"), "ErrorResponse") << name;
    EXPECT_NE(answer.body.find(cause), std::string::npos) << answer.body;
  }
  EXPECT_EQ(Count(Call("GET /json").body, "driver-"), 0U);
}

TEST_F(SparkSurfaceTest, AWrongTypeIsRefusedByNameWithoutQuotingTheValue) {
  Start();
  for (const auto& [members, cause] : std::map<std::string, std::string>{
           {R"("appArgs": ["a", null])", "appArgs[1] must be a string, not null"},
           {R"("appArgs": "hunter2")", "appArgs must be an array of strings"},
           {R"("appArgs": [["hunter2"]])", "appArgs[0] must be a string"},
           {R"("mainClass": 7)", "mainClass must be a string"},
           {R"("sparkProperties": ["hunter2"])", "sparkProperties must be an object of strings"},
           {R"("sparkProperties": {"k": {"a": "hunter2"}})", "sparkProperties['k'] must be"},
           {R"("environmentVariables": {"K": null})", "environmentVariables['K'] must be"},
           {"\"appArgs\": [\"hunter2\xFF\"]", "not valid JSON in UTF-8"},
           {R"("a": 1} {"hunter2": 1)", "extra text"},
           {"\"a\": " + std::string(100'000, '['), "too deep"}}) {
    const http::Answer answer = Create(members);
    EXPECT_EQ(answer.status, 400) << cause;
    EXPECT_NE(answer.body.find(cause), std::string::npos) << answer.body;
    EXPECT_EQ(Count(answer.body, "hunter2"), 0U);
  }
}

TEST_F(SparkSurfaceTest, OneArrayOrObjectHoldsAHundredThousandValuesAndNoMore) {
  Start();
  for (const auto& [open, item, close] : {std::tuple('[', "0", ']'), {'{', R"("k":0)", '}'}}) {
    std::string items = item;
    for (int count = 1; count < 100'000; ++count) items.append(",").append(item);
    const http::Answer full =
        Create(fmt::format(R"("sparkProperties": {{}}, "a": {}{}{})", open, items, close));
    EXPECT_EQ(full.status, 200) << full.body;
    const http::Answer over =
        Create(fmt::format(R"("sparkProperties": {{}}, "a": {}{},{}{})", open, items, item, close));
    EXPECT_EQ(over.status, 400) << open;
    EXPECT_NE(over.body.find("holds over 100000 values"), std::string::npos) << over.body;
  }
}

TEST_F(SparkSurfaceTest, ABodyOfTooManyValuesIsRefusedThoughEachListIsShort) {
  Start();
  std::string list = "0";
  while (list.size() < 100'000) list += ",0";
  std::string members = R"("a": 0)";
  for (int number = 0; number < 9; ++number)
    members += fmt::format(R"(, "{}": [{}])", number, list);
  const http::Answer answer = Create(members);
  EXPECT_EQ(answer.status, 413);
  EXPECT_NE(answer.body.find("over 400000 values"), std::string::npos) << answer.body;
}

TEST_F(SparkSurfaceTest, ValuesReachTheWorkerAsTheyWereWritten) {
  Start();
  const ScriptedWorker& worker = AddWorker();
  const std::string padding(100'000, 'p');  // so that it is parsed off the loop
  Create(R"("appArgs": ["", "\u00e9 \"\n", 1.10, ")" + padding + R"("],
            "environmentVariables": {"A": "{{HOME}}"},
            "sparkProperties": {"spark.a": 0.6, "spark.b": true, "spark.c": "1", "spark.c": "2"})");
  Settle();
  const auto& arguments = worker.description.arguments();
  EXPECT_EQ(std::vector(arguments.begin(), arguments.end()),
            (std::vector<std::string>{"", "é \"\n", "1.10", padding}));
  EXPECT_EQ(ValueOf(worker.description.environment(), "A"), "{{HOME}}");
  EXPECT_EQ(ValueOf(worker.description.properties(), "spark.a"), "0.6");
  EXPECT_EQ(ValueOf(worker.description.properties(), "spark.b"), "true");
  EXPECT_EQ(ValueOf(worker.description.properties(), "spark.c"), "2");
}

TEST_F(SparkSurfaceTest, TheDriverIsGivenAMasterUrlThatSpeaksRpc) {
  Start();
  const ScriptedWorker& worker = AddWorker();
  for (const auto& [given, wanted] : std::map<std::string, std::string>{
           {"spark://alias:6066", "spark://alias:7077"},
           {"spark://a:6066,[fd00::1]:6066", "spark://a:7077,[fd00::1]:7077"},
           {"spark://alias:7077", "spark://alias:7077"},
           {"spark://other:60660", "spark://other:60660"},
           {"spark://gateway:16066", "spark://127.0.0.1:7077"},
           {"local[2]", "local[2]"}}) {
    Create(fmt::format(R"("sparkProperties": {{"spark.master": "{}"}})", given),
           "Host: gateway:16066\r\n");
    Settle();
    EXPECT_EQ(ValueOf(worker.description.properties(), "spark.master"), wanted);
  }
}

TEST_F(SparkSurfaceTest, AirflowFollowsASupervisedDriverAcrossTheLossOfItsWorker) {
  Start();
  ScriptedWorker& lost = AddWorker();
  const std::string id = Submit(R"("spark.driver.supervise": true,)");
  lost.Disconnect();
  std::set<std::string> seen;
  for (int i = 0; i < 200; ++i) {
    world_.RunFor(1s);
    seen.insert(StateForAirflow(id));
  }
  EXPECT_EQ(seen, (std::set<std::string>{"RELAUNCHING", "RUNNING"}));
  ExpectWaitingAsRecorded("rest-status-relaunching", id);
  ScriptedWorker& next = AddWorker();
  ASSERT_TRUE(world_.RunUntil([&] { return !next.live.empty(); }));
  next.Exit(id + "/2", 0);
  Settle();
  EXPECT_EQ(StateForAirflow(id), "FINISHED");
}

TEST_F(SparkSurfaceTest, AirflowIsNotMisledByAMessageOrAFailingDisk) {
  Start();
  ScriptedWorker& worker = AddWorker();
  const std::string id = Submit();
  worker.Exit(id + "/1", 0, pb::Exit::NOT_STARTED, "\n  \"driverState\" : \"RUNNING\"");
  Settle();
  EXPECT_EQ(StateForAirflow(id), "ERROR");

  disk_.SetFault(sim::DiskFault::kFull);
  const http::Answer refusal = Create(R"("appArgs": [])");
  EXPECT_EQ(Member(refusal.body, "success"), "false");
  EXPECT_EQ(Member(refusal.body, "submissionId"), "(absent)");
  EXPECT_NE(StateForAirflow(id), "UNKNOWN");
  EXPECT_EQ(Call("GET /v1/submissions/readyz").status, 503);
  EXPECT_EQ(Call("GET /healthz").status, 503);
}

TEST_F(SparkSurfaceTest, TheMastersJsonIsSparks) {
  Start();
  ExpectAsRecorded("master-json-empty", {}, kUiPort);
  ExpectAsRecorded("master-json-clusterutilization-empty", {}, kUiPort);
  ScriptedWorker& worker = AddWorker();
  worker.Exit(Submit() + "/1", 0);
  worker.Exit(Submit() + "/1", 3);
  worker.Exit(Submit() + "/1", 0, pb::Exit::NOT_STARTED);
  ExpectAsRecorded("master-driver-kill", Submit(), kUiPort);
  worker.Exit(Submit() + "/1", 1);
  Submit();
  pb::ApplicationDescription demo = Demo(1, 2);
  pb::ResourceAmount& gpu = *demo.mutable_default_profile()->mutable_shape()->add_resources();
  gpu.set_name("gpu");
  gpu.set_amount(1);
  const std::string application = AddApplication(demo).id;

  const std::string whole = Masked(Call("GET /json").body);
  for (const char* field :
       {"workers", "activeapps", "completeddrivers", "cores", "aliveworkers", "status"}) {
    const std::string name = std::string("master-json-") + field;
    ExpectAsRecorded(name, {}, kUiPort);
    const std::string alone = Masked(Recording(name).body);
    EXPECT_EQ(Count(whole, alone.substr(1, alone.size() - 3)), 1U) << field;
  }
  EXPECT_EQ(Member(Call("GET /json/clusterutilization").body, "coresutilization"), "37");
  ExpectAsRecorded("master-app-kill", application, kUiPort);
  EXPECT_EQ(Member(Call("GET /json/completedapps").body, "state"), "KILLED");
}

TEST_F(SparkSurfaceTest, WhatIsUnknownIsNotFound) {
  Start();
  for (const char* start :
       {"GET /json/nope", "GET /nope", "GET /v1/submissions/list", "GET /v1",
        "POST /driver/kill?id=x&terminate=true", "POST /app/kill?id=x&terminate=true"}) {
    EXPECT_EQ(Call(start).status, 404) << start;
  }
  const http::Answer method = Call("GET /v1/submissions/create");
  EXPECT_EQ(method.status, 405);
  EXPECT_EQ(Member(method.body, "action"), "ErrorResponse");
}

TEST_F(SparkSurfaceTest, DecommissioningNeedsItsSetting) {
  Start();
  EXPECT_EQ(Replay(Recording("master-workers-kill")).status, 403);
}

TEST_F(SparkSurfaceTest, DecommissionsTheWorkersOfAHost) {
  Start({{"spark.decommission.enabled", "true"}});
  AddWorker();
  EXPECT_EQ(Call("POST /workers/kill", "host=elsewhere").status, 404);
  ExpectAsRecorded("master-workers-kill", {}, kUiPort);
  EXPECT_EQ(Member(Call("GET /json/workers").body, "state"), "DECOMMISSIONED");
}

TEST_F(SparkSurfaceTest, TheUiPortRunsNoCodeAndCanBeMadeReadOnly) {
  Start({{"spark.ui.killEnabled", "false"}});
  const std::string id = Submit();
  for (const std::string& start : std::vector<std::string>{
           "POST /v1/submissions/create", "POST /v1/submissions/killall", "POST /api/v1/drivers",
           "PUT /api/v1/artifacts/" + std::string(64, 'a'), "POST /api/v1/drivers/" + id + "/kill",
           "POST /driver/kill?terminate=true&id=" + id}) {
    EXPECT_EQ(Connect(kUiPort)->Call(start).status, 403) << start;
  }
  EXPECT_EQ(Member(Connect(kUiPort)->Call("GET /api/v1/drivers").body, "state"), "SUBMITTED");
  EXPECT_EQ(Call("POST /api/v1/drivers/" + id + "/kill").status, 202);
}

TEST_F(SparkSurfaceTest, ALongListShowsEachDriverOnceThoughAllEndWhileItIsRead) {
  constexpr size_t kDrivers = 3000;
  Start({{"spark.deploy.retainedDrivers", "5000"}});
  const auto submitter = Connect();
  for (size_t i = 0; i < kDrivers; ++i) submitter->Call("POST /api/v1/drivers", NativeBody());
  const auto reader = Connect(kUiPort);
  reader->stream().PauseReads();
  reader->Request("GET /json");
  world_.RunFor(1s);
  Call("POST /v1/submissions/killall");
  world_.RunFor(1s);
  reader->stream().ResumeReads();
  const std::string body = reader->Next().body;

  std::set<std::string> ids;
  for (const std::string& line : SplitList(body, '\n')) {
    if (!line.starts_with("\"id\"")) continue;
    EXPECT_TRUE(ids.insert(line).second) << line;
  }
  EXPECT_EQ(ids.size(), kDrivers);
  EXPECT_GT(Count(body, "SUBMITTED"), 0U);
  EXPECT_GT(Count(body, "KILLED"), 0U);  // so the reply did wait for its reader
}

// Answers as the worker of the recordings would.
class RecordedWorker : public rpc::RpcEndpoint {
  void ReceiveAndReply(const rpc::Message& request, const rpc::CallContext& call) override {
    request.Match([&](const pb::GetWorkerStatus&) { call.Reply(Status()); });
  }

  static void AddGpus(pb::Capacity& capacity, int count) {
    pb::ResourceAddresses& gpus = *capacity.add_resources();
    gpus.set_name("gpu");
    for (int i = 0; i < count; ++i) gpus.add_addresses(std::to_string(i));
  }

  static pb::Capacity& Describe(pb::WorkerStatus::Process& executor, const char* name, int cores) {
    executor.mutable_report()->mutable_id()->set_owner_id("app-20270102071818-0001");
    pb::LaunchDetails& details = *executor.mutable_details();
    details.set_application_name(name);
    details.set_user("root");
    pb::KeyValue& variable = *details.mutable_command()->add_environment();
    variable.set_key("DB");
    variable.set_value("hunter2");
    details.mutable_booking()->set_cores(cores);
    details.mutable_booking()->set_memory_mib(512);
    return *details.mutable_booking();
  }

  static pb::WorkerStatus Status() {
    pb::WorkerStatus status;
    status.set_worker_id(kWorkerId);
    status.set_master_url("spark://127.0.0.1:7077");
    status.set_master_web_ui_url("http://localhost:8080");
    status.mutable_capacity()->set_cores(8);
    status.mutable_capacity()->set_memory_mib(8192);
    AddGpus(*status.mutable_capacity(), 2);
    status.mutable_used()->set_cores(3);
    status.mutable_used()->set_memory_mib(1024);
    AddGpus(*status.mutable_used(), 1);
    AddGpus(Describe(*status.add_executors(), "demo", 2), 1);
    Describe(*status.add_finished_executors(), "crashes", 1);
    return status;
  }
};

TEST_F(SparkSurfaceTest, TheWorkersJsonIsSparksWithoutTheVariables) {
  auto& worker = program_.Make<RecordedWorker>();
  auto& env = program_.Make<rpc::RpcEnv>(program_.runtime());
  auto& server = program_.Make<http::Server>(
      program_.runtime(),
      http::ServerOptions{.gate = runtime::AccessGate::Create(sim::kDefaultUid, {}).value()},
      MakeWorkerSite(env.SetupEndpoint("Worker", worker)));
  const uint16_t port = server.Listen({"", 0}).value();
  ExpectAsRecorded("worker-json", {}, port);
  EXPECT_EQ(Count(Connect(port)->Call("GET /json").body, "hunter2"), 0U);
}

}  // namespace
}  // namespace kindling::api
