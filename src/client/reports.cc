#include "client/reports.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <deque>

#include "kindling/base/address.h"
#include "kindling/base/text.h"
#include "kindling/pb/addresses.h"
#include "kindling/view/states.h"

namespace kindling::client {
namespace {

using Kind = Column::Kind;

constexpr size_t kLinesOfStderr = 10;

// Labels and values, one pair to a line. Empty values are left out.
class Facts {
 public:
  void Add(std::string label, Cell value) {
    if (!value.text.empty()) table_.Add({{std::move(label), Colour::kDim}, std::move(value)});
  }
  std::string Render(const Console& console) const { return table_.Render(console); }

 private:
  Table table_{{Column(), Column()}};
};

template <class State>
Cell StateCell(State state) {
  const std::string_view name = view::StateName(state);
  return {std::string(name), ColourOfState(name)};
}

template <class Texts>
std::string Commas(const Texts& texts) {
  return Join(std::vector<std::string>(texts.begin(), texts.end()), ", ");
}

std::string NumberIf(bool present, int64_t number) {
  return present ? std::to_string(number) : std::string();
}

// A driver that runs again still holds the code of its last attempt.
std::string ExitCodeOf(const pb::DriverRecord& record) {
  return NumberIf(record.has_exit_code() && record.state() != pb::DRIVER_RUNNING,
                  record.exit_code());
}

std::string Memory(int64_t mebibytes) {
  return mebibytes == 0 ? "0" : FormatSize(Mebibytes(mebibytes));
}

std::string LocalTime(int64_t time_ms) {
  const std::time_t seconds = time_ms / 1000;
  std::tm parts{};
  localtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts)};
}

// The two largest units: "45s", "3m05s", "2h10m", "4d01h".
std::string Clock(int64_t millis) {
  const int64_t s = std::max<int64_t>(millis, 0) / 1000;
  if (s < 60) return fmt::format("{}s", s);
  if (s < 3600) return fmt::format("{}m{:02}s", s / 60, s % 60);
  if (s < 86400) return fmt::format("{}h{:02}m", s / 3600, s / 60 % 60);
  return fmt::format("{}d{:02}h", s / 86400, s / 3600 % 24);
}

std::string ResourceUse(const pb::WorkerView& worker) {
  std::vector<std::string> parts;
  for (const auto& offered : worker.record().capacity().resources()) {
    int used = 0;
    for (const auto& held : worker.used().resources()) {
      if (held.name() == offered.name()) used += held.addresses_size();
    }
    parts.push_back(fmt::format("{} {}/{}", offered.name(), used, offered.addresses_size()));
  }
  return Commas(parts);
}

std::string WorkerNote(const pb::WorkerView& worker) {
  return worker.record().message().empty() ? worker.unfit_reason() : worker.record().message();
}

std::string DrainNote(const pb::WorkerView& worker) {
  if (!worker.record().has_drain()) return {};
  return worker.has_removal_blocker() ? "draining: " + worker.removal_blocker()
                                      : "drained, and safe to remove";
}

// Empty for the default, so that a cluster without queues shows none.
std::string QueueOf(const pb::Terms& terms) {
  return terms.queue() == pb::Terms::default_instance().queue() ? "" : terms.queue();
}

void AddTerms(Facts& facts, const pb::Terms& terms) {
  facts.Add("Queue", QueueOf(terms));
  facts.Add("Priority", NumberIf(terms.priority() != 0, terms.priority()));
  facts.Add("Constraints", terms.constraints());
}

std::string CpuOf(const pb::Exit& exit) {
  return exit.has_cpu_ms() ? FormatDuration(std::chrono::milliseconds(exit.cpu_ms())) : "";
}

std::string PeakOf(const pb::Exit& exit) {
  return exit.has_peak_memory_bytes() ? FormatSize({exit.peak_memory_bytes()}) : "";
}

// The code says all about a plain exit.
std::string ProcessNote(const pb::ProcessRecord& process) {
  const pb::Exit& exit = process.exit();
  if (!process.has_exit()) return process.eviction().reason();
  return exit.cause() == pb::Exit::EXITED && !exit.out_of_memory() ? "" : exit.message();
}

std::string EndOfStderr(const Console& console, const pb::Exit& exit) {
  if (exit.stderr_tail().empty()) return {};
  return fmt::format("\n{}\n{}",
                     console.Paint(Console::Stream::kOut, "End of stderr", Colour::kBold),
                     Excerpt(exit.stderr_tail(), kLinesOfStderr));
}

}  // namespace

std::string Count(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string DescribeShape(const pb::Shape& shape) {
  std::vector<std::string> parts;
  if (shape.cores() > 0) parts.push_back(Count(shape.cores(), "core"));
  if (shape.memory_mib() > 0) parts.push_back(Memory(shape.memory_mib()));
  for (const auto& resource : shape.resources()) {
    parts.push_back(fmt::format("{} {}", resource.amount(), resource.name()));
  }
  return Commas(parts);
}

std::string ExecutorId(const pb::ProcessId& id) {
  return fmt::format("{}/{}", id.owner_id(), id.number());
}

Colour ColourOfState(std::string_view state) {
  if (state == "RUNNING" || state == "ALIVE") return Colour::kGreen;
  if (state == "FAILED" || state == "ERROR" || state == "LOST" || state == "DEAD") {
    return Colour::kRed;
  }
  if (state == "FINISHED" || state == "EXITED") return Colour::kPlain;
  return state == "KILLED" ? Colour::kDim : Colour::kYellow;
}

const pb::WaitReason& WhyStarved(const pb::ApplicationView& application) {
  const bool starved = application.live_executors() == 0 && !application.reasons().empty();
  return starved ? application.reasons(0) : pb::WaitReason::default_instance();
}

std::string Excerpt(std::string_view log, size_t last_lines) {
  std::deque<std::string_view> lines;
  while (!log.empty()) {
    const size_t end = std::min(log.find('\n'), log.size());
    lines.push_back(log.substr(0, end > 0 && log[end - 1] == '\r' ? end - 1 : end));
    if (lines.size() > last_lines) lines.pop_front();
    log.remove_prefix(std::min(end + 1, log.size()));
  }
  std::string text;
  for (const std::string_view line : lines) {
    const size_t indent = std::min(line.find_first_not_of('\t'), line.size());
    text += fmt::format("  {:{}}{}\n", "", 4 * indent, ToGlyphs(line.substr(indent)).text);
  }
  return text;
}

std::string Reports::Describe(const pb::ClusterSummary& cluster) const {
  const int64_t others = int64_t{cluster.workers()} - cluster.alive_workers();
  const uint64_t running = cluster.active_applications() - cluster.waiting_applications();
  Facts facts;
  facts.Add("Master", {cluster.url() + (cluster.standby() ? " (standby)" : ""), Colour::kBold});
  if (cluster.standby()) facts.Add("Leader", cluster.leader_url());
  if (!cluster.standby_urls().empty()) facts.Add("Standbys", Commas(cluster.standby_urls()));
  facts.Add("Version", fmt::format("Kindling {}", cluster.version()));
  facts.Add("Started", Moment(cluster.start_time_ms()));
  facts.Add("Web", cluster.web_ui_url());
  facts.Add("Spark", Commas(cluster.spark_versions()));
  facts.Add("Workers",
            {fmt::format("{} alive", cluster.alive_workers()) +
                 (others > 0 ? fmt::format(", {} not (see `kindling workers`)", others) : ""),
             others > 0 || cluster.alive_workers() == 0 ? Colour::kYellow : Colour::kPlain});
  facts.Add("Cores", fmt::format("{} of {} in use", cluster.cores_used(), cluster.cores()));
  facts.Add("Memory", fmt::format("{} of {} in use", Memory(cluster.memory_used_mib()),
                                  Memory(cluster.memory_mib())));
  facts.Add("Drivers", fmt::format("{} running, {} waiting", cluster.running_drivers(),
                                   cluster.waiting_drivers()));
  facts.Add("Applications",
            fmt::format("{} running, {} waiting", running, cluster.waiting_applications()));
  return facts.Render(console_);
}

std::string Reports::Describe(const pb::DriverView& driver) const {
  const pb::DriverRecord& record = driver.record();
  Cell state = StateCell(record.state());
  if (record.kill_requested() && !view::HasEnded(record.state())) state.text += ", being killed";
  Facts facts;
  facts.Add("Driver", {record.id(), Colour::kBold});
  facts.Add("State", state);
  facts.Add("Reason", record.message());
  facts.Add("Waiting", {driver.reason().text(), Colour::kYellow});
  facts.Add("Exit code", ExitCodeOf(record));
  facts.Add("Name", record.name());
  if (record.main_class() != record.name()) facts.Add("Main", record.main_class());
  facts.Add("Needs", DescribeShape(record.shape()));
  facts.Add("Spark", record.spark_version());
  AddTerms(facts, record.terms());
  if (record.supervise()) {
    facts.Add("Supervised", record.max_attempts() == 0
                                ? "yes"
                                : "for at most " + Count(record.max_attempts(), "attempt"));
  }
  facts.Add("Application", record.application_id());
  facts.Add("Submitted", Moment(record.submit_time_ms()));
  facts.Add("Ended", Moment(record.end_time_ms()));
  std::string text = facts.Render(console_) + ListProcesses("ATTEMPT", driver.attempts());
  if (!driver.attempts().empty()) text += EndOfStderr(console_, driver.attempts().rbegin()->exit());
  return text;
}

std::string Reports::Describe(const pb::ApplicationView& application) const {
  const pb::ApplicationRecord& record = application.record();
  Facts facts;
  facts.Add("Application", {record.id(), Colour::kBold});
  facts.Add("State", StateCell(record.state()));
  facts.Add("Reason", record.message());
  for (const pb::WaitReason& reason : application.reasons()) {
    facts.Add(application.live_executors() == 0 ? "Waiting" : "Wants more",
              {reason.text(), Colour::kYellow});
  }
  facts.Add("Name", record.name());
  facts.Add("User", record.user());
  AddTerms(facts, record.terms());
  facts.Add("Spark", record.spark_version());
  facts.Add("Driver", record.has_driver_id()
                          ? record.driver_id()
                          : "in client mode at " + AddressText(record.driver_address()));
  if (!view::HasEnded(record.state())) {
    facts.Add("Web", record.ui_url());
    facts.Add("Cores",
              std::to_string(application.cores_granted()) +
                  (record.has_max_cores() ? fmt::format(" of at most {}", record.max_cores())
                                          : std::string()));
  }
  for (const pb::ResourceProfile& profile : record.profiles()) {
    facts.Add(profile.id() == 0 ? "Executors need" : fmt::format("Profile {}", profile.id()),
              DescribeShape(profile.shape()));
  }
  facts.Add("Started", Moment(record.start_time_ms()));
  facts.Add("Ended", Moment(record.end_time_ms()));
  return facts.Render(console_) + ListProcesses("EXECUTOR", application.executors());
}

std::string Reports::Describe(const pb::ProcessRecord& executor) const {
  Facts facts;
  facts.Add("Executor", {ExecutorId(executor.id()), Colour::kBold});
  facts.Add("State", StateCell(executor.state()));
  facts.Add("Reason", executor.has_exit() ? executor.exit().message() : ProcessNote(executor));
  facts.Add("Exit code", NumberIf(executor.exit().has_code(), executor.exit().code()));
  facts.Add("Worker", executor.worker_id());
  facts.Add("Process", NumberIf(executor.has_pid(), executor.pid()));
  facts.Add("Cores", std::to_string(executor.booking().cores()));
  facts.Add("Memory", Memory(executor.booking().memory_mib()));
  for (const auto& held : executor.booking().resources()) {
    facts.Add(held.name(), Commas(held.addresses()));
  }
  facts.Add("CPU time", CpuOf(executor.exit()));
  facts.Add("Peak memory", PeakOf(executor.exit()));
  facts.Add("Started", Moment(executor.start_time_ms()));
  facts.Add("Ended", Moment(executor.exit().time_ms()));
  return facts.Render(console_) + EndOfStderr(console_, executor.exit());
}

std::string Reports::Describe(const pb::WorkerView& worker) const {
  const pb::WorkerRecord& record = worker.record();
  Facts facts;
  facts.Add("Worker", {record.id(), Colour::kBold});
  facts.Add("State", StateCell(record.state()));
  facts.Add("Note", {WorkerNote(worker), Colour::kYellow});
  facts.Add("Safe to remove",
            worker.has_removal_blocker() ? "no: " + worker.removal_blocker() : "yes");
  if (record.drain().has_deadline_ms()) {
    facts.Add("Drain deadline", LocalTime(record.drain().deadline_ms()));
  }
  facts.Add("Labels", record.labels());
  facts.Add("Address", AddressText(record.address()));
  facts.Add("Web", record.web_ui_url());
  facts.Add("Spark", Commas(record.spark_versions()));
  facts.Add("Cores",
            fmt::format("{} of {} in use", worker.used().cores(), record.capacity().cores()));
  facts.Add("Memory", fmt::format("{} of {} in use", Memory(worker.used().memory_mib()),
                                  Memory(record.capacity().memory_mib())));
  facts.Add("Resources", ResourceUse(worker));
  facts.Add("Registered", Moment(record.register_time_ms()));
  facts.Add("Heartbeat", Moment(worker.last_heartbeat_ms()));
  return facts.Render(console_);
}

// Events come one by one, so the columns have fixed widths.
std::string Reports::Describe(const pb::Event& event) const {
  constexpr auto kOut = Console::Stream::kOut;
  constexpr size_t kStateWidth = std::string_view("DECOMMISSIONED").size();
  constexpr size_t kKindWidth = std::string_view("application").size();
  const std::string state = fmt::format("{:<{}}", ToGlyphs(event.state()).text, kStateWidth);
  return fmt::format("{}  {}  {:<{}}  {}{}{}\n",
                     console_.Paint(kOut, LocalTime(event.time_ms()), Colour::kDim),
                     console_.Paint(kOut, state, ColourOfState(event.state())),
                     ToGlyphs(event.kind()).text, kKindWidth, ToGlyphs(event.id()).text,
                     event.message().empty() ? "" : "  ", ToGlyphs(event.message()).text);
}

std::string Reports::List(const pb::DriverList& list) const {
  Table table({{"DRIVER"},
               {"STATE"},
               {"EXIT", Kind::kNumber},
               {"AGE", Kind::kNumber},
               {"RAN", Kind::kNumber},
               {"HOST", Kind::kElastic},
               {"QUEUE", Kind::kOptional},
               {"NAME", Kind::kElastic},
               {"WAITING", Kind::kOptional}});
  for (const pb::DriverView& driver : list.drivers()) {
    const pb::DriverRecord& record = driver.record();
    table.Add({record.id(),
               StateCell(record.state()),
               ExitCodeOf(record),
               Span(record.submit_time_ms(), 0),
               Span(record.start_time_ms(), record.end_time_ms()),
               record.worker_address().host(),
               QueueOf(record.terms()),
               record.name(),
               {driver.reason().text(), Colour::kYellow}});
  }
  return table.Render(console_);
}

std::string Reports::List(const pb::ApplicationList& list) const {
  Table table({{"APPLICATION"},
               {"STATE"},
               {"CORES", Kind::kNumber},
               {"AGE", Kind::kNumber},
               {"RAN", Kind::kNumber},
               {"USER", Kind::kElastic},
               {"QUEUE", Kind::kOptional},
               {"NAME", Kind::kElastic},
               {"WAITING", Kind::kOptional}});
  for (const pb::ApplicationView& application : list.applications()) {
    const pb::ApplicationRecord& record = application.record();
    table.Add({record.id(),
               StateCell(record.state()),
               NumberIf(!view::HasEnded(record.state()), application.cores_granted()),
               Span(record.start_time_ms(), 0),
               Span(record.start_time_ms(), record.end_time_ms()),
               record.user(),
               QueueOf(record.terms()),
               record.name(),
               {WhyStarved(application).text(), Colour::kYellow}});
  }
  return table.Render(console_);
}

std::string Reports::List(const pb::WorkerList& list) const {
  Table table({{"WORKER"},
               {"STATE"},
               {"CORES", Kind::kNumber},
               {"MEMORY", Kind::kNumber},
               {"RESOURCES", Kind::kOptional},
               {"LABELS", Kind::kOptional},
               {"SEEN", Kind::kNumber},
               {"NOTE", Kind::kOptional}});
  for (const pb::WorkerView& worker : list.workers()) {
    const pb::Capacity& capacity = worker.record().capacity();
    table.Add(
        {worker.record().id(),
         StateCell(worker.record().state()),
         fmt::format("{}/{}", worker.used().cores(), capacity.cores()),
         fmt::format("{}/{}", Memory(worker.used().memory_mib()), Memory(capacity.memory_mib())),
         ResourceUse(worker),
         worker.record().labels(),
         Ago(worker.last_heartbeat_ms()),
         {WorkerNote(worker).empty() ? DrainNote(worker) : WorkerNote(worker), Colour::kYellow}});
  }
  return table.Render(console_);
}

std::string Reports::ListProcesses(std::string title, const Processes& processes) const {
  if (processes.empty()) return {};
  Table table({{std::move(title)},
               {"STATE"},
               {"EXIT", Kind::kNumber},
               {"RAN", Kind::kNumber},
               {"CPU", Kind::kOptional},
               {"PEAK", Kind::kOptional},
               {"PID", Kind::kNumber},
               {"WORKER"},
               {"NOTE", Kind::kOptional}});
  for (const pb::ProcessRecord& process : processes) {
    const pb::Exit& exit = process.exit();
    table.Add({std::to_string(process.id().number()), StateCell(process.state()),
               NumberIf(exit.has_code(), exit.code()),
               Span(process.start_time_ms(), exit.time_ms()), CpuOf(exit), PeakOf(exit),
               NumberIf(process.has_pid(), process.pid()), process.worker_id(),
               ProcessNote(process)});
  }
  return '\n' + table.Render(console_);
}

std::string Reports::Ago(int64_t time_ms) const {
  return time_ms == 0 ? std::string() : Clock(now_ms_ - time_ms) + " ago";
}

std::string Reports::Moment(int64_t time_ms) const {
  return time_ms == 0 ? std::string() : fmt::format("{} ({})", LocalTime(time_ms), Ago(time_ms));
}

std::string Reports::Span(int64_t start_ms, int64_t end_ms) const {
  return start_ms == 0 ? std::string() : Clock((end_ms == 0 ? now_ms_ : end_ms) - start_ms);
}

}  // namespace kindling::client
