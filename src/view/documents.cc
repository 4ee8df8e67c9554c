#include "kindling/view/documents.h"

#include <cmath>
#include <optional>
#include <string_view>

#include "kindling/base/address.h"
#include "kindling/base/text.h"
#include "kindling/pb/addresses.h"
#include "kindling/view/json_writer.h"
#include "kindling/view/states.h"

namespace kindling::view {
namespace {

std::optional<int64_t> If(bool present, int64_t number) {
  return present ? std::optional(number) : std::nullopt;
}

std::string_view CodeName(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalid:
      return "invalid";
    case ErrorCode::kNotFound:
      return "not_found";
    case ErrorCode::kDenied:
      return "denied";
    case ErrorCode::kUnavailable:
    case ErrorCode::kRefused:
      return "unavailable";
    case ErrorCode::kTimeout:
      return "timeout";
    case ErrorCode::kTooLarge:
      return "too_large";
    case ErrorCode::kInUse:
      return "in_use";
    case ErrorCode::kDamaged:
    case ErrorCode::kFailed:
      break;
  }
  return "failed";
}

void Write(JsonWriter& json, const pb::WaitReason& reason) {
  json.BeginObject();
  json.Key("kind").String(pb::WaitReason::Kind_Name(reason.kind()));
  json.Key("text").String(reason.text());
  json.Key("profile_id").IntegerOrNull(If(reason.has_profile_id(), reason.profile_id()));
  json.Key("workers").BeginObject();
  for (const pb::KeyValue& worker : reason.workers()) json.Key(worker.key()).String(worker.value());
  json.EndObject().EndObject();
}

void WriteMembers(JsonWriter& json, const pb::Terms& terms) {
  json.Key("queue").String(terms.queue());
  json.Key("priority").Integer(terms.priority());
  json.Key("constraints").StringOrNull(terms.constraints());
}

template <class Message>
void WriteIf(JsonWriter& json, bool present, const Message& message);

void Write(JsonWriter& json, const pb::Shape& shape) {
  json.BeginObject();
  json.Key("cores").IntegerOrNull(If(shape.has_cores(), shape.cores()));
  json.Key("memory_mib").IntegerOrNull(If(shape.has_memory_mib(), shape.memory_mib()));
  json.Key("resources").BeginObject();
  for (const auto& resource : shape.resources()) {
    json.Key(resource.name()).Integer(resource.amount());
  }
  json.EndObject().EndObject();
}

void Write(JsonWriter& json, const pb::Capacity& capacity) {
  json.BeginObject();
  json.Key("cores").Integer(capacity.cores());
  json.Key("memory_mib").Integer(capacity.memory_mib());
  json.Key("resources").BeginObject();
  for (const auto& resource : capacity.resources()) {
    json.Key(resource.name()).Strings(resource.addresses());
  }
  json.EndObject().EndObject();
}

void Write(JsonWriter& json, const pb::Exit& exit) {
  json.BeginObject();
  json.Key("cause").String(pb::Exit::Cause_Name(exit.cause()));
  json.Key("code").IntegerOrNull(If(exit.has_code(), exit.code()));
  json.Key("signal").IntegerOrNull(If(exit.signal() != 0, exit.signal()));
  json.Key("message").StringOrNull(exit.message());
  json.Key("stderr_tail").StringOrNull(exit.stderr_tail());
  json.Key("cpu_ms").IntegerOrNull(If(exit.has_cpu_ms(), exit.cpu_ms()));
  json.Key("peak_memory_bytes")
      .IntegerOrNull(If(exit.has_peak_memory_bytes(), exit.peak_memory_bytes()));
  json.Key("out_of_memory").Boolean(exit.out_of_memory());
  json.EndObject();
}

void Write(JsonWriter& json, const pb::ProcessRecord& process) {
  const bool is_executor = process.id().kind() == pb::ProcessId::EXECUTOR;
  json.BeginObject();
  json.Key("number").Integer(process.id().number());
  json.Key("state").String(StateName(process.state()));
  json.Key("worker_id").String(process.worker_id());
  json.Key("pid").IntegerOrNull(If(process.has_pid(), process.pid()));
  json.Key("profile_id").IntegerOrNull(If(is_executor, process.profile_id()));
  Write(json.Key("booking"), process.booking());
  json.Key("kill_requested").Boolean(process.kill_requested());
  json.Key("launch_time_ms").Integer(process.launch_time_ms());
  json.Key("start_time_ms").IntegerOrNull(If(process.has_start_time_ms(), process.start_time_ms()));
  json.Key("end_time_ms").IntegerOrNull(If(process.exit().has_time_ms(), process.exit().time_ms()));
  json.Key("eviction_reason").StringOrNull(process.eviction().reason());
  WriteIf(json.Key("exit"), process.has_exit(), process.exit());
  json.EndObject();
}

void Write(JsonWriter& json, const pb::ResourceProfile& profile) {
  json.BeginObject();
  json.Key("id").Integer(profile.id());
  Write(json.Key("request"), profile.shape());
  json.Key("target_executors").IntegerOrNull(If(profile.has_target(), profile.target()));
  json.EndObject();
}

void Write(JsonWriter& json, const pb::Event& event) {
  json.BeginObject();
  json.Key("time_ms").Integer(event.time_ms());
  json.Key("kind").String(event.kind());
  json.Key("id").String(event.id());
  json.Key("state").String(event.state());
  json.Key("message").StringOrNull(event.message());
  json.EndObject();
}

void Write(JsonWriter& json, const pb::WorkerView& worker) {
  const pb::WorkerRecord& record = worker.record();
  json.BeginObject();
  json.Key("id").String(record.id());
  json.Key("state").String(StateName(record.state()));
  json.Key("host").String(record.address().host());
  json.Key("port").Integer(record.address().port());
  json.Key("web_ui_url").StringOrNull(record.web_ui_url());
  Write(json.Key("capacity"), record.capacity());
  Write(json.Key("used"), worker.used());
  json.Key("spark_versions").Strings(record.spark_versions());
  json.Key("register_time_ms").Integer(record.register_time_ms());
  json.Key("last_heartbeat_ms")
      .IntegerOrNull(If(worker.last_heartbeat_ms() != 0, worker.last_heartbeat_ms()));
  json.Key("unfit_reason").StringOrNull(worker.unfit_reason());
  json.Key("labels").Strings(SplitList(record.labels()));
  json.Key("draining").Boolean(record.has_drain());
  json.Key("drain_start_time_ms")
      .IntegerOrNull(If(record.drain().has_start_time_ms(), record.drain().start_time_ms()));
  json.Key("drain_processes")
      .IntegerOrNull(If(record.drain().has_processes(), record.drain().processes()));
  json.Key("drain_deadline_ms")
      .IntegerOrNull(If(record.drain().has_deadline_ms(), record.drain().deadline_ms()));
  json.Key("safe_to_remove").Boolean(!worker.has_removal_blocker());
  json.Key("removal_blocker").StringOrNull(worker.removal_blocker());
  json.Key("message").StringOrNull(record.message());
  json.EndObject();
}

void Write(JsonWriter& json, const pb::DryRunResult::Placed& placed) {
  json.BeginObject();
  json.Key("worker_id").StringOrNull(placed.worker_id());
  Write(json.Key("request"), placed.shape());
  json.EndObject();
}

void Write(JsonWriter& json, const pb::QueueView& queue) {
  pb::Shape used = queue.used();
  used.set_cores(used.cores());
  used.set_memory_mib(used.memory_mib());
  json.BeginObject();
  json.Key("name").String(queue.name());
  json.Key("weight").Raw(fmt::format("{}", queue.weight()));
  Write(json.Key("guarantee"), queue.guarantee());
  Write(json.Key("limit"), queue.limit());
  json.Key("users").Strings(queue.users());
  json.Key("order").String(queue.order());
  Write(json.Key("used"), used);
  json.Key("share").Raw(fmt::format("{}", std::isfinite(queue.share()) ? queue.share() : 1.0));
  json.Key("waiting_drivers").Integer(static_cast<int64_t>(queue.waiting_drivers()));
  json.Key("applications").Integer(static_cast<int64_t>(queue.applications()));
  json.EndObject();
}

void Write(JsonWriter& json, const pb::Demand::Unmet& unmet) {
  json.BeginObject();
  Write(json.Key("request"), unmet.shape());
  json.Key("constraints").StringOrNull(unmet.constraints());
  json.Key("spark_version").StringOrNull(unmet.spark_version());
  json.Key("drivers").Integer(static_cast<int64_t>(unmet.drivers()));
  json.Key("executors").Integer(static_cast<int64_t>(unmet.executors()));
  json.Key("open_ended_applications")
      .Integer(static_cast<int64_t>(unmet.open_ended_applications()));
  json.EndObject();
}

void Write(JsonWriter& json, const pb::Demand::Idle& idle) {
  json.BeginObject();
  json.Key("id").String(idle.worker_id());
  json.Key("host").String(idle.host());
  json.Key("since_ms").Integer(idle.since_ms());
  json.EndObject();
}

void Write(JsonWriter& json, const pb::DriverView& driver);
void Write(JsonWriter& json, const pb::ApplicationView& application);

template <class Message>
void WriteIf(JsonWriter& json, bool present, const Message& message) {
  if (present) return Write(json, message);
  json.Null();
}

template <class Item>
void Write(JsonWriter& json, const google::protobuf::RepeatedPtrField<Item>& items) {
  json.BeginArray();
  for (const Item& item : items) Write(json, item);
  json.EndArray();
}

void Write(JsonWriter& json, const pb::DriverView& driver) {
  const pb::DriverRecord& record = driver.record();
  json.BeginObject();
  json.Key("id").String(record.id());
  json.Key("state").String(StateName(record.state()));
  json.Key("name").String(record.name());
  json.Key("user").StringOrNull(record.user());
  json.Key("owner").StringOrNull(record.owner());
  json.Key("main_class").String(record.main_class());
  json.Key("spark_version").StringOrNull(record.spark_version());
  Write(json.Key("request"), record.shape());
  WriteMembers(json, record.terms());
  WriteIf(json.Key("reason"), driver.has_reason(), driver.reason());
  json.Key("supervise").Boolean(record.supervise());
  json.Key("kill_requested").Boolean(record.kill_requested());
  json.Key("attempt").Integer(record.attempt());
  json.Key("max_attempts").IntegerOrNull(If(record.max_attempts() != 0, record.max_attempts()));
  json.Key("worker_id").StringOrNull(record.worker_id());
  json.Key("worker_address").StringOrNull(AddressText(record.worker_address()));
  json.Key("application_id").StringOrNull(record.application_id());
  json.Key("exit_code").IntegerOrNull(If(record.has_exit_code(), record.exit_code()));
  json.Key("message").StringOrNull(record.message());
  json.Key("submit_time_ms").Integer(record.submit_time_ms());
  json.Key("start_time_ms").IntegerOrNull(If(record.has_start_time_ms(), record.start_time_ms()));
  json.Key("end_time_ms").IntegerOrNull(If(record.has_end_time_ms(), record.end_time_ms()));
  Write(json.Key("attempts"), driver.attempts());
  json.EndObject();
}

void Write(JsonWriter& json, const pb::ApplicationView& application) {
  const pb::ApplicationRecord& record = application.record();
  json.BeginObject();
  json.Key("id").String(record.id());
  json.Key("state").String(StateName(record.state()));
  json.Key("name").String(record.name());
  json.Key("user").String(record.user());
  json.Key("owner").StringOrNull(record.owner());
  json.Key("spark_version").StringOrNull(record.spark_version());
  json.Key("ui_url").StringOrNull(record.ui_url());
  json.Key("driver_address").StringOrNull(AddressText(record.driver_address()));
  json.Key("driver_id").StringOrNull(record.driver_id());
  json.Key("driver_attempt").IntegerOrNull(If(record.has_driver_id(), record.driver_attempt()));
  json.Key("max_cores").IntegerOrNull(If(record.has_max_cores(), record.max_cores()));
  json.Key("cores_granted").Integer(application.cores_granted());
  json.Key("live_executors").Integer(application.live_executors());
  Write(json.Key("profiles"), record.profiles());
  WriteMembers(json, record.terms());
  Write(json.Key("reasons"), application.reasons());
  json.Key("message").StringOrNull(record.message());
  json.Key("start_time_ms").Integer(record.start_time_ms());
  json.Key("end_time_ms").IntegerOrNull(If(record.has_end_time_ms(), record.end_time_ms()));
  Write(json.Key("executors"), application.executors());
  json.EndObject();
}

std::string Line(JsonWriter& json) { return json.Take() + '\n'; }

template <class Message>
std::string Document(const Message& message) {
  JsonWriter json;
  Write(json, message);
  return Line(json);
}

template <class Items>
std::string ListDocument(std::string_view key, const Items& items, std::string_view next_cursor) {
  JsonWriter json;
  Write(json.BeginObject().Key(key), items);
  return Line(json.Key("next_cursor").StringOrNull(next_cursor).EndObject());
}

}  // namespace

std::string ToJson(const pb::ClusterSummary& cluster) {
  JsonWriter json;
  json.BeginObject();
  json.Key("url").String(cluster.url());
  json.Key("web_ui_url").StringOrNull(cluster.web_ui_url());
  json.Key("version").String(cluster.version());
  json.Key("spark_versions").Strings(cluster.spark_versions());
  json.Key("role").String(cluster.standby() ? "standby" : "leader");
  json.Key("leader_url").String(cluster.leader_url());
  json.Key("standby_urls").Strings(cluster.standby_urls());
  json.Key("epoch").Integer(static_cast<int64_t>(cluster.epoch()));
  json.Key("start_time_ms").Integer(cluster.start_time_ms());
  json.Key("workers").Integer(cluster.workers());
  json.Key("alive_workers").Integer(cluster.alive_workers());
  json.Key("cores").Integer(cluster.cores());
  json.Key("cores_used").Integer(cluster.cores_used());
  json.Key("memory_mib").Integer(cluster.memory_mib());
  json.Key("memory_used_mib").Integer(cluster.memory_used_mib());
  json.Key("waiting_drivers").Integer(static_cast<int64_t>(cluster.waiting_drivers()));
  json.Key("running_drivers").Integer(static_cast<int64_t>(cluster.running_drivers()));
  json.Key("active_applications").Integer(static_cast<int64_t>(cluster.active_applications()));
  json.Key("waiting_applications").Integer(static_cast<int64_t>(cluster.waiting_applications()));
  return Line(json.EndObject());
}

std::string ToJson(const pb::WorkerView& worker) { return Document(worker); }
std::string ToJson(const pb::DriverView& driver) { return Document(driver); }
std::string ToJson(const pb::ApplicationView& application) { return Document(application); }
std::string ToJson(const pb::ProcessRecord& process) { return Document(process); }
std::string ToJson(const pb::Capacity& capacity) { return Document(capacity); }
std::string ToJson(const pb::Event& event) { return Document(event); }

std::string ToJson(const pb::WorkerList& list) {
  return ListDocument("workers", list.workers(), list.next_cursor());
}

std::string ToJson(const pb::DriverList& list) {
  return ListDocument("drivers", list.drivers(), list.next_cursor());
}

std::string ToJson(const pb::ApplicationList& list) {
  return ListDocument("applications", list.applications(), list.next_cursor());
}

std::string ToJson(const pb::ExecutorList& list) {
  return ListDocument("executors", list.executors(), list.next_cursor());
}

std::string ToJson(const pb::EventList& list) {
  JsonWriter json;
  Write(json.BeginObject().Key("events"), list.events());
  json.Key("next_cursor").String(list.next_cursor());
  json.Key("missed").Boolean(list.missed());
  return Line(json.EndObject());
}

std::string ToJson(const pb::SubmitDriverResponse& response) {
  JsonWriter json;
  json.BeginObject();
  json.Key("id").String(response.driver_id());
  json.Key("message").String(response.message());
  return Line(json.EndObject());
}

std::string ToJson(const pb::KillDriverResponse& response) {
  JsonWriter json;
  json.BeginObject();
  json.Key("id").String(response.driver_id());
  json.Key("accepted").Boolean(response.success());
  json.Key("message").String(response.message());
  return Line(json.EndObject());
}

std::string ToJson(const pb::Explanation& explanation) {
  JsonWriter json;
  json.BeginObject();
  json.Key("id").String(explanation.id());
  json.Key("state").String(explanation.state());
  Write(json.Key("reasons"), explanation.reasons());
  return Line(json.EndObject());
}

std::string ToJson(const pb::DryRunResult& result) {
  JsonWriter json;
  json.BeginObject();
  json.Key("queue").String(result.queue());
  json.Key("spark_version").StringOrNull(result.spark_version());
  Write(json.Key("driver"), result.driver());
  Write(json.Key("executors"), result.executors());
  WriteIf(json.Key("reason"), result.has_reason(), result.reason());
  return Line(json.EndObject());
}

std::string ToJson(const pb::QueueList& list) {
  JsonWriter json;
  Write(json.BeginObject().Key("queues"), list.queues());
  return Line(json.EndObject());
}

std::string ToJson(const pb::Demand& demand) {
  JsonWriter json;
  Write(json.BeginObject().Key("unmet"), demand.unmet());
  Write(json.Key("idle_workers"), demand.idle_workers());
  return Line(json.EndObject());
}

std::string ToJson(const Error& error) {
  JsonWriter json;
  json.BeginObject().Key("error").BeginObject();
  json.Key("code").String(CodeName(error.code));
  json.Key("message").String(error.message);
  return Line(json.EndObject().EndObject());
}

}  // namespace kindling::view
