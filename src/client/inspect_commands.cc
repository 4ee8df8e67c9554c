// The subcommands that only look: status, ls, workers and events.
#include <algorithm>
#include <deque>
#include <iterator>
#include <utility>

#include "client/queries.h"
#include "client/reports.h"
#include "kindling/base/text.h"
#include "kindling/client/commands.h"
#include "kindling/pb/addresses.h"
#include "kindling/view/documents.h"
#include "kindling/view/json_writer.h"
#include "kindling/view/states.h"

namespace kindling::client {
namespace {

constexpr size_t kLargestPage = 1000;
constexpr size_t kPrintSize = size_t{64} << 10;
constexpr Duration kEventWait = std::chrono::seconds(20);

Reports ReportsFor(Session& session) { return {session.console(), session.loop().WallNow()}; }

template <class Message>
std::string TextOf(Session& session, const Message& message, Format format) {
  return format == Format::kJson ? view::ToJson(message) : ReportsFor(session).Describe(message);
}

template <class Message>
Result<int> Show(Session& session, const Message& message, Format format) {
  KINDLING_TRY(session.console().Print(TextOf(session, message, format)));
  return 0;
}

auto& Items(pb::DriverList& list) { return *list.mutable_drivers(); }
auto& Items(pb::ApplicationList& list) { return *list.mutable_applications(); }
auto& Items(pb::WorkerList& list) { return *list.mutable_workers(); }

// Joins pages. The result has a cursor only if `limit` cut it short.
template <class List, class Request>
Result<List> FetchPages(Session& session, Request request, size_t limit = SIZE_MAX) {
  List all;
  do {
    const size_t wanted = std::min(limit - static_cast<size_t>(Items(all).size()), kLargestPage);
    request.mutable_page()->set_limit(static_cast<uint32_t>(wanted));
    KINDLING_ASSIGN(List page, session.Ask<List>(request));
    for (auto& item : Items(page)) Items(all).Add(std::move(item));
    all.set_next_cursor(page.next_cursor());
    request.mutable_page()->set_cursor(page.next_cursor());
  } while (!all.next_cursor().empty() && static_cast<size_t>(Items(all).size()) < limit);
  return all;
}

// A kind that the options rule out has no request.
struct JobRequests {
  std::optional<pb::ListDrivers> drivers;
  std::optional<pb::ListApplications> applications;
};

Result<JobRequests> RequestsFor(const ListOptions& options) {
  const bool want_drivers =
      options.kind != ListOptions::Kind::kApplications && options.user.empty();
  const bool want_applications =
      options.kind != ListOptions::Kind::kDrivers && options.worker.empty();
  if (!want_drivers && !want_applications) {
    return Fail(ErrorCode::kInvalid, "--worker is only for drivers, and --user for applications");
  }
  pb::ListDrivers drivers;
  pb::ListApplications applications;
  for (const std::string& name : options.states) {
    const bool is_active = ToLower(Trim(name)) == "active";
    const auto of_driver = view::ParseDriverState(name);
    const auto of_application = view::ParseApplicationState(name);
    if (!is_active && !(want_drivers && of_driver) && !(want_applications && of_application)) {
      return Fail("--state", want_drivers ? of_driver.error() : of_application.error());
    }
    for (int number = 0; number < pb::DriverState_ARRAYSIZE; ++number) {
      const auto state = static_cast<pb::DriverState>(number);
      if (is_active ? !view::HasEnded(state) : of_driver == state) drivers.add_states(state);
    }
    for (int number = 0; number < pb::ApplicationState_ARRAYSIZE; ++number) {
      const auto state = static_cast<pb::ApplicationState>(number);
      if (is_active ? !view::HasEnded(state) : of_application == state)
        applications.add_states(state);
    }
  }
  if (!options.name.empty()) {
    drivers.set_name_contains(options.name);
    applications.set_name_contains(options.name);
  }
  if (!options.queue.empty()) {
    drivers.set_queue(options.queue);
    applications.set_queue(options.queue);
  }
  drivers.set_with_reasons(true);
  applications.set_with_reasons(true);
  if (!options.worker.empty()) drivers.set_worker_id(options.worker);
  if (!options.user.empty()) applications.set_user(options.user);
  drivers.mutable_page()->set_newest_first(true);
  applications.mutable_page()->set_newest_first(true);

  JobRequests requests;
  const bool any_state = options.states.empty();
  if (want_drivers && (any_state || drivers.states_size() > 0)) requests.drivers = drivers;
  if (want_applications && (any_state || applications.states_size() > 0)) {
    requests.applications = applications;
  }
  return requests;
}

// Prints what has gathered, once that is worth a system call. A long list is never held whole.
Result<> PrintIfLong(Console& console, std::string& text) {
  if (text.size() < kPrintSize) return {};
  KINDLING_TRY(console.Print(text));
  text.clear();
  return {};
}

template <class Items>
Result<> PrintJsonItems(Console& console, std::string opening, const Items& items) {
  std::string text = std::move(opening);
  std::string_view separator;
  for (const auto& item : items) {
    text.append(std::exchange(separator, ",")).append(Trim(view::ToJson(item)));
    KINDLING_TRY(PrintIfLong(console, text));
  }
  return console.Print(text);
}

Result<> PrintJobsAsJson(Console& console, ListOptions::Kind kind, const pb::DriverList& drivers,
                         const pb::ApplicationList& applications) {
  if (kind == ListOptions::Kind::kDrivers) return console.Print(view::ToJson(drivers));
  if (kind == ListOptions::Kind::kApplications) return console.Print(view::ToJson(applications));
  KINDLING_TRY(PrintJsonItems(console, R"({"drivers":[)", drivers.drivers()));
  KINDLING_TRY(PrintJsonItems(console, R"(],"applications":[)", applications.applications()));
  return console.Print("]}\n");
}

template <class Events>
Result<> PrintEvents(Session& session, const Events& events, Format format) {
  std::string text;
  for (const pb::Event& event : events) {
    text += TextOf(session, event, format);
    KINDLING_TRY(PrintIfLong(session.console(), text));
  }
  return session.console().Print(text);
}

// Moves `request` past the events that it returns. Only a reply with no event at all is the end.
Result<std::optional<std::vector<pb::Event>>> NextEvents(Session& session, pb::WatchEvents& request,
                                                         const std::string& id) {
  const std::chrono::milliseconds wait(request.wait_ms());
  KINDLING_ASSIGN(const pb::EventList list, session.Ask<pb::EventList>(request, wait));
  if (list.missed() && request.cursor() != "0") {
    session.console().Warn("some events were missed: the master restarted, or they came too fast");
  }
  request.set_cursor(list.next_cursor());
  if (list.events().empty()) return std::nullopt;
  std::vector<pb::Event> events;
  for (const pb::Event& event : list.events()) {
    if (id.empty() || event.id() == id || event.id().starts_with(id + '/')) events.push_back(event);
  }
  return events;
}

}  // namespace

Result<int> ShowStatus(Session& session, const std::string& id, Format format) {
  if (id.empty()) {
    KINDLING_ASSIGN(const auto cluster, session.Ask<pb::ClusterSummary>(pb::GetCluster()));
    return Show(session, cluster, format);
  }
  KINDLING_ASSIGN(const Subject subject, Identify(session, id));
  return std::visit([&](const auto& found) { return Show(session, found, format); }, subject);
}

Result<int> ShowSparkStatus(Session& session, const std::string& driver_id) {
  pb::RequestDriverStatus request;
  request.set_driver_id(driver_id);
  KINDLING_ASSIGN(const auto status, session.Ask<pb::DriverStatusResponse>(std::move(request)));
  view::JsonWriter json(view::JsonWriter::Layout::kSpark);
  json.BeginObject().Key("action").String("SubmissionStatusResponse");
  if (status.found()) json.Key("driverState").String(view::StateName(status.state()));
  json.Key("submissionId").String(driver_id).Key("success").Boolean(status.found());
  if (status.has_worker_id()) {
    json.Key("workerHostPort").String(AddressText(status.worker_address()));
    json.Key("workerId").String(status.worker_id());
  }
  KINDLING_TRY(session.console().Print(json.EndObject().Take() + '\n'));
  if (status.found()) return 0;
  return Fail(ErrorCode::kNotFound, "the master knows no driver {}", Quoted(driver_id));
}

Result<int> ListJobs(Session& session, const ListOptions& options) {
  KINDLING_ASSIGN(const JobRequests requests, RequestsFor(options));
  const size_t limit = options.limit.value_or(SIZE_MAX);
  pb::DriverList drivers;
  pb::ApplicationList applications;
  if (requests.drivers) {
    KINDLING_ASSIGN(drivers, FetchPages<pb::DriverList>(session, *requests.drivers, limit));
  }
  if (requests.applications) {
    KINDLING_ASSIGN(applications,
                    FetchPages<pb::ApplicationList>(session, *requests.applications, limit));
  }
  Console& console = session.console();
  if (options.format == Format::kJson) {
    KINDLING_TRY(PrintJobsAsJson(console, options.kind, drivers, applications));
    return 0;
  }
  std::vector<std::string> tables;
  if (drivers.drivers_size() > 0) tables.push_back(ReportsFor(session).List(drivers));
  if (applications.applications_size() > 0)
    tables.push_back(ReportsFor(session).List(applications));
  KINDLING_TRY(console.Print(Join(tables, "\n")));
  if (tables.empty()) console.Note("No jobs to show", Colour::kDim);
  if (!drivers.next_cursor().empty() || !applications.next_cursor().empty()) {
    console.Note(fmt::format("These are the newest {}; --all shows the rest", limit), Colour::kDim);
  }
  return 0;
}

Result<int> ListWorkers(Session& session, const std::vector<std::string>& states, Format format) {
  pb::ListWorkers request;
  for (const std::string& name : states) {
    const auto state = view::ParseWorkerState(name);
    if (!state) return Fail("--state", state.error());
    request.add_states(*state);
  }
  KINDLING_ASSIGN(const auto list, FetchPages<pb::WorkerList>(session, std::move(request)));
  if (format == Format::kJson) {
    KINDLING_TRY(session.console().Print(view::ToJson(list)));
  } else if (list.workers().empty()) {
    session.console().Note("No workers to show", Colour::kDim);
  } else {
    KINDLING_TRY(session.console().Print(ReportsFor(session).List(list)));
  }
  return 0;
}

Result<int> ShowEvents(Session& session, const EventOptions& options) {
  pb::WatchEvents request;
  request.set_cursor("0");
  std::deque<pb::Event> past;
  for (;;) {
    KINDLING_ASSIGN(auto events, NextEvents(session, request, options.id));
    if (!events) break;
    std::ranges::move(*events, std::back_inserter(past));
    while (past.size() > options.tail.value_or(SIZE_MAX)) past.pop_front();
  }
  KINDLING_TRY(PrintEvents(session, past, options.format));
  session.client().set_patience(std::nullopt);
  request.set_wait_ms(static_cast<uint32_t>(ToMillis(kEventWait)));
  while (options.follow) {
    KINDLING_ASSIGN(const auto events, NextEvents(session, request, options.id));
    if (!events) continue;
    KINDLING_TRY(PrintEvents(session, *events, options.format));
  }
  return 0;
}

}  // namespace kindling::client
