#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

#include "kindling/platform/file.h"
#include "kindling/platform/host_name.h"
#include "platform/peer_lookup.h"
#include "platform/real_time.h"

namespace {
std::atomic<bool> name_service_hangs = false;
bool out_of_descriptors = false;
int failed_accepts = 0;
}  // namespace

// Lowering the real limit would also starve the sanitizers.
extern "C" int accept4(int socket, sockaddr* address, socklen_t* size, int flags) {
  if (!out_of_descriptors)
    return static_cast<int>(syscall(SYS_accept4, socket, address, size, flags));
  ++failed_accepts;
  errno = EMFILE;
  return -1;
}

// The name service of these tests: "twice.test" is two loopback addresses, and no other name is
// known, so that nothing leaves the machine.
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** list) {
  static const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, __func__));
  addrinfo numeric = *hints;
  numeric.ai_flags |= AI_NUMERICHOST;
  if ((hints->ai_flags & AI_NUMERICHOST) != 0) return real(name, service, hints, list);
  name_service_hangs.wait(true);
  if (std::string_view(name) != "twice.test") return real(name, service, &numeric, list);
  real("127.0.0.2", service, &numeric, list);
  return real("127.0.0.3", service, &numeric, &(*list)->ai_next);
}

namespace kindling::platform {
namespace {

using namespace std::chrono_literals;
using runtime::Stream;
using Dialled = Result<std::unique_ptr<Stream>>;

std::vector<std::string> OpenDescriptors() { return *ListFolder("/proc/self/fd"); }

using LoopTest = RealTimeTest;

TEST_F(LoopTest, RunsTasksInOrderAndTimersByDeadline) {
  std::string order;
  const runtime::Instant start = loop.Now();
  loop.After(30ms, [&] { order += "z"; }).Detach();
  const auto never = loop.After(Duration::max(), [&] { order += "!"; });
  loop.Post([&] {
    order += "a";
    loop.Post([&] { order += "c"; });
  });
  loop.Post([&] { order += "b"; });
  EXPECT_EQ(order, "");
  RunUntil([&] { return order.size() == 4; });
  std::erase(order, 'z');
  EXPECT_EQ(order, "abc");
  EXPECT_GE(loop.Now() - start, 30ms);
}

TEST_F(LoopTest, ATimerThatIsAlreadyDueCanStillBeCancelled) {
  int fired = 0;
  std::array<runtime::Handle, 2> timers;
  for (runtime::Handle& timer : timers) {
    timer = loop.After(0ms, [&] {
      ++fired;
      timers = {};
    });
  }
  RunUntil([&] { return fired > 0; });
  RunFor(10ms);
  EXPECT_EQ(fired, 1);
}

TEST_F(LoopTest, StuckWorkAndLookupsHoldUpNoOtherWork) {
  name_service_hangs = true;
  int finished = 0;
  for (int i = 0; i < 200; ++i) {
    loop.Offload([] { name_service_hangs.wait(true); }, [&] { ++finished; });
  }
  for (int i = 0; i < 100; ++i) {
    real.runtime().network.Connect({"unknown.test", 1}, [&](Dialled) { ++finished; }).Detach();
  }
  EXPECT_EQ(Await<int>([&](auto done) { runtime::Compute(loop, [] { return 7; }, done); }), 7);
  EXPECT_EQ(finished, 0);
  name_service_hangs = false;
  name_service_hangs.notify_all();
  RunUntil([&] { return finished == 300; });
}

TEST_F(LoopTest, WatchesADescriptorWhileItStaysReadable) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const File reader(ends[0], {});
  ASSERT_TRUE(File(ends[1], {}).Write("abc"));
  std::string seen;
  runtime::Handle watch = loop.WatchReadable(ends[0], [&] {
    char next = '.';
    if (read(ends[0], &next, 1) == 0) watch.Cancel();
    seen += next;
  });
  RunUntil([&] { return seen.size() >= 4; });
  RunFor(10ms);
  EXPECT_EQ(seen, "abc.");
  EXPECT_NE(fcntl(ends[0], F_GETFD), -1);
}

TEST_F(LoopTest, DeliversSignalsUntilTheHandleIsDropped) {
  int arrivals = 0;
  runtime::Handle watch = loop.OnSignal(SIGUSR1, [&] { ++arrivals; });
  for (const int expected : {1, 2}) {
    raise(SIGUSR1);
    RunUntil([&] { return arrivals == expected; });
  }
  watch.Cancel();
  EXPECT_EQ(signal(SIGUSR1, SIG_DFL), SIG_DFL);
}

// A stream and all that it has delivered.
struct End {
  explicit End(std::unique_ptr<Stream> connected) : stream(std::move(connected)) {
    stream->Start({.on_data = [this](std::string_view bytes) { received += bytes; },
                   .on_closed = [this](const Error& cause) { closed = cause; },
                   .on_drained = [this] { ++drains; }});
  }

  std::unique_ptr<Stream> stream;
  std::string received;
  std::optional<Error> closed;
  int drains = 0;
};

// Far more than the kernel buffers, and with no period that a chunk size could share.
std::string LargeText() {
  std::string text;
  for (int i = 0; text.size() < (size_t{24} << 20); ++i)
    text += std::string(999, 'x') + std::to_string(i);
  return text;
}

File BoundSocket(const HostPort& address) {
  const SocketAddress local = *SocketAddress::FromNumeric(address);
  File file(socket(local.family(), SOCK_STREAM, 0), {});
  const int on = 1;
  setsockopt(file.descriptor(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  EXPECT_EQ(bind(file.descriptor(), local.get(), local.size()), 0);
  return file;
}

HostPort AddressOf(const File& socket) {
  return SocketAddress::LocalEnd(socket.descriptor())->ToHostPort();
}

void ConnectSocket(const File& socket, const HostPort& address) {
  const SocketAddress remote = *SocketAddress::FromNumeric(address);
  EXPECT_EQ(connect(socket.descriptor(), remote.get(), remote.size()), 0);
}

class NetworkTest : public RealTimeTest {
 protected:
  uint16_t Listen(const std::string& host = "127.0.0.1", uint16_t port = 0) {
    listener = *network.Listen({host, port}, [this](auto s) { accepted.push_back(std::move(s)); });
    return listener->port();
  }

  Dialled Dial(const HostPort& address) {
    return Await<Dialled>([&](auto done) { return network.Connect(address, done); });
  }

  std::unique_ptr<Stream> Accept() {
    RunUntil([&] { return !accepted.empty(); });
    auto stream = std::move(accepted.front());
    accepted.erase(accepted.begin());
    return stream;
  }

  void ConnectPair() {
    client.emplace(*Dial({"127.0.0.1", Listen()}));
    server.emplace(Accept());
  }

  runtime::Network& network = real.runtime().network;
  std::unique_ptr<runtime::Listener> listener;
  std::vector<std::unique_ptr<Stream>> accepted;
  std::optional<End> client;
  std::optional<End> server;
};

TEST_F(NetworkTest, APausedReaderHoldsBackTheWriterAndLosesNothing) {
  ConnectPair();
  client->stream->Write("direct ");
  EXPECT_EQ(client->stream->queued_bytes(), 0U);
  server->stream->PauseReads();
  const std::string large = LargeText();
  for (const std::string& part : {large, std::string("a"), std::string("b")})
    client->stream->Write(part);
  RunFor(20ms);
  EXPECT_EQ(server->received, "");
  EXPECT_GT(client->stream->queued_bytes(), 0U);
  server->stream->ResumeReads();
  RunUntil([&] { return server->received.size() == large.size() + 9; });
  EXPECT_TRUE(server->received == "direct " + large + "ab");
  EXPECT_EQ(client->drains, 1);
  EXPECT_EQ(client->stream->queued_bytes(), 0U);
}

TEST_F(NetworkTest, CloseDeliversTheQueueEvenWithInputUnread) {
  ConnectPair();
  const std::string large = LargeText();
  client->stream->Write("never read");
  server->stream->Write(large);
  server->stream->Close();
  RunUntil([&] { return client->closed && server->closed; });
  EXPECT_TRUE(client->received == large);
  EXPECT_EQ(server->received, "");
}

TEST_F(NetworkTest, CloseEndsAlthoughThePeerNeverReads) {
  ConnectPair();
  client->stream->PauseReads();
  server->stream->Write(LargeText());
  server->stream->Close();
  RunUntil([&] { return server->closed.has_value(); });
  EXPECT_FALSE(client->closed);
}

TEST_F(NetworkTest, APausedWriterLearnsThatItsPeerIsGone) {
  ConnectPair();
  server->stream->PauseReads();
  server->stream->Write(LargeText());
  client.reset();
  RunUntil([&] { return server->closed.has_value(); });
  EXPECT_EQ(server->closed->code, ErrorCode::kUnavailable);
}

TEST_F(NetworkTest, ThePeersLastWordsSurviveAFailedWrite) {
  ConnectPair();
  server->stream->Write("goodbye");
  server.reset();
  for (int i = 0; i < 3; ++i) client->stream->Write("hello?");
  RunUntil([&] { return client->closed.has_value(); });
  EXPECT_EQ(client->received, "goodbye");
}

TEST_F(NetworkTest, AHandlerMayHandOverOrDestroyItsStream) {
  client.emplace(*Dial({"127.0.0.1", Listen()}));
  auto stream = Accept();
  std::string seen;
  stream->Start({.on_data = [&](std::string_view first) {
    stream->Start({.on_data = [&](std::string_view second) {
      stream.reset();
      seen += fmt::format("second:{}", second);
    }});
    seen += fmt::format("first:{} ", first);
    client->stream->Write("2");
  }});
  client->stream->Write("1");
  RunUntil([&] { return client->closed.has_value(); });
  EXPECT_EQ(seen, "first:1 second:2");
}

TEST_F(NetworkTest, ErrorsTellABusyPortARefusalAndAnUnknownNameApart) {
  const uint16_t port = Listen();
  EXPECT_TRUE(FailsWith(network.Listen({"127.0.0.1", port}, {}), ErrorCode::kInUse,
                        fmt::format("127.0.0.1:{}", port)));
  EXPECT_TRUE(FailsWith(Dial({"twice.test", port}), ErrorCode::kRefused, "twice.test"));
  EXPECT_TRUE(FailsWith(Dial({"unknown.test", port}), ErrorCode::kUnavailable, "cannot resolve"));
}

TEST_F(NetworkTest, ANameIsBoundOnAllItsAddressesAndDialledOnEach) {
  uint16_t port = Listen("twice.test");
  EXPECT_TRUE(Succeeds(Dial({"127.0.0.2", port})));
  EXPECT_TRUE(Succeeds(Dial({"127.0.0.3", port})));
  port = Listen("127.0.0.3");
  EXPECT_EQ(Dial({"twice.test", port}).value()->peer().address, (HostPort{"127.0.0.3", port}));
}

TEST_F(NetworkTest, ASilentAddressDoesNotHideTheNext) {
  const File silent = BoundSocket({"127.0.0.2", 0});
  listen(silent.descriptor(), 0);
  const File fills_backlog = BoundSocket({"127.0.0.1", 0});
  ConnectSocket(fills_backlog, AddressOf(silent));
  const uint16_t port = Listen("127.0.0.3", AddressOf(silent).port);
  EXPECT_EQ(Dial({"twice.test", port}).value()->peer().address.host, "127.0.0.3");
}

TEST_F(NetworkTest, ADroppedDialIsNeverAnswered) {
  const uint16_t port = Listen("127.0.0.2");
  for (const char* host : {"127.0.0.2", "twice.test"}) {
    network.Connect({host, port}, [](Dialled) { ADD_FAILURE(); }).Cancel();
  }
  RunFor(20ms);
  EXPECT_TRUE(accepted.empty());
}

TEST_F(NetworkTest, NoDescriptorOutlivesExec) {
  const auto before = OpenDescriptors();
  RealRuntime other;
  const runtime::Handle signal = other.loop().OnSignal(SIGUSR1, [] {});
  ConnectPair();
  int checked = 0;
  for (const std::string& name : OpenDescriptors()) {
    if (std::ranges::contains(before, name)) continue;
    EXPECT_NE(fcntl(std::stoi(name), F_GETFD), 0) << name;
    ++checked;
  }
  EXPECT_GE(checked, 3);
}

TEST_F(NetworkTest, AcceptsAgainOnceDescriptorsAreFree) {
  const File caller = BoundSocket({"127.0.0.1", 0});
  ConnectSocket(caller, {"127.0.0.1", Listen()});
  out_of_descriptors = true;
  RunUntil([] { return failed_accepts > 0; });
  const runtime::Instant start = loop.Now();
  RunUntil([] { return failed_accepts > 3; });
  out_of_descriptors = false;
  EXPECT_GE(loop.Now() - start, 50ms);  // it did not spin
  EXPECT_EQ(Accept()->peer().address, AddressOf(caller));
}

TEST_F(NetworkTest, BothEndsKnowTheirPeersUserInBothFamilies) {
  // The mapped form makes a dual-stack socket that only loopback can reach.
  for (const auto& [bind, dial] : {std::pair("::ffff:127.0.0.1", "127.0.0.1"), {"::1", "::1"}}) {
    const auto caller = *Dial({dial, Listen(bind)});
    const auto callee = Accept();
    for (Stream* stream : {caller.get(), callee.get()}) {
      EXPECT_EQ(stream->peer().address.host, dial);
      EXPECT_TRUE(stream->peer().on_this_machine);
      EXPECT_EQ(stream->peer().uid, geteuid());
    }
  }
}

TEST_F(NetworkTest, ACalleeHasNoUserUntilItAccepts) {
  const File door = BoundSocket({"127.0.0.1", 0});
  listen(door.descriptor(), 1);
  const auto stream = *Dial(AddressOf(door));
  EXPECT_EQ(stream->peer().uid, std::nullopt);
  const File taken(accept(door.descriptor(), nullptr, nullptr), {});
  EXPECT_EQ(stream->peer().uid, geteuid());
}

TEST_F(NetworkTest, AClosedCallerHasNoUser) {
  ConnectSocket(BoundSocket({"127.0.0.1", 0}), {"127.0.0.1", Listen()});
  EXPECT_EQ(Accept()->peer().uid, std::nullopt);
}

TEST_F(NetworkTest, WhoeverTakesOverACallersPortDoesNotVouchForIt) {
  const HostPort address{"127.0.0.1", Listen()};
  const ReservedPort reserved;
  const HostPort callers_port{"127.0.0.1", reserved.number()};
  File caller = BoundSocket(callers_port);
  ConnectSocket(caller, address);
  const auto stream = Accept();
  const linger reset{.l_onoff = 1};
  setsockopt(caller.descriptor(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  caller = {};

  File successor = BoundSocket(callers_port);
  listen(successor.descriptor(), 1);
  EXPECT_EQ(stream->peer().uid, std::nullopt);
  successor = {};
  successor = BoundSocket(callers_port);
  ConnectSocket(successor, address);
  EXPECT_EQ(stream->peer().uid, std::nullopt);
  EXPECT_EQ(Accept()->peer().uid, geteuid());
}

TEST_F(NetworkTest, AnotherUserIsSeenAsSuchAndNeverAsRoot) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can be a second user";
  constexpr uid_t kStranger = 54321;
  const SocketAddress address = *SocketAddress::FromNumeric({"127.0.0.1", Listen()});
  const pid_t child = fork();
  if (child == 0) {
    if (setuid(kStranger) != 0) _exit(1);
    for (int i = 0; i < 2; ++i) {
      if (connect(socket(AF_INET, SOCK_STREAM, 0), address.get(), address.size()) != 0) _exit(1);
    }
    alarm(120);
    pause();
  }
  EXPECT_EQ(Accept()->peer().uid, kStranger);
  const auto second = Accept();
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  EXPECT_EQ(second->peer().uid, std::nullopt);
}

TEST(PeerLookupTest, AnAddressOfAnotherMachineIsNotOurs) {
  // Only the routing table is asked.
  EXPECT_FALSE(IsOwnAddress(*SocketAddress::FromNumeric({"203.0.113.9", 1})));
  EXPECT_FALSE(IsOwnAddress(*SocketAddress::FromNumeric({"2001:db8::9", 1})));
  EXPECT_TRUE(IsOwnAddress(*SocketAddress::FromNumeric({DefaultHost(), 1})));
}

}  // namespace
}  // namespace kindling::platform
