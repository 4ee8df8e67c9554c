#include <gtest/gtest.h>

#include <optional>

#include "kindling/pb/model.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/rpc/env.h"
#include "rpc/dispatcher.h"
#include "rpc/local_channel.h"
#include "rpc/native_codec.h"
#include "sim/world.h"

namespace kindling::rpc {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

pb::KeyValue Note(std::string key, std::string value = "") {
  pb::KeyValue note;
  note.set_key(std::move(key));
  note.set_value(std::move(value));
  return note;
}

// Keeps a diary of its hooks, and answers an ask as its key says.
class Recorder : public RpcEndpoint {
 public:
  void OnStart() override { diary.emplace_back("start"); }
  void OnStop() override { diary.emplace_back("stop"); }
  void OnConnected(ConnectionId /*connection*/) override { ++connections; }
  void OnDisconnected(ConnectionId /*connection*/, const Error& cause) override {
    diary.emplace_back("disconnected");
    last_cause = cause;
  }

  void Receive(const Message& message, const RpcEndpointRef& sender) override {
    last_sender = sender;
    if (on_next_message) std::exchange(on_next_message, nullptr)();
    message.Match([&](const pb::KeyValue& note) { diary.push_back(note.key()); });
  }

  void ReceiveAndReply(const Message& request, const CallContext& call) override {
    request.Match([&](const pb::KeyValue& note) {
      if (note.key() == "echo") call.Reply(note);
      if (note.key() == "fail") call.Fail({ErrorCode::kNotFound, note.value()});
      if (note.key() == "hold") held = call;
    });
  }

  std::function<void()> on_next_message;
  Words diary;
  int connections = 0;
  Error last_cause;
  RpcEndpointRef last_sender;
  std::optional<CallContext> held;
};

RpcOptions Trusting(const Words& networks) {
  return {.gate = runtime::AccessGate::Create(sim::kDefaultUid, networks).value(),
          .mailbox_capacity = 100,
          .max_queued_bytes = 1 << 20};
}

class RpcTest : public testing::Test {
 public:
  RpcTest() {
    server.SetupEndpoint("Recorder", recorder);
    client.SetupEndpoint("Caller", caller);
    EXPECT_EQ(server.Listen({"", 7077}), 7077);
  }

  RpcEndpointRef Dial() { return client.Dial({"alpha", 7077}, "Recorder", nullptr, "Caller"); }

  template <class Response = pb::KeyValue>
  Result<Response> Await(const RpcEndpointRef& ref, Message request, Duration timeout = 30s) {
    std::optional<Result<Response>> outcome;
    const runtime::Handle ask = ref.Ask<Response>(
        std::move(request), [&](Result<Response> reply) { outcome = std::move(reply); }, timeout);
    EXPECT_FALSE(outcome) << "the reply came inside the call";
    EXPECT_TRUE(world.RunUntil([&] { return outcome.has_value(); }));
    return outcome.value();
  }

  // Writes raw bytes to the server, and returns whether it then closed the connection.
  bool IsClosedAfter(const std::string& bytes) {
    std::unique_ptr<runtime::Stream> stream;
    bool closed = false;
    const runtime::Handle dial = client_program.Connect({"alpha", 7077}, [&](auto connected) {
      stream = std::move(connected.value());
      stream->Start({.on_data = [](auto) {}, .on_closed = [&](const Error&) { closed = true; }});
      stream->Write(bytes);
    });
    return world.RunUntil([&] { return closed; }, 10s);
  }

  sim::World world;
  sim::Program& server_program = world.AddMachine("alpha").Start("server");
  sim::Program& client_program = world.AddMachine("beta").Start("client");
  Recorder recorder;
  Recorder caller;
  RpcEnv server{server_program.runtime(), Trusting({"10.0.0.2"})};
  RpcEnv client{client_program.runtime()};
};

enum class Place : uint8_t { kLocal, kRemote };

// Whatever holds here holds for both kinds of ref.
class RefTest : public RpcTest, public testing::WithParamInterface<Place> {
 public:
  RpcEndpointRef ref = GetParam() == Place::kLocal ? server.LocalRef("Recorder") : Dial();
};
INSTANTIATE_TEST_SUITE_P(Places, RefTest, testing::Values(Place::kLocal, Place::kRemote));

TEST_P(RefTest, MessagesComeInOrderBetweenStartAndStop) {
  world.fabric().options().max_segment_bytes = 1;
  ref.Send(Note("one"));
  ref.Send(Note("two"));
  EXPECT_EQ(Await(ref, Note("echo", "\xFF")).value().value(), "\xFF");
  server.StopEndpoint("Recorder");
  ref.Send(Note("late"));
  EXPECT_EQ(Await(ref, Note("echo")).error().message, "there is no endpoint 'Recorder'");
  EXPECT_EQ(recorder.diary, (Words{"start", "one", "two", "stop"}));
}

TEST_P(RefTest, AFailureKeepsItsCodeAndText) {
  const Error error = Await(ref, Note("fail", "no such thing")).error();
  EXPECT_EQ(error.code, ErrorCode::kNotFound);
  EXPECT_EQ(error.message, "no such thing");
}

TEST_P(RefTest, AnAskThatIsDroppedFailsAtOnce) {
  EXPECT_EQ(Await(ref, pb::Address()).error().message,
            "the endpoint did not answer 'kindling.pb.Address'");
  EXPECT_LT(world.now(), 1s);
}

TEST_P(RefTest, AReplyOfAnotherTypeIsAFailure) {
  EXPECT_EQ(Await<pb::Address>(ref, Note("echo")).error().message,
            "unexpected reply of type kindling.pb.KeyValue");
}

TEST_P(RefTest, AnAskTimesOutAndItsLateReplyGoesNowhere) {
  EXPECT_EQ(Await(ref, Note("hold"), 2s).error().code, ErrorCode::kTimeout);
  EXPECT_EQ(world.now(), 2s);
  recorder.held->Reply(Note("late"));
  EXPECT_EQ(Await(ref, Note("echo")).value().key(), "echo");
}

TEST_P(RefTest, DroppingTheHandleCancelsTheCallback) {
  int calls = 0;
  ref.Ask<pb::KeyValue>(Note("echo"), [&](auto) { calls += 1; }).Cancel();
  ref.Ask<pb::KeyValue>(Note("echo"), [&](auto) { calls += 10; }).Detach();
  world.RunFor(1min);
  EXPECT_EQ(calls, 10);
}

TEST_P(RefTest, TheVerifierKnowsTheEndpoints) {
  pb::CheckExistence check;
  check.set_name("Recorder");
  EXPECT_TRUE(Await<pb::Boolean>(ref.Sibling("endpoint-verifier"), check).value().value());
  check.set_name("Other");
  EXPECT_FALSE(Await<pb::Boolean>(ref.Sibling("endpoint-verifier"), check).value().value());
}

TEST_F(RpcTest, TheSenderLeadsBackOverTheSameConnection) {
  Dial().Send(Note("hello"));
  world.RunFor(1s);
  EXPECT_EQ(Await(recorder.last_sender, Note("echo")).value().key(), "echo");
  EXPECT_EQ(recorder.connections, 1);
  EXPECT_EQ(caller.connections, 1);
}

TEST_F(RpcTest, AFullMailboxRefusesLocalMessages) {
  const RpcEndpointRef ref = server.LocalRef("Recorder");
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(ref.Send(Note("fits")));
  EXPECT_FALSE(ref.Send(Note("over")));
  EXPECT_EQ(Await(ref, Note("echo")).error().code, ErrorCode::kUnavailable);
}

TEST_F(RpcTest, AFullMailboxSlowsARemoteSenderAndLosesNothing) {
  const RpcEndpointRef ref = Dial();
  Words expected = {"start"};
  for (int i = 0; i < 5000; ++i)
    ASSERT_TRUE(ref.Send(Note(expected.emplace_back(std::to_string(i)))));
  world.RunFor(1s);
  ref.Disconnect("done");
  world.RunFor(1s);
  expected.emplace_back("disconnected");
  EXPECT_EQ(recorder.diary, expected);
}

// As the HTTP API must reach a master that thousands of workers are reporting to.
TEST_F(RpcTest, ConnectionsThatFillAMailboxLeaveRoomForLocalMessages) {
  const RpcEndpointRef remote = Dial();
  const RpcEndpointRef local = server.LocalRef("Recorder");
  world.RunFor(1s);
  server_program.Pause();
  for (int i = 0; i < 5000; ++i) ASSERT_TRUE(remote.Send(Note("remote")));
  world.RunFor(1s);
  recorder.on_next_message = [&] {
    for (int i = 0; i < 100; ++i) EXPECT_TRUE(local.Send(Note("local")));
  };
  server_program.Resume();
  world.RunFor(1s);
  EXPECT_EQ(std::ranges::count(recorder.diary, "local"), 100);
}

TEST_F(RpcTest, MoreSendersThanOneRoundWakesAllGetTheirTurn) {
  server_program.Pause();
  for (int sender = 0; sender < 700; ++sender) Dial().Send(Note("hello"));
  world.RunFor(1s);
  server_program.Resume();
  world.RunFor(1s);
  EXPECT_EQ(std::ranges::count(recorder.diary, "hello"), 700);
}

TEST_F(RpcTest, AnswersThatNobodyAwaitsTakeNoRoomInTheQueue) {
  const RpcOptions options;
  Dispatcher dispatcher(server.loop(), options);
  const auto channel = std::make_shared<LocalChannel>(server.loop(), dispatcher);
  Recorder slow;
  dispatcher.Add("Slow", slow);
  Words replies;
  const runtime::Handle ask =
      RpcEndpointRef(channel, "Slow", "").Ask<pb::KeyValue>(Note("hold"), [&](auto reply) {
        replies.push_back(reply.value().key());
      });
  world.RunFor(1s);

  // Each packet that is queued holds a share of it.
  const auto peer = std::make_shared<const runtime::Principal>();
  for (uint64_t number = 0; number < 100; ++number) {
    ASSERT_TRUE(dispatcher.Deliver(channel, {.kind = Packet::Kind::kReply,
                                             .request_id = number % 10,
                                             .message = Note(std::to_string(number)),
                                             .caller = peer}));
  }
  EXPECT_EQ(peer.use_count(), 2);
  world.RunFor(1s);
  EXPECT_EQ(replies, Words{"1"});
}

TEST_F(RpcTest, APeerThatReadsNothingIsDisconnected) {
  Dial().Send(Note("hello"));
  world.RunFor(1s);
  client_program.Pause();
  for (int i = 0; i < 30; ++i) recorder.last_sender.Send(Note("bulk", std::string(100'000, 'x')));
  EXPECT_FALSE(recorder.last_sender.is_open());
  EXPECT_TRUE(world.Logged("bytes unread"));
}

TEST_F(RpcTest, ALostConnectionFailsItsAsksAndIsNotRedialled) {
  const RpcEndpointRef ref = Dial();
  const runtime::Handle reset = world.After(
      1s, [&] { world.fabric().Reset(server_program.machine(), client_program.machine()); });
  EXPECT_EQ(Await(ref, Note("hold")).error().code, ErrorCode::kUnavailable);
  EXPECT_FALSE(ref.Send(Note("after")));
  EXPECT_EQ(Await(ref, Note("echo")).error().code, ErrorCode::kUnavailable);
  world.RunFor(1s);
  EXPECT_EQ(recorder.diary, (Words{"start", "disconnected"}));
  EXPECT_EQ(caller.diary, (Words{"start", "disconnected"}));
}

TEST_F(RpcTest, ARefusedDialIsToldApart) {
  EXPECT_EQ(Await(client.Dial({"alpha", 1}, "Recorder"), Note("echo")).error().code,
            ErrorCode::kRefused);
  world.RunFor(1s);
  EXPECT_EQ(caller.last_cause.code, ErrorCode::kRefused);
  EXPECT_EQ(caller.connections, 0);
}

TEST_F(RpcTest, StrangersAreToldWhyAndReachNoEndpoint) {
  RpcEnv remote(world.AddMachine("gamma").Start("stranger").runtime());
  RpcEnv neighbour(server_program.machine().Start("neighbour", 2000).runtime());
  for (RpcEnv* stranger : {&remote, &neighbour}) {
    stranger->Dial({"alpha", 7077}, "Recorder").Send(Note("sneak"));
    const Error error = Await(stranger->Dial({"alpha", 7077}, "Recorder"), Note("echo")).error();
    EXPECT_EQ(error.code, ErrorCode::kDenied);
    EXPECT_NE(error.message.find("spark.kindling.trustedNetworks"), std::string::npos);
  }
  world.RunFor(1min);
  EXPECT_EQ(recorder.diary, Words{"start"});
  EXPECT_EQ(recorder.connections, 0);
}

TEST_F(RpcTest, ADaemonDoesNotListenToAnotherUsersPort) {
  Recorder squatter;
  RpcEnv other(server_program.machine().Start("squatter", 2000).runtime(),
               Trusting({sim::kNetworkBlock}));
  other.SetupEndpoint("Recorder", squatter);
  ASSERT_TRUE(other.Listen({"", 9000}));
  EXPECT_EQ(Await(server.Dial({"alpha", 9000}, "Recorder"), Note("echo")).error().code,
            ErrorCode::kDenied);
}

TEST_F(RpcTest, BadBytesCloseThatOneConnectionWithACause) {
  const RpcEndpointRef bystander = Dial();
  const std::string greeting = std::string(NativeCodec::kMagic) + NativeCodec::kVersion;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\x01", "starts with the byte 0x01"},
      {std::string(NativeCodec::kMagic) + '\x09', "protocol version 9"},
      {greeting + std::string("\0\0\0\1\x7F\0\0\0", 8), "is over the limit of 16777216"},
      {greeting + std::string("\0\0\0\1\0\0\0\0\xFF", 9), "a frame header is malformed"}};
  for (const auto& [bytes, cause] : cases) {
    EXPECT_TRUE(IsClosedAfter(bytes)) << cause;
    EXPECT_TRUE(world.Logged(cause)) << cause;
  }
  EXPECT_FALSE(IsClosedAfter(greeting));
  EXPECT_TRUE(Await(bystander, Note("echo")));
}

TEST_F(RpcTest, AnOversizedAskFailsAndTheConnectionStays) {
  const RpcEndpointRef ref = Dial();
  EXPECT_FALSE(Await(ref, Note("echo", std::string(NativeCodec::kMaxBodyBytes, 'x'))));
  EXPECT_TRUE(Await(ref, Note("echo")));
}

TEST_F(RpcTest, ShutdownDeliversWhatWasSentAndThenTerminates) {
  const RpcEndpointRef ref = Dial();
  ASSERT_TRUE(Await(ref, Note("echo")));
  ref.Send(Note("goodbye"));
  client.Shutdown();
  EXPECT_FALSE(client.terminated());
  client.AwaitTermination();
  world.RunFor(1s);
  EXPECT_EQ(caller.diary, (Words{"start", "stop"}));
  EXPECT_EQ(recorder.diary, (Words{"start", "goodbye", "disconnected"}));
}

TEST_F(RpcTest, RefsAndAsksAreSafeAfterTheirEnvironmentIsGone) {
  auto doomed = std::make_unique<RpcEnv>(client_program.runtime());
  const RpcEndpointRef ref = doomed->Dial({"alpha", 7077}, "Recorder");
  bool called = false;
  const runtime::Handle ask = ref.Ask<pb::KeyValue>(Note("hold"), [&](auto) { called = true; });
  world.RunFor(1s);
  doomed.reset();
  EXPECT_FALSE(ref.Send(Note("after")));
  world.RunFor(1min);
  EXPECT_FALSE(called);
}

}  // namespace
}  // namespace kindling::rpc
