#include "kindling/api/master_api.h"

#include <string.h>  // strverscmp

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include "api/access_routes.h"
#include "api/context.h"
#include "api/handler.h"
#include "api/kill.h"
#include "api/kill_forms.h"
#include "api/master_json.h"
#include "api/native.h"
#include "api/pages.h"
#include "api/spark_rest.h"
#include "kindling/base/version.h"
#include "kindling/pb/query.pb.h"

namespace kindling::api {
namespace {

// In Spark, whoever reaches the UI port can watch and kill, but cannot run code. Operators publish
// it on that understanding, often through a proxy that the gate admits.
enum class Port : uint8_t { kWebUi, kSubmission };

Routes Refused(Routes routes, const Failure& refusal) {
  for (http::Route& route : routes) {
    if (route.access == http::Route::Access::kOpen) continue;
    route.handler = [error = refusal.error()](http::Exchange& call) { call.Fail(error); };
  }
  return routes;
}

Routes OnlyFor(const PortRules& rules, Routes routes, const Failure& refusal) {
  for (http::Route& route : routes) {
    route.handler = [rules, error = refusal.error(), serve = route.handler](http::Exchange& call) {
      if (!rules.LetsChangeWorkers(call.caller())) return call.Fail(error);
      serve(call);
    };
  }
  return routes;
}

Routes FrontRoutes(const Context& context, Port port) {
  if (port == Port::kWebUi) return PageRoutes("master.html");
  const http::Response text{.body = fmt::format("Kindling master {} at spark://{}\n\n"
                                                "/api/v1     the native API\n"
                                                "/json       the cluster, in Spark's format\n"
                                                "/healthz    health check\n",
                                                Version(), context.address.ToString())};
  return Needing(http::Route::Access::kViewer,
                 {{"GET", "/", [text](http::Exchange& call) { call.Reply(text); }}});
}

Routes RoutesOf(const Context& context, const MasterApiOptions& options, Port port) {
  Routes routes = FrontRoutes(context, port);
  routes.push_back(HealthRoute(context.master, pb::BoundPortsRequest()));
  const auto add = [&routes](Routes more) { std::ranges::move(more, std::back_inserter(routes)); };

  using enum http::Route::Access;
  const bool is_ui = port == Port::kWebUi;
  const PortRules rules{.kills = !is_ui || context.settings.ui_kill_enabled,
                        .trusts_networks_with_workers = !is_ui};
  const auto not_here = [&context](std::string_view refusal) {
    return Fail(ErrorCode::kDenied, "the UI port {}: use port {}", refusal,
                context.rest_port.value_or(context.address.port));
  };

  for (Routes more : {SparkRestRoutes(context), SubmitRoutes(context), ArtifactRoutes(context)}) {
    more = Needing(kSubmitter, std::move(more));
    add(is_ui ? Refused(std::move(more), not_here("takes no submissions")) : std::move(more));
  }
  add(OnlyFor(rules, Needing(kAdmin, OperatorRoutes(context)),
              not_here("changes workers and queues only after a sign-in by `kindling ui`")));
  const Routes kills = Needing(kSubmitter, KillRoutes(context));
  add(rules.kills ? kills : Refused(kills, KillDisabled()));
  add(Needing(kViewer, QueryRoutes(context)));
  add(Needing(kViewer, BrowseRoutes(context)));
  add(Needing(kViewer, EventRoutes(context)));
  add(Needing(kSubmitter, LogRoutes(context)));
  add(Needing(kViewer, MasterJsonRoutes(context)));
  add(Needing(kSubmitter, KillFormRoutes(context)));
  add(AccessRoutes(context, rules));
  if (is_ui) add(SparkPageRoutes(context));
  add(options.more_routes);
  if (port == Port::kWebUi) add(options.more_ui_routes);
  routes.push_back(IndexRoute(routes));
  return routes;
}

http::Site SiteOf(const Context& context, const MasterApiOptions& options, Port port) {
  return {.routes = RoutesOf(context, options, port),
          .render_error =
              [&context](const http::Request& request, const Error& error) {
                return IsSparkRestPath(request) ? SparkRestError(context, error)
                                                : NativeError(request, error);
              },
          .on_unknown_path =
              [&context](http::Exchange& call) {
                if (IsSparkRestPath(call.request())) AnswerUnroutedRest(context, call);
              }};
}

}  // namespace

// Two servers, so that pollers of the UI cannot use up the connections of submitters.
struct MasterApi::State {
  Context context;
  std::optional<http::Server> submission;
  std::optional<http::Server> web_ui;
  uint16_t web_ui_port = 0;
  runtime::Lifetime lifetime;
};

Result<std::unique_ptr<MasterApi>> MasterApi::Start(rpc::RpcEnv& env, artifacts::Store& store,
                                                    MasterApiOptions options) {
  const runtime::Principal viewer{.role = runtime::Role::kViewer};
  auto state = std::make_unique<State>(Context{.master = env.LocalRef("Master").For(viewer),
                                               .store = store,
                                               .settings = std::move(options.settings),
                                               .address = std::move(options.address)});
  Context& context = state->context;
  http::Server& submission = state->submission.emplace(env.runtime(), options.server,
                                                       SiteOf(context, options, Port::kSubmission));
  if (options.rest_bind) {
    // Through the RpcEnv, as Spark's users give this port to --status and --kill, which use RPC.
    const Result<uint16_t> port = env.Listen(*options.rest_bind);
    if (!port) return Fail("the REST port (spark.master.rest.port)", port.error());
    context.rest_port = *port;
  }
  const Result<uint16_t> port =
      state->web_ui.emplace(env.runtime(), options.server, SiteOf(context, options, Port::kWebUi))
          .Listen(options.web_ui_bind);
  if (!port) return Fail("the UI port (--webui-port)", port.error());
  state->web_ui_port = *port;

  env.ServeHttp(state->lifetime.Guard(
      [&submission](std::unique_ptr<runtime::Stream> stream, const std::string& received) {
        submission.Serve(std::move(stream), received);
      }));
  return std::unique_ptr<MasterApi>(new MasterApi(std::move(state)));
}

MasterApi::MasterApi(std::unique_ptr<State> state) : state_(std::move(state)) {}
MasterApi::~MasterApi() = default;

uint16_t MasterApi::web_ui_port() const { return state_->web_ui_port; }
std::optional<uint16_t> MasterApi::rest_port() const { return state_->context.rest_port; }

void MasterApi::NoteSparkVersion(std::string_view version) {
  std::string& newest = state_->context.spark_version;
  if (strverscmp(std::string(version).c_str(), newest.c_str()) > 0) newest = version;
}

}  // namespace kindling::api
