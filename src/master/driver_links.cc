#include "master/driver_links.h"

#include "kindling/base/log.h"
#include "kindling/pb/addresses.h"
#include "master/endings.h"

namespace kindling::master {
namespace {

using namespace std::chrono_literals;

constexpr Duration kAcknowledgementTimeout = 30s;
// A driver gives up after a minute without an id, so a later one at that address is another.
constexpr Duration kRegistrationWindow = 90s;
// Longer than TCP keeps trying to deliver on a connection that was given up.
constexpr Duration kReminderDelay = 90s;

void SendMasterChanged(Turn& turn, const pb::ApplicationRecord& record,
                       rpc::RpcEndpointRef driver) {
  pb::MasterChanged changed;
  // The name by which the driver first reached a master may be another master's.
  *changed.mutable_master_address() = turn.options().masters().empty()
                                          ? record.master_address()
                                          : ToAddress(turn.options().address);
  changed.set_master_web_ui_url(turn.options().web_ui_url);
  // It carries no epoch, so a deposed master could take the driver from its successor.
  turn.ConfirmTerm();
  turn.Send(std::move(driver), std::move(changed));
}

}  // namespace

Result<rpc::RpcEndpointRef> CallDriver(Turn& turn, const Dialler& dial,
                                       const pb::ApplicationRecord& record) {
  KINDLING_ASSIGN(auto codec,
                  turn.options().driver_codec(record.spark_version(), record.authentication()));
  rpc::RpcEndpointRef driver = dial(ToHostPort(record.driver_address()), std::move(codec));
  SendMasterChanged(turn, record, driver);
  return driver;
}

DriverLinks::DriverLinks(Turn& turn, Hooks hooks) : turn_(turn), hooks_(std::move(hooks)) {}

void DriverLinks::Attach(const Application& application, rpc::RpcEndpointRef ref) {
  Link& link = LinkOf(application);
  Use(application, std::move(ref));
  link.attached = true;
  link.departure = Departure::kWatched;
  link.failed_dials = 0;
  link.timer.Cancel();
  hooks_.on_change(application);
}

void DriverLinks::Seek(const Application& application) {
  LinkOf(application).lost_at = turn_.loop().Now();
  Dial(application);
}

void DriverLinks::Identify(const Application& application, rpc::RpcEndpointRef caller) {
  const rpc::RpcEndpointRef& asked = LinkOf(application).ref;
  if (asked.connection() == caller.connection()) return;
  turn_.Disconnect(asked, "the driver has called by itself");
  SendMasterChanged(turn_, application.record, caller);
  AwaitAcknowledgement(application, std::move(caller));
}

void DriverLinks::Remove(const Application& application) {
  const Link& link = LinkOf(application);
  // An attached driver closes the connection itself, and would warn if we did.
  if (!link.attached) turn_.Disconnect(link.ref, "the application has ended");
  Use(application, {});
  by_address_.erase(ToHostPort(application.record.driver_address()));
  links_.erase(application.record.sequence());
}

void DriverLinks::DisconnectAll(const std::string& reason) {
  for (const auto& [sequence, link] : links_) link.ref.Disconnect(reason);
}

void DriverLinks::ClaimAll() {
  for (const auto& [sequence, link] : links_) {
    if (!link.attached) continue;
    SendMasterChanged(turn_, turn_.state().applications().at(sequence).record, link.ref);
  }
}

bool DriverLinks::attached(const Application& application) const {
  const auto found = links_.find(application.record.sequence());
  return found != links_.end() && found->second.attached;
}

std::string DriverLinks::IpOf(const Application& application) const {
  return attached(application) ? links_.at(application.record.sequence()).ref.peer_ip() : "";
}

bool DriverLinks::IsAt(const Application& application, rpc::ConnectionId connection) const {
  const auto found = by_connection_.find(connection);
  return found != by_connection_.end() && found->second == application.record.sequence();
}

const Application* DriverLinks::FindAt(const pb::Address& address) const {
  const auto found = by_address_.find(ToHostPort(address));
  return found == by_address_.end() ? nullptr : &turn_.state().applications().at(found->second);
}

void DriverLinks::Send(const Application& application, rpc::Message message) {
  if (attached(application)) turn_.Send(LinkOf(application).ref, std::move(message));
}

void DriverLinks::OnAcknowledged(const pb::MasterChangeAcknowledged& acknowledgement,
                                 const rpc::RpcEndpointRef& sender) {
  const auto dialled = by_connection_.find(sender.connection());
  if (dialled == by_connection_.end()) return;
  const Application& expected = turn_.state().applications().at(dialled->second);
  if (acknowledgement.application_id() == expected.record.id()) {
    return Reattach(expected, sender);
  }
  const bool may_be_registering =
      turn_.now_ms() - expected.record.start_time_ms() < ToMillis(kRegistrationWindow);
  if (acknowledgement.application_id().empty() && may_be_registering) {
    // Our answer to its registration was lost. Left alone, it would try again only after 20 s.
    pb::RegisteredApplication registered;
    registered.set_application_id(expected.record.id());
    *registered.mutable_master_address() = expected.record.master_address();
    turn_.Send(sender.Sibling("AppClient"), registered);
    return Reattach(expected, sender);
  }
  // One with no id may yet get this application's from a deposed master, and must then be told.
  const ErrorCode code =
      acknowledgement.application_id().empty() ? ErrorCode::kTimeout : ErrorCode::kNotFound;
  hooks_.on_gone(expected, LinkOf(expected).departure,
                 {code, "the driver at its address does not know this application"});
}

void DriverLinks::OnDisconnected(rpc::ConnectionId connection, const Error& cause) {
  const auto found = by_connection_.find(connection);
  if (found == by_connection_.end()) return;
  const Application& application = turn_.state().applications().at(found->second);
  Use(application, {});
  if (!std::exchange(LinkOf(application).attached, false)) return OnDialFailed(application, cause);
  hooks_.on_change(application);
  Seek(application);
}

DriverLinks::Link& DriverLinks::LinkOf(const Application& application) {
  const uint64_t sequence = application.record.sequence();
  const auto [entry, is_new] = links_.try_emplace(sequence);
  if (is_new) by_address_[ToHostPort(application.record.driver_address())] = sequence;
  return entry->second;
}

void DriverLinks::Use(const Application& application, rpc::RpcEndpointRef ref) {
  Link& link = LinkOf(application);
  by_connection_.erase(link.ref.connection());
  link.ref = std::move(ref);
  if (link.ref.connection() == rpc::ConnectionId::kNone) return;
  by_connection_[link.ref.connection()] = application.record.sequence();
}

// A driver obeys the last MasterChanged to arrive. That may be an earlier one which was held up,
// and whose connection is closed by now, so ours is repeated once all such have arrived or been
// dropped.
void DriverLinks::Reattach(const Application& application, const rpc::RpcEndpointRef& sender) {
  if (attached(application)) return;
  log::Info("Application {} is attached again", application.record.id());
  Attach(application, sender.Sibling("AppClient"));
  Link& link = LinkOf(application);
  link.timer = turn_.loop().After(kReminderDelay, [this, &application, &link] {
    SendMasterChanged(turn_, application.record, link.ref);
  });
}

void DriverLinks::Dial(const Application& application) {
  Result<rpc::RpcEndpointRef> called = CallDriver(turn_, hooks_.dial, application.record);
  Link& link = LinkOf(application);
  if (!called) {
    link.timer = turn_.loop().After(Duration::zero(), [this, &application, cause = called.error()] {
      OnDialFailed(application, cause);
    });
    return;
  }
  AwaitAcknowledgement(application, std::move(*called));
}

void DriverLinks::AwaitAcknowledgement(const Application& application, rpc::RpcEndpointRef ref) {
  Use(application, std::move(ref));
  Link& link = LinkOf(application);
  link.timer = turn_.loop().After(kAcknowledgementTimeout, [this, asked = link.ref] {
    turn_.Disconnect(asked, "the driver did not answer");
  });
}

void DriverLinks::OnDialFailed(const Application& application, const Error& cause) {
  Link& link = LinkOf(application);
  // Executors exit when their driver does, so while any runs the driver is only out of our reach.
  const bool timed_out = turn_.loop().Now() - link.lost_at >= turn_.settings().worker_timeout &&
                         application.executors.empty();
  if (cause.code == ErrorCode::kRefused) return hooks_.on_gone(application, link.departure, cause);
  if (timed_out) {
    return hooks_.on_gone(application, link.departure, {ErrorCode::kTimeout, cause.message});
  }
  if (++link.failed_dials == 3) {
    log::Warn("Cannot reach the driver of {}, so it gets no new executors: {}",
              application.record.id(), cause.message);
  }
  link.timer = turn_.loop().After(BackOff(link.failed_dials, 20ms, 5s),
                                  [this, &application] { Dial(application); });
}

}  // namespace kindling::master
