#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "api/handler.h"
#include "api/native.h"
#include "api/relay.h"
#include "kindling/base/text.h"
#include "kindling/view/documents.h"
#include "kindling/view/states.h"

namespace kindling::api {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kDefaultLimit = 100;
constexpr int64_t kLargestLimit = 1000;
constexpr int64_t kLargestNumber = std::numeric_limits<uint32_t>::max();
constexpr Duration kLongestWait = 24h;
constexpr Duration kLongestHold = 20s;  // of one ask

// Reads the parameters of every list: limit, cursor and order.
Result<pb::Page> PageOf(const http::Request& request) {
  KINDLING_ASSIGN(const auto limit, IntegerParameter(request, "limit", 1, kLargestLimit));
  KINDLING_ASSIGN(const bool newest_first, WantsNewestFirst(request));
  pb::Page page;
  page.set_limit(static_cast<uint32_t>(limit.value_or(kDefaultLimit)));
  page.set_newest_first(newest_first);
  if (const auto cursor = http::Find(request.query, "cursor"); cursor && !cursor->empty()) {
    page.set_cursor(std::string(*cursor));
  }
  return page;
}

// "state" may be repeated, and may be a comma list.
template <class State>
Result<std::vector<State>> StatesOf(const http::Request& request,
                                    Result<State> (*parse)(std::string_view)) {
  std::vector<State> states;
  for (const http::Field& field : request.query) {
    if (field.name != "state") continue;
    for (const std::string& name : SplitList(field.value)) {
      const Result<State> state = parse(name);
      if (!state) return Fail("state", state.error());
      states.push_back(*state);
    }
  }
  return states;
}

template <class Query, class State>
Result<Query> ListQuery(const http::Request& request, Result<State> (*parse)(std::string_view)) {
  Query query;
  KINDLING_ASSIGN(*query.mutable_page(), PageOf(request));
  KINDLING_ASSIGN(const auto states, StatesOf(request, parse));
  for (const State state : states) query.add_states(state);
  return query;
}

std::optional<std::string> Filter(const http::Exchange& call, std::string_view name) {
  const std::string_view text = http::Find(call.request().query, name).value_or("");
  return text.empty() ? std::nullopt : std::optional<std::string>(text);
}

// What the lists of drivers and of applications have in common.
template <class Query, class State>
Result<Query> JobQuery(const http::Exchange& call, Result<State> (*parse)(std::string_view)) {
  KINDLING_ASSIGN(Query query, ListQuery<Query>(call.request(), parse));
  if (const auto name = Filter(call, "name")) query.set_name_contains(*name);
  if (const auto queue = Filter(call, "queue")) query.set_queue(*queue);
  KINDLING_ASSIGN(const bool with_reasons, FlagParameter(call.request(), "reasons"));
  if (with_reasons) query.set_with_reasons(true);
  return query;
}

Result<> Explain(const Context& context, http::Exchange& call) {
  KINDLING_ASSIGN(const bool by_worker, FlagParameter(call.request(), "workers"));
  pb::Explain query;
  query.set_id(call.request().captures[0]);
  query.set_by_worker(by_worker);
  return Relay<pb::Explanation>(context, call, std::move(query));
}

Result<> ListQueues(const Context& context, http::Exchange& call) {
  return Relay<pb::QueueList>(context, call, pb::ListQueues());
}

Result<> GetDemand(const Context& context, http::Exchange& call) {
  return Relay<pb::Demand>(context, call, pb::GetDemand());
}

Result<> GetCluster(const Context& context, http::Exchange& call) {
  return Relay<pb::ClusterSummary>(context, call, pb::GetCluster());
}

Result<> ListWorkers(const Context& context, http::Exchange& call) {
  KINDLING_ASSIGN(auto query, ListQuery<pb::ListWorkers>(call.request(), view::ParseWorkerState));
  return Relay<pb::WorkerList>(context, call, std::move(query));
}

Result<> GetWorker(const Context& context, http::Exchange& call) {
  const std::string& id = call.request().captures[0];
  pb::ListWorkers query;
  query.set_id(id);
  Ask<pb::WorkerList>(call, context.master, query, [&](const pb::WorkerList& list) {
    if (!list.workers().empty()) return ReplyWith(call, list.workers(0));
    call.Fail({ErrorCode::kNotFound, "there is no worker " + Quoted(id)});
  });
  return {};
}

Result<> ListDrivers(const Context& context, http::Exchange& call) {
  KINDLING_ASSIGN(auto query, JobQuery<pb::ListDrivers>(call, view::ParseDriverState));
  if (const auto worker = Filter(call, "worker")) query.set_worker_id(*worker);
  return Relay<pb::DriverList>(context, call, std::move(query));
}

void AwaitDriver(const Context& context, http::Exchange& call, runtime::Instant deadline) {
  const Duration left = std::max(deadline - call.loop().Now(), Duration::zero());
  pb::GetDriver query;
  query.set_driver_id(call.request().captures[0]);
  query.set_wait_ms(static_cast<uint32_t>(ToMillis(std::min(left, kLongestHold))));
  Ask<pb::DriverView>(call, context.master, query, [&, deadline, left](const auto& driver) {
    if (left <= kLongestHold || view::HasEnded(driver.record().state())) {
      return ReplyWith(call, driver);
    }
    AwaitDriver(context, call, deadline);
  });
}

Result<> GetDriver(const Context& context, http::Exchange& call) {
  KINDLING_ASSIGN(const Duration wait, WaitParameter(call.request(), kLongestWait));
  AwaitDriver(context, call, call.loop().Now() + wait);
  return {};
}

Result<> ListApplications(const Context& context, http::Exchange& call) {
  KINDLING_ASSIGN(auto query, JobQuery<pb::ListApplications>(call, view::ParseApplicationState));
  if (const auto user = Filter(call, "user")) query.set_user(*user);
  return Relay<pb::ApplicationList>(context, call, std::move(query));
}

pb::GetApplication ApplicationQuery(const http::Exchange& call) {
  pb::GetApplication query;
  query.set_application_id(call.request().captures[0]);
  return query;
}

Result<> GetApplication(const Context& context, http::Exchange& call) {
  return Relay<pb::ApplicationView>(context, call, ApplicationQuery(call));
}

// The cursor is the number of the last executor shown.
struct ExecutorQuery {
  pb::Page page;
  std::optional<int64_t> after;
  std::vector<pb::ProcessState> states;

  pb::ExecutorList Select(const pb::ApplicationView& application) const {
    const int64_t direction = page.newest_first() ? -1 : 1;
    const auto rank = [&](const pb::ProcessRecord* one) { return direction * one->id().number(); };
    std::vector<const pb::ProcessRecord*> matches;
    for (const pb::ProcessRecord& executor : application.executors()) {
      if (after && rank(&executor) <= direction * *after) continue;
      if (states.empty() || std::ranges::contains(states, executor.state())) {
        matches.push_back(&executor);
      }
    }
    std::ranges::sort(matches, {}, rank);
    pb::ExecutorList list;
    if (matches.size() > page.limit()) {
      matches.resize(page.limit());
      list.set_next_cursor(std::to_string(matches.back()->id().number()));
    }
    for (const pb::ProcessRecord* executor : matches) *list.add_executors() = *executor;
    return list;
  }
};

Result<> ListExecutors(const Context& context, http::Exchange& call) {
  ExecutorQuery query;
  KINDLING_ASSIGN(query.page, PageOf(call.request()));
  KINDLING_ASSIGN(query.states, StatesOf(call.request(), view::ParseProcessState));
  if (query.page.has_cursor()) {
    KINDLING_ASSIGN(query.after, IntegerParameter(call.request(), "cursor", 0, kLargestNumber));
  }
  Ask<pb::ApplicationView>(
      call, context.master, ApplicationQuery(call),
      [&call, query](const auto& application) { ReplyWith(call, query.Select(application)); });
  return {};
}

Result<> GetExecutor(const Context& context, http::Exchange& call) {
  Ask<pb::ApplicationView>(call, context.master, ApplicationQuery(call), [&](const auto& found) {
    const std::string& number = call.request().captures[1];
    for (const pb::ProcessRecord& executor : found.executors()) {
      if (std::to_string(executor.id().number()) == number) return ReplyWith(call, executor);
    }
    call.Fail({ErrorCode::kNotFound,
               fmt::format("{} has no retained executor {}", found.record().id(), Quoted(number))});
  });
  return {};
}

std::vector<std::string> ListParameters(std::vector<std::string> filters = {}) {
  filters.insert(filters.end(), {"state", "limit", "cursor", "order"});
  return filters;
}

}  // namespace

Routes QueryRoutes(const Context& context) {
  const auto get = [&context](std::string_view path, auto handler,
                              std::vector<std::string> parameters = {}) {
    return NativeRoute("GET", path, Checked(context, handler), std::move(parameters));
  };
  return {
      get("/cluster", GetCluster),
      get("/queues", ListQueues),
      get("/demand", GetDemand),
      get("/workers", ListWorkers, ListParameters()),
      get("/workers/{id}", GetWorker),
      get("/drivers", ListDrivers, ListParameters({"name", "worker", "queue", "reasons"})),
      get("/drivers/{id}", GetDriver, {"wait"}),
      get("/drivers/{id}/reasons", Explain, {"workers"}),
      get("/applications", ListApplications, ListParameters({"name", "user", "queue", "reasons"})),
      get("/applications/{id}", GetApplication),
      get("/applications/{id}/reasons", Explain, {"workers"}),
      get("/applications/{id}/executors", ListExecutors, ListParameters()),
      get("/applications/{id}/executors/{number}", GetExecutor),
  };
}

}  // namespace kindling::api
