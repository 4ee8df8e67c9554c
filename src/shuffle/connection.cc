#include "shuffle/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <utility>

namespace kindling::shuffle {
namespace {

using State = Connection::State;
using Standing = sparkwire::TransportSecurity::State;

constexpr auto kTurn = std::chrono::milliseconds(2);
constexpr int64_t kLargestSendfile = int64_t{4} << 20;
// What the kernel may hold unsent. It sends a backlog while it handles acknowledgements, which for
// a reader on the same machine is on that reader's core.
constexpr int kMostUnsent = 1 << 20;

}  // namespace

Connection::Connection(Store& store, Arrival arrival)
    : store_(store), arrival_(std::move(arrival)) {
  setsockopt(socket(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kMostUnsent, sizeof kMostUnsent);
}

void Connection::Notice(uint32_t events) {
  if ((events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0) hung_up_ = true;
  if ((events & EPOLLIN) != 0 || hung_up_) readable_ = true;
  if ((events & EPOLLOUT) != 0 || hung_up_) writable_ = true;
}

State Connection::TakeTurn(std::span<char> read_buffer) {
  const auto end = std::chrono::steady_clock::now() + kTurn;
  State state = State::kBusy;
  do {
    state = Advance(read_buffer);
  } while (state == State::kBusy && std::chrono::steady_clock::now() < end);
  return state;
}

State Connection::Advance(std::span<char> read_buffer) {
  if (!writable_) return State::kWaiting;
  if (!queued_.empty()) return SendQueued();
  if (output_.is_full()) return Emit();
  if (session_) {
    const Result<bool> stepped = session_->Step(output_);
    if (!stepped) Dismiss(stepped.error());
    if (stepped.value_or(true)) return State::kBusy;
  }
  if (readable_) return Read(read_buffer);
  if (!output_.bytes.empty()) return Emit();
  if (input_ended_) return State::kClosed;
  // Closing with input unread would reset the connection, and lose the last answers.
  if (dismissed_) shutdown(socket(), SHUT_WR);
  return State::kWaiting;
}

State Connection::Read(std::span<char> buffer) {
  const ssize_t count = recv(socket(), buffer.data(), buffer.size(), 0);
  if (count < 0 && errno != EAGAIN) return State::kClosed;
  readable_ = count == std::ssize(buffer) || (count > 0 && hung_up_);
  if (count == 0) input_ended_ = true;
  if (count <= 0) return State::kBusy;

  const auto size = static_cast<size_t>(count);
  if (!dismissed_) {
    if (const Result<> taken = Receive({buffer.data(), size}); !taken) Dismiss(taken.error());
    if (session_ || dismissed_) return State::kBusy;
  }
  if (size > arrival_.handshake_bytes) return State::kClosed;
  arrival_.handshake_bytes -= size;
  return State::kBusy;
}

Result<> Connection::Receive(std::string_view bytes) {
  std::string decrypted;
  if (arrival_.tls) {
    const Result<> opened = arrival_.tls->Receive(bytes, decrypted);
    queued_ += arrival_.tls->TakeOutput();
    if (!opened) return Fail("spark.ssl.rpc.enabled is set", opened.error());
    if (decrypted.empty()) return {};
    bytes = decrypted;
  }
  const Result<std::string_view> plain = arrival_.security->Receive(bytes);
  KINDLING_TRY(Queue(arrival_.security->TakeOutput()));
  if (!plain) return Failure(plain.error());
  if (!session_) {
    if (arrival_.security->state() == Standing::kUndecided) return {};
    KINDLING_TRY(Admit(*plain));
  }
  session_->Feed(*plain);
  return {};
}

Result<> Connection::Admit(std::string_view first_bytes) {
  std::optional<std::string> application;
  if (arrival_.security->state() == Standing::kProven) {
    application = arrival_.security->peer_id();
  } else if (!arrival_.unproven_verdict) {
    if (const auto call = PeekCall(first_bytes)) {
      PutFailure(output_.bytes, *call, arrival_.unproven_verdict.error().message);
    }
    return arrival_.unproven_verdict;
  }
  session_.emplace(store_, std::move(application));
  Settle();
  return {};
}

void Connection::Dismiss(const Error& cause) {
  if (!session_) store_.totals.refused_connections.Add();
  store_.complaints.Log(fmt::format("{} {}: {}", session_ ? "disconnecting" : "refusing",
                                    arrival_.host, cause.message));
  session_.reset();
  dismissed_ = true;
}

void Connection::Settle() {
  if (arrival_.on_settled) std::exchange(arrival_.on_settled, nullptr)();
}

// A block whose header has left can no longer fail alone, so a failure here ends the connection.
// Spark retries after that, and then learns the cause.
State Connection::Emit() {
  Result<> done;
  if (output_.file.length > 0 && encrypts()) done = output_.Absorb(Output::kBatchBytes);
  if (done && output_.bytes.empty()) return SendFile();
  if (done) done = Queue(arrival_.security->Seal(std::exchange(output_.bytes, {})));
  if (done) return State::kBusy;
  store_.complaints.Log(fmt::format("disconnecting {}: {}", arrival_.host, done.error().message));
  return State::kClosed;
}

Result<> Connection::Queue(std::string sealed) {
  if (sealed.empty()) return {};
  if (arrival_.tls) {
    KINDLING_TRY(arrival_.tls->Seal(sealed));
    sealed = arrival_.tls->TakeOutput();
  }
  if (queued_.empty()) {
    queued_ = std::move(sealed);
  } else {
    queued_ += sealed;
  }
  return {};
}

State Connection::SendQueued() {
  const int more = output_.file.length > 0 ? MSG_MORE : 0;
  const ssize_t count = send(socket(), queued_.data(), queued_.size(), MSG_NOSIGNAL | more);
  if (count < 0) return AfterFailedSend();
  queued_.erase(0, static_cast<size_t>(count));
  queued_.shrink_to_fit();
  return State::kBusy;
}

State Connection::SendFile() {
  Segment& rest = output_.file;
  const auto most = static_cast<size_t>(std::min(rest.length, kLargestSendfile));
  const ssize_t count = sendfile(socket(), rest.file->descriptor(), &rest.offset, most);
  if (count < 0 && errno != EIO) return AfterFailedSend();
  if (count <= 0) {
    store_.complaints.Log(fmt::format("disconnecting {}: {} cannot be read to its end",
                                      arrival_.host, rest.file->path()));
    return State::kClosed;
  }
  rest.length -= count;
  if (rest.length == 0) rest = {};
  return State::kBusy;
}

State Connection::AfterFailedSend() {
  writable_ = false;
  return errno == EAGAIN ? State::kWaiting : State::kClosed;
}

}  // namespace kindling::shuffle
