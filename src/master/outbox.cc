#include "master/outbox.h"

#include <utility>

namespace kindling::master {
namespace {

constexpr size_t kMostHeldAnswers = 200'000;
constexpr size_t kMostStagedBytes = size_t{128} << 20;

}  // namespace

Outbox::Outbox(journal::Journal& journal, Meters& meters, std::function<void(Result<>)> on_stored)
    : journal_(journal), meters_(meters), on_stored_(std::move(on_stored)) {}

void Outbox::Stage(std::string key, std::optional<std::string> value) {
  RequireCommit();
  staged_bytes_ += key.size() + (value ? value->size() : 0);
  const auto [position, is_new] = staged_positions_.try_emplace(key, staged_.size());
  if (is_new) staged_.push_back({.key = std::move(key)});
  staged_[position->second].value = std::move(value);
}

void Outbox::Send(rpc::RpcEndpointRef to, rpc::Message message) {
  Hold(Sending{std::move(to), std::move(message)});
}

void Outbox::Answer(rpc::CallContext call, Result<rpc::Message> outcome) {
  ++held_answers_;
  Hold(Answering{std::move(call), std::move(outcome)});
}

void Outbox::Disconnect(rpc::RpcEndpointRef peer, std::string reason) {
  Hold(Disconnecting{std::move(peer), std::move(reason)});
}

void Outbox::Commit() {
  if (writing_ || !commit_required_) return;
  commit_required_ = false;
  writing_ = true;
  behind_write_ = std::exchange(behind_staged_, {});
  staged_positions_ = {};
  staged_bytes_ = 0;
  meters_.OnCommitBegun();
  journal_.Append(std::exchange(staged_, {}),
                  lifetime_.Guard([this](const Result<>& written) { OnWritten(written); }));
}

void Outbox::Abandon(const Error& cause) {
  for (std::vector<Output>* held : {&behind_write_, &behind_staged_}) {
    for (Output& output : *held) {
      if (auto* answering = std::get_if<Answering>(&output)) answering->outcome = Failure(cause);
      if (auto* sending = std::get_if<Sending>(&output)) {
        output = Disconnecting{sending->to, cause.message};
      }
      Release(output);
    }
    held->clear();
  }
}

bool Outbox::overloaded() const {
  // Other output does not count: one request can launch more executors than any such limit.
  return staged_bytes_ > kMostStagedBytes || held_answers_ > kMostHeldAnswers;
}

void Outbox::Hold(Output output) {
  if (commit_required_) {
    behind_staged_.push_back(std::move(output));
  } else if (writing_) {
    behind_write_.push_back(std::move(output));
  } else {
    Release(output);
  }
}

void Outbox::Release(Output& output) {
  if (auto* sending = std::get_if<Sending>(&output)) {
    sending->to.Send(std::move(sending->message));
  } else if (auto* answering = std::get_if<Answering>(&output)) {
    --held_answers_;
    answering->call.Answer(std::move(answering->outcome));
  } else if (auto* disconnecting = std::get_if<Disconnecting>(&output)) {
    disconnecting->peer.Disconnect(disconnecting->reason);
  }
}

void Outbox::OnWritten(const Result<>& written) {
  meters_.OnCommitEnded(written);
  if (written) {
    writing_ = false;
    for (Output& output : std::exchange(behind_write_, {})) Release(output);
  }
  on_stored_(written);
}

}  // namespace kindling::master
