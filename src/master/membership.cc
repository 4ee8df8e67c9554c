#include "master/membership.h"

#include <algorithm>
#include <utility>

#include "kindling/base/log.h"
#include "kindling/base/version.h"
#include "kindling/pb/addresses.h"
#include "master/master_list.h"
#include "master/record_keys.h"
#include "master/validation.h"

namespace kindling::master {
namespace {

using namespace std::chrono_literals;

// A driver that names the leader too has usually reached it by then, and need not be dialled.
constexpr Duration kRelayDelay = 200ms;
// When a deposed leader is back, so is any MasterChanged of its own that was held up. A driver
// obeys the last that it gets, so ours is repeated at once, and again after this.
constexpr Duration kReclaimDelay = 15s;
constexpr Duration kLongestWorkerWait = 30s;
constexpr Duration kLongestLeaving = 1s;
constexpr Duration kLeavingCheck = 2ms;
constexpr Duration kForGood = std::chrono::days(365);

bool IsOutcomeUnknown(const Error& error) {
  return error.code == ErrorCode::kUnavailable || error.code == ErrorCode::kTimeout;
}

}  // namespace

Membership::Membership(runtime::Runtime runtime, const MasterOptions& options,
                       journal::SharedJournal& journal, Hooks hooks)
    : runtime_(runtime),
      options_(options),
      journal_(journal),
      hooks_(std::move(hooks)),
      forwarder_(runtime, options, journal, hooks_.dial) {
  journal_.Observe({.on_standing = lifetime_.Guard([this](const auto& seen) { OnStanding(seen); }),
                    .on_records = lifetime_.Guard([this] {
                      LearnInstallations();
                      LearnTokens();
                    }),
                    .on_term_lost = lifetime_.Guard(hooks_.end_term)});
}

void Membership::OnTermBegun(Leader& leader, const journal::Term& term) {
  leader_ = &leader;
  epoch_ = term.epoch;
  standbys_.emplace(runtime_.loop, journal_, options_.address, options_.settings.failover_timeout);
  AnswerWaitingWorkers(BooleanReply(true));
  forwarder_.Finish(std::bind_front(&Membership::ReceiveAndReply, this));
}

// The standbys are cut off first. They then ask the next leader what this one leaves unanswered.
void Membership::OnTermEnded(const Error& cause) {
  if (std::exchange(leader_, nullptr) == nullptr) return;
  standbys_->DisconnectAll(cause.message);
  standbys_.reset();
  reclaim_.Cancel();
  if (std::exchange(handing_over_, false)) return;
  forwarder_.NoteDeposed();
  forwarder_.ExpectLeader();
}

void Membership::Receive(const rpc::Message& message, const rpc::RpcEndpointRef& sender) {
  const auto* registration = message.As<pb::RegisterApplication>();
  if (registration != nullptr && !leading()) return Relay(*registration, sender);
  if (leader_ != nullptr) leader_->Receive(message, sender);
}

void Membership::ReceiveAndReply(const rpc::Message& request, const rpc::CallContext& call) {
  if (leading()) return ServeAsLeader(request, call);
  // Sessions end with the term, and what they had sent concerns no other leader.
  if (call.sender().is_open()) ServeAsStandby(request, call);
}

void Membership::OnDisconnected(rpc::ConnectionId connection, const Error& cause) {
  waiting_workers_.erase(connection);
  forwarder_.OnDisconnected(connection, cause);
}

void Membership::Leave(std::function<void()> done) {
  if (std::exchange(leaving_, true)) return;
  on_left_ = std::move(done);
  if (leading()) HandOver();
  if (leader_ == nullptr) journal_.Resign(kForGood, [] {});
  ContinueLeaving(runtime_.loop.Now() + kLongestLeaving);
}

void Membership::Stop(const Error& cause) {
  OnTermEnded(cause);
  leaving_timer_.Cancel();
  forwarder_.Finish([&](const rpc::Message&, const rpc::CallContext& call) { call.Fail(cause); });
}

std::vector<HostPort> Membership::standbys() const {
  return standbys_ ? standbys_->InTouch() : std::vector<HostPort>();
}

void Membership::OnStanding(const Result<journal::Standing>& standing) {
  forwarder_.OnStanding(standing);
  AnnounceMasters();
  const bool about_to_lead = standing && !standing->leader;
  if (!about_to_lead && !std::exchange(announced_, true)) options_.on_ready();
}

// A standby needs them to understand Spark's clients.
void Membership::LearnInstallations() {
  const size_t prefix = InstallationKey("").size();
  std::vector<std::string> versions;
  std::ignore =
      journal_.Read(InstallationKey(""), [&](std::string_view key, std::string_view text) {
        versions.emplace_back(key.substr(prefix));
        std::string& known = installations_[std::string(key)];
        if (known == text) return Result<>();
        known = text;
        pb::SparkInstallation installation;
        if (installation.ParseFromString(known)) options_.on_installation(installation);
        return Result<>();
      });
  if (!leading()) options_.on_spark_versions(versions);
}

// The leader sends them too, and sooner. But a revocation must reach a standby that is cut off.
void Membership::LearnTokens() {
  std::ignore =
      journal_.Read(std::string(kTokensKey), [&](std::string_view, std::string_view text) {
        pb::TokenList tokens;
        const bool is_new = std::exchange(tokens_, text) != text;
        if (is_new && tokens.ParseFromString(tokens_)) options_.access.on_tokens(tokens);
        return Result<>();
      });
}

pb::StandingBy Membership::StandingBy() const {
  pb::StandingBy standing_by;
  *standing_by.mutable_masters() = MasterListOf(options_);
  return standing_by;
}

void Membership::AnswerWaitingWorkers(const rpc::Message& answer) {
  for (const auto& [connection, worker] : std::exchange(waiting_workers_, {})) {
    worker.call.Reply(answer);
  }
}

// The next heartbeat would be too late for a worker whose only master is about to go.
void Membership::AnnounceMasters() {
  if (masters_ == journal_.masters()) return;
  masters_ = journal_.masters();
  if (leader_ != nullptr) return leader_->TellWorkers(MasterListOf(options_));
  AnswerWaitingWorkers(StandingBy());
}

void Membership::ServeAsLeader(const rpc::Message& request, const rpc::CallContext& call) {
  const bool is_ours =
      request.Match([&](const pb::FollowLeader& greeting) { OnGreeting(greeting, call); },
                    [&](const pb::AwaitLeadership&) { call.Reply(BooleanReply(true)); },
                    [&](const pb::StepDown& step_down) { StepDown(step_down, call); },
                    [&](const pb::RequestSubmitDriver&) { Submit(request, call); });
  if (!is_ours) leader_->ReceiveAndReply(request, call);
}

void Membership::ServeAsStandby(const rpc::Message& request, const rpc::CallContext& call) {
  if (const auto* get = request.As<pb::GetCluster>();
      get != nullptr && get->leader_optional() && !forwarder_.linked()) {
    pb::ClusterSummary summary;
    summary.set_url("spark://" + options_.address.ToString());
    summary.set_version(std::string(Version()));
    summary.set_standby(true);
    return call.Reply(std::move(summary));
  }
  const bool is_about_us =
      request.Match([&](const pb::FollowLeader&) { call.Reply(BooleanReply(false)); },
                    [&](const pb::RegisterWorker&) { call.Reply(StandingBy()); },
                    [&](const pb::AwaitLeadership& await) {
                      AwaitLeadership(std::chrono::milliseconds(await.wait_ms()), call);
                    },
                    [&](const pb::BoundPortsRequest&) {
                      pb::BoundPortsResponse ports = PortsOf(options_);
                      ports.set_standby(true);
                      call.Reply(std::move(ports));
                    });
  if (!is_about_us) forwarder_.Forward(request, call);
}

// The files may have been uploaded to any master, and must outlast each.
void Membership::Submit(const rpc::Message& request, const rpc::CallContext& call) {
  const std::set<std::string> uploads =
      UploadsOf(request.As<pb::RequestSubmitDriver>()->description());
  if (uploads.empty()) return leader_->ReceiveAndReply(request, call);
  options_.secure_artifacts(uploads,
                            lifetime_.Guard([this, request, call](const Result<>& secured) {
                              if (!leading()) return ReceiveAndReply(request, call);
                              // The leader names a missing file itself, unless it knows the
                              // submission already.
                              if (!secured && IsOutcomeUnknown(secured.error()))
                                return call.Fail(secured.error());
                              leader_->ReceiveAndReply(request, call);
                            }));
}

void Membership::OnGreeting(const pb::FollowLeader& greeting, const rpc::CallContext& call) {
  const HostPort address = ToHostPort(greeting.standby());
  if (address == options_.address || address.host.empty()) {
    return call.Fail({ErrorCode::kInvalid, "each master needs an address of its own: set --host"});
  }
  const bool leads = !greeting.has_epoch() || greeting.epoch() == epoch_;
  call.Reply(BooleanReply(leads));
  if (!leads) return;
  standbys_->OnGreeting(address, call.sender());
  leader_->OnStandby(call.sender());
  AnnounceMasters();
  if (!greeting.was_deposed()) return;
  leader_->ReclaimDrivers();
  reclaim_ = runtime_.loop.After(kReclaimDelay, [this] { leader_->ReclaimDrivers(); });
}

void Membership::AwaitLeadership(Duration wait, const rpc::CallContext& call) {
  const rpc::ConnectionId connection = call.sender().connection();
  const auto give_up = [this, connection] {
    const auto worker = waiting_workers_.extract(connection);
    worker.mapped().call.Reply(forwarder_.linked() ? rpc::Message(StandingBy())
                                                   : BooleanReply(false));
  };
  waiting_workers_.insert_or_assign(
      connection,
      WaitingWorker{call, runtime_.loop.After(std::min(wait, kLongestWorkerWait), give_up)});
}

// Another master may have accepted the driver, so only the leader's own refusal is passed on.
void Membership::Relay(const pb::RegisterApplication& registration,
                       const rpc::RpcEndpointRef& sender) {
  pb::RelayRegistration relay;
  *relay.mutable_registration() = registration;
  const auto on_outcome = [driver = sender.Sibling("AppClient")](const auto& outcome) {
    if (outcome || IsOutcomeUnknown(outcome.error())) return;
    pb::ApplicationRemoved refusal;
    refusal.set_message(outcome.error().message);
    driver.Send(refusal);
  };
  const auto pass_on = [this, sender, on_outcome, request = rpc::Message(std::move(relay))] {
    if (sender.is_open()) ReceiveAndReply(request, {sender, request.type(), on_outcome});
  };
  runtime_.loop.After(kRelayDelay, lifetime_.Guard(pass_on)).Detach();
}

void Membership::StepDown(const pb::StepDown& request, const rpc::CallContext& call) {
  if (request.epoch() != epoch_) return call.Reply(BooleanReply(true));
  if (standbys().empty()) {
    return call.Fail({ErrorCode::kInvalid, "no standby is in touch with the leader to take over"});
  }
  if (options_.access.on_audit) options_.access.on_audit({call.caller(), "step-down"});
  HandOver();
  forwarder_.Forward(request, call);
}

// From now on requests wait for the next leader, and those before them get their answers first.
void Membership::HandOver() {
  log::Info("Handing over");
  handing_over_ = true;
  forwarder_.ExpectLeader();
  leader_->WhenStored(lifetime_.Guard([this] {
    const auto end_term = [this] {
      if (leaving_) journal_.Resign(kForGood, [] {});
      hooks_.end_term({ErrorCode::kUnavailable, "this master has handed over"});
    };
    journal_.Resign(options_.settings.failover_timeout, lifetime_.Guard(end_term));
  }));
}

void Membership::ContinueLeaving(runtime::Instant deadline) {
  const bool is_done = leader_ == nullptr && forwarder_.idle();
  if (is_done || runtime_.loop.Now() >= deadline) return std::exchange(on_left_, nullptr)();
  leaving_timer_ =
      runtime_.loop.After(kLeavingCheck, [this, deadline] { ContinueLeaving(deadline); });
}

}  // namespace kindling::master
