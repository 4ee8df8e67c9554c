// Who a connection is from, and what that lets through.
#include <gtest/gtest.h>

#include <optional>

#include "kindling/pb/query.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/submission.pb.h"
#include "kindling/rpc/caller.h"
#include "kindling/rpc/env.h"
#include "kindling/runtime/lobby.h"
#include "rpc/native_codec.h"
#include "sim/world.h"

namespace kindling::rpc {
namespace {

using namespace std::chrono_literals;
using runtime::Principal;
using runtime::Proof;
using runtime::Role;

// Answers every ask with who it is from.
class Mirror : public RpcEndpoint {
  void ReceiveAndReply(const Message& /*request*/, const CallContext& call) override {
    call.Reply(ToCaller(call.caller()));
  }
};

// Our framing after a handshake: a zero byte and the password, which the other side repeats.
class PasswordCodec final : public Codec {
 public:
  PasswordCodec(char own, std::string output) : own_(own), output_(std::move(output)) {}

  void Feed(std::string_view bytes) override {
    for (; heard_.size() < 2 && !bytes.empty(); bytes.remove_prefix(1)) heard_ += bytes.front();
    framing_.Feed(bytes);
  }
  Result<std::optional<Packet>> Next() override { return framing_.Next(); }
  Result<std::string> Encode(const Packet& packet) override {
    KINDLING_ASSIGN(const std::string bytes, framing_.Encode(packet));
    return TakeOutput() + bytes;
  }
  std::string TakeOutput() override { return std::exchange(output_, {}); }
  Proof proof() const override {
    return heard_.size() == 2 && heard_[1] == own_ ? Proof::kJobSecret : Proof::kNone;
  }

 private:
  char own_;
  std::string output_;
  std::string heard_;
  NativeCodec framing_;
};

std::unique_ptr<Codec> WithPassword(char password) {
  return std::make_unique<PasswordCodec>(password, std::string{'\0', password});
}

class GateTest : public testing::Test {
 public:
  GateTest() {
    server.SetupEndpoint("Mirror", mirror);
    server.ServeSpark([] { return WithPassword('s'); });
    EXPECT_TRUE(server.Listen(address));
  }

  RpcOptions Options() {
    const auto verify = [](std::string_view token) -> Result<Principal> {
      if (token != "good") return Fail(ErrorCode::kDenied, "unknown token");
      return Principal{"alice", Role::kSubmitter, Proof::kToken, "id"};
    };
    const auto confirm = [this](const std::string& /*id*/) -> Result<> {
      if (revoked) return Fail(ErrorCode::kDenied, "revoked");
      return {};
    };
    return {
        .gate = runtime::AccessGate::Create(sim::kDefaultUid, {})->WithTokens({verify, confirm}),
        .lobby = {.connections = 4}};
  }

  Result<Principal> Ask(const RpcEndpointRef& ref, Message request = pb::GetCluster()) {
    std::optional<Result<pb::Caller>> outcome;
    const runtime::Handle ask = ref.Ask<pb::Caller>(
        std::move(request), [&](Result<pb::Caller> reply) { outcome = std::move(reply); });
    EXPECT_TRUE(world.RunUntil([&] { return outcome.has_value(); }));
    return outcome->transform(ToPrincipal);
  }

  sim::World world;
  sim::Machine& alpha = world.AddMachine("alpha");
  sim::Program& afar = world.AddMachine("beta").Start("afar");
  const HostPort address{"alpha", 7077};
  bool revoked = false;
  Mirror mirror;
  RpcEnv server{alpha.Start("server").runtime(), Options()};
};

TEST_F(GateTest, ATokenAloneDecidesWhoACallerIs) {
  for (sim::Program* program : {&afar, &alpha.Start("own")}) {
    RpcEnv holder(program->runtime(), {.token = "good"});
    const RpcEndpointRef ref = holder.Dial(address, "Mirror");
    EXPECT_EQ(Ask(ref)->name, "alice");
    EXPECT_EQ(Ask(ref, pb::RemoveWorker()).error().code, ErrorCode::kDenied);
    EXPECT_EQ(Ask(ref, pb::Boolean()).error().code, ErrorCode::kDenied);  // it has no role
    EXPECT_TRUE(ref.is_open());
    RpcEnv guesser(program->runtime(), {.token = "bad"});
    EXPECT_EQ(Ask(guesser.Dial(address, "Mirror")).error().message, "unknown token");
  }
}

TEST_F(GateTest, ATokenLiftsTheLimitOnBytesForWhatFollowsAtOnce) {
  pb::RequestSubmitDriver large;
  large.set_idempotency_key(std::string(1 << 20, 'x'));
  RpcEnv holder(afar.runtime(), {.token = "good"});
  EXPECT_TRUE(Ask(holder.Dial(address, "Mirror"), large));
  RpcEnv stranger(afar.runtime());
  EXPECT_EQ(Ask(stranger.Dial(address, "Mirror"), large).error().code, ErrorCode::kUnavailable);
}

TEST_F(GateTest, OnlyADaemonSpeaksForOthers) {
  const Principal boss{.name = "boss", .role = Role::kAdmin};
  RpcEnv own(alpha.Start("own").runtime());
  EXPECT_EQ(Ask(own.Dial(address, "Mirror"))->proof, Proof::kLocalUser);
  EXPECT_EQ(Ask(own.Dial(address, "Mirror").For(boss))->name, "boss");
  EXPECT_FALSE(Ask(own.Dial(address, "Mirror").For(boss), pb::Boolean()));
  EXPECT_FALSE(Ask(server.LocalRef("Mirror").For({})));
  RpcEnv holder(afar.runtime(), {.token = "good"});
  EXPECT_EQ(Ask(holder.Dial(address, "Mirror").For(boss))->name, "alice");
}

TEST_F(GateTest, ARevokedTokenIsRefusedAtOnceAndItsConnectionClosed) {
  RpcEnv holder(afar.runtime(), {.token = "good"});
  const RpcEndpointRef ref = holder.Dial(address, "Mirror");
  const Principal alice = Ask(ref).value();
  world.RunFor(1min);
  ASSERT_TRUE(ref.is_open());
  revoked = true;
  EXPECT_EQ(Ask(server.LocalRef("Mirror").For(alice)).error().message, "revoked");
  world.RunFor(2s);
  EXPECT_FALSE(ref.is_open());
}

TEST_F(GateTest, ASecretProvenInsideAProtocolMakesASubmitter) {
  RpcEnv job(afar.runtime());
  const Result<Principal> proven = Ask(job.Dial(address, "Mirror", WithPassword('s')));
  EXPECT_EQ(proven->role, Role::kSubmitter);
  EXPECT_EQ(proven->name, runtime::kJobSecretName);
  EXPECT_EQ(Ask(job.Dial(address, "Mirror", WithPassword('x'))).error().code, ErrorCode::kDenied);
}

// Keeps the way back to whoever has dialled it.
class Callee : public RpcEndpoint {
 public:
  void Receive(const Message& /*message*/, const RpcEndpointRef& sender) override {
    back = sender.Sibling("Mirror");
  }
  std::optional<RpcEndpointRef> back;
};

TEST_F(GateTest, ADriverThatWasDialledHasOnlyTheRightsThatItProves) {
  Callee callee;
  const std::vector<std::string> all = {sim::kNetworkBlock};
  RpcEnv driver(afar.runtime(), {.gate = *runtime::AccessGate::Create(0, all)});
  driver.SetupEndpoint("Driver", callee);
  ASSERT_TRUE(driver.Listen({"", 4000}));
  for (const auto& [password, role] : {std::pair('x', Role::kViewer), {'s', Role::kSubmitter}}) {
    driver.ServeSpark([password] { return WithPassword(password); });
    callee.back.reset();
    server.Dial({"beta", 4000}, "Driver", WithPassword('s')).Send(pb::Boolean());
    ASSERT_TRUE(world.RunUntil([&] { return callee.back.has_value(); }));
    EXPECT_EQ(Ask(*callee.back)->role, role);
  }
}

TEST_F(GateTest, StrangersHaveFewPlacesAndLittleTime) {
  RpcEnv stranger(afar.runtime());
  RpcEnv own(alpha.Start("own").runtime());
  const RpcEndpointRef own_silent = own.Dial(address, "Mirror");
  std::vector<RpcEndpointRef> silent(20);
  for (RpcEndpointRef& ref : silent) ref = stranger.Dial(address, "Mirror");
  world.RunFor(1s);
  EXPECT_EQ(std::ranges::count_if(silent, &RpcEndpointRef::is_open), 4);
  RpcEnv holder(afar.runtime(), {.token = "good"});
  EXPECT_TRUE(Ask(holder.Dial(address, "Mirror")));
  world.RunFor(10s);
  EXPECT_EQ(std::ranges::count_if(silent, &RpcEndpointRef::is_open), 0);
  EXPECT_TRUE(Ask(own_silent));
}

TEST_F(GateTest, TheHostWithTheMostPlacesLosesItsOldest) {
  runtime::Lobby lobby(afar.runtime().loop, {.connections = 3});
  std::vector<int> expelled;
  std::vector<runtime::Handle> places;
  for (const char* host : {"slow", "flood", "flood", "flood", "flood", "other", "another"}) {
    places.push_back(lobby.Enter(host, [&, number = static_cast<int>(places.size())](const Error&) {
      expelled.push_back(number);
    }));
  }
  EXPECT_EQ(expelled, (std::vector{1, 2, 3, 0}));
}

}  // namespace
}  // namespace kindling::rpc
