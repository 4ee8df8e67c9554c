#include "rpc/connection.h"

#include <cctype>

#include "kindling/base/log.h"
#include "rpc/native_codec.h"
#include "rpc/switchboard.h"

namespace kindling::rpc {
namespace {

constexpr Duration kGreetingTimeout = std::chrono::seconds(60);
constexpr Duration kConfirmationInterval = std::chrono::seconds(1);
constexpr size_t kGatherBytes = size_t{64} << 10;

}  // namespace

Connection::Connection(Switchboard& switchboard, ConnectionId id)
    : Channel(switchboard.runtime().loop, id), switchboard_(&switchboard) {}

void Connection::Dial(const HostPort& address, std::unique_ptr<Codec> codec) {
  address_ = address;
  using Callee = runtime::Network::Callee;
  const Callee callee = codec ? Callee::kSparkDriver : Callee::kKindling;
  peer_ = codec ? Peer::kSparkCallee : Peer::kNativeCallee;
  codec_ = codec ? std::move(codec) : std::make_unique<NativeCodec>();
  announced_ = true;
  const std::string& token = switchboard_->options().token;
  if (peer_ == Peer::kNativeCallee && !token.empty()) std::ignore = Transmit({.token = token});
  pending_ = switchboard_->runtime().network.ConnectTo(
      callee, address, [this](Result<std::unique_ptr<runtime::Stream>> stream) {
        const auto self = shared_from_this();
        if (!stream) {
          End(stream.error());
          return Release();
        }
        Attach(std::move(*stream));
        Announce();
        Write(codec_->TakeOutput());
        Flush();
      });
}

void Connection::Accept(std::unique_ptr<runtime::Stream> stream) {
  address_ = stream->peer().address;
  Attach(std::move(stream));
  if (!switchboard_->gate().AdmitCaller(stream_->peer())) return WaitInLobby();
  pending_ = loop().After(kGreetingTimeout,
                          [this] { Disconnect({ErrorCode::kTimeout, "the caller sent nothing"}); });
}

void Connection::WaitInLobby() {
  lobby_place_ =
      switchboard_->lobby().Enter(address_.host, [this](const Error& cause) { Expel(cause); });
}

void Connection::Abandon() {
  if (is_open()) end_cause_ = Error{ErrorCode::kUnavailable, "this process is stopping"};
  switchboard_ = nullptr;
  pending_.Cancel();
  lobby_place_.Cancel();
  stream_.reset();
  ForgetAsks();
}

Result<> Connection::Transmit(const Packet& packet) {
  if (end_cause_) return Fail(ErrorCode::kUnavailable, "{}", end_cause_->message);
  KINDLING_ASSIGN(std::string bytes, codec_->Encode(packet));
  Write(std::move(bytes));
  return {};
}

void Connection::Disconnect(Error cause) {
  if (!is_open()) return;
  const auto self = shared_from_this();
  Flush();
  End(std::move(cause));
  if (stream_) return stream_->Close();
  Release();
}

void Connection::Attach(std::unique_ptr<runtime::Stream> stream) {
  stream_ = std::move(stream);
  stream_->Start({.on_data = [this](std::string_view bytes) { OnData(bytes); },
                  .on_closed = [this](const Error& cause) { OnClosed(cause); }});
}

void Connection::OnClosed(const Error& cause) {
  const auto self = shared_from_this();
  End({ErrorCode::kUnavailable,
       fmt::format("lost the connection to {}: {}", location(), cause.message)});
  Release();
}

void Connection::OnData(std::string_view bytes) {
  const auto self = shared_from_this();
  if (!std::exchange(has_spoken_, true)) {
    if (peer_ == Peer::kCaller) ChooseCodec(bytes);
    if (is_open()) Judge();
  }
  if (!is_open()) return;
  codec_->Feed(bytes);
  if (!held_) Pump();
  // A stranger is read only so far as to prove who it is, or be told why it is refused.
  if (!is_open() || principal_) return;
  unproven_bytes_ += bytes.size();
  if (unproven_bytes_ > switchboard_->options().lobby.bytes) Reject(refusal_);
}

void Connection::ChooseCodec(std::string_view first_bytes) {
  const auto first = static_cast<unsigned char>(first_bytes.front());
  if (std::isalpha(first) != 0 && switchboard_->http_handler) {
    End({ErrorCode::kUnavailable, "handed over to HTTP"});
    lobby_place_.Cancel();
    switchboard_->http_handler(std::move(stream_), std::string(first_bytes));
    return Release();
  }
  if (first_bytes.front() == NativeCodec::kMagic.front()) codec_ = std::make_unique<NativeCodec>();
  if (first == 0 && switchboard_->spark_codec) codec_ = switchboard_->spark_codec();
  if (codec_) return;
  Reject({ErrorCode::kInvalid,
          fmt::format("no protocol served here starts with the byte {:#04x}", first)});
}

void Connection::Judge() {
  proof_ = codec_->proof();
  Admit(peer_ == Peer::kCaller ? switchboard_->gate().AdmitCaller(stream_->peer(), proof_)
                               : JudgeCallee(proof_));
}

// We dial our own protocol only to a master that the operator named. But a driver's address is a
// submitter's word, and anyone may have its port by now.
Result<runtime::Principal> Connection::JudgeCallee(runtime::Proof proof) {
  const std::optional<runtime::AccessGate>& gate = switchboard_->options().gate;
  const runtime::Peer& peer = stream_->peer();
  if (gate) {
    KINDLING_TRY(gate->AdmitCallee(peer, proof));
    if (auto principal = gate->AdmitCaller(peer, proof); principal && peer_ == Peer::kSparkCallee) {
      return principal;
    }
  }
  const bool is_trusted = !gate || peer_ == Peer::kNativeCallee;
  return runtime::Principal{.role = is_trusted ? runtime::Role::kDaemon : runtime::Role::kViewer,
                            .proof = peer.proof,
                            .host = peer.address.host};
}

void Connection::TakeToken(const std::string& token) {
  if (peer_ != Peer::kCaller) return Reject({ErrorCode::kInvalid, "a callee presented a token"});
  const bool was_admitted = principal_ != nullptr;
  Admit(switchboard_->gate().AdmitToken(stream_->peer(), token));
  if (principal_) return KeepConfirming();
  if (was_admitted) WaitInLobby();
}

void Connection::Admit(Result<runtime::Principal> verdict) {
  if (!verdict) {
    principal_.reset();
    refusal_ = std::move(verdict).error();
    return;
  }
  principal_ = std::make_shared<const runtime::Principal>(std::move(*verdict));
  pending_.Cancel();
  lobby_place_.Cancel();
  if (!announced_) Announce();
}

void Connection::KeepConfirming() {
  pending_ = loop().After(kConfirmationInterval, [this] {
    const Result<> holds =
        principal_ ? switchboard_->gate().Confirm(*principal_) : Failure(refusal_);
    if (!holds) return Reject(holds.error());
    KeepConfirming();
  });
}

void Connection::Announce() {
  announced_ = true;
  switchboard_->dispatcher().Broadcast(
      [connection = id()](RpcEndpoint& endpoint) { endpoint.OnConnected(connection); });
}

void Connection::Pump() {
  Dispatcher& dispatcher = switchboard_->dispatcher();
  while (is_open()) {
    Result<std::optional<Packet>> next = held_ ? std::exchange(held_, {}) : codec_->Next();
    Write(codec_->TakeOutput());
    if (!next) return Reject(next.error());
    if (is_open() && codec_->proof() != proof_) Judge();
    if (!*next || !is_open()) return;
    Packet& packet = **next;
    if (!packet.token.empty()) {
      TakeToken(packet.token);
      continue;
    }
    if (!principal_) return Refuse(packet);
    if (dispatcher.IsFull(*this, packet)) {
      held_ = std::move(packet);
      stream_->PauseReads();
      return dispatcher.WhenRoom([this, self = shared_from_this()] {
        if (!is_open()) return;
        stream_->ResumeReads();
        Pump();
      });
    }
    Pass(std::move(packet));
  }
}

void Connection::Refuse(const Packet& packet) {
  if (packet.kind == Packet::Kind::kAsk) Answer(packet.request_id, Failure(refusal_));
  Reject(refusal_);
}

void Connection::Pass(Packet packet) {
  if (!packet.caller || principal_->role != runtime::Role::kDaemon) packet.caller = principal_;
  const bool is_ask = packet.kind == Packet::Kind::kAsk;
  const uint64_t request_id = packet.request_id;
  const Result<> queued = switchboard_->dispatcher().Deliver(shared_from_this(), std::move(packet));
  if (queued) return;
  if (is_ask) return Answer(request_id, Failure(queued.error()));
  // A send has no answer, and what follows it must not arrive without it.
  if (queued.error().code == ErrorCode::kDenied) Reject(queued.error());
}

// Without a warning, or the wait for the peer to read: there may be thousands.
void Connection::Expel(const Error& cause) {
  const auto self = shared_from_this();
  log::Debug("Dropping the connection with {}: {}", location(), cause.message);
  End(cause);
  Release();
}

void Connection::Write(std::string bytes) {
  if (bytes.empty()) return;
  const size_t backlog = unsent_.size() + (stream_ ? stream_->queued_bytes() : 0);
  if (backlog > switchboard_->options().max_queued_bytes) {
    return Reject({ErrorCode::kUnavailable, fmt::format("the peer left {} bytes unread", backlog)});
  }
  if (unsent_.empty()) {
    unsent_ = std::move(bytes);
    loop().Post([this, self = shared_from_this()] { Flush(); });
  } else {
    unsent_ += bytes;
  }
  if (unsent_.size() >= kGatherBytes) Flush();
}

void Connection::Flush() {
  if (is_open() && stream_ && !unsent_.empty()) stream_->Write(std::exchange(unsent_, {}));
}

void Connection::Reject(const Error& cause) {
  if (!is_open()) return;
  log::Warn("Closing the connection with {}: {}", location(), cause.message);
  Disconnect(cause);
}

void Connection::End(Error cause) {
  if (!is_open()) return;
  end_cause_ = cause;
  pending_.Cancel();
  held_.reset();
  std::string().swap(unsent_);
  Dispatcher& dispatcher = switchboard_->dispatcher();
  dispatcher.Enqueue([self = shared_from_this(), cause] { self->FailAsks(cause); });
  if (!announced_) return;
  dispatcher.Broadcast([connection = id(), cause = std::move(cause)](RpcEndpoint& endpoint) {
    endpoint.OnDisconnected(connection, cause);
  });
}

void Connection::Release() {
  lobby_place_.Cancel();
  stream_.reset();
  codec_.reset();
  std::exchange(switchboard_, nullptr)->Remove(id());
}

}  // namespace kindling::rpc
