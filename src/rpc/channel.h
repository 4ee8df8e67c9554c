#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "kindling/rpc/codec.h"
#include "kindling/rpc/endpoint_ref.h"
#include "kindling/runtime/loop.h"

namespace kindling::rpc {

// What a ref sends through: a connection, or the way to this process's own endpoints. It matches
// replies to asks, so that both kinds behave alike. Shared by the refs that lead through it.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  using OnReply = std::function<void(Result<Message>)>;

  Channel(runtime::Loop& loop, ConnectionId id) : loop_(loop), id_(id) {}
  virtual ~Channel() = default;

  // Passes a packet to the other side.
  virtual Result<> Transmit(const Packet& packet) = 0;
  virtual void Disconnect(Error cause) = 0;
  virtual bool is_open() const = 0;
  virtual std::string location() const = 0;
  virtual std::string peer_ip() const { return {}; }

  runtime::Handle Ask(Packet request, OnReply on_reply, Duration timeout);

  // Answers an ask that came through this channel.
  void Answer(uint64_t request_id, Result<Message> outcome);

  // True for the first answer to an ask that is waiting, and for no other.
  bool ClaimAnswer(uint64_t request_id);
  // Passes a reply or failure to its asker, if that is still waiting.
  void Complete(const Packet& answer);
  void FailAsks(const Error& error);
  // For an environment that is being destroyed, after which no callback may run.
  void ForgetAsks();

  ConnectionId id() const { return id_; }

 protected:
  runtime::Loop& loop() const { return loop_; }

 private:
  struct PendingAsk {
    OnReply on_reply;
    runtime::Handle timer;
    bool is_claimed = false;
  };

  void Finish(uint64_t request_id, Result<Message> outcome);

  runtime::Loop& loop_;
  ConnectionId id_;
  uint64_t next_request_id_ = 1;
  std::map<uint64_t, PendingAsk> pending_;
};

}  // namespace kindling::rpc
