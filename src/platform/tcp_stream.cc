#include "platform/tcp_stream.h"

#include <netinet/tcp.h>

#include <array>
#include <cerrno>
#include <list>

#include "platform/peer_lookup.h"

namespace kindling::platform {
namespace {

constexpr auto kCloseLimit = std::chrono::seconds(5);
constexpr size_t kReadSize = size_t{256} << 10;
// Queued writes are joined up to this size, to save system calls.
constexpr size_t kJoinedWriteSize = size_t{64} << 10;

Error Broken(int error_number) {
  return {ErrorCode::kUnavailable, FailWithErrno("connection lost", error_number).error().message};
}

class TcpStream final : public runtime::Stream {
 public:
  TcpStream(AsioLoop& loop, File socket, std::unique_ptr<Poller> poller,
            const SocketAddress& remote)
      : loop_(loop), socket_(std::move(socket)), poller_(std::move(poller)), remote_(remote) {}

  void Start(Handlers handlers) override {
    handlers_ = std::make_shared<Handlers>(std::move(handlers));
    AwaitInput();
  }

  void Write(std::string bytes) override {
    if (state_ != State::kOpen || write_error_ != 0 || bytes.empty()) return;
    if (queue_.empty()) {
      front_sent_ = Send(bytes);
      if (write_error_ != 0) return OnWriteFailed();
      if (front_sent_ == bytes.size()) return;
      queued_bytes_ = bytes.size() - front_sent_;
      queue_.push_back(std::move(bytes));
      return AwaitRoom();
    }
    queued_bytes_ += bytes.size();
    if (queue_.back().size() + bytes.size() <= kJoinedWriteSize) {
      queue_.back() += bytes;
    } else {
      queue_.push_back(std::move(bytes));
    }
  }

  size_t queued_bytes() const override { return queued_bytes_; }

  void PauseReads() override {
    if (state_ != State::kOpen) return;
    paused_ = true;
    if (write_error_ != 0) OnWriteFailed();
  }

  void ResumeReads() override {
    paused_ = false;
    AwaitInput();
  }

  // Closing a socket that has unread input resets it, and the peer may then lose what we sent. So
  // this only ends our half, and discards input until the peer ends its own.
  void Close() override {
    if (state_ != State::kOpen) return;
    state_ = State::kClosing;
    deadline_ = loop_.After(kCloseLimit, [this] { Finish(Closed()); });
    if (queue_.empty()) shutdown(socket_.descriptor(), SHUT_WR);
    ResumeReads();
  }

  const runtime::Peer& peer() override {
    if (!peer_) peer_ = {.address = remote_.ToHostPort(), .on_this_machine = IsOwnAddress(remote_)};
    if (peer_->on_this_machine && !peer_->uid) peer_->uid = OwnerOfRemoteEnd(socket_.descriptor());
    return *peer_;
  }

 private:
  enum class State : uint8_t { kOpen, kClosing, kClosed };

  static Error Closed() { return {ErrorCode::kUnavailable, "connection closed"}; }

  void AwaitInput() {
    if (state_ == State::kClosed || !handlers_ || paused_ || input_ended_) return;
    poller_->WhenReadable([this] { Read(); });
  }

  void AwaitRoom() {
    poller_->WhenWritable([this] { Flush(); });
  }

  // One read per turn, so that a fast sender cannot starve the others.
  void Read() {
    if (paused_) return;
    std::array<char, kReadSize> buffer;  // on the stack, so an idle connection holds none
    const ssize_t count = recv(socket_.descriptor(), buffer.data(), buffer.size(), 0);
    if (count == 0) return OnEndOfInput();
    if (count < 0 && errno != EAGAIN) return Finish(Broken(errno));
    AwaitInput();
    if (count < 0 || state_ != State::kOpen) return;
    const auto handlers = handlers_;  // the callback may replace them, or destroy this stream
    handlers->on_data({buffer.data(), static_cast<size_t>(count)});
  }

  void OnEndOfInput() {
    input_ended_ = true;
    if (write_error_ != 0) return Finish(Broken(write_error_));
    if (state_ == State::kOpen) {
      return Finish({ErrorCode::kUnavailable, "connection closed by the peer"});
    }
    if (queue_.empty()) Finish(Closed());
  }

  size_t Send(std::string_view bytes) {
    const ssize_t count = send(socket_.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) write_error_ = errno;
    return count < 0 ? 0 : static_cast<size_t>(count);
  }

  void Flush() {
    while (!queue_.empty()) {
      const size_t sent = Send(std::string_view(queue_.front()).substr(front_sent_));
      if (write_error_ != 0) return OnWriteFailed();
      queued_bytes_ -= sent;
      front_sent_ += sent;
      if (front_sent_ < queue_.front().size()) return AwaitRoom();
      queue_.pop_front();
      front_sent_ = 0;
    }
    if (state_ == State::kClosing) {
      if (input_ended_) return Finish(Closed());
      shutdown(socket_.descriptor(), SHUT_WR);
    } else if (const auto handlers = handlers_; handlers && handlers->on_drained) {
      handlers->on_drained();
    }
  }

  // A reader first gets what the peer had sent, which often says why it left, and then meets the
  // end. A paused one may be waiting for the queue to drain, so it has to be told.
  void OnWriteFailed() {
    queue_.clear();
    queued_bytes_ = 0;
    if (!handlers_ || (!paused_ && !input_ended_)) return;
    deadline_ = loop_.After(Duration::zero(), [this] { Finish(Broken(write_error_)); });
  }

  void Finish(const Error& cause) {
    if (!handlers_) return;  // closed before Start(), which will meet the end of the input
    state_ = State::kClosed;
    deadline_.Cancel();
    poller_.reset();
    socket_ = {};
    queue_.clear();
    queued_bytes_ = 0;
    if (const auto handlers = std::move(handlers_); handlers->on_closed) handlers->on_closed(cause);
  }

  AsioLoop& loop_;
  File socket_;
  std::unique_ptr<Poller> poller_;
  SocketAddress remote_;
  std::optional<runtime::Peer> peer_;
  std::shared_ptr<Handlers> handlers_;
  std::list<std::string> queue_;
  size_t front_sent_ = 0;
  size_t queued_bytes_ = 0;
  runtime::Handle deadline_;
  int write_error_ = 0;
  State state_ = State::kOpen;
  bool paused_ = false;
  bool input_ended_ = false;
};

}  // namespace

void TuneTcpSocket(int socket) {
  const auto set = [socket](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
}

Result<std::unique_ptr<runtime::Stream>> MakeTcpStream(AsioLoop& loop, File socket,
                                                       const SocketAddress& remote) {
  TuneTcpSocket(socket.descriptor());
  KINDLING_ASSIGN(auto poller, loop.Poll(socket.descriptor()));
  return std::make_unique<TcpStream>(loop, std::move(socket), std::move(poller), remote);
}

}  // namespace kindling::platform
