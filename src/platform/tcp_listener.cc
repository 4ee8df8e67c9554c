#include "platform/tcp_listener.h"

#include <cerrno>
#include <limits>
#include <list>
#include <vector>

#include "kindling/base/log.h"
#include "kindling/platform/socket_listener.h"
#include "platform/peer_lookup.h"
#include "platform/socket_address.h"
#include "platform/tcp_stream.h"

namespace kindling::platform {
namespace {

constexpr auto kAcceptPause = std::chrono::milliseconds(50);
constexpr auto kWarningInterval = std::chrono::minutes(1);
constexpr int kAcceptsPerTurn = 64;
constexpr int kFreePortTries = 20;

using Adopt = std::function<Result<>(File socket, const SocketAddress& remote)>;

// Fails with kNotFound if this machine lacks the address or its family.
Result<File> Bind(const SocketAddress& address, PortUse use) {
  File file(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), {});
  const int socket = file.descriptor();
  if (socket >= 0) {
    const int on = 1;
    const int off = 0;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (use == PortUse::kShared) setsockopt(socket, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
    setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    // The kernel lowers the backlog to net.core.somaxconn.
    if (bind(socket, address.get(), address.size()) == 0 &&
        listen(socket, std::numeric_limits<int>::max()) == 0) {
      return file;
    }
  }
  const int error_number = errno;
  const HostPort text = address.ToHostPort();
  if (error_number == EADDRNOTAVAIL || error_number == EAFNOSUPPORT) {
    return Fail(ErrorCode::kNotFound, "{} is not an address of this machine", text.host);
  }
  return FailWithErrno("bind", error_number);
}

struct Bound {
  std::vector<File> sockets;
  uint16_t port = 0;
};

Result<Bound> BindAll(const std::vector<SocketAddress>& addresses, PortUse use) {
  Bound bound{.port = addresses.front().port()};
  Error absent;
  for (SocketAddress address : addresses) {
    address.set_port(bound.port);
    auto socket = Bind(address, use);
    if (!socket) {
      if (socket.error().code != ErrorCode::kNotFound) return Failure(socket.error());
      absent = socket.error();
      continue;
    }
    bound.port = SocketAddress::LocalEnd(socket->descriptor()).value_or(address).port();
    bound.sockets.push_back(std::move(*socket));
  }
  if (bound.sockets.empty()) return Failure(absent);
  return bound;
}

Result<Bound> BindHost(const HostPort& address, PortUse use) {
  if (address.host.empty()) {
    auto both_families = BindHost({"::", address.port}, use);
    if (both_families || both_families.error().code != ErrorCode::kNotFound) return both_families;
    return BindHost({"0.0.0.0", address.port}, use);
  }
  KINDLING_ASSIGN(const auto addresses, SocketAddress::Resolve(address));
  auto bound = BindAll(addresses, use);
  // A port that was free on the first address may be taken on the second.
  for (int tries = 1; address.port == 0 && !bound && tries < kFreePortTries; ++tries) {
    bound = BindAll(addresses, use);
  }
  return bound;
}

class TcpListener final : public runtime::Listener {
 public:
  TcpListener(AsioLoop& loop, uint16_t port, Adopt on_accept)
      : loop_(loop), port_(port), on_accept_(std::make_shared<Adopt>(std::move(on_accept))) {}

  uint16_t port() const override { return port_; }

  Result<> Add(File socket) {
    KINDLING_ASSIGN(auto poller, loop_.Poll(socket.descriptor()));
    Await(entrances_.emplace_back(std::move(socket), std::move(poller)));
    return {};
  }

 private:
  struct Entrance {
    File socket;
    std::unique_ptr<Poller> poller;
    runtime::Handle pause;
  };

  void Await(Entrance& entrance) {
    entrance.poller->WhenReadable([this, &entrance] { Accept(entrance); });
  }

  void Accept(Entrance& entrance) {
    const auto on_accept = on_accept_;
    for (int turn = 0; turn < kAcceptsPerTurn; ++turn) {
      sockaddr_storage storage{};
      socklen_t size = sizeof storage;
      auto* remote = reinterpret_cast<sockaddr*>(&storage);
      const int socket =
          accept4(entrance.socket.descriptor(), remote, &size, SOCK_CLOEXEC | SOCK_NONBLOCK);
      if (socket < 0) {
        if (errno == EAGAIN || errno == ECONNABORTED) break;
        return Pause(entrance, errno);
      }
      const Result<> adopted = (*on_accept)(File(socket, {}), SocketAddress(remote));
      if (on_accept.use_count() == 1) return;  // the callback destroyed this listener
      if (!adopted) Warn(adopted.error());
    }
    Await(entrance);
  }

  // Out of descriptors or memory. Callers wait in the backlog, instead of making the loop spin.
  void Pause(Entrance& entrance, int error_number) {
    Warn(FailWithErrno("accept", error_number).error());
    entrance.pause = loop_.After(kAcceptPause, [this, &entrance] { Await(entrance); });
  }

  void Warn(const Error& cause) {
    if (loop_.Now() < next_warning_) return;
    next_warning_ = loop_.Now() + kWarningInterval;
    log::Warn("Port {} cannot take new connections for now: {}", port_, cause.message);
  }

  AsioLoop& loop_;
  uint16_t port_;
  std::shared_ptr<Adopt> on_accept_;
  std::list<Entrance> entrances_;
  runtime::Instant next_warning_;
};

Result<std::unique_ptr<runtime::Listener>> Listen(AsioLoop& loop, const HostPort& address,
                                                  PortUse use, Adopt on_accept) {
  auto bound = BindHost(address, use);
  if (!bound) {
    return Fail(address.host.empty() ? fmt::format("cannot listen on port {}", address.port)
                                     : "cannot listen on " + address.ToString(),
                bound.error());
  }
  auto listener = std::make_unique<TcpListener>(loop, bound->port, std::move(on_accept));
  for (File& socket : bound->sockets) {
    KINDLING_TRY(listener->Add(std::move(socket)));
  }
  return listener;
}

}  // namespace

Result<std::unique_ptr<runtime::Listener>> ListenTcp(AsioLoop& loop, const HostPort& address,
                                                     runtime::Network::OnAccept on_accept) {
  auto adopt = [&loop, on_accept = std::move(on_accept)](File socket,
                                                         const SocketAddress& remote) -> Result<> {
    KINDLING_ASSIGN(auto stream, MakeTcpStream(loop, std::move(socket), remote));
    on_accept(std::move(stream));
    return {};
  };
  return Listen(loop, address, PortUse::kExclusive, std::move(adopt));
}

Result<std::unique_ptr<runtime::Listener>> ListenForSockets(EventLoop& loop,
                                                            const HostPort& address, PortUse use,
                                                            OnSocket on_socket) {
  auto adopt = [on_socket = std::move(on_socket)](File socket, const SocketAddress& remote) {
    TuneTcpSocket(socket.descriptor());
    runtime::Peer peer{.address = remote.ToHostPort(), .on_this_machine = IsOwnAddress(remote)};
    if (peer.on_this_machine) peer.uid = OwnerOfRemoteEnd(socket.descriptor());
    on_socket(std::move(socket), peer);
    return Result<>();
  };
  return Listen(static_cast<AsioLoop&>(loop), address, use, std::move(adopt));
}

}  // namespace kindling::platform
