#include "master/page_routing.h"

#include "kindling/base/text.h"
#include "kindling/pb/addresses.h"
#include "master/loopback.h"
#include "master/queries.h"

namespace kindling::master {
namespace {

// Spark states "http://HOST:PORT".
Result<HostPort> ParseUiUrl(std::string_view url) {
  constexpr std::string_view kScheme = "http://";
  const size_t colon = url.rfind(':');
  if (!url.starts_with(kScheme) || colon < kScheme.size()) {
    return Fail(ErrorCode::kInvalid, "the proxy reaches only http://HOST:PORT");
  }
  KINDLING_ASSIGN(auto host, ParseHost(url.substr(kScheme.size(), colon - kScheme.size())));
  KINDLING_ASSIGN(const int64_t port, ParseInteger(url.substr(colon + 1), 1, 65535));
  return HostPort{std::move(host), static_cast<uint16_t>(port)};
}

}  // namespace

PageRouting::PageRouting(Turn& turn, const Fleet& fleet, const DriverLinks& links)
    : turn_(turn), fleet_(fleet), links_(links) {}

bool PageRouting::Serve(const rpc::Message& request, const rpc::CallContext& call) {
  return request.Match(
      [&](const pb::LocatePages& locate) {
        turn_.Answer(call, Locate(locate.id(), call.caller()));
      },
      [&](const pb::ReadWorkerPage& read) { Relay(read, call); });
}

Result<rpc::Message> PageRouting::Locate(const std::string& id,
                                         const runtime::Principal& caller) const {
  pb::PagesLocation location;
  if (turn_.state().FindWorker(id) != nullptr) return location;
  const Application* application = turn_.state().applications().Find(id);
  if (application == nullptr) return UnknownId("application or worker", id);
  if (!runtime::MayControl(caller, application->record.owner())) {
    return Fail(ErrorCode::kDenied,
                "access denied: the UI of {} is for its owner and for admins, and {} is neither",
                id, caller.Describe());
  }
  KINDLING_ASSIGN(const HostPort address, UiOf(*application));
  *location.mutable_application_ui() = ToAddress(address);
  if (IsLoopback(address.host)) *location.mutable_seen_from() = ToAddress(turn_.options().address);
  return location;
}

// A job may state any URL. Its port is taken, but its host only where we know that to be the
// driver's machine: the UI may listen on another interface than the one that the driver calls from.
Result<HostPort> PageRouting::UiOf(const Application& application) const {
  const pb::ApplicationRecord& record = application.record;
  if (application.ended()) {
    return Fail(ErrorCode::kNotFound, "{} has ended, and its UI with it", record.id());
  }
  if (record.ui_url().empty()) {
    return Fail(ErrorCode::kNotFound, "{} has no UI: it set spark.ui.enabled=false", record.id());
  }
  Result<HostPort> stated = ParseUiUrl(record.ui_url());
  if (!stated) {
    return Fail(fmt::format("the UI of {} is at {}", record.id(), Quoted(record.ui_url())),
                stated.error());
  }
  const std::string ip = links_.IpOf(application);
  if (ip.empty()) {
    return Fail(ErrorCode::kUnavailable, "the driver of {} is not connected", record.id());
  }
  const Driver* driver = turn_.state().drivers().Find(record.driver_id());
  const bool is_its_worker =
      driver != nullptr && driver->record.worker_address().host() == stated->host;
  const bool is_this_machine =
      IsLoopback(ip) && (IsLoopback(stated->host) || stated->host == turn_.options().address.host);
  if (!is_its_worker && !is_this_machine) stated->host = ip;
  return stated;
}

void PageRouting::Relay(pb::ReadWorkerPage read, const rpc::CallContext& call) {
  const std::string id = read.worker_id();
  if (turn_.state().FindWorker(id) == nullptr) return turn_.Answer(call, UnknownId("worker", id));
  if (!fleet_.link(id).connected()) {
    return turn_.Answer(call, Fail(ErrorCode::kUnavailable, "{} is not connected", id));
  }
  read.set_as_admin(call.caller().role >= runtime::Role::kAdmin);
  // A page says nothing about our records, so it need not wait for the journal.
  const auto on_reply = [call](Result<rpc::Message> piece) { call.Answer(std::move(piece)); };
  fleet_.link(id).ref.Sibling("Pages").AskAny(std::move(read), on_reply).Detach();
}

}  // namespace kindling::master
