// What the journal relies on, checked alike on the simulator's fake and on a real server.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "kindling/platform/spawn.h"
#include "kindling/zookeeper/client.h"
#include "platform/real_time.h"
#include "sim/world.h"
#include "sim/zookeeper.h"

namespace kindling {
namespace {

using platform::FailsWith;
using platform::Succeeds;
using runtime::ZooKeeper;
using Kind = ZooKeeper::Operation::Kind;

// The server in Spark's jars. It ends when its standard input closes, so also when this test dies.
constexpr const char* kServerScript = R"(
  source ../scripts/environment.sh
  jars=$KINDLING_TEST_SPARK_4/jars folder=$(mktemp -d)
  [[ -d $jars ]] || { echo "no Spark in $jars: run scripts/setup.sh test" >&2; exit 1; }
  printf '%s\n' "dataDir=$folder" "clientPort=$0" clientPortAddress=127.0.0.1 \
    admin.enableServer=false >"$folder/zoo.cfg"
  java -XX:TieredStopAtLevel=1 -cp "$jars/*" org.apache.zookeeper.server.ZooKeeperServerMain \
    "$folder/zoo.cfg" >/dev/null 2>&1 &
  cat
  kill -9 $! && wait 2>/dev/null
  rm -r -- "${folder}"
)";

class RealServer {
 public:
  RealServer() {
    const uint16_t port = port_.number();
    url_ = fmt::format("127.0.0.1:{}", port);
    Properties environment;
    for (const char* name : {"PATH", "HOME", "XDG_CACHE_HOME", "KINDLING_TEST_SPARK_4"}) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets variables
      if (const char* value = std::getenv(name)) environment[name] = value;
    }
    KINDLING_CHECK(pipe2(pipe_.data(), O_CLOEXEC) == 0);
    pid_ = platform::Spawn({.command = {"/bin/bash", "-c", kServerScript, std::to_string(port)},
                            .environment = environment,
                            .descriptors = {{STDIN_FILENO, pipe_[0]}, {STDERR_FILENO, 2}}})
               .value();
  }
  RealServer(const RealServer&) = delete;
  RealServer& operator=(const RealServer&) = delete;
  ~RealServer() {
    close(pipe_[1]);
    waitpid(pid_, nullptr, 0);
  }

  const std::string& url() const { return url_; }

 private:
  platform::ReservedPort port_;  // the JVM takes seconds to bind it
  std::string url_;
  std::array<int, 2> pipe_{};
  pid_t pid_ = 0;
};

enum class Backend : uint8_t { kFake, kReal };

class Contract : public platform::RealTimeTest, public testing::WithParamInterface<Backend> {
 protected:
  void SetUp() override {
    client = Connect();
    // The first call also waits for the server.
    const runtime::Instant deadline = loop.Now() + std::chrono::minutes(2);
    while (Get("none").error().code == ErrorCode::kUnavailable) ASSERT_LT(loop.Now(), deadline);
  }

  std::unique_ptr<ZooKeeper> Connect(
      std::string secret = "first", std::vector<std::string> networks = {},
      std::function<std::vector<std::string>()> cluster_keys = nullptr) {
    if (GetParam() == Backend::kFake) return fake_.Connect(program_);
    static const RealServer server;
    // The first server's name cannot resolve, which must not matter.
    return zookeeper::MakeClient(loop, {.url = "a..b:1, " + server.url() + "/base",
                                        .dir = dir_,
                                        .secret = std::move(secret),
                                        .networks = std::move(networks),
                                        .cluster_keys = std::move(cluster_keys)})
        .value();
  }

  template <class T, class Start>
  Result<T> Call(const Start& start) {
    std::optional<Result<T>> outcome;
    start([&](Result<T> result) { outcome = std::move(result); });
    EXPECT_FALSE(outcome) << "the callback ran inside the call";
    const auto is_done = [&] { return outcome.has_value(); };
    if (GetParam() == Backend::kFake) program_.RunUntil(is_done);
    RunUntil(is_done);
    return std::move(*outcome);
  }

  Result<ZooKeeper::Node> Get(const std::string& path) {
    return Call<ZooKeeper::Node>([&](auto done) { client->Get(path, done); });
  }

  Result<> Commit(std::vector<ZooKeeper::Operation> operations) {
    return Call<void>([&](auto done) { client->Commit(operations, done); });
  }

 private:
  sim::World world_;
  sim::FakeZooKeeper fake_{world_.AddMachine("ensemble")};
  sim::Program& program_ = world_.AddMachine("master").Start("test");
  std::string dir_ = "/spark/" + real.runtime().random.Token();

 protected:
  std::unique_ptr<ZooKeeper> client;
};

TEST_P(Contract, NodesKeepAnyBytesAndCountTheirChanges) {
  EXPECT_TRUE(FailsWith(Get("a"), ErrorCode::kNotFound, "a"));
  const std::string bytes("\0\xff\n", 3);
  ASSERT_TRUE(Succeeds(Commit({{.path = "a"}, {.path = "a/b", .data = bytes}})));
  client = Connect();
  EXPECT_EQ(Get("a").value().data, "");
  EXPECT_EQ(Get("a/b").value().data, bytes);
  EXPECT_EQ(Get("a").value().version, 0);
  ASSERT_TRUE(Succeeds(Commit({{Kind::kSet, "a", "same", 0}})));
  ASSERT_TRUE(Succeeds(Commit({{Kind::kSet, "a", "same", 1}, {Kind::kDelete, "a/b"}})));
  EXPECT_EQ(Get("a").value().version, 2);
  EXPECT_TRUE(FailsWith(Get("a/b"), ErrorCode::kNotFound, "a/b"));
}

TEST_P(Contract, OneFailedOperationUndoesAllAndTheFirstNamesTheCause) {
  ASSERT_TRUE(Succeeds(Commit({{.path = "head", .data = "old"}, {.path = "kept"}})));
  const std::vector<std::pair<ZooKeeper::Operation, ErrorCode>> failures = {
      {{Kind::kSet, "head", "", 7}, ErrorCode::kInUse},
      {{Kind::kCreate, "head"}, ErrorCode::kInUse},
      {{Kind::kCreate, "no/parent"}, ErrorCode::kNotFound},
      {{Kind::kSet, "missing"}, ErrorCode::kNotFound},
      {{Kind::kDelete, "missing"}, ErrorCode::kNotFound}};
  for (const auto& [failing, code] : failures) {
    const Result<> outcome = Commit({{Kind::kSet, "head", "new", 0},
                                     {.path = "added"},
                                     {Kind::kDelete, "kept"},
                                     failing,
                                     {Kind::kDelete, "also-missing"}});
    EXPECT_TRUE(FailsWith(outcome, code, ""));
    EXPECT_EQ(Get("head").value().data, "old");
    EXPECT_EQ(Get("head").value().version, 0);
    EXPECT_TRUE(Get("kept"));
    EXPECT_FALSE(Get("added"));
  }
}

TEST_P(Contract, OfTwoWritersAtOneVersionOneWins) {
  ASSERT_TRUE(Succeeds(Commit({{.path = "head"}})));
  const std::unique_ptr<ZooKeeper> rival = Connect();
  for (int32_t version = 0; version < 20; ++version) {
    std::vector<bool> won;
    const auto race = [&](auto done) {
      for (ZooKeeper* writer : {client.get(), rival.get()}) {
        writer->Commit({{Kind::kSet, "head", "", version}}, [&, done](const Result<>& outcome) {
          won.push_back(outcome.has_value());
          if (won.size() == 2) done(Result<>());
        });
      }
    };
    ASSERT_TRUE(Call<void>(race));
    EXPECT_NE(won[0], won[1]);
  }
}

TEST_P(Contract, RequestsAreLimitedToAMegabyte) {
  const std::string large(990'000, 'x');
  ASSERT_TRUE(Succeeds(Commit({{.path = "large", .data = large}})));
  EXPECT_TRUE(Get("large").value().data == large);
  EXPECT_TRUE(FailsWith(Commit({{.path = "a", .data = large}, {.path = "b", .data = large}}),
                        ErrorCode::kTooLarge, "too long"));
  EXPECT_FALSE(Get("a"));
}

TEST_P(Contract, DestructionSilencesCallbacks) {
  std::exchange(client, Connect())->Get("a", [](const auto&) { ADD_FAILURE(); });
  EXPECT_FALSE(Get("a"));
}

INSTANTIATE_TEST_SUITE_P(ZooKeeper, Contract, testing::Values(Backend::kFake, Backend::kReal));

using Access = Contract;

TEST_P(Access, TrustedNetworksAndSecretsThatWereOnceAdmittedAre) {
  ASSERT_TRUE(Succeeds(Commit({{.path = "head", .data = "private"}})));
  const auto read_with = [&](std::string secret, std::vector<std::string> networks) {
    client = Connect(std::move(secret), std::move(networks));
    return Get("head");
  };
  EXPECT_TRUE(Succeeds(read_with("first", {"::1", "127.0.0.0/8"})));
  EXPECT_EQ(read_with("second", {}).value().data, "private");
  EXPECT_TRUE(FailsWith(read_with("third", {"127.0.0.0/8"}), ErrorCode::kDenied, "ACL"));
  for (const char* secret : {"first", "second"}) EXPECT_TRUE(Succeeds(read_with(secret, {})));
}

TEST_P(Access, TheClusterKeyIsAdmittedUntilItIsRetired) {
  ASSERT_TRUE(Succeeds(Commit({{.path = "head", .data = "from before there were keys"}})));
  auto keys = std::make_shared<std::vector<std::string>>(1, "old");
  client = Connect("first", {}, [keys] { return *keys; });
  ASSERT_TRUE(Succeeds(Get("head")));
  const std::unique_ptr<ZooKeeper> running = std::move(client);

  int newcomers = 0;
  const auto admits = [&](const char* key) {
    client = Connect(fmt::format("newcomer {}", ++newcomers), {},
                     [key] { return std::vector<std::string>{key}; });
    return Get("head").has_value();
  };
  EXPECT_TRUE(admits("old"));
  EXPECT_FALSE(admits("new"));
  *keys = {"new"};
  const runtime::Instant deadline = loop.Now() + std::chrono::minutes(1);
  while (!admits("new")) {
    ASSERT_LT(loop.Now(), deadline);
    RunFor(std::chrono::milliseconds(200));
  }
  EXPECT_FALSE(admits("old"));
}

TEST_P(Access, AMalformedAddressIsNamed) {
  for (const char* url : {"", "/spark", "zk1:port", "zk1:2181/a/../b", "zk 1"}) {
    EXPECT_TRUE(FailsWith(zookeeper::MakeClient(loop, {.url = url}), ErrorCode::kInvalid,
                          "spark.deploy.zookeeper.url"))
        << url;
  }
  EXPECT_EQ(zookeeper::MakeClient(loop, {.url = "a,[::1]:2/b/", .dir = "c/"}).value()->location(),
            "ZooKeeper at a,[::1]:2 (/b/c/kindling)");
}

INSTANTIATE_TEST_SUITE_P(ZooKeeper, Access, testing::Values(Backend::kReal));

}  // namespace
}  // namespace kindling
