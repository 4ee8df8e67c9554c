#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "kindling/sparkwire/transport_security.h"
#include "kindling/tls/engine.h"
#include "shuffle/session.h"

namespace kindling::shuffle {

// A caller that has been accepted, with all that is needed to judge it on another thread.
struct Arrival {
  std::shared_ptr<const platform::File> socket;
  std::string host;
  Result<> unproven_verdict;         // the gate's, should it not authenticate
  std::unique_ptr<tls::Engine> tls;  // may be null
  std::unique_ptr<sparkwire::TransportSecurity> security;
  size_t handshake_bytes = 0;  // the most that it may send while it is not being served
  // Called once, when it is admitted or gone. May be empty.
  std::function<void()> on_settled;
};

// Moves one client's bytes. The next request is read only when the answers before it are with the
// kernel, so a client that reads slowly holds one batch of memory and at most one file, and slows
// only itself. Belongs to one IoThread.
class Connection {
 public:
  enum class State : uint8_t {
    kBusy,     // has more to do at once
    kWaiting,  // for the socket
    kClosed,
  };

  Connection(Store& store, Arrival arrival);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { Settle(); }

  int socket() const { return arrival_.socket->descriptor(); }

  // What edge-triggered epoll has reported.
  void Notice(uint32_t events);
  // Works for a millisecond or two at most, unless the disk takes longer.
  State TakeTurn(std::span<char> read_buffer);

 private:
  State Advance(std::span<char> read_buffer);
  State Read(std::span<char> buffer);
  Result<> Receive(std::string_view bytes);
  Result<> Admit(std::string_view first_bytes);
  void Dismiss(const Error& cause);
  void Settle();

  State Emit();
  Result<> Queue(std::string sealed);
  State SendQueued();
  State SendFile();
  State AfterFailedSend();
  bool encrypts() const { return arrival_.tls || arrival_.security->encrypts(); }

  Store& store_;
  Arrival arrival_;
  std::optional<Session> session_;  // from admission until dismissal
  Output output_;
  std::string queued_;  // for the socket, before anything in `output_`

  bool readable_ = true;
  bool writable_ = true;
  bool hung_up_ = false;  // so a short read does not mean that all has been read
  bool input_ended_ = false;
  bool dismissed_ = false;
};

}  // namespace kindling::shuffle
