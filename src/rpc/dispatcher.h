#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kindling/rpc/codec.h"
#include "kindling/rpc/endpoint.h"
#include "kindling/rpc/env.h"
#include "kindling/runtime/loop.h"
#include "rpc/channel.h"

namespace kindling::rpc {

// The endpoints of one RpcEnv and their mailboxes. All mailboxes share one queue, with replies and
// connection events, so everything is handled in the order in which it arrived.
class Dispatcher {
 public:
  // `options` outlives the dispatcher.
  Dispatcher(runtime::Loop& loop, const RpcOptions& options);

  void Add(const std::string& name, RpcEndpoint& endpoint);
  void Stop(std::string_view name);
  void StopAll();
  bool Has(std::string_view name) const;

  // Whether the mailbox that `packet` is meant for has no room for one from this channel. Local
  // messages have room of their own, since they cannot wait for it as a connection does.
  bool IsFull(const Channel& from, const Packet& packet) const;
  // Calls `resume` once, in its turn, after a round of deliveries.
  void WhenRoom(runtime::Task resume);

  // Queues a packet that came through `channel`. A send or ask must have its caller. Fails with
  // kDenied unless that one may send it, and with kUnavailable if there is no such endpoint.
  Result<> Deliver(std::shared_ptr<Channel> channel, Packet packet);
  void Broadcast(std::function<void(RpcEndpoint&)> event);
  void Enqueue(runtime::Task task);

 private:
  struct Mailbox {
    RpcEndpoint* endpoint = nullptr;
    size_t local = 0;
    size_t remote = 0;

    size_t& CountOf(const Channel& from) {
      return from.id() == ConnectionId::kLocal ? local : remote;
    }
  };

  Result<> Authorize(const Packet& packet) const;
  void Drain();

  runtime::Loop& loop_;
  const RpcOptions& options_;
  std::map<std::string, std::shared_ptr<Mailbox>, std::less<>> mailboxes_;
  std::deque<runtime::Task> queue_;
  std::deque<runtime::Task> waiting_for_room_;
  bool drain_posted_ = false;
  runtime::Lifetime lifetime_;
};

}  // namespace kindling::rpc
