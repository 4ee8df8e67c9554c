#include "master/forwarder.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "kindling/base/log.h"
#include "kindling/pb/addresses.h"
#include "kindling/pb/masters.pb.h"
#include "kindling/pb/query.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/submission.pb.h"
#include "master/endings.h"

namespace kindling::master {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostRequests = 100'000;
constexpr Duration kForwardTimeout = 40s;  // a leader may hold a request for 30 s
// In failover timeouts.
constexpr int kGreetingTimeout = 2;
constexpr int kPatience = 3;

}  // namespace

Forwarder::Forwarder(runtime::Runtime runtime, const MasterOptions& options,
                     journal::SharedJournal& journal, Dial dial)
    : runtime_(runtime), options_(options), journal_(journal), dial_(std::move(dial)) {
  ExpectLeader();
}

void Forwarder::Forward(rpc::Message request, rpc::CallContext call) {
  if (out_of_patience_) return call.Fail(WhyNoLeader());
  if (requests_.size() >= kMostRequests) {
    return call.Fail({ErrorCode::kUnavailable, "this standby has too many requests; try again"});
  }
  // A submission may be sent twice, and must run once.
  if (const auto* submit = request.As<pb::RequestSubmitDriver>();
      submit != nullptr && submit->idempotency_key().empty()) {
    pb::RequestSubmitDriver keyed = *submit;
    keyed.set_idempotency_key(runtime_.random.Token());
    request = std::move(keyed);
  }
  const uint64_t number = next_number_++;
  requests_.emplace(number, Request{std::move(request), std::move(call)});
  if (linked_) Send(number);
}

void Forwarder::ExpectLeader() {
  out_of_patience_ = false;
  patience_ = runtime_.loop.After(kPatience * options_.settings.failover_timeout, [this] {
    out_of_patience_ = true;
    const Error cause = WhyNoLeader();
    log::Error("Refusing requests: {}", cause.message);
    for (const auto& [number, request] : std::exchange(requests_, {})) request.call.Fail(cause);
  });
}

void Forwarder::OnStanding(const Result<journal::Standing>& standing) {
  const bool was_troubled = journal_trouble_.has_value();
  if (!standing) {
    journal_trouble_ = standing.error();
    if (was_troubled) return;
    log::Warn("Cannot follow the journal: {}", standing.error().message);
    if (!linked_) Connect();
    return;
  }
  journal_trouble_.reset();
  if (was_troubled) {
    log::Info("Following the journal again");
    if (!linked_) ExpectLeader();
  }
  if (std::exchange(standing_, *standing) == *standing) return;
  Unlink("another term has begun");
  may_suspect_ = true;
  failures_ = 0;
  Connect();
}

void Forwarder::OnDisconnected(rpc::ConnectionId connection, const Error& cause) {
  if (connection == link_.connection()) OnLinkFailed(cause);
}

void Forwarder::Finish(const Serve& serve) {
  Unlink("this master is no longer a standby");
  patience_.Cancel();
  out_of_patience_ = was_deposed_ = false;
  standing_ = {};
  journal_trouble_.reset();
  for (const auto& [number, request] : std::exchange(requests_, {})) {
    if (request.call.sender().is_open()) serve(request.message, request.call);
  }
}

// Without the journal's word, any of the others may be the leader.
void Forwarder::Connect() {
  Unlink("the standby is dialling again");
  std::vector<HostPort> candidates;
  if (journal_trouble_) {
    candidates = journal_.masters();
    std::erase(candidates, options_.address);
  } else if (standing_.leader) {
    candidates = {*standing_.leader};
  }
  if (candidates.empty()) return;
  link_ = dial_(candidates[failures_ % candidates.size()]);
  Greet();
}

void Forwarder::Greet() {
  pb::FollowLeader greeting;
  *greeting.mutable_standby() = ToAddress(options_.address);
  if (!journal_trouble_) greeting.set_epoch(standing_.epoch);
  greeting.set_was_deposed(was_deposed_);
  const auto on_reply = [this](const Result<pb::Boolean>& leads) {
    if (!leads) return OnLinkFailed(leads.error());
    if (leads->value()) return OnGreeted();
    OnLinkFailed({ErrorCode::kNotFound, "it does not lead"});
  };
  greeting_ = link_.Ask<pb::Boolean>(std::move(greeting), on_reply,
                                     kGreetingTimeout * options_.settings.failover_timeout);
}

void Forwarder::OnGreeted() {
  greeting_ = runtime_.loop.After(options_.settings.failover_timeout, [this] { Greet(); });
  if (std::exchange(linked_, true)) return;
  log::Info("Standing by for the leader at spark://{}", link_.location());
  failures_ = 0;
  link_trouble_.clear();
  out_of_patience_ = was_deposed_ = false;
  may_suspect_ = true;
  patience_.Cancel();
  std::erase_if(requests_, [](const auto& entry) { return !entry.second.call.sender().is_open(); });
  for (const auto& [number, request] : requests_) Send(number);
}

// A connection that is turned away is the mark of a leader that died, or of a firewall, so it
// counts once. Silence may be a cut between the two of us, and is for the journal alone to judge.
void Forwarder::OnLinkFailed(const Error& cause) {
  const bool had_worked = linked_;
  link_trouble_ = cause.message;
  Unlink(cause.message);
  const bool turned_away =
      !had_worked && (cause.code == ErrorCode::kRefused || cause.code == ErrorCode::kUnavailable);
  if (turned_away && std::exchange(may_suspect_, false)) journal_.Suspect(standing_.epoch);
  journal_.Refresh();
  if (had_worked) {
    log::Warn("Lost the leader: {}", cause.message);
    return Connect();
  }
  greeting_ = runtime_.loop.After(BackOff(++failures_, 5ms, 500ms), [this] { Connect(); });
}

void Forwarder::Unlink(const std::string& reason) {
  greeting_.Cancel();
  if (std::exchange(linked_, false)) {
    for (auto& [number, request] : requests_) request.pending.Cancel();
    ExpectLeader();
  }
  std::exchange(link_, {}).Disconnect(reason);
}

void Forwarder::Send(uint64_t number) {
  Request& request = requests_.at(number);
  request.pending = link_.For(request.call.caller())
                        .AskAny(
                            request.message,
                            [this, number](Result<rpc::Message> outcome) {
                              if (outcome || link_.is_open()) Answer(number, std::move(outcome));
                            },
                            kForwardTimeout);
}

void Forwarder::Answer(uint64_t number, Result<rpc::Message> outcome) {
  if (const auto* summary = outcome ? outcome->As<pb::ClusterSummary>() : nullptr) {
    pb::ClusterSummary ours = *summary;
    ours.set_standby(true);
    ours.set_url("spark://" + options_.address.ToString());
    ours.set_web_ui_url(options_.web_ui_url);
    outcome = std::move(ours);
  }
  requests_.extract(number).mapped().call.Answer(std::move(outcome));
}

Error Forwarder::WhyNoLeader() const {
  if (journal_trouble_) {
    return {ErrorCode::kUnavailable, "no master can lead: " + journal_trouble_->message};
  }
  if (!standing_.leader) return {ErrorCode::kUnavailable, "no master leads yet"};
  // Spark's clients, which ask every master, know these first words and heed the leader instead.
  return {ErrorCode::kUnavailable,
          fmt::format("Current state is not alive: STANDBY. Cannot reach the leader at {}: {}",
                      standing_.leader->ToString(), link_trouble_)};
}

}  // namespace kindling::master
