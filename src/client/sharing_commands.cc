// The subcommands of a shared cluster: why, queues, drain, undrain, and submit --dry-run.
#include <algorithm>
#include <map>

#include "client/reports.h"
#include "kindling/base/text.h"
#include "kindling/client/commands.h"
#include "kindling/client/session.h"
#include "kindling/view/documents.h"

namespace kindling::client {
namespace {

using Kind = Column::Kind;

constexpr Duration kPauseWhileDraining = std::chrono::milliseconds(250);

std::string Describe(const Console& console, const pb::Explanation& explanation) {
  std::string text = ToGlyphs(fmt::format("{} is {}", explanation.id(), explanation.state())).text;
  text += explanation.reasons().empty() ? ", and waits for nothing\n" : "\n";
  for (const pb::WaitReason& reason : explanation.reasons()) {
    const std::string profile =
        reason.profile_id() == 0 ? "" : fmt::format(" of profile {}", reason.profile_id());
    text += fmt::format("Waiting{}{}: {}\n", reason.has_profile_id() ? " for executors" : "",
                        profile, ToGlyphs(reason.text()).text);
    if (reason.workers().empty()) continue;
    Table table({{"WORKER"}, {"VERDICT"}});
    for (const pb::KeyValue& worker : reason.workers()) table.Add({worker.key(), worker.value()});
    text += '\n' + table.Render(console);
  }
  return text;
}

std::string Describe(const Console& console, const pb::DryRunResult& result) {
  Table table({{"PROCESS"}, {"COUNT", Kind::kNumber}, {"EACH"}, {"WORKER"}});
  table.Add(
      {{"driver"}, {"1"}, DescribeShape(result.driver().shape()), result.driver().worker_id()});
  std::map<std::pair<std::string, std::string>, int> executors;
  for (const pb::DryRunResult::Placed& placed : result.executors()) {
    ++executors[{placed.worker_id(), DescribeShape(placed.shape())}];
  }
  for (const auto& [place, count] : executors) {
    table.Add({{"executor"}, std::to_string(count), place.second, place.first});
  }
  const bool starts = result.driver().has_worker_id();
  std::string verdict =
      fmt::format("In queue {}, it would {}", result.queue(), starts ? "start now" : "wait");
  if (starts && !result.spark_version().empty()) verdict += " on Spark " + result.spark_version();
  if (result.has_reason()) {
    verdict += (starts ? ", and wait for executors: " : ": ") + result.reason().text();
  }
  return fmt::format("{}\n\n{}", ToGlyphs(verdict).text, table.Render(console));
}

std::string Describe(const Console& console, const pb::QueueList& list) {
  Table table({{"QUEUE"},
               {"WEIGHT", Kind::kNumber},
               {"ORDER"},
               {"SHARE", Kind::kNumber},
               {"APPS", Kind::kNumber},
               {"WAITING", Kind::kNumber},
               {"USED"},
               {"GUARANTEE", Kind::kOptional},
               {"LIMIT", Kind::kOptional},
               {"USERS", Kind::kOptional}});
  for (const pb::QueueView& queue : list.queues()) {
    const std::vector<std::string> users(queue.users().begin(), queue.users().end());
    table.Add({queue.name(), fmt::format("{}", queue.weight()), queue.order(),
               fmt::format("{:.0f}%", queue.share() * 100), std::to_string(queue.applications()),
               std::to_string(queue.waiting_drivers()), DescribeShape(queue.used()),
               DescribeShape(queue.guarantee()), DescribeShape(queue.limit()), Join(users, ", ")});
  }
  return table.Render(console);
}

template <class Reply>
Result<int> AskAndShow(Session& session, const rpc::Message& request, Format format) {
  KINDLING_ASSIGN(const Reply reply, session.Ask<Reply>(request));
  Console& console = session.console();
  KINDLING_TRY(
      console.Print(format == Format::kJson ? view::ToJson(reply) : Describe(console, reply)));
  return 0;
}

void TellRemovability(Console& console, const pb::WorkerView& worker) {
  const std::string& id = worker.record().id();
  if (worker.has_removal_blocker()) {
    console.Note(fmt::format("{} is draining: {}", id, worker.removal_blocker()));
  } else {
    console.Note(fmt::format("{} is drained, and safe to remove", id), Colour::kGreen);
  }
}

Result<> AwaitDrained(Session& session, pb::WorkerView& worker) {
  pb::ListWorkers request;
  request.set_id(worker.record().id());
  while (worker.has_removal_blocker()) {
    KINDLING_TRY(session.Sleep(kPauseWhileDraining));
    KINDLING_ASSIGN(const pb::WorkerList list, session.Ask<pb::WorkerList>(request));
    if (list.workers().empty()) {
      return Fail(ErrorCode::kNotFound, "the master has forgotten {}", request.id());
    }
    const pb::WorkerView& now = list.workers(0);
    if (!now.record().has_drain()) {
      return Fail(ErrorCode::kFailed, "{} was undrained meanwhile", request.id());
    }
    if (now.removal_blocker() != worker.removal_blocker()) TellRemovability(session.console(), now);
    worker = now;
  }
  return {};
}

Result<int> PrintIfJson(Console& console, const pb::WorkerList& list, Format format) {
  if (format == Format::kText) return 0;
  return console.Print(view::ToJson(list)).transform([] { return 0; });
}

}  // namespace

Result<int> ShowWhy(Session& session, const WhyOptions& options) {
  pb::Explain request;
  request.set_id(options.id);
  request.set_by_worker(options.by_worker);
  return AskAndShow<pb::Explanation>(session, std::move(request), options.format);
}

Result<int> ShowDryRun(Session& session, pb::DriverDescription description, Format format) {
  pb::DryRun request;
  *request.mutable_description() = std::move(description);
  return AskAndShow<pb::DryRunResult>(session, std::move(request), format);
}

Result<int> ListQueues(Session& session, Format format) {
  return AskAndShow<pb::QueueList>(session, pb::ListQueues(), format);
}

Result<int> ReloadQueues(Session& session, Format format) {
  return AskAndShow<pb::QueueList>(session, pb::ReloadQueues(), format);
}

Result<int> Drain(Session& session, const DrainOptions& options) {
  pb::DrainWorker request;
  request.set_worker(options.worker);
  if (options.deadline) request.set_deadline_ms(ToMillis(*options.deadline));
  KINDLING_ASSIGN(pb::WorkerList list, session.Ask<pb::WorkerList>(std::move(request)));
  for (const pb::WorkerView& worker : list.workers()) TellRemovability(session.console(), worker);
  if (options.wait) {
    session.client().set_patience(std::nullopt);
    session.console().SetPartingNote("The drain goes on. To end it: kindling undrain WORKER");
    for (pb::WorkerView& worker : *list.mutable_workers()) {
      KINDLING_TRY(AwaitDrained(session, worker));
    }
    session.console().SetPartingNote({});
  }
  return PrintIfJson(session.console(), list, options.format);
}

Result<int> Undrain(Session& session, const std::string& worker, Format format) {
  pb::UndrainWorker request;
  request.set_worker(worker);
  KINDLING_ASSIGN(const pb::WorkerList list, session.Ask<pb::WorkerList>(std::move(request)));
  for (const pb::WorkerView& named : list.workers()) {
    session.console().Note(fmt::format("{} is no longer draining", named.record().id()));
  }
  return PrintIfJson(session.console(), list, format);
}

}  // namespace kindling::client
