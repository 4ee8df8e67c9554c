#include "platform/tcp_dialer.h"

#include <cerrno>
#include <list>
#include <vector>

#include "platform/socket_address.h"
#include "platform/tcp_stream.h"

namespace kindling::platform {
namespace {

constexpr auto kTimeLimit = std::chrono::seconds(10);
constexpr auto kHeadStart = std::chrono::milliseconds(250);

// Owned by its own time limit, so that its handle can be detached.
class Dialer : public std::enable_shared_from_this<Dialer> {
 public:
  Dialer(AsioLoop& loop, HostPort target, runtime::Network::OnConnect on_connect)
      : loop_(loop), target_(std::move(target)), on_connect_(std::move(on_connect)) {}

  void Start() {
    time_limit_ = loop_.After(kTimeLimit, [self = shared_from_this()] { self->TimeOut(); });
    if (const auto numeric = SocketAddress::FromNumeric(target_)) {
      addresses_ = {*numeric};
      return loop_.Post(lifetime_.Guard([this] { TryNext(); }));
    }
    auto found = std::make_shared<Result<std::vector<SocketAddress>>>();
    loop_.OffloadLookup(
        [found, target = target_, wanted = weak_from_this()] {
          if (!wanted.expired()) *found = SocketAddress::Resolve(target);
        },
        lifetime_.Guard([this, found] {
          if (!*found) return Finish(Failure(found->error()));
          addresses_ = std::move(**found);
          TryNext();
        }));
  }

  // The caller holds a reference, as this gives up the owning one.
  void Cancel() {
    attempts_.clear();
    head_start_.Cancel();
    time_limit_.Cancel();
  }

 private:
  struct Attempt {
    SocketAddress address;
    File socket;
    std::unique_ptr<Poller> poller;
  };

  void TryNext() {
    while (next_ < addresses_.size()) {
      const SocketAddress& address = addresses_[next_++];
      File file(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), {});
      if (file.descriptor() < 0 ||
          (connect(file.descriptor(), address.get(), address.size()) != 0 &&
           errno != EINPROGRESS)) {
        NoteFailure(address, errno);
        continue;
      }
      auto poller = loop_.Poll(file.descriptor());
      if (!poller) return Finish(Failure(poller.error()));
      const auto attempt =
          attempts_.insert(attempts_.end(), {address, std::move(file), std::move(*poller)});
      attempt->poller->WhenWritable([this, attempt] { OnOutcome(attempt); });
      head_start_ = loop_.After(kHeadStart, [this] { TryNext(); });
      return;
    }
    if (attempts_.empty()) GiveUp();
  }

  void OnOutcome(std::list<Attempt>::iterator attempt) {
    const int socket = attempt->socket.descriptor();
    int error_number = 0;
    socklen_t size = sizeof error_number;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &error_number, &size);
    // Dialling an unused local port in the ephemeral range can connect a socket to itself.
    if (error_number == 0 && SocketAddress::LocalEnd(socket) == attempt->address) {
      const linger reset{.l_onoff = 1};  // TIME_WAIT would keep the port from its real owner
      setsockopt(socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
      error_number = ECONNREFUSED;
    }
    if (error_number == 0) {
      attempt->poller.reset();
      return Finish(MakeTcpStream(loop_, std::move(attempt->socket), attempt->address));
    }
    NoteFailure(attempt->address, error_number);
    attempts_.erase(attempt);
    TryNext();
  }

  // Keeps a failure that leaves doubt over a refusal, and a refusal over the lack of IPv6 on a
  // machine whose "localhost" still lists ::1.
  void NoteFailure(const SocketAddress& address, int error_number) {
    const bool lacks_family = address.is_loopback() && address.family() == AF_INET6 &&
                              (error_number == EAFNOSUPPORT || error_number == EADDRNOTAVAIL);
    if (lacks_family && addresses_.size() > 1) return;
    if (error_number_ == 0 || error_number_ == ECONNREFUSED) error_number_ = error_number;
  }

  void GiveUp() {
    Error error = FailWithErrno("cannot connect to " + target_.ToString(), error_number_).error();
    if (error.code != ErrorCode::kRefused) error.code = ErrorCode::kUnavailable;
    Finish(Failure(std::move(error)));
  }

  void TimeOut() {
    Finish(Fail(ErrorCode::kTimeout, "cannot connect to {}: no answer {}in {} s",
                target_.ToString(), addresses_.empty() ? "from the name service " : "",
                kTimeLimit.count()));
  }

  void Finish(Result<std::unique_ptr<runtime::Stream>> outcome) {
    const auto self = shared_from_this();
    Cancel();
    on_connect_(std::move(outcome));
  }

  AsioLoop& loop_;
  HostPort target_;
  runtime::Network::OnConnect on_connect_;
  std::vector<SocketAddress> addresses_;
  size_t next_ = 0;
  std::list<Attempt> attempts_;
  int error_number_ = 0;
  runtime::Handle head_start_;
  runtime::Handle time_limit_;
  runtime::Lifetime lifetime_;
};

}  // namespace

runtime::Handle DialTcp(AsioLoop& loop, const HostPort& address,
                        runtime::Network::OnConnect on_connect) {
  const auto dialer = std::make_shared<Dialer>(loop, address, std::move(on_connect));
  dialer->Start();
  return runtime::Handle([weak = std::weak_ptr(dialer)] {
    if (const auto alive = weak.lock()) alive->Cancel();
  });
}

}  // namespace kindling::platform
