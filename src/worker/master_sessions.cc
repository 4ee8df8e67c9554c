#include "worker/master_sessions.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <iterator>
#include <utility>

#include "kindling/base/log.h"
#include "kindling/base/text.h"
#include "kindling/pb/addresses.h"
#include "kindling/pb/rpc.pb.h"

namespace kindling::worker {
namespace {

using namespace std::chrono_literals;

// Redialling waits a sixteenth of the outage so far, within these bounds. A master that restarts is
// found within milliseconds, and one that stays away costs a connection attempt a second.
constexpr Duration kShortestRedial = 3ms;
constexpr Duration kLongestRedial = 1s;
// After a master has heard the worker and said no.
constexpr Duration kRedialAfterRefusal = 3s;
// A session shorter than this does not end an outage.
constexpr Duration kShortestSession = 20ms;
constexpr int kHeartbeatsPerLease = 4;

runtime::WorkerTerm TermOf(const pb::Term& term) { return {term.cluster_id(), term.epoch()}; }

// Lets a master put in order what reaches it over different connections.
void Stamp(auto& message, const runtime::Loop& loop) {
  message.set_boot_clock_nanos(loop.Now().time_since_epoch().count());
}

std::string UrlOf(std::vector<HostPort> masters) {
  std::ranges::sort(masters);
  std::vector<std::string> names;
  std::ranges::transform(masters, std::back_inserter(names), &HostPort::ToString);
  return Join(names, ",");
}

Duration LeaseOf(int64_t lease_ms) {
  return std::chrono::milliseconds(std::clamp<int64_t>(lease_ms, 1, ToMillis(24h * 3650)));
}

}  // namespace

MasterSessions::MasterSessions(const runtime::Runtime& runtime, runtime::WorkFolder& folder,
                               Delegate& delegate)
    : loop_(runtime.loop),
      random_(runtime.random),
      folder_(folder),
      delegate_(delegate),
      term_(folder.term()) {}

void MasterSessions::Start(const std::vector<HostPort>& masters, Duration patience) {
  patience_ = patience;
  for (const HostPort& address : masters) {
    if (std::ranges::contains(links_, address, &Link::address)) continue;
    Register(links_.emplace_back(Link{.address = address, .failing_since = loop_.Now()}));
  }
  // Those in the URL may all have been retired. Another URL, though, may mean another cluster.
  urls_ = folder_.master_urls();
  if (urls_.size() != 2 || urls_[0] != UrlOf(masters)) urls_ = {UrlOf(masters), ""};
  for (const HostPort& master : ParseMasterUrl(urls_[1]).value_or(masters)) Add(master);
}

void MasterSessions::OnMasterList(const rpc::RpcEndpointRef& sender, const pb::MasterList& list) {
  if (current_ != nullptr && sender.connection() == current_->master.connection()) {
    Learn(*current_, list);
  }
}

void MasterSessions::Close() {
  for (Link& link : links_) Reset(link, "the worker is leaving");
}

const rpc::RpcEndpointRef* MasterSessions::current() const {
  return current_ == nullptr ? nullptr : &current_->master;
}

void MasterSessions::Register(Link& link) {
  pb::RegisterWorker request = delegate_.Describe();
  Stamp(request, loop_);
  for (pb::ProcessReport& report : *request.mutable_processes()) Stamp(report, loop_);
  if (!term_.cluster_id.empty()) {
    request.mutable_highest_term()->set_cluster_id(term_.cluster_id);
    request.mutable_highest_term()->set_epoch(term_.epoch);
  }
  if (link.state != State::kStandingBy) link.master = delegate_.DialMaster(link.address);
  link.state = State::kRegistering;
  link.reported_unfit_reason = request.unfit_reason();
  const auto& holders = link.reported_shuffle_holders = delegate_.ShuffleHolders();
  request.mutable_shuffle_application_ids()->Assign(holders.begin(), holders.end());
  link.pending = link.master.AskAny(
      std::move(request),
      std::bind_front(&MasterSessions::OnAnswer, this, std::ref(link), loop_.Now()), patience_);
}

void MasterSessions::OnAnswer(Link& link, runtime::Instant sent,
                              const Result<rpc::Message>& answer) {
  if (!answer) return Drop(link, answer.error());
  const bool understood =
      answer->Match([&](const pb::RegisteredWorker& reply) { OnRegistered(link, sent, reply); },
                    [&](const pb::StandingBy& reply) {
                      log::Info("Connected to the standby at spark://{}", link.address.ToString());
                      link.state = State::kStandingBy;
                      link.backlog.clear();
                      link.logged_failure.clear();
                      AwaitLeadership(link);
                      Learn(link, reply.masters());
                    });
  if (!understood) Drop(link, {ErrorCode::kFailed, "unexpected reply of type " + answer->type()});
}

void MasterSessions::AwaitLeadership(Link& link) {
  pb::AwaitLeadership request;
  request.set_wait_ms(static_cast<uint32_t>(ToMillis(patience_)));
  const auto on_reply = [this, &link](const Result<rpc::Message>& answer) {
    if (!answer) {
      link.failing_since = loop_.Now();
      return Drop(link, answer.error());
    }
    const auto* leads = answer->As<pb::Boolean>();
    if (leads != nullptr && leads->value()) return Register(link);
    AwaitLeadership(link);
    if (const auto* news = answer->As<pb::StandingBy>()) return Learn(link, news->masters());
    NoteFailure(link, {ErrorCode::kUnavailable, "no master leads"});
  };
  link.pending = link.master.AskAny(std::move(request), on_reply, 2 * patience_);
}

// Any master may add to the list. Only the leader's word takes from it.
void MasterSessions::Learn(Link& source, const pb::MasterList& list) {
  if (list.masters().empty()) return;
  source.advertised = ToHostPort(list.speaker());
  std::vector<HostPort> masters;
  std::ranges::transform(list.masters(), std::back_inserter(masters), ToHostPort);
  const auto is_in_url = [this](const HostPort& master) {
    return std::ranges::any_of(
        links_, [&](const Link& link) { return !link.learned && link.advertised == master; });
  };
  links_.remove_if([&](Link& link) {
    if (!link.learned || &link == &source || &link == current_) return false;
    const bool has_left = &source == current_ && !std::ranges::contains(masters, link.address);
    if (!has_left && !is_in_url(link.address)) return false;
    Reset(link, "the worker has no more use for this connection");
    return true;
  });
  // No master is to be dialled under a second name, now or after a restart.
  std::erase_if(masters, is_in_url);
  for (const HostPort& master : masters) Add(master);
  if (&source == current_) Remember(masters);
}

void MasterSessions::Add(const HostPort& master) {
  if (std::ranges::contains(links_, master, &Link::address)) return;
  log::Info("Learned of the master at spark://{}", master.ToString());
  Register(
      links_.emplace_back(Link{.address = master, .learned = true, .failing_since = loop_.Now()}));
}

void MasterSessions::Remember(const std::vector<HostPort>& masters) {
  const std::string url = UrlOf(masters);
  if (std::exchange(urls_[1], url) == url) return;
  if (auto saved = folder_.SaveMasterUrls(urls_); !saved) log::Warn("{}", saved.error().message);
}

void MasterSessions::OnRegistered(Link& link, runtime::Instant sent,
                                  const pb::RegisteredWorker& reply) {
  const runtime::WorkerTerm term = TermOf(reply.term());
  if (auto acceptable = CheckTerm(term); !acceptable) return Drop(link, acceptable.error());
  // Under another name this master has had a session since we asked, so its answer, and the
  // commands behind it, may be older than what we have done. Ask again under this name alone.
  const bool overtaken = std::ranges::any_of(links_, [&](const Link& other) {
    return &other != &link && other.last_term == term && other.registered_at > sent;
  });
  MakeCurrent(link, term);
  if (overtaken) {
    Reset(link, "the answer was overtaken");
    return Register(link);
  }
  log::Info("Registered with spark://{} in epoch {}", link.address.ToString(), term.epoch);
  lease_ = LeaseOf(reply.lease_ms());
  ScheduleHeartbeat(sent);
  ReportFitness();  // first, so that the master hears of an executor's data before its exit
  for (pb::ProcessReport& report : std::exchange(link.backlog, {})) {
    link.master.Send(std::move(report));
  }
  delegate_.OnRegistered(reply, sent + lease_);
  if (&link == current_) Learn(link, reply.masters());
}

Result<> MasterSessions::CheckTerm(const runtime::WorkerTerm& term) const {
  if (term.cluster_id == term_.cluster_id && term.epoch < term_.epoch) {
    return Fail(ErrorCode::kInvalid, "its epoch is {}, and this worker has seen epoch {}",
                term.epoch, term_.epoch);
  }
  if (term.cluster_id != term_.cluster_id && current_ != nullptr) {
    return Fail(ErrorCode::kInUse,
                "it leads another cluster than spark://{}, which has this worker",
                current_->address.ToString());
  }
  return {};
}

void MasterSessions::MakeCurrent(Link& link, const runtime::WorkerTerm& term) {
  if (term != term_) {
    if (current_ != nullptr) Drop(*current_, {ErrorCode::kInvalid, "a newer master has spoken"});
    term_ = term;
    if (auto saved = folder_.SaveTerm(term); !saved) log::Warn("{}", saved.error().message);
  }
  // Two sessions with one master would displace each other for ever.
  for (Link& other : links_) {
    if (&other == &link || other.last_term != term) continue;
    Reset(other, "the worker has reached this master under another name");
    other.state = State::kAlias;
  }
  link.state = State::kCurrent;
  link.has_failed = false;
  link.last_term = term;
  link.registered_at = loop_.Now();
  link.logged_failure.clear();
  current_ = &link;
  master_address_ = link.address;
}

void MasterSessions::ScheduleHeartbeat(runtime::Instant last_sent) {
  const Duration delay = last_sent + lease_ / kHeartbeatsPerLease - loop_.Now();
  current_->pending = loop_.After(std::max(delay, Duration::zero()), [this] { SendHeartbeat(); });
}

void MasterSessions::SendHeartbeat() {
  pb::Heartbeat heartbeat;
  current_->reported_unfit_reason = delegate_.UnfitReason();
  if (!current_->reported_unfit_reason.empty()) {
    heartbeat.set_unfit_reason(current_->reported_unfit_reason);
  }
  const auto& holders = current_->reported_shuffle_holders = delegate_.ShuffleHolders();
  heartbeat.mutable_shuffle_application_ids()->Assign(holders.begin(), holders.end());
  const auto on_reply = [this, sent = loop_.Now()](const Result<pb::Lease>& lease) {
    if (!lease) return Drop(*current_, lease.error());
    if (!Admit(current_->master, lease->term())) return;
    lease_ = LeaseOf(lease->lease_ms());
    ScheduleHeartbeat(sent);
    Learn(*current_, lease->masters());
    delegate_.OnLease(sent + lease_);
  };
  // Giving up when the next one is due leaves half the lease for finding a master again.
  current_->pending =
      current_->master.Ask<pb::Lease>(std::move(heartbeat), on_reply, lease_ / kHeartbeatsPerLease);
}

void MasterSessions::ReportFitness() {
  if (current_ == nullptr) return;
  if (current_->reported_unfit_reason != delegate_.UnfitReason() ||
      current_->reported_shuffle_holders != delegate_.ShuffleHolders()) {
    SendHeartbeat();
  }
}

void MasterSessions::Report(pb::ProcessReport report) {
  Stamp(report, loop_);
  for (Link& link : links_) {
    if (link.state == State::kCurrent) link.master.Send(report);
    if (link.state == State::kRegistering) link.backlog.push_back(report);
  }
}

bool MasterSessions::Admit(const rpc::RpcEndpointRef& sender, const pb::Term& term) {
  if (current_ == nullptr || sender.connection() != current_->master.connection()) return false;
  if (TermOf(term) == term_) return true;
  Drop(*current_,
       {ErrorCode::kUnavailable, fmt::format("it spoke in epoch {} during a session of epoch {}",
                                             term.epoch(), term_.epoch)});
  return false;
}

void MasterSessions::OnDisconnected(rpc::ConnectionId connection, const Error& cause) {
  // A registration learns of it through its ask, which may also carry the master's last words.
  if (current_ != nullptr && current_->master.connection() == connection) Drop(*current_, cause);
}

void MasterSessions::Drop(Link& link, const Error& cause) {
  const bool was_current = &link == current_;
  Reset(link, cause.message);
  if (was_current) {
    log::Warn("Lost spark://{}: {}", link.address.ToString(), cause.message);
    if (loop_.Now() - link.registered_at >= kShortestSession) link.failing_since = loop_.Now();
    for (Link& other : links_) {
      if (other.state != State::kAlias) continue;
      other.failing_since = link.failing_since;
      ScheduleRegistration(other, ErrorCode::kUnavailable);
    }
  } else {
    if (std::exchange(link.logged_failure, cause.message) != cause.message) {
      log::Warn("Cannot register with spark://{}, and will keep trying: {}",
                link.address.ToString(), cause.message);
    }
    NoteFailure(link, cause);
    for (Link& other : links_) {
      if (current_ == nullptr && other.state == State::kAlias) {
        ScheduleRegistration(other, ErrorCode::kUnavailable);
      }
    }
  }
  ScheduleRegistration(link, cause.code);
}

// One master that is down says nothing while another may yet answer.
void MasterSessions::NoteFailure(Link& link, const Error& cause) {
  link.has_failed = true;
  if (cause.code == ErrorCode::kDenied || std::ranges::all_of(links_, &Link::has_failed)) {
    delegate_.OnAttemptFailed(cause);
  }
}

void MasterSessions::Reset(Link& link, const std::string& reason) {
  if (&link == current_) current_ = nullptr;
  link.pending.Cancel();
  link.backlog.clear();
  std::exchange(link.master, {}).Disconnect(reason);
  link.state = State::kIdle;
}

void MasterSessions::ScheduleRegistration(Link& link, ErrorCode cause) {
  const bool refused = cause == ErrorCode::kDenied || cause == ErrorCode::kInUse;
  const Duration longest = refused ? kRedialAfterRefusal
                                   : std::clamp((loop_.Now() - link.failing_since) / 16,
                                                kShortestRedial, kLongestRedial);
  const Duration jitter(random_.Below(static_cast<uint64_t>(longest.count() / 2)));
  link.state = State::kIdle;
  link.pending = loop_.After(longest - jitter, [this, &link] { Register(link); });
}

}  // namespace kindling::worker
