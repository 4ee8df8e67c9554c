#include "rpc/channel.h"

#include <vector>

namespace kindling::rpc {

runtime::Handle Channel::Ask(Packet request, OnReply on_reply, Duration timeout) {
  const uint64_t request_id = request.request_id = next_request_id_++;
  const Result<> sent = Transmit(request);
  // The timer keeps the channel alive, so an ask is answered even if every ref is dropped.
  auto expire = [self = shared_from_this(), request_id, sent, timeout] {
    self->Finish(request_id, sent ? Fail(ErrorCode::kTimeout, "no reply from {} within {}",
                                         self->location(), FormatDuration(timeout))
                                  : Failure(sent.error()));
  };
  pending_[request_id] = {std::move(on_reply),
                          loop_.After(sent ? timeout : Duration::zero(), std::move(expire))};
  return runtime::Handle([weak = weak_from_this(), request_id] {
    // Extracted, because the callback's captures may own other asks of this channel.
    if (const auto self = weak.lock()) self->pending_.extract(request_id);
  });
}

void Channel::Answer(uint64_t request_id, Result<Message> outcome) {
  if (!is_open()) return;
  if (outcome) {
    const Result<> sent = Transmit(
        {.kind = Packet::Kind::kReply, .request_id = request_id, .message = std::move(*outcome)});
    if (sent) return;
    outcome = Failure(sent.error());
  }
  const Result<> sent = Transmit(
      {.kind = Packet::Kind::kFailure, .request_id = request_id, .error = outcome.error()});
  if (!sent) Disconnect(sent.error());
}

bool Channel::ClaimAnswer(uint64_t request_id) {
  const auto ask = pending_.find(request_id);
  return ask != pending_.end() && !std::exchange(ask->second.is_claimed, true);
}

void Channel::Complete(const Packet& answer) {
  if (answer.kind == Packet::Kind::kReply) return Finish(answer.request_id, answer.message);
  Finish(answer.request_id, Failure(answer.error));
}

void Channel::FailAsks(const Error& error) {
  // By id, because a callback may cancel other asks or make new ones.
  std::vector<uint64_t> request_ids;
  request_ids.reserve(pending_.size());
  for (const auto& [request_id, ask] : pending_) request_ids.push_back(request_id);
  for (const uint64_t request_id : request_ids) Finish(request_id, Failure(error));
}

void Channel::ForgetAsks() {
  const auto self = shared_from_this();
  std::exchange(pending_, {});
}

void Channel::Finish(uint64_t request_id, Result<Message> outcome) {
  const auto self = shared_from_this();
  auto ask = pending_.extract(request_id);
  if (!ask.empty()) ask.mapped().on_reply(std::move(outcome));
}

}  // namespace kindling::rpc
