#include "rpc/native_codec.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "kindling/pb/rpc.pb.h"
#include "kindling/rpc/caller.h"

namespace kindling::rpc {
namespace {

constexpr size_t kGreetingBytes = NativeCodec::kMagic.size() + 1;
constexpr size_t kPrefixBytes = 8;
constexpr size_t kLongestErrorText = 16 << 10;
// A body that has grown past what a stranger may send is given room for a chunk of a log or upload.
constexpr size_t kLargeBody = 128 << 10;
constexpr size_t kMostReserved = 2 << 20;

size_t ReadSize(std::string_view bytes) {
  uint32_t size = 0;
  bytes.copy(reinterpret_cast<char*>(&size), sizeof size);
  return ntohl(size);
}

void WriteSize(char* bytes, size_t size) {
  const uint32_t big_endian = htonl(static_cast<uint32_t>(size));
  std::memcpy(bytes, &big_endian, sizeof big_endian);
}

Result<> CheckSizes(size_t header_size, size_t body_size) {
  if (header_size > NativeCodec::kMaxHeaderBytes) {
    return Fail(ErrorCode::kTooLarge, "a frame header of {} bytes is over the limit of {}",
                header_size, NativeCodec::kMaxHeaderBytes);
  }
  if (body_size > NativeCodec::kMaxBodyBytes) {
    return Fail(ErrorCode::kTooLarge, "a message of {} bytes is over the limit of {}", body_size,
                NativeCodec::kMaxBodyBytes);
  }
  return {};
}

// Without its message.
Packet ToPacket(const pb::PacketHeader& header) {
  Packet packet{.kind = static_cast<Packet::Kind>(header.kind() - pb::PacketHeader::SEND),
                .request_id = header.request_id(),
                .endpoint = header.endpoint(),
                .sender_endpoint = header.sender_endpoint(),
                .token = header.token()};
  if (header.has_caller()) {
    packet.caller = std::make_shared<const runtime::Principal>(ToPrincipal(header.caller()));
  }
  if (packet.kind == Packet::Kind::kFailure) {
    packet.error = {static_cast<ErrorCode>(header.error_code()), header.error_message()};
  }
  return packet;
}

pb::PacketHeader ToHeader(const Packet& packet) {
  pb::PacketHeader header;
  header.set_kind(
      static_cast<pb::PacketHeader::Kind>(static_cast<int>(packet.kind) + pb::PacketHeader::SEND));
  if (packet.kind != Packet::Kind::kSend) header.set_request_id(packet.request_id);
  if (!packet.endpoint.empty()) header.set_endpoint(packet.endpoint);
  if (!packet.sender_endpoint.empty()) header.set_sender_endpoint(packet.sender_endpoint);
  if (packet.caller) *header.mutable_caller() = ToCaller(*packet.caller);
  if (!packet.token.empty()) header.set_token(packet.token);
  if (packet.kind == Packet::Kind::kFailure) {
    header.set_error_code(static_cast<int>(packet.error.code));
    header.set_error_message(packet.error.message.substr(0, kLongestErrorText));
  } else {
    header.set_message_type(packet.message.type());
  }
  return header;
}

}  // namespace

void NativeCodec::Feed(std::string_view bytes) {
  if (frame_) bytes.remove_prefix(frame_->Fill(bytes));
  buffer_ += bytes;
}

Result<std::optional<Packet>> NativeCodec::Next() {
  if (!frame_) {
    KINDLING_TRY(BeginFrame());
  }
  if (!frame_ || frame_->body.size() < frame_->body_size) return AwaitMore();
  Packet packet = std::move(frame_->packet);
  if (packet.kind != Packet::Kind::kFailure) {
    packet.message = Message::FromWire(std::move(frame_->type), std::move(frame_->body));
  }
  frame_.reset();
  return packet;
}

size_t NativeCodec::Frame::Fill(std::string_view bytes) {
  const std::string_view taken = bytes.substr(0, body_size - body.size());
  if (body.size() + taken.size() > kLargeBody && body.capacity() < kMostReserved) {
    body.reserve(std::min(body_size, kMostReserved));
  }
  body += taken;
  return taken.size();
}

Result<> NativeCodec::BeginFrame() {
  if (!greeting_read_) {
    if (buffer_.size() < kGreetingBytes) return {};
    KINDLING_TRY(CheckGreeting(buffer_));
  }
  const std::string_view unread = std::string_view(buffer_).substr(consumed_);
  if (unread.size() < kPrefixBytes) return {};
  const size_t header_size = ReadSize(unread);
  const size_t body_size = ReadSize(unread.substr(4));
  KINDLING_TRY(CheckSizes(header_size, body_size));
  const size_t body_start = kPrefixBytes + header_size;
  if (unread.size() < body_start) return {};

  pb::PacketHeader header;
  if (!header.ParseFromArray(unread.data() + kPrefixBytes, static_cast<int>(header_size)) ||
      !header.has_kind()) {
    return Fail(ErrorCode::kInvalid, "a frame header is malformed");
  }
  frame_ = {ToPacket(header), std::move(*header.mutable_message_type()), body_size, {}};
  consumed_ += body_start + frame_->Fill(unread.substr(body_start));
  return {};
}

Result<std::string> NativeCodec::Encode(const Packet& packet) {
  std::string bytes;
  if (!greeting_written_) bytes = std::string(kMagic) + kVersion;
  const size_t frame_start = bytes.size();
  bytes.resize(frame_start + kPrefixBytes);
  ToHeader(packet).AppendToString(&bytes);
  const size_t body_start = bytes.size();
  packet.message.AppendTo(bytes);

  const size_t header_size = body_start - frame_start - kPrefixBytes;
  const size_t body_size = bytes.size() - body_start;
  KINDLING_TRY(CheckSizes(header_size, body_size));
  WriteSize(&bytes[frame_start], header_size);
  WriteSize(&bytes[frame_start + 4], body_size);
  greeting_written_ = true;
  return bytes;
}

Result<> NativeCodec::CheckGreeting(std::string_view greeting) {
  if (!greeting.starts_with(kMagic)) {
    return Fail(ErrorCode::kInvalid, "the peer does not speak Kindling's protocol{}",
                greeting.starts_with("HTTP") ? " but HTTP; is this a REST or UI port?" : "");
  }
  if (const char version = greeting[kMagic.size()]; version != kVersion) {
    return Fail(ErrorCode::kInvalid, "the peer speaks protocol version {}, and this release {}",
                static_cast<int>(version), static_cast<int>(kVersion));
  }
  consumed_ = kGreetingBytes;
  greeting_read_ = true;
  return {};
}

// Gives memory back between messages, since most connections are idle most of the time.
std::nullopt_t NativeCodec::AwaitMore() {
  buffer_.erase(0, std::exchange(consumed_, 0));
  if (buffer_.empty()) buffer_.shrink_to_fit();
  return std::nullopt;
}

}  // namespace kindling::rpc
