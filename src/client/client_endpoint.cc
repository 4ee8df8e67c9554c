#include "kindling/client/client_endpoint.h"

#include <algorithm>

#include "kindling/base/check.h"
#include "kindling/base/text.h"
#include "kindling/base/transient.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/submission.pb.h"
#include "kindling/rpc/env.h"

namespace kindling::client {
namespace {

using namespace std::chrono_literals;

// Longer than the network's own limit on connecting, whose error says more.
constexpr Duration kGreetingTimeout = 12s;
constexpr Duration kReplyTimeout = 20s;
constexpr Duration kShortestPause = 10ms;
constexpr Duration kLongestPause = 1s;
constexpr Duration kUnremarkableOutage = 1s;

}  // namespace

ClientEndpoint::ClientEndpoint(ClientOptions options)
    : options_(std::move(options)), masters_(options_.masters.size()) {
  KINDLING_CHECK(!masters_.empty());
}

runtime::Handle ClientEndpoint::Submit(pb::DriverDescription description,
                                       std::function<void(Result<std::string>)> done) {
  pb::RequestSubmitDriver request;
  *request.mutable_description() = std::move(description);
  request.set_idempotency_key(env().runtime().random.Token());
  return Ask<pb::SubmitDriverResponse>(
      std::move(request), [done = std::move(done)](const Result<pb::SubmitDriverResponse>& reply) {
        if (!reply) return done(Failure(reply.error()));
        done(reply->driver_id());
      });
}

std::vector<HostPort> ClientEndpoint::MastersByPreference() const {
  std::vector<HostPort> masters = options_.masters;
  std::ranges::rotate(masters, masters.begin() + static_cast<ptrdiff_t>(preferred_));
  return masters;
}

void ClientEndpoint::OnStop() {
  stopped_ = true;
  for (Master& master : masters_) {
    master.link.Disconnect("the client has stopped");
    master = {};
  }
  while (!requests_.empty()) {
    Finish(requests_.begin()->first, Fail(ErrorCode::kUnavailable, "the client has stopped"));
  }
}

runtime::Handle ClientEndpoint::Start(Request request) {
  if (stopped_) {
    return env().loop().After({}, [done = std::move(request.done)] {
      done(Fail(ErrorCode::kUnavailable, "the client has stopped"));
    });
  }
  const uint64_t number = next_number_++;
  requests_.emplace(number, std::move(request));
  Try(number);
  return runtime::Handle(lifetime_.Guard([this, number] { requests_.extract(number); }));
}

void ClientEndpoint::Try(uint64_t number) {
  Request& request = requests_.at(number);
  const std::optional<size_t> master = ChooseMaster();
  request.parked = !master;
  if (!master || request.failing_since) GreetMasters();
  if (!master) return;
  request.pending = masters_[*master].link.AskAny(
      request.message,
      [this, number, master = *master](Result<rpc::Message> outcome) {
        OnOutcome(number, master, std::move(outcome));
      },
      request.held + kReplyTimeout);
}

void ClientEndpoint::OnOutcome(uint64_t number, size_t master, Result<rpc::Message> outcome) {
  if (!requests_.at(number).repeat) return Finish(number, std::move(outcome));
  if (outcome || !IsTransient(outcome.error())) {
    preferred_ = master;
    if (std::exchange(in_outage_, false)) options_.on_recovery();
    return Finish(number, std::move(outcome));
  }
  // Nothing else tells a connection whose other end has vanished from a slow one.
  if (outcome.error().code == ErrorCode::kTimeout) masters_[master].link.Disconnect("no reply");
  preferred_ = (master + 1) % masters_.size();
  Retry(number, outcome.error());
}

void ClientEndpoint::Retry(uint64_t number, const Error& cause) {
  Request& request = requests_.at(number);
  const runtime::Instant now = env().loop().Now();
  request.parked = false;
  request.failing_since = request.failing_since.value_or(now);
  const Duration failing = now - *request.failing_since;
  if (options_.patience && failing >= *options_.patience) {
    return Finish(number, Fail(ErrorCode::kUnavailable, "gave up after {}: {}",
                               FormatDuration(failing), cause.message));
  }
  // The random part keeps many clients from meeting a restarted master all at once.
  const Duration pause = std::clamp(failing / 4, kShortestPause, kLongestPause);
  const Duration spread(env().runtime().random.Below(static_cast<uint64_t>(pause.count() / 2)));
  request.pending = env().loop().After(pause - spread, [this, number] { Try(number); });
  if (failing >= kUnremarkableOutage && !std::exchange(in_outage_, true)) options_.on_outage(cause);
}

void ClientEndpoint::Finish(uint64_t number, Result<rpc::Message> outcome) {
  if (auto request = requests_.extract(number)) request.mapped().done(std::move(outcome));
}

std::optional<size_t> ClientEndpoint::ChooseMaster() const {
  for (size_t step = 0; step < masters_.size(); ++step) {
    const size_t index = (preferred_ + step) % masters_.size();
    const Master& master = masters_[index];
    if (master.state == Master::State::kAnswered && master.link.is_open()) return index;
  }
  return std::nullopt;
}

void ClientEndpoint::GreetMasters() {
  for (size_t index = 0; index < masters_.size(); ++index) {
    Master& master = masters_[index];
    if (master.state == Master::State::kGreeting) continue;
    if (master.state == Master::State::kAnswered && master.link.is_open()) continue;
    master.state = Master::State::kGreeting;
    master.link = Dial(options_.masters[index], "Master");
    pb::CheckExistence greeting;
    greeting.set_name("Master");
    auto on_reply = [this, index](const Result<pb::Boolean>& exists) {
      if (!exists) return OnGreeted(index, Failure(exists.error()));
      if (exists->value()) return OnGreeted(index, {});
      OnGreeted(index, Fail(ErrorCode::kRefused, "the program there is not a master"));
    };
    master.greeting = master.link.Sibling("endpoint-verifier")
                          .Ask<pb::Boolean>(std::move(greeting), on_reply, kGreetingTimeout);
  }
}

void ClientEndpoint::OnGreeted(size_t master, const Result<>& outcome) {
  if (outcome) {
    masters_[master].state = Master::State::kAnswered;
    masters_[master].failure = {ErrorCode::kUnavailable, "the connection was lost"};
    ever_reached_ = true;
  } else {
    masters_[master].link.Disconnect("the greeting failed");
    masters_[master].state = Master::State::kApart;
    masters_[master].failure = outcome.error();
    // A master that was reached before may be back at any moment, so only the first round of
    // greetings is waited out.
    const auto greeting = [](const Master& m) { return m.state == Master::State::kGreeting; };
    if (!ever_reached_ && std::ranges::any_of(masters_, greeting)) return;
  }

  std::vector<uint64_t> parked;
  for (const auto& [number, request] : requests_) {
    if (request.parked) parked.push_back(number);
  }
  const Error cause = WhyUnreachable();
  for (const uint64_t number : parked) {
    if (!requests_.contains(number)) continue;  // dropped by the callback of an earlier one
    if (outcome) {
      Try(number);
    } else if (ever_reached_ && IsTransient(cause) && requests_.at(number).repeat) {
      Retry(number, cause);
    } else {
      Finish(number, Failure(cause));
    }
  }
}

Error ClientEndpoint::WhyUnreachable() const {
  std::vector<std::string> causes;
  for (size_t index = 0; index < masters_.size(); ++index) {
    const Error& failure = masters_[index].failure;
    if (failure.code == ErrorCode::kDenied) return failure;
    const std::string address = options_.masters[index].ToString();
    const bool names_it = failure.message.contains(address);
    causes.push_back(names_it ? failure.message : fmt::format("{}: {}", address, failure.message));
  }
  return {ErrorCode::kRefused, fmt::format("no master answers: {}", Join(causes, "; "))};
}

}  // namespace kindling::client
