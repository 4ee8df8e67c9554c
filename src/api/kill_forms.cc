#include "api/kill_forms.h"

#include <string>
#include <utility>

#include "api/handler.h"
#include "api/kill.h"
#include "kindling/base/text.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/submission.pb.h"

namespace kindling::api {
namespace {

// As for a servlet, fields may be in the query as well as the body.
Result<http::Fields> FormOf(const http::Request& request) {
  KINDLING_ASSIGN(http::Fields form, http::ParseForm(request.body));
  form.append_range(request.query);
  return form;
}

http::Handler KillForm(const Context& context, Kill kill) {
  return Checked([&context, kill](http::Exchange& call) -> Result<> {
    if (!context.settings.ui_kill_enabled) return KillDisabled();
    KINDLING_ASSIGN(const http::Fields form, FormOf(call.request()));
    const auto id = http::Find(form, "id");
    if (!id) return Fail(ErrorCode::kInvalid, "id is missing");
    if (ToLower(http::Find(form, "terminate").value_or("")) != "true") {
      return Fail(ErrorCode::kInvalid, "terminate must be true");
    }
    kill(context, call, std::string(*id), [&call](const pb::KillDriverResponse& /*outcome*/) {
      call.Reply({.status = http::Status::kFound, .headers = {{"Location", "/"}}});
    });
    return {};
  });
}

Result<> Decommission(const Context& context, http::Exchange& call) {
  const std::string& mode = context.settings.decommission_allow_mode;
  if (!context.settings.decommission_enabled) {
    return Fail(ErrorCode::kDenied, "decommissioning is off: set spark.decommission.enabled");
  }
  if (mode == "DENY" || (mode == "LOCAL" && !call.request().peer.on_this_machine)) {
    return Fail(ErrorCode::kDenied, "spark.master.ui.decommission.allow.mode is {}", mode);
  }
  KINDLING_ASSIGN(const http::Fields form, FormOf(call.request()));
  pb::DecommissionWorkersOnHosts request;
  for (const http::Field& field : form) {
    if (field.name == "host") request.add_hosts(field.value);
  }
  if (request.hosts().empty()) return Fail(ErrorCode::kInvalid, "host is missing");
  Ask<pb::Boolean>(call, context.master, std::move(request), [&call](const pb::Boolean& acted) {
    if (!acted.value()) return call.Fail({ErrorCode::kNotFound, "no live worker has such a host"});
    call.Reply({});
  });
  return {};
}

}  // namespace

Routes KillFormRoutes(const Context& context) {
  return {
      {"POST", "/app/kill", KillForm(context, KillApplication)},
      {"POST", "/driver/kill", KillForm(context, KillDriver)},
      {.method = "POST",
       .pattern = "/workers/kill",
       .handler = Checked(context, Decommission),
       .access = http::Route::Access::kAdmin},
  };
}

}  // namespace kindling::api
