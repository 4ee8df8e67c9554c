// The whole service, with its threads, on loopback.
#include "kindling/shuffle/service.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <list>

#include "kindling/base/log.h"
#include "platform/real_time.h"
#include "shuffle/entrance.h"
#include "shuffle/executor_folder.h"

namespace kindling::shuffle {
namespace {

using namespace std::chrono_literals;
using platform::FailsWith;
using Host = std::unique_ptr<runtime::ShuffleHost>;

struct Client {
  explicit Client(platform::File connected) : socket(std::move(connected)) {}
  explicit Client(uint16_t port) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    const auto* any = reinterpret_cast<const sockaddr*>(&address);
    KINDLING_CHECK(connect(socket.descriptor(), any, sizeof address) == 0);
  }

  void Send(std::string_view bytes) const {
    send(socket.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
  // Takes what has come, and says whether the service has closed the connection.
  bool Poll() {
    std::array<char, 65536> buffer{};
    ssize_t count = 0;
    while ((count = recv(socket.descriptor(), buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0) {
      input.append(buffer.data(), static_cast<size_t>(count));
    }
    return count == 0 || errno != EAGAIN;
  }

  platform::File socket{::socket(AF_INET, SOCK_STREAM, 0), {}};
  std::string input;
  size_t taken = 0;
};

class ServiceTest : public platform::RealTimeTest {
 protected:
  ServiceTest() {
    log::SetLevel(log::Level::kOff);
    options.settings.shuffle_threads = 1;
    KINDLING_CHECK(platform::CreateFolders(root / executor.folder));
  }

  Result<Host> TryStart(const std::string& name, const Strings& applications = {}) {
    options.state_folder = root / name;
    KINDLING_ASSIGN(Host host, StartService(loop, metrics.emplace_back(), options));
    host->Adopt(applications, [this] { ++releases; });
    return host;
  }

  Host StartWithExecutor() {
    Host host = TryStart("registry").value();
    EXPECT_TRUE(host->Grant("app", {root / "given"}));
    Client client(host->port());
    EXPECT_FALSE(Ask(client, executor.Registration("app", "0")).failed);
    return host;
  }

  // A closed connection gives a failure with no text.
  Answer Read(Client& client) {
    std::optional<Answer> answer;
    RunUntil([&] {
      if (answer) return true;
      const bool closed = client.Poll();
      javaser::DataInput input(std::string_view(client.input).substr(client.taken));
      Answer next = TakeAnswer(input);
      if (!input.truncated()) {
        client.taken = client.input.size() - input.rest().size();
        answer = std::move(next);
      } else if (closed) {
        answer = Answer{.failed = true};
      }
      return answer.has_value();
    });
    return std::move(*answer);
  }

  Answer Ask(Client& client, const std::string& request) {
    client.Send(request);
    return Read(client);
  }

  Answer Fetch(uint16_t port, const std::string& block) {
    Client client(port);
    const Answer handle = Ask(client, Rpc(0, "app", "0", Strings{block}));
    return handle.failed ? handle : Ask(client, Chunk(StreamOf(handle), 0));
  }

  // Asks for the block so many times, and reads only the stream's handle.
  void Request(Client& client, const std::string& block, int times) {
    const uint64_t stream = StreamOf(Ask(client, Rpc(0, "app", "0", Strings(times, block))));
    std::string requests;
    for (int i = 0; i < times; ++i) requests += (i % 2 == 0 ? Chunk : Streamed)(stream, i);
    client.Send(requests);
  }

  int64_t Metric(const std::string& name) const {
    const std::string text = metrics.back().Render();
    const std::string start = fmt::format("\nkindling_shuffle_{} ", name);
    return static_cast<int64_t>(std::stod(text.substr(text.find(start) + start.size())));
  }

  host::TemporaryFolder root;
  ExecutorFolder executor{root, "given/blockmgr"};
  ServiceOptions options{.address = {"127.0.0.1", 0},
                         .masters = {{"master", 7077}},
                         .gate = runtime::AccessGate::Create(geteuid(), {}).value()};
  std::list<metrics::Registry> metrics;
  int releases = 0;
};

std::string Pattern(size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += std::to_string(bytes.size());
  return bytes;
}

TEST_F(ServiceTest, ClientsThatDoNotReadHoldUpOnlyThemselves) {
  const Strings blocks = {Pattern(300'000), Pattern(15'000), "small"};
  executor.WriteOutput(0, blocks);
  const Host host = StartWithExecutor();
  Client large(host->port());
  Client small(host->port());
  Client endless(host->port());
  Request(large, "shuffle_0_0_0", 100);
  Request(small, "shuffle_0_0_1", 1000);
  Request(endless, "shuffle_0_0_0", 2000);
  EXPECT_EQ(Fetch(host->port(), "shuffle_0_0_2").body, "small");

  for (int i = 0; i < 100; ++i) ASSERT_TRUE(Read(large).body == blocks[0]) << i;
  for (int i = 0; i < 1000; ++i) ASSERT_TRUE(Read(small).body == blocks[1]) << i;
  // No socket buffers 300 MB, which is half of what the last one asked for.
  EXPECT_LT(Metric("blocks_total"), 1101 + 1000);
  EXPECT_EQ(Metric("index_reads_total"), 1);

  endless.socket = {};
  RunUntil([&] { return Metric("connections") == 2; });
}

TEST_F(ServiceTest, AFileThatShrinksWhileItIsSentEndsThatConnection) {
  const std::string path = executor.Write("rdd_0_0", "");
  ASSERT_EQ(truncate(path.c_str(), int64_t{1} << 30), 0);
  const Host host = StartWithExecutor();
  Client client(host->port());
  Request(client, "rdd_0_0", 1);
  RunUntil([&] { return Metric("blocks_total") == 1; });
  executor.Write("rdd_0_0", "short");
  EXPECT_TRUE(Read(client).failed);
  EXPECT_EQ(Fetch(host->port(), "rdd_0_0").body, "short");
}

TEST_F(ServiceTest, AnswersArriveThoughTheClientHasStoppedSendingOrGoesOnWithRubbish) {
  const Host host = StartWithExecutor();
  for (const std::string& rest : {std::string(), std::string(100, 'x')}) {
    Client client(host->port());
    client.Send(Rpc(10, "app", Strings{"0"}) + rest);
    if (rest.empty()) shutdown(client.socket.descriptor(), SHUT_WR);
    EXPECT_FALSE(Read(client).failed);
    RunUntil([&] { return client.Poll(); });
  }
}

TEST_F(ServiceTest, WorkersOfOneClusterShareThePortAndServeForOneThatIsDown) {
  const platform::ReservedPort reserved;  // port 0 is never shared
  options.address.port = reserved.number();
  executor.Write("rdd_0_0", "cached");
  Host owner = TryStart("owner").value();
  Host neighbour = TryStart("neighbour").value();
  ASSERT_TRUE(owner->Grant("app", {root / "given"}));
  owner.reset();
  Client client(options.address.port);
  EXPECT_FALSE(Ask(client, executor.Registration("app", "0")).failed);

  neighbour.reset();
  neighbour = TryStart("neighbour").value();
  EXPECT_EQ(Fetch(options.address.port, "rdd_0_0").body, "cached");
  owner = TryStart("owner", {"app"}).value();
  neighbour.reset();
  EXPECT_EQ(Fetch(options.address.port, "rdd_0_0").body, "cached");

  options.masters = {{"another", 7077}};
  EXPECT_TRUE(FailsWith(TryStart("outsider"), ErrorCode::kInUse, "name the same master"));
  options.address.host = "127.0.0.2";
  EXPECT_TRUE(TryStart("outsider"));
}

TEST_F(ServiceTest, APortThatAnotherProgramHasIsBusy) {
  const auto other = real.runtime().network.Listen(options.address, [](auto) {}).value();
  options.address.port = other->port();
  EXPECT_TRUE(FailsWith(TryStart("registry"), ErrorCode::kInUse, "cannot listen on 127.0.0.1:"));
}

TEST_F(ServiceTest, AnApplicationHoldsDataUntilItsLastFileIsRemoved) {
  Host host = StartWithExecutor();
  executor.WriteOutput(0, {"one"});
  const Strings served = {"rdd_0_0", "shuffle_0_0_0.checksum.ADLER32"};
  for (const std::string& name : served) executor.Write(name, "");
  executor.Write("temp_shuffle_1", "");
  host->OnExecutorEnded({runtime::ProcessKey::Kind::kExecutor, "app", 0});
  host->OnExecutorEnded({runtime::ProcessKey::Kind::kExecutor, "never-registered", 0});
  EXPECT_EQ(host->Holders(), (Strings{"app", "never-registered"}));
  RunUntil([&] { return releases == 1; });
  EXPECT_EQ(host->Holders(), Strings{"app"});
  EXPECT_FALSE(executor.Has("temp_shuffle_1"));
  for (const std::string& name : served) EXPECT_TRUE(executor.Has(name));

  ASSERT_TRUE(host->Grant("ended-meanwhile", {root / "given"}));
  host.reset();
  host = TryStart("registry", {"app"}).value();
  EXPECT_EQ(host->Holders(), Strings{"app"});
  EXPECT_FALSE(root.Has("registry/ended-meanwhile"));
  EXPECT_EQ(Fetch(host->port(), "shuffle_0_0_0").body, "one");

  Client driver(host->port());
  Ask(driver, Rpc(7, "app", "0", Strings{"rdd_0_0", "shuffle_0_0_0.data", "shuffle_0_0_0.index"}));
  RunUntil([&] { return releases == 2; });
  EXPECT_TRUE(host->Holders().empty());
}

TEST_F(ServiceTest, LeftoversStayIfTheOperatorWantsThem) {
  options.settings.cleanup_after_executor_exit = false;
  const Host host = StartWithExecutor();
  executor.Write("temp_shuffle_1", "");
  host->OnExecutorEnded({runtime::ProcessKey::Kind::kExecutor, "app", 0});
  RunUntil([&] { return releases == 1; });
  EXPECT_TRUE(executor.Has("temp_shuffle_1"));
}

// Callers from other machines, as the gate would see them.
class StrangerTest : public ServiceTest {
 protected:
  StrangerTest() {
    options.gate = runtime::AccessGate::Create(geteuid(), Strings{"10.0.0.1"}).value();
    options.security.secrets = [] { return Strings{"secret"}; };
    options.lobby = {.connections = 4, .time = 1h};
  }

  Client Call(const std::string& from) {
    if (!entrance) entrance.emplace(loop, options, store, 10);
    std::array<int, 2> ends{};
    KINDLING_CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0);
    entrance->Accept({ends[0], {}}, {.address = {from, 50000}});
    return Client({ends[1], {}});
  }
  bool IsServed(Client& client) { return Ask(client, lookup).body == Message(11, 0, 0, 0); }

  const std::string lookup = Rpc(10, "app", Strings{});
  Store store{root / "registry", {}};
  std::optional<Entrance> entrance;
};

TEST_F(StrangerTest, IsToldWhatToDoAndGetsNothingMore) {
  Client stranger = Call("10.0.0.2");
  const Answer refusal = Ask(stranger, lookup + lookup);
  EXPECT_TRUE(refusal.failed);
  EXPECT_NE(refusal.body.find("spark.kindling.trustedNetworks"), std::string::npos) << refusal.body;
  EXPECT_EQ(Read(stranger).body, "");
  EXPECT_EQ(store.totals.refused_connections.value(), 1);
  // It does not close its end, and goes on sending.
  RunUntil([&] {
    stranger.Send(std::string(4096, 'x'));
    return entrance->connection_count() == 0;
  });
}

TEST_F(StrangerTest, ACrowdOfThemKeepsNobodyOut) {
  Client early = Call("10.0.0.1");
  std::list<Client> crowd;
  for (int i = 0; i < 50; ++i) {
    crowd.push_back(Call("10.0.0.2"));
    RunUntil([&] { return entrance->connection_count() <= 5; });
  }
  EXPECT_TRUE(crowd.front().Poll());
  EXPECT_FALSE(crowd.back().Poll());
  Client late = Call("10.0.0.1");
  EXPECT_TRUE(IsServed(early) && IsServed(late));
}

TEST_F(StrangerTest, OneThatSaysNothingIsDroppedAtTheDeadline) {
  options.lobby.time = 20ms;
  Client trusted = Call("10.0.0.1");
  Client silent = Call("10.0.0.2");
  RunUntil([&] { return silent.Poll(); });
  EXPECT_TRUE(IsServed(trusted));
}

TEST_F(StrangerTest, OneThatProvesTheSecretLeavesTheLobby) {
  pb::SparkAuthentication how;
  how.set_scheme(pb::SparkAuthentication::SASL);
  how.set_secret_id(sparkwire::SecretId("secret"));
  const auto security = sparkwire::TransportSecurity::Dialling(options.security, how).value();
  Client client = Call("10.0.0.2");
  RunUntil([&] {
    client.Send(security->TakeOutput());
    client.Poll();
    if (!client.input.empty()) KINDLING_CHECK(security->Receive(std::exchange(client.input, {})));
    return security->state() == sparkwire::TransportSecurity::State::kProven;
  });
  EXPECT_EQ(Ask(client, lookup).body, "a client of 'sparkSaslUser' may not act for app");
  bool told = false;
  loop.PostFromAnyThread([&] { told = true; });
  RunUntil([&] { return told; });

  std::list<Client> crowd;
  for (int i = 0; i < 5; ++i) crowd.push_back(Call("10.0.0.2"));
  EXPECT_TRUE(crowd.front().Poll());
  EXPECT_FALSE(Ask(client, Rpc(10, "sparkSaslUser", Strings{})).failed);
}

}  // namespace
}  // namespace kindling::shuffle
