#include "shuffle/entrance.h"

#include <sys/socket.h>

#include <algorithm>
#include <utility>

namespace kindling::shuffle {
namespace {

// More than the cores, because a thread waits for the disk.
size_t MostThreads(const Settings& settings) {
  if (settings.shuffle_threads > 0) return static_cast<size_t>(settings.shuffle_threads);
  return std::clamp<size_t>(2 * size_t{std::thread::hardware_concurrency()}, 2, 16);
}

runtime::LobbyLimits Within(runtime::LobbyLimits limits, size_t most_connections) {
  limits.connections = std::min(limits.connections, most_connections / 2);
  return limits;
}

}  // namespace

Entrance::Entrance(platform::EventLoop& loop, const ServiceOptions& options, Store& store,
                   size_t most_connections)
    : loop_(loop),
      options_(options),
      store_(store),
      most_connections_(most_connections),
      most_threads_(MostThreads(options.settings)),
      lobby_(loop, Within(options.lobby, most_connections)) {}

void Entrance::Accept(platform::File socket, const runtime::Peer& peer) {
  const Result<> handed = HandOver(std::move(socket), peer);
  if (handed) return;
  store_.totals.refused_connections.Add();
  store_.complaints.Log(fmt::format("refusing {}: {}", peer.address.host, handed.error().message));
}

Result<> Entrance::HandOver(platform::File socket, const runtime::Peer& peer) {
  if (connection_count() >= most_connections_) {
    return Fail(ErrorCode::kUnavailable, "{} connections are open; raise the limit on open files",
                most_connections_);
  }
  sparkwire::SecurityPolicy policy = options_.security;
  policy.secrets = [secrets = policy.secrets()] { return secrets; };
  Arrival arrival{.socket = std::make_shared<const platform::File>(std::move(socket)),
                  .host = peer.address.host,
                  .unproven_verdict = options_.gate.AdmitCaller(peer).transform([](const auto&) {}),
                  .security = sparkwire::TransportSecurity::Accepting(std::move(policy)),
                  .handshake_bytes = options_.lobby.bytes};
  if (options_.accept_tls) {
    KINDLING_ASSIGN(arrival.tls, options_.accept_tls());
  }
  KINDLING_ASSIGN(IoThread * thread, ChooseThread());
  if (!arrival.unproven_verdict) SeatInLobby(arrival);
  thread->Serve(std::move(arrival));
  return {};
}

void Entrance::SeatInLobby(Arrival& arrival) {
  const uint64_t seat = ++last_seat_;
  // Its thread sees the shutdown as a hang-up, and closes the socket.
  const auto expel = [&store = store_, socket = std::weak_ptr(arrival.socket),
                      host = arrival.host](const Error& cause) {
    const auto open = socket.lock();
    if (!open) return;
    shutdown(open->descriptor(), SHUT_RDWR);
    store.complaints.Log(fmt::format("disconnecting {}: {}", host, cause.message));
  };
  seats_[seat] = lobby_.Enter(arrival.host, expel);
  arrival.on_settled = [&loop = loop_, leave = lifetime_.Guard([this, seat] {
    seats_.erase(seat);
  })] { loop.PostFromAnyThread(leave); };
}

Result<IoThread*> Entrance::ChooseThread() {
  const auto least = std::ranges::min_element(threads_, {}, &IoThread::connection_count);
  IoThread* const chosen = threads_.empty() ? nullptr : least->get();
  if (chosen != nullptr && (chosen->connection_count() == 0 || threads_.size() == most_threads_)) {
    return chosen;
  }
  auto started = IoThread::Start(store_);
  if (started) return threads_.emplace_back(std::move(*started)).get();
  if (chosen != nullptr) return chosen;
  return Failure(started.error());
}

size_t Entrance::connection_count() const {
  size_t count = 0;
  for (const auto& thread : threads_) count += thread->connection_count();
  return count;
}

}  // namespace kindling::shuffle
