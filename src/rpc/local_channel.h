#pragma once

#include <memory>
#include <string>

#include "rpc/channel.h"
#include "rpc/dispatcher.h"

namespace kindling::rpc {

// Leads to the endpoints of this process. Messages are passed as they are, not serialized.
class LocalChannel final : public Channel {
 public:
  LocalChannel(runtime::Loop& loop, Dispatcher& dispatcher)
      : Channel(loop, ConnectionId::kLocal), dispatcher_(&dispatcher) {}

  Result<> Transmit(const Packet& packet) override {
    if (!is_open()) return Fail(ErrorCode::kUnavailable, "this process is stopping");
    if (dispatcher_->IsFull(*this, packet)) {
      return Fail(ErrorCode::kUnavailable, "{} is overloaded; try again", packet.endpoint);
    }
    Packet delivered = packet;
    if (!delivered.caller) delivered.caller = self_;
    return dispatcher_->Deliver(shared_from_this(), std::move(delivered));
  }

  void Disconnect(Error /*cause*/) override {}
  bool is_open() const override { return dispatcher_ != nullptr; }
  std::string location() const override { return "this process"; }

  // The environment is being destroyed.
  void Abandon() {
    dispatcher_ = nullptr;
    ForgetAsks();
  }

 private:
  Dispatcher* dispatcher_;
  std::shared_ptr<const runtime::Principal> self_ =
      std::make_shared<const runtime::Principal>(runtime::Principal::ThisProcess());
};

}  // namespace kindling::rpc
