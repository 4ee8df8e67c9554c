#include "master/application_lifecycle.h"

#include "kindling/base/log.h"
#include "kindling/pb/addresses.h"
#include "master/audit.h"
#include "master/demands.h"
#include "master/endings.h"
#include "master/new_id.h"
#include "master/spark_versions.h"
#include "master/validation.h"

namespace kindling::master {
namespace {

// Less than the 20 s after which a driver with no answer registers again.
constexpr Duration kIntroductionTime = std::chrono::seconds(15);

// A driver that fails this soon after stopping its context has failed its application.
constexpr Duration kShutdownTime = std::chrono::seconds(60);

pb::ApplicationRemoved Removal(std::string message) {
  pb::ApplicationRemoved removed;
  removed.set_message(std::move(message));
  return removed;
}

pb::ApplicationState OutcomeOf(const pb::ProcessRecord& attempt) {
  if (attempt.kill_requested()) return pb::APPLICATION_KILLED;
  return Succeeded(attempt) ? pb::APPLICATION_FINISHED : pb::APPLICATION_FAILED;
}

}  // namespace

ApplicationLifecycle::ApplicationLifecycle(Turn& turn, Fleet& fleet,
                                           const scheduler::QueueSpecs& queues, Hooks hooks)
    : turn_(turn),
      fleet_(fleet),
      queues_(queues),
      on_change_(std::move(hooks.on_change)),
      links_(turn, {.dial = hooks.dial,
                    .on_change = on_change_,
                    .on_gone = std::bind_front(&ApplicationLifecycle::OnDriverGone, this)}),
      dismissals_(turn, links_, std::move(hooks.dial)) {
  for (const auto& [sequence, application] : turn_.state().applications().all()) {
    if (!application.ended()) links_.Seek(application);
    if (application.record.driver_may_wait()) dismissals_.Begin(application);
  }
}

const Application* ApplicationLifecycle::FindActive(const std::string& id) const {
  const Application* application = turn_.state().applications().Find(id);
  return application == nullptr || application->ended() ? nullptr : application;
}

void ApplicationLifecycle::Register(pb::RegisterApplication request,
                                    const rpc::RpcEndpointRef& sender) {
  const rpc::RpcEndpointRef driver = sender.Sibling("AppClient");
  const Result<Origin> origin = OriginOf(request, sender.caller());
  if (const Application* earlier = origin ? links_.FindAt(request.driver_address()) : nullptr) {
    // If that driver has gone, our dial shows it before this one's next try.
    if (!MayBeDriverOf(*origin, *earlier)) return;
    // A driver registers once for each name of ours in its URL, and a second answer would
    // overwrite its id.
    if (links_.attached(*earlier) || IsBeingIntroduced(*earlier, request)) return;
    return links_.Identify(*earlier, driver);
  }
  const Result<const Application*> admitted =
      origin ? Admit(request, *origin) : Failure(origin.error());
  if (!admitted) {
    log::Warn("Refused an application from {}: {}", sender.location(), admitted.error().message);
    return turn_.Send(driver, Removal(admitted.error().message));
  }
  const Application& application = **admitted;
  pb::RegisteredApplication registered;
  registered.set_application_id(application.record.id());
  *registered.mutable_master_address() = application.record.master_address();
  turn_.Send(driver, registered);
  links_.Attach(application, driver);
}

// The driver answers MasterChanged with no id, and is then given this application's.
Result<bool> ApplicationLifecycle::RegisterRelayed(pb::RegisterApplication request,
                                                   const runtime::Principal& caller) {
  if (links_.FindAt(request.driver_address()) != nullptr) return false;
  *request.mutable_master_address() = ToAddress(turn_.options().address);
  KINDLING_ASSIGN(const Origin origin, OriginOf(request, caller));
  KINDLING_ASSIGN(const Application* application, Admit(request, origin));
  links_.Seek(*application);
  return true;
}

Result<Origin> ApplicationLifecycle::OriginOf(pb::RegisterApplication& request,
                                              const runtime::Principal& caller) {
  if (!request.description().has_command()) return Origin{nullptr, caller.name, caller};
  Result<Origin> origin =
      TakeOrigin(turn_, caller, *request.mutable_description()->mutable_command());
  if (!origin) {
    Audit(turn_, {caller, "register", "", origin.error().message, AuditEntry::Outcome::kDenied});
  }
  return origin;
}

// A driver writes to all its masters at once, and another's copy may have come first.
bool ApplicationLifecycle::IsBeingIntroduced(const Application& earlier,
                                             const pb::RegisterApplication& request) const {
  return !turn_.options().masters().empty() &&
         turn_.now_ms() - earlier.record.start_time_ms() < ToMillis(kIntroductionTime) &&
         earlier.command == request.description().command().SerializeAsString();
}

Result<const Application*> ApplicationLifecycle::Admit(const pb::RegisterApplication& request,
                                                       const Origin& origin) {
  Result<pb::ApplicationRecord> record = NewRecord(request, origin);
  if (!record) {
    const Error& cause = record.error();
    Audit(turn_, {origin.registrant, "register", "", cause.message, AuditOutcomeOf(cause)});
    return Failure(cause);
  }
  if (const Driver* owner = origin.driver) {
    record->set_driver_id(owner->record.id());
    record->set_driver_attempt(owner->record.attempt());
    pb::DriverRecord linked = owner->record;
    linked.set_application_id(record->id());
    turn_.Record(std::move(linked));
  }
  const Application& application = turn_.Record(std::move(*record));
  turn_.RecordCommand(application, request.description().command().SerializeAsString());
  Audit(turn_, {origin.registrant, "register", application.record.id(),
                origin.driver != nullptr ? "of " + origin.driver->record.id() : "in client mode"});
  return &application;
}

void ApplicationLifecycle::Unregister(const std::string& id) {
  const Application* application = FindActive(id);
  if (application == nullptr) return;
  // SIGTERM makes a driver unregister on its way out.
  const Driver* driver = turn_.state().drivers().Find(application->record.driver_id());
  if (driver != nullptr && driver->record.kill_requested()) {
    return Close(*application, pb::APPLICATION_KILLED, "its driver was killed");
  }
  Close(*application, pb::APPLICATION_FINISHED, "");
}

void ApplicationLifecycle::OnAcknowledged(const pb::MasterChangeAcknowledged& acknowledgement,
                                          const rpc::RpcEndpointRef& sender) {
  links_.OnAcknowledged(acknowledgement, sender);
  dismissals_.OnAcknowledged(acknowledgement, sender);
}

void ApplicationLifecycle::OnDisconnected(rpc::ConnectionId connection, const Error& cause) {
  links_.OnDisconnected(connection, cause);
  dismissals_.OnDisconnected(connection, cause);
}

void ApplicationLifecycle::DisconnectAll(const std::string& reason) {
  links_.DisconnectAll(reason);
  dismissals_.DisconnectAll(reason);
}

void ApplicationLifecycle::End(const Application& application, pb::ApplicationState state,
                               const std::string& message) {
  Close(application, state, message);
  pb::ApplicationRecord record = application.record;
  record.set_driver_may_wait(true);
  dismissals_.Begin(turn_.Record(std::move(record)));
}

void ApplicationLifecycle::Close(const Application& application, pb::ApplicationState state,
                                 const std::string& message) {
  pb::ApplicationRecord record = application.record;
  record.set_state(state);
  record.set_end_time_ms(turn_.now_ms());
  if (!message.empty()) record.set_message(message);
  turn_.RecordCommand(turn_.Record(std::move(record)), "");

  const std::string& id = application.record.id();
  for (const pb::ProcessRecord* executor : turn_.state().ProcessesOf(pb::ProcessId::EXECUTOR, id)) {
    fleet_.Kill(ProcessKey::Of(executor->id()));
  }
  for (const std::string& worker_id : hosts_[id]) SendFinished(id, worker_id);
  hosts_.erase(id);
  if (state != pb::APPLICATION_FINISHED) links_.Send(application, Removal(message));
  links_.Remove(application);
  on_change_(application);
}

void ApplicationLifecycle::OnDriverExit(const pb::ProcessRecord& attempt) {
  const Driver* driver = turn_.state().drivers().Find(attempt.id().owner_id());
  if (driver == nullptr) return;
  const Application* application =
      turn_.state().applications().Find(driver->record.application_id());
  if (application == nullptr || application->record.driver_attempt() != attempt.id().number()) {
    return;
  }
  const pb::ApplicationState outcome = OutcomeOf(attempt);
  const std::string message = Succeeded(attempt) ? "" : "its driver " + DescribeEnding(attempt);
  if (!application->ended()) return Close(*application, outcome, message);

  pb::ApplicationRecord record = application->record;
  const bool just_finished = record.state() == pb::APPLICATION_FINISHED &&
                             turn_.now_ms() - record.end_time_ms() < ToMillis(kShutdownTime);
  if (record.state() == outcome || !(just_finished || record.state() == pb::APPLICATION_UNKNOWN)) {
    return;
  }
  record.set_state(outcome);
  record.set_message(message);
  turn_.Record(std::move(record));
}

void ApplicationLifecycle::AddHost(const std::string& application_id,
                                   const std::string& worker_id) {
  if (FindActive(application_id) == nullptr) return SendFinished(application_id, worker_id);
  hosts_[application_id].insert(worker_id);
}

void ApplicationLifecycle::TellGuests(const std::string& worker_id, const rpc::Message& message) {
  for (const auto& [application_id, workers] : hosts_) {
    if (workers.contains(worker_id)) links_.Send(*FindActive(application_id), message);
  }
}

void ApplicationLifecycle::Trim() {
  const Roster<Application>& applications = turn_.state().applications();
  while (std::ssize(applications.ended()) > turn_.settings().retained_applications) {
    turn_.Erase(applications.at(applications.ended().begin()->second));
  }
}

Result<pb::ApplicationRecord> ApplicationLifecycle::NewRecord(
    const pb::RegisterApplication& request, const Origin& origin) {
  KINDLING_TRY(Validate(request));
  KINDLING_ASSIGN(pb::Terms terms, TermsOf(request.description(), origin));
  KINDLING_ASSIGN(const std::string spark_version, ChooseSpark(turn_, request));
  const Settings& settings = turn_.settings();
  pb::Counters counters = turn_.state().counters();
  const uint64_t sequence = counters.applications();
  counters.set_applications(sequence + 1);
  turn_.Record(counters);

  const pb::ApplicationDescription& description = request.description();
  const auto modulo = static_cast<uint64_t>(settings.app_number_modulo.value_or(INT64_MAX));
  pb::ApplicationRecord record;
  KINDLING_ASSIGN(*record.mutable_id(), NewId(turn_.state().applications(), settings.app_id_pattern,
                                              turn_.loop().WallNow(), sequence % modulo));
  record.set_sequence(sequence);
  *record.mutable_terms() = std::move(terms);
  record.set_state(pb::APPLICATION_WAITING);
  record.set_name(description.name().substr(0, kLongestName));
  const std::string person = PersonOf(origin.owner);
  record.set_user(person.empty() ? description.user().substr(0, kLongestName) : person);
  if (!origin.owner.empty()) record.set_owner(origin.owner);
  record.set_ui_url(description.ui_url().substr(0, kLongestName));
  if (description.has_max_cores()) record.set_max_cores(description.max_cores());
  *record.add_profiles() = description.default_profile();
  record.mutable_profiles(0)->set_id(0);
  *record.mutable_driver_address() = request.driver_address();
  *record.mutable_master_address() = request.master_address();
  record.set_spark_version(spark_version);
  if (description.command().has_authentication()) {
    *record.mutable_authentication() = description.command().authentication();
  }
  record.set_start_time_ms(turn_.now_ms());
  if (description.has_event_log_dir()) record.set_event_log_dir(description.event_log_dir());
  if (description.has_event_log_codec()) record.set_event_log_codec(description.event_log_codec());
  return record;
}

Result<pb::Terms> ApplicationLifecycle::TermsOf(const pb::ApplicationDescription& description,
                                                const Origin& origin) const {
  if (origin.driver != nullptr) return origin.driver->record.terms();
  pb::Terms terms;
  for (const pb::KeyValue& variable : description.command().environment()) {
    const Result<> read = ReadHint(variable.key(), variable.value(), terms);
    if (!read) return Fail("spark.executorEnv." + variable.key(), read.error());
  }
  KINDLING_TRY(
      CheckQueue(terms, origin.owner.empty() ? description.user() : origin.owner, queues_));
  return terms;
}

void ApplicationLifecycle::OnDriverGone(const Application& application,
                                        DriverLinks::Departure departure, const Error& cause) {
  // A cluster-mode driver's worker will report how it ended.
  const bool crashed =
      departure == DriverLinks::Departure::kWatched && !application.record.has_driver_id();
  const pb::ApplicationState state = crashed ? pb::APPLICATION_FAILED : pb::APPLICATION_UNKNOWN;
  const std::string message =
      fmt::format("its driver went away {}: {}",
                  crashed ? "without stopping the application" : "unobserved", cause.message);
  if (cause.code == ErrorCode::kTimeout) return End(application, state, message);
  Close(application, state, message);
}

void ApplicationLifecycle::SendFinished(const std::string& application_id,
                                        const std::string& worker_id) {
  pb::ApplicationFinished finished;
  finished.set_application_id(application_id);
  fleet_.Order(worker_id, std::move(finished));
}

}  // namespace kindling::master
