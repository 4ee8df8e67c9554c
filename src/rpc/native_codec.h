#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "kindling/rpc/codec.h"

namespace kindling::rpc {

// Kindling's own protocol. Each side opens with kMagic and a version byte, and then sends frames:
//
//   uint32 header size, uint32 body size (big-endian), PacketHeader, the message
class NativeCodec final : public Codec {
 public:
  // The first byte sets it apart from Spark (0x00), TLS (0x16) and HTTP (a letter).
  static constexpr std::string_view kMagic = "\xCBKDL";
  static constexpr char kVersion = 1;
  static constexpr size_t kMaxHeaderBytes = size_t{64} << 10;
  static constexpr size_t kMaxBodyBytes = size_t{16} << 20;

  void Feed(std::string_view bytes) override;
  Result<std::optional<Packet>> Next() override;
  Result<std::string> Encode(const Packet& packet) override;

 private:
  // One whose header has been read. The rest of its body goes straight here, to be copied once.
  struct Frame {
    Packet packet;
    std::string type;
    size_t body_size = 0;
    std::string body;

    size_t Fill(std::string_view bytes);  // returns how many it took
  };

  Result<> BeginFrame();  // if its header has arrived
  Result<> CheckGreeting(std::string_view greeting);
  std::nullopt_t AwaitMore();

  std::optional<Frame> frame_;
  std::string buffer_;
  size_t consumed_ = 0;
  bool greeting_read_ = false;
  bool greeting_written_ = false;
};

}  // namespace kindling::rpc
