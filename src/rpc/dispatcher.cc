#include "rpc/dispatcher.h"

#include <algorithm>

#include "kindling/base/check.h"
#include "kindling/base/text.h"
#include "kindling/rpc/message_roles.h"

namespace kindling::rpc {
namespace {

// Timers and sockets get their turn between rounds.
constexpr int kDeliveriesPerRound = 256;

void Handle(RpcEndpoint& endpoint, const std::shared_ptr<Channel>& channel, const Packet& packet) {
  RpcEndpointRef sender(channel, packet.sender_endpoint, packet.endpoint, packet.caller);
  if (packet.kind == Packet::Kind::kSend) return endpoint.Receive(packet.message, sender);
  auto deliver = [channel, request_id = packet.request_id](Result<Message> outcome) {
    channel->Answer(request_id, std::move(outcome));
  };
  endpoint.ReceiveAndReply(packet.message,
                           {std::move(sender), packet.message.type(), std::move(deliver)});
}

}  // namespace

Dispatcher::Dispatcher(runtime::Loop& loop, const RpcOptions& options)
    : loop_(loop), options_(options) {}

void Dispatcher::Add(const std::string& name, RpcEndpoint& endpoint) {
  KINDLING_CHECK(!Has(name));
  mailboxes_[name] = std::make_shared<Mailbox>(Mailbox{.endpoint = &endpoint});
  Enqueue([&endpoint] { endpoint.OnStart(); });
}

void Dispatcher::Stop(std::string_view name) {
  const auto found = mailboxes_.find(name);
  if (found == mailboxes_.end()) return;
  Enqueue([endpoint = found->second->endpoint] { endpoint->OnStop(); });
  mailboxes_.erase(found);
}

void Dispatcher::StopAll() {
  while (!mailboxes_.empty()) Stop(mailboxes_.begin()->first);
}

bool Dispatcher::Has(std::string_view name) const { return mailboxes_.contains(name); }

bool Dispatcher::IsFull(const Channel& from, const Packet& packet) const {
  const auto found = mailboxes_.find(packet.endpoint);
  return found != mailboxes_.end() && found->second->CountOf(from) >= options_.mailbox_capacity;
}

void Dispatcher::WhenRoom(runtime::Task resume) { waiting_for_room_.push_back(std::move(resume)); }

Result<> Dispatcher::Deliver(std::shared_ptr<Channel> channel, Packet packet) {
  if (packet.kind == Packet::Kind::kReply || packet.kind == Packet::Kind::kFailure) {
    // No mailbox bounds answers, so our own asks must: a peer could send them without end.
    if (!channel->ClaimAnswer(packet.request_id)) return {};
    Enqueue(
        [channel = std::move(channel), packet = std::move(packet)] { channel->Complete(packet); });
    return {};
  }
  KINDLING_TRY(Authorize(packet));
  const auto found = mailboxes_.find(packet.endpoint);
  if (found == mailboxes_.end()) {
    return Fail(ErrorCode::kUnavailable, "there is no endpoint {}", Quoted(packet.endpoint));
  }
  ++found->second->CountOf(*channel);
  Enqueue([mailbox = found->second, channel = std::move(channel), packet = std::move(packet)] {
    --mailbox->CountOf(*channel);
    Handle(*mailbox->endpoint, channel, packet);
  });
  return {};
}

Result<> Dispatcher::Authorize(const Packet& packet) const {
  const runtime::Principal& caller = *packet.caller;
  if (caller.role == runtime::Role::kDaemon) return {};
  if (options_.gate) {
    KINDLING_TRY(options_.gate->Confirm(caller));
  }
  const std::string& type = packet.message.type();
  const runtime::Role needed = RoleFor(type);
  if (caller.role >= needed) return {};
  const std::string name = type.substr(type.rfind('.') + 1);
  Error refusal = runtime::RoleTooLow(caller, needed, Quoted(name));
  if (options_.on_denied) options_.on_denied(caller, name, refusal);
  return Failure(std::move(refusal));
}

void Dispatcher::Broadcast(std::function<void(RpcEndpoint&)> event) {
  std::vector<RpcEndpoint*> endpoints;
  endpoints.reserve(mailboxes_.size());
  for (const auto& [name, mailbox] : mailboxes_) endpoints.push_back(mailbox->endpoint);
  Enqueue([endpoints = std::move(endpoints), event = std::move(event)] {
    for (RpcEndpoint* endpoint : endpoints) event(*endpoint);
  });
}

void Dispatcher::Enqueue(runtime::Task task) {
  queue_.push_back(std::move(task));
  if (!std::exchange(drain_posted_, true)) loop_.Post(lifetime_.Guard([this] { Drain(); }));
}

void Dispatcher::Drain() {
  for (int i = 0; i < kDeliveriesPerRound && !queue_.empty(); ++i) {
    const runtime::Task task = std::move(queue_.front());
    queue_.pop_front();
    task();
  }
  // No more than a round has made room for, or each round would cost a visit to all that wait.
  for (size_t left = std::min<size_t>(waiting_for_room_.size(), kDeliveriesPerRound); left > 0;
       --left) {
    const runtime::Task resume = std::move(waiting_for_room_.front());
    waiting_for_room_.pop_front();
    resume();
  }
  drain_posted_ = !queue_.empty() || !waiting_for_room_.empty();
  if (drain_posted_) loop_.Post(lifetime_.Guard([this] { Drain(); }));
}

}  // namespace kindling::rpc
