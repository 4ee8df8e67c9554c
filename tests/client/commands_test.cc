// The endpoint and the subcommands, against a scripted master on the simulated network.
#include "kindling/client/commands.h"

#include <gtest/gtest.h>

#include <set>

#include "client/reports.h"
#include "client/table.h"
#include "kindling/client/session.h"
#include "kindling/pb/log.pb.h"
#include "kindling/pb/query.pb.h"
#include "kindling/pb/submission.pb.h"
#include "kindling/view/states.h"
#include "sim/world.h"

namespace kindling::client {
namespace {

using namespace std::chrono_literals;

constexpr uint16_t kPort = 7077;

class RecordingConsole : public Console {
 public:
  Result<> Write(Stream stream, std::string_view bytes) override {
    if (stream == Stream::kOut && out_failure) return Failure(*out_failure);
    (stream == Stream::kOut ? out : err) += bytes;
    return {};
  }
  Traits traits(Stream /*stream*/) const override { return screen; }
  void SetPartingNote(std::string_view /*line*/) override {}

  std::string out;
  std::string err;
  Traits screen;
  std::optional<Error> out_failure;
};

// What a master would keep across restarts.
struct Script {
  std::vector<std::string> keys;  // of every submission received
  std::function<void()> on_submit = [] {};
  std::optional<Error> refusal;
  pb::DriverView driver;
  std::map<std::string, std::string> stdout_by_worker;
  uint64_t rotated_away = 0;
  uint64_t segment_bytes = UINT64_MAX;  // a read stops at a multiple of this
  std::set<std::string> unreachable_workers;
  int listed_drivers = 0;
};

class ScriptedMaster : public rpc::RpcEndpoint {
 public:
  explicit ScriptedMaster(Script& script) : script_(script) {}

  void ReceiveAndReply(const rpc::Message& request, const rpc::CallContext& call) override {
    request.Match([&](const pb::RequestSubmitDriver& submit) { call.Answer(Submit(submit)); },
                  [&](const pb::ReadLog& read) { call.Answer(Read(read)); },
                  [&](const pb::ListDrivers& list) { call.Reply(List(list.page())); },
                  [&](const pb::BoundPortsRequest&) { call.Reply(pb::BoundPortsResponse()); },
                  [&](const pb::GetDriver& get) {
                    env()
                        .loop()
                        .After(std::chrono::milliseconds(get.wait_ms()),
                               [this, call] { call.Reply(script_.driver); })
                        .Detach();
                  });
  }

 private:
  Result<rpc::Message> Submit(const pb::RequestSubmitDriver& request) {
    script_.keys.push_back(request.idempotency_key());
    script_.on_submit();
    if (script_.refusal) return Failure(*script_.refusal);
    pb::SubmitDriverResponse response;
    response.set_driver_id("driver-1");
    return response;
  }

  Result<rpc::Message> Read(const pb::ReadLog& read) {
    const std::string worker =
        script_.driver.attempts(static_cast<int>(read.id().number()) - 1).worker_id();
    if (script_.unreachable_workers.contains(worker)) {
      return Fail(ErrorCode::kUnavailable, "{} is not connected", worker);
    }
    pb::LogChunk chunk;
    if (read.stream() == pb::ReadLog::STDERR) return chunk;
    const std::string& log = script_.stdout_by_worker[worker];
    const uint64_t asked = read.has_offset()
                               ? read.offset()
                               : log.size() - std::min<size_t>(log.size(), read.length());
    const uint64_t offset = std::max(asked, script_.rotated_away);
    const uint64_t in_segment = script_.segment_bytes - offset % script_.segment_bytes;
    chunk.set_offset(offset);
    chunk.set_data(log.substr(offset, std::min<uint64_t>(read.length(), in_segment)));
    chunk.set_size(log.size());
    return chunk;
  }

  // Pages of at most 7, as a master may cut them short.
  pb::DriverList List(const pb::Page& page) const {
    pb::DriverList list;
    int next = page.cursor().empty() ? 0 : std::stoi(page.cursor());
    while (next < script_.listed_drivers &&
           list.drivers_size() < std::min<int64_t>(page.limit(), 7)) {
      list.add_drivers()->mutable_record()->set_id(fmt::format("driver-{}", next++));
    }
    if (next < script_.listed_drivers) list.set_next_cursor(std::to_string(next));
    return list;
  }

  Script& script_;
};

class ClientTest : public testing::Test {
 protected:
  ClientTest() { script.driver.mutable_record()->set_id("driver-1"); }

  sim::Program& StartMaster(sim::Machine& machine,
                            const std::string& trusted = sim::kNetworkBlock) {
    sim::Program& program = machine.Start("master");
    auto& master = program.Make<ScriptedMaster>(script);
    const auto gate = runtime::AccessGate::Create(sim::kDefaultUid, std::vector{trusted}).value();
    auto& env = program.Make<rpc::RpcEnv>(program.runtime(), rpc::RpcOptions{.gate = gate});
    env.SetupEndpoint("Master", master);
    EXPECT_TRUE(env.Listen({"", kPort}));
    return program;
  }

  Result<std::string> Submit() {
    return session.Await<std::string>([&](auto done) { return session.client().Submit({}, done); });
  }

  void At(Duration time, runtime::Task task) { world.After(time, std::move(task)).Detach(); }

  void StartAttempt(const std::string& worker) {
    pb::ProcessRecord& attempt = *script.driver.add_attempts();
    attempt.mutable_id()->set_number(script.driver.attempts_size());
    attempt.set_worker_id(worker);
    attempt.set_pid(100);
    script.driver.mutable_record()->set_attempt(attempt.id().number());
    script.driver.mutable_record()->set_state(pb::DRIVER_RUNNING);
  }

  pb::Exit& EndAttempt(int code, pb::DriverState state) {
    pb::Exit& exit = *script.driver.mutable_attempts()->rbegin()->mutable_exit();
    exit.set_code(code);
    script.driver.mutable_record()->set_state(state);
    return exit;
  }

  sim::World world;
  sim::Machine& alpha = world.AddMachine("alpha");
  sim::Machine& beta = world.AddMachine("beta");
  sim::Machine& laptop = world.AddMachine("laptop");
  Script script;
  RecordingConsole console;
  Session session{laptop.Start("kindling").runtime(), {{"alpha", kPort}, {"beta", kPort}}, console};
};

TEST_F(ClientTest, FailsAtOnceAndNamesEachAddressIfNothingListens) {
  const Error error = Submit().error();
  EXPECT_EQ(error.code, ErrorCode::kRefused);
  EXPECT_TRUE(error.message.contains("alpha:7077") && error.message.contains("beta:7077"));
  EXPECT_LT(world.now(), 10ms);
}

TEST_F(ClientTest, FailsAtOnceIfTheGateRefuses) {
  StartMaster(beta, "192.168.0.0/16");
  EXPECT_EQ(Submit().error().code, ErrorCode::kDenied);
  EXPECT_TRUE(script.keys.empty());
  EXPECT_LT(world.now(), 10ms);
}

TEST_F(ClientTest, AHungMasterDelaysNobody) {
  StartMaster(alpha).Pause();
  StartMaster(beta);
  EXPECT_EQ(Submit().value(), "driver-1");
  EXPECT_LT(world.now(), 10ms);
}

TEST_F(ClientTest, ASubmissionKeepsItsKeyAcrossARestartAndTheNextHasAnother) {
  sim::Program& master = StartMaster(alpha);
  script.on_submit = [&] { master.Crash(); };
  At(5s, [&] { StartMaster(alpha); });
  EXPECT_EQ(Submit().value(), "driver-1");
  EXPECT_EQ(Submit().value(), "driver-1");
  ASSERT_EQ(script.keys.size(), 3);
  EXPECT_EQ(script.keys[0], script.keys[1]);
  EXPECT_NE(script.keys[1], script.keys[2]);
  EXPECT_TRUE(console.err.contains("Still trying") && console.err.contains("is back"))
      << console.err;
}

TEST_F(ClientTest, TurnsToTheOtherMasterWhenOneLosesPower) {
  StartMaster(alpha);
  script.on_submit = [&] { alpha.PowerOff(); };
  At(1s, [&] { StartMaster(beta); });
  EXPECT_EQ(Submit().value(), "driver-1");
  EXPECT_EQ(script.keys.size(), 2);
}

TEST_F(ClientTest, RepeatsOnlyWhatMayWorkLaterAndNotForever) {
  StartMaster(alpha);
  script.refusal = {ErrorCode::kInvalid, "bad cores"};
  EXPECT_EQ(Submit().error().message, "bad cores");
  EXPECT_EQ(script.keys.size(), 1);

  script.refusal = {ErrorCode::kUnavailable, "the disk is full"};
  EXPECT_TRUE(Submit().error().message.contains("the disk is full"));
  EXPECT_GE(world.now(), 60s);
  EXPECT_LT(world.now(), 62s);
}

TEST_F(ClientTest, ADroppedRequestIsNotRepeated) {
  StartMaster(alpha);
  script.refusal = {ErrorCode::kUnavailable, "later"};
  runtime::Handle handle = session.client().Submit({}, [](const auto&) { ADD_FAILURE(); });
  ASSERT_TRUE(world.RunUntil([&] { return script.keys.size() == 2; }));
  handle.Cancel();
  world.RunFor(5min);
  EXPECT_EQ(script.keys.size(), 2);
}

TEST_F(ClientTest, WaitOutlastsAnHourWithoutAMasterAndGivesTheDriversCode) {
  sim::Program& master = StartMaster(alpha);
  StartAttempt("w1");
  At(1s, [&] { master.Crash(); });
  At(1h, [&] {
    EndAttempt(3, pb::DRIVER_FAILED).set_stderr_tail("boom\x1B[2J\n\tat Job\n");
    StartMaster(alpha);
  });
  EXPECT_EQ(Wait(session, {.ids = {"driver-1"}}).value(), 3);
  EXPECT_TRUE(console.err.contains("  boom\\x1B[2J\n      at Job\ndriver-1 FAILED")) << console.err;
}

TEST_F(ClientTest, WaitTimesOutEvenWithoutAMaster) {
  sim::Program& master = StartMaster(alpha);
  At(1s, [&] { master.Crash(); });
  EXPECT_EQ(Wait(session, {.ids = {"driver-1"}, .timeout = 90s}).value(), kTimedOutExitCode);
  EXPECT_EQ(world.now(), 90s);
}

TEST_F(ClientTest, ADriverThatDidNotFinishNeverGivesZero) {
  StartMaster(alpha);
  StartAttempt("w1");
  EndAttempt(0, pb::DRIVER_KILLED);
  EXPECT_EQ(Wait(session, {.ids = {"driver-1"}}).value(), 143);
  EndAttempt(0, pb::DRIVER_ERROR);
  EXPECT_EQ(Wait(session, {.ids = {"driver-1"}}).value(), 1);
}

TEST_F(ClientTest, FollowPrintsEachAttemptOnceWhereverItRuns) {
  StartMaster(alpha);
  const auto run = [&](const std::string& worker, const std::string& output) {
    StartAttempt(worker);
    script.stdout_by_worker[worker] += output;
  };
  At(1s, [&] { run("w1", "one\n"); });
  At(2s, [&] {
    EndAttempt(1, pb::DRIVER_RELAUNCHING);
    run("w2", "two\n");
  });
  At(3s, [&] { script.unreachable_workers = {"w2"}; });
  At(60s, [&] {
    EndAttempt(0, pb::DRIVER_RELAUNCHING).set_cause(pb::Exit::WORKER_LOST);
    run("w1", "three\n");
    EndAttempt(0, pb::DRIVER_FINISHED);
    script.unreachable_workers.insert("w1");
  });
  At(65s, [&] { script.unreachable_workers.erase("w1"); });
  EXPECT_EQ(FollowDriver(session, "driver-1").value(), 0);
  EXPECT_EQ(console.out, "one\ntwo\nthree\n");
  EXPECT_TRUE(console.err.contains("attempt 2's output cannot be read")) << console.err;
}

TEST_F(ClientTest, LostOutputIsNoSuccessUnlessTheReaderLeft) {
  StartMaster(alpha);
  StartAttempt("w1");
  script.stdout_by_worker["w1"] = "answer\n";
  EndAttempt(0, pb::DRIVER_FINISHED);
  console.out_failure = {ErrorCode::kRefused, "closed"};
  EXPECT_EQ(FollowDriver(session, "driver-1").value(), 0);
  console.out_failure = {ErrorCode::kUnavailable, "no space"};
  EXPECT_EQ(FollowDriver(session, "driver-1").error().message, "no space");
  EXPECT_EQ(ShowLogs(session, {.id = "driver-1"}).error().message, "no space");
}

class LargeLogTest : public ClientTest {
 protected:
  LargeLogTest() {
    StartMaster(alpha);
    StartAttempt("w1");
    for (int line = 0; line < 100'000; ++line) log += fmt::format("{:079}\n", line);
    world.fabric().options().window_bytes = 64 << 20;
  }

  std::string& log = script.stdout_by_worker["w1"];
};

TEST_F(LargeLogTest, ReadsOverlap) {
  world.fabric().options().min_delay = world.fabric().options().max_delay = 500ms;
  ASSERT_EQ(ShowLogs(session, {.id = "driver-1"}).value(), 0);
  EXPECT_TRUE(console.out == log);
  EXPECT_LT(world.now(), 10s);  // one by one, the 16 chunks alone take 16 s
}

TEST_F(LargeLogTest, ArrivesExactlyAcrossRotationAndResets) {
  script.segment_bytes = 1'300'001;
  script.rotated_away = 2 * script.segment_bytes;
  for (const Duration time : {1100us, 201'900us})
    At(time, [&] { world.fabric().Reset(alpha, laptop); });
  ASSERT_EQ(ShowLogs(session, {.id = "driver-1"}).value(), 0);
  EXPECT_GT(world.now(), 200ms);  // it did have to try again
  EXPECT_TRUE(console.out == log.substr(script.rotated_away));
  EXPECT_TRUE(console.err.contains("2.5 MiB of stdout were rotated away")) << console.err;
}

TEST_F(LargeLogTest, TailCountsLines) {
  script.segment_bytes = 7'600'000;
  for (const size_t lines : {0, 1, 20'000, 100'000, 100'001}) {
    console.out.clear();
    ASSERT_EQ(ShowLogs(session, {.id = "driver-1", .tail = lines}).value(), 0);
    EXPECT_TRUE(console.out == log.substr(log.size() - std::min(80 * lines, log.size()))) << lines;
  }
  log = "a\n\nno line end";
  console.out.clear();
  ASSERT_EQ(ShowLogs(session, {.id = "driver-1", .tail = 2}).value(), 0);
  EXPECT_EQ(console.out, "\nno line end");
}

TEST_F(ClientTest, ListsJoinPagesUpToTheLimit) {
  StartMaster(alpha);
  script.listed_drivers = 30;
  ASSERT_EQ(ListJobs(session, {.kind = ListOptions::Kind::kDrivers}).value(), 0);
  EXPECT_EQ(std::ranges::count(console.out, '\n'), 31);
  EXPECT_EQ(console.err, "");
  console.out.clear();
  ASSERT_EQ(ListJobs(session, {.kind = ListOptions::Kind::kDrivers, .limit = 10}).value(), 0);
  EXPECT_EQ(std::ranges::count(console.out, '\n'), 11);
  EXPECT_TRUE(console.err.contains("--all"));
}

TEST(ReportsTest, EventsLineUpWhateverTheirKindAndState) {
  const RecordingConsole console;
  const Reports reports(console, WallTime());
  std::set<size_t> kind_columns;
  std::set<size_t> id_columns;
  const auto describe_each = [&]<class State>(const std::string& kind, State last) {
    for (int state = 0; state <= last; ++state) {
      pb::Event event;
      event.set_kind(kind);
      event.set_id("the-id");
      event.set_state(std::string(view::StateName(static_cast<State>(state))));
      const std::string line = reports.Describe(event);
      kind_columns.insert(line.find(kind));
      id_columns.insert(line.find("the-id"));
    }
  };
  describe_each("worker", pb::WorkerState_MAX);
  describe_each("driver", pb::DriverState_MAX);
  describe_each("application", pb::ApplicationState_MAX);
  describe_each("executor", pb::ProcessState_MAX);
  ASSERT_EQ(kind_columns.size(), 1U);
  ASSERT_EQ(id_columns.size(), 1U);
  EXPECT_LT(*kind_columns.begin(), *id_columns.begin());
}

TEST(TableTest, AlignsByDisplayWidthAndEscapesWhatCouldSteerATerminal) {
  Table table({{"NAME"}, {"N", Column::Kind::kNumber}, {"NOTE", Column::Kind::kOptional}});
  table.Add({{"日本e\u0301"}, {"10"}, {""}});
  table.Add({{"\x1B\xFF"}, {""}, {""}});
  EXPECT_EQ(table.Render(RecordingConsole()),
            "NAME       N\n"
            "日本e\u0301     10\n"
            "\\x1B\\xFF   -\n");
  EXPECT_EQ(ToGlyphs("\xC2\x9B").text, "\\xC2\\x9B");  // the one-character form of ESC [
  const std::string right_to_left = {'\xE2', '\x80', '\xAE'};
  EXPECT_EQ(ToGlyphs(right_to_left).text, "\\xE2\\x80\\xAE");
}

TEST(TableTest, FitsATerminalByCuttingOnlyElasticColumns) {
  Table table({{""}, {"", Column::Kind::kElastic}});
  table.Add({{"driver-20300101000000-0001", Colour::kRed}, {std::string(50, 'x')}});
  RecordingConsole console;
  console.screen = {.terminal = true, .colour = true, .columns = 42};
  EXPECT_EQ(table.Render(console), "\x1B[31mdriver-20300101000000-0001\x1B[0m  xxxxxxxxxxx...\n");
}

}  // namespace
}  // namespace kindling::client
