#include "master/dismissals.h"

#include <utility>

#include "master/endings.h"

namespace kindling::master {
namespace {

using namespace std::chrono_literals;

// Longer than connecting may take, and than a driver that has heard needs to close its port.
constexpr Duration kFirstPause = 15s;
constexpr Duration kLongestPause = 2min;
constexpr Duration kLongestPursuit = 24h;

}  // namespace

Dismissals::Dismissals(Turn& turn, const DriverLinks& links, Dialler dial)
    : turn_(turn), links_(links), dial_(std::move(dial)) {}

void Dismissals::Begin(const Application& application) { Schedule(application.record.id()); }

void Dismissals::DisconnectAll(const std::string& reason) {
  for (const auto& [id, dismissal] : dismissals_) dismissal.ref.Disconnect(reason);
}

void Dismissals::OnAcknowledged(const pb::MasterChangeAcknowledged& acknowledgement,
                                const rpc::RpcEndpointRef& sender) {
  const auto dialled = by_connection_.find(sender.connection());
  if (dialled == by_connection_.end()) return;
  const std::string id = dialled->second;
  const Application* application = turn_.state().applications().Find(id);
  // A deposed master's answer may yet give it ours, so ask again until it has an id or gives up.
  if (application != nullptr && acknowledgement.application_id().empty()) return;
  // Another driver may have the address by now.
  if (application == nullptr || acknowledgement.application_id() != id) return Finish(id);
  pb::ApplicationRemoved removed;
  removed.set_message(application->record.message());
  turn_.Send(sender.Sibling("AppClient"), std::move(removed));
}

void Dismissals::OnDisconnected(rpc::ConnectionId connection, const Error& cause) {
  const auto dialled = by_connection_.find(connection);
  if (dialled != by_connection_.end() && cause.code == ErrorCode::kRefused) {
    Finish(std::string(dialled->second));
  }
}

void Dismissals::Schedule(const std::string& id) {
  Dismissal& dismissal = dismissals_[id];
  dismissal.timer = turn_.loop().After(BackOff(++dismissal.tries, kFirstPause, kLongestPause),
                                       [this, id] { Try(id); });
}

void Dismissals::Try(const std::string& id) {
  const Application* application = turn_.state().applications().Find(id);
  if (application == nullptr || links_.FindAt(application->record.driver_address()) != nullptr ||
      turn_.now_ms() - application->record.end_time_ms() > ToMillis(kLongestPursuit)) {
    return Finish(id);
  }
  Dismissal& dismissal = dismissals_.at(id);
  HangUp(dismissal);
  if (Result<rpc::RpcEndpointRef> ref = CallDriver(turn_, dial_, application->record)) {
    dismissal.ref = std::move(*ref);
    by_connection_[dismissal.ref.connection()] = id;
  }
  Schedule(id);
}

void Dismissals::HangUp(Dismissal& dismissal) {
  by_connection_.erase(dismissal.ref.connection());
  turn_.Disconnect(std::exchange(dismissal.ref, {}), "the application has ended");
}

void Dismissals::Finish(const std::string& id) {
  if (const Application* application = turn_.state().applications().Find(id)) {
    pb::ApplicationRecord record = application->record;
    record.clear_driver_may_wait();
    turn_.Record(std::move(record));
  }
  HangUp(dismissals_.at(id));
  dismissals_.erase(id);
}

}  // namespace kindling::master
