#include "sparkwire/message_reader.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "kindling/base/properties.h"
#include "kindling/base/text.h"
#include "kindling/base/units.h"
#include "kindling/pb/addresses.h"
#include "kindling/pb/application.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/submission.pb.h"
#include "sparkwire/address.h"
#include "sparkwire/scala_values.h"
#include "sparkwire/spark_classes.h"

namespace kindling::sparkwire {
namespace {

using google::protobuf::RepeatedPtrField;
using javaser::Value;

// A profile states these beside its custom resources, and a standalone master does not book them.
// A worker that limits memory finds them in these variables of the executor.
std::string_view VariableOfUnbooked(std::string_view resource) {
  if (resource == "memoryOverhead") return "KINDLING_MEMORY_OVERHEAD";
  if (resource == "offHeap") return "KINDLING_MEMORY_OFF_HEAP";
  return resource == "pyspark.memory" ? "KINDLING_MEMORY_PYTHON" : "";
}

int32_t Int32(const Value& value) {
  const int64_t number = value.Integer();
  if (!std::in_range<int32_t>(number)) value.Reject("a 32-bit integer");
  return static_cast<int32_t>(number);
}

void ReadStrings(const Value& seq, RepeatedPtrField<std::string>& strings) {
  for (const Value& item : SeqItems(seq)) strings.Add(item.Text());
}

void AddPairs(const Properties& pairs, RepeatedPtrField<pb::KeyValue>& list) {
  for (const auto& [key, value] : pairs) {
    pb::KeyValue& added = *list.Add();
    added.set_key(key);
    added.set_value(value);
  }
}

pb::Command ReadCommand(const Value& source) {
  pb::Command command;
  command.set_main_class(source["mainClass"].Text());
  ReadStrings(source["arguments"], *command.mutable_arguments());
  ReadStrings(source["classPathEntries"], *command.mutable_class_path());
  ReadStrings(source["libraryPathEntries"], *command.mutable_library_path());
  ReadStrings(source["javaOpts"], *command.mutable_java_options());
  Properties environment;
  for (const auto& [name, value] : MapEntries(source["environment"])) {
    environment.insert_or_assign(name.Text(), value.Text());
  }
  AddPairs(environment, *command.mutable_environment());
  return command;
}

// In order of name, so that equal shapes are equal messages whatever order a Scala Map had.
void SetResources(const std::map<std::string, int32_t>& amounts, pb::Shape& shape) {
  for (const auto& [name, amount] : amounts) {
    pb::ResourceAmount& resource = *shape.add_resources();
    resource.set_name(name);
    resource.set_amount(amount);
  }
}

std::map<std::string, int32_t> ReadRequirements(const Value& seq) {
  std::map<std::string, int32_t> amounts;
  for (const Value& requirement : SeqItems(seq)) {
    amounts.insert_or_assign(requirement["resourceName"].Text(), Int32(requirement["amount"]));
  }
  return amounts;
}

pb::ResourceProfile ReadProfile(const Value& source) {
  pb::ResourceProfile profile;
  profile.set_id(Int32(source["_id"]));
  if (source.class_name() == classes::kTaskResourceProfile) return profile;
  pb::Shape& shape = *profile.mutable_shape();
  std::map<std::string, int32_t> custom;
  for (const auto& [key, request] : MapEntries(source["executorResources"])) {
    const std::string name = key.Text();
    if (name == "cores") {
      shape.set_cores(Int32(request["amount"]));
    } else if (name == "memory") {
      shape.set_memory_mib(request["amount"].Integer());
    } else if (VariableOfUnbooked(name).empty()) {
      custom.insert_or_assign(name, Int32(request["amount"]));
    }
  }
  SetResources(custom, shape);
  return profile;
}

// Spark 3.3 has no profiles here, and states an executor's needs in the description itself.
pb::ResourceProfile ReadDefaultProfile(const Value& description) {
  if (description.Has("defaultProfile")) return ReadProfile(description["defaultProfile"]);
  pb::ResourceProfile profile;
  profile.set_id(0);
  pb::Shape& shape = *profile.mutable_shape();
  if (const auto cores = OptionValue(description["coresPerExecutor"])) {
    shape.set_cores(Int32(*cores));
  }
  shape.set_memory_mib(description["memoryPerExecutorMB"].Integer());
  SetResources(ReadRequirements(description["resourceReqsPerExecutor"]), shape);
  return profile;
}

void AddUnbookedMemory(const Value& profile, RepeatedPtrField<pb::KeyValue>& variables) {
  Properties amounts;
  for (const auto& [key, request] : MapEntries(profile["executorResources"])) {
    const std::string_view variable = VariableOfUnbooked(key.Text());
    if (variable.empty() || request["amount"].Integer() <= 0) continue;
    amounts.emplace(variable, fmt::format("{}m", request["amount"].Integer()));
  }
  for (const pb::KeyValue& given : variables) amounts.erase(given.key());
  AddPairs(amounts, variables);
}

pb::ApplicationDescription ReadApplication(const Value& source) {
  pb::ApplicationDescription description;
  description.set_name(source["name"].Text());
  description.set_user(source["user"].Text());
  description.set_ui_url(source["appUiUrl"].Text());
  *description.mutable_command() = ReadCommand(source["command"]);
  *description.mutable_default_profile() = ReadDefaultProfile(source);
  if (source.Has("defaultProfile")) {
    AddUnbookedMemory(source["defaultProfile"],
                      *description.mutable_command()->mutable_environment());
  }
  if (const auto limit = OptionValue(source["initialExecutorLimit"])) {
    description.mutable_default_profile()->set_target(Int32(*limit));
  }
  if (const auto cores = OptionValue(source["maxCores"])) description.set_max_cores(Int32(*cores));
  if (const auto uri = OptionValue(source["eventLogDir"])) {
    description.set_event_log_dir((*uri)["string"].Text());
  }
  if (const auto codec = OptionValue(source["eventLogCodec"])) {
    description.set_event_log_codec(codec->Text());
  }
  return description;
}

rpc::Message ReadRegistration(const Value& source) {
  pb::RegisterApplication request;
  *request.mutable_description() = ReadApplication(source["appDescription"]);
  const Value address = source["driver"]["endpointAddress"]["rpcAddress"];
  const std::string host = address["host"].Text();
  if (const Result<HostPort> driver = FromSparkAddress(host, address["port"].Integer())) {
    *request.mutable_driver_address() = ToAddress(*driver);
  } else {
    address.Reject(fmt::format("a usable address ({})", driver.error().message));
  }
  return request;
}

rpc::Message ReadExecutorRequest(const Value& source) {
  pb::RequestExecutors request;
  request.set_application_id(source["appId"].Text());
  if (source.Has("requestedTotal")) {  // Spark 3.3
    pb::ResourceProfile& profile = *request.add_profiles();
    profile.set_id(0);
    profile.set_target(Int32(source["requestedTotal"]));
    return request;
  }
  std::map<int32_t, pb::ResourceProfile> by_id;
  for (const auto& [key, total] : MapEntries(source["resourceProfileToTotalExecs"])) {
    pb::ResourceProfile profile = ReadProfile(key);
    profile.set_target(Int32(total));
    const int32_t id = profile.id();
    by_id.insert_or_assign(id, std::move(profile));
  }
  for (auto& [id, profile] : by_id) *request.add_profiles() = std::move(profile);
  return request;
}

rpc::Message ReadExecutorKill(const Value& source) {
  pb::KillExecutors request;
  request.set_application_id(source["appId"].Text());
  for (const Value& item : SeqItems(source["executorIds"])) {
    // An id that is not a number names no executor, and Spark's Master passes over it too.
    if (const auto id = ParseInteger(item.Text(), 0, std::numeric_limits<int32_t>::max())) {
      request.add_executor_ids(static_cast<uint32_t>(*id));
    }
  }
  return request;
}

// The submitter passes every setting as a -D option, and its other options and paths are copies of
// spark.driver.extra* settings. What Spark's Master would book is in the description's own fields.
Properties ReadDriverProperties(const Value& description, const pb::Command& command) {
  Properties properties;
  for (const std::string_view option : command.java_options()) {
    if (!option.starts_with("-Dspark.")) continue;
    const size_t equals = std::min(option.find('='), option.size());
    properties.insert_or_assign(std::string(option.substr(2, equals - 2)),
                                std::string(option.substr(std::min(equals + 1, option.size()))));
  }
  properties["spark.driver.cores"] = std::to_string(description["cores"].Integer());
  properties["spark.driver.memory"] = fmt::format("{}m", description["mem"].Integer());
  properties["spark.driver.supervise"] = description["supervise"].Boolean() ? "true" : "false";
  for (const auto& [name, amount] : ReadRequirements(description["resourceReqs"])) {
    properties[fmt::format("spark.driver.resource.{}.amount", name)] = std::to_string(amount);
  }
  return properties;
}

rpc::Message ReadSubmission(const Value& source) {
  // The command runs DriverWrapper, whose own arguments precede the main class and the user's.
  constexpr int kMainClassIndex = 2;
  const Value description = source["driverDescription"];
  const pb::Command command = ReadCommand(description["command"]);
  pb::RequestSubmitDriver request;
  if (command.arguments_size() <= kMainClassIndex) {
    description["command"].Reject("a DriverWrapper command with a main class");
    return request;
  }
  pb::DriverDescription& driver = *request.mutable_description();
  driver.set_app_resource(description["jarUrl"].Text());
  driver.set_main_class(command.arguments(kMainClassIndex));
  driver.mutable_arguments()->Add(command.arguments().begin() + kMainClassIndex + 1,
                                  command.arguments().end());
  AddPairs(ReadDriverProperties(description, command), *driver.mutable_properties());
  *driver.mutable_environment() = command.environment();
  return request;
}

rpc::Message ReadExistenceCheck(const Value& source) {
  pb::CheckExistence request;
  request.set_name(source["name"].Text());
  return request;
}

// The id is null if the driver has not learned it yet.
template <class Request>
rpc::Message ReadApplicationId(const Value& source) {
  Request request;
  if (const Value id = source["appId"]; !id.is_null()) request.set_application_id(id.Text());
  return request;
}

template <class Request>
rpc::Message ReadDriverId(const Value& source) {
  Request request;
  request.set_driver_id(source["driverId"].Text());
  return request;
}

using Reader = std::pair<std::string_view, rpc::Message (*)(const Value&)>;

constexpr std::array<Reader, 9> kReaders = {{
    {classes::kCheckExistence, ReadExistenceCheck},
    {classes::kRegisterApplication, ReadRegistration},
    {classes::kRequestExecutors, ReadExecutorRequest},
    {classes::kKillExecutors, ReadExecutorKill},
    {classes::kUnregisterApplication, ReadApplicationId<pb::UnregisterApplication>},
    {classes::kMasterChangeAcknowledged, ReadApplicationId<pb::MasterChangeAcknowledged>},
    {classes::kRequestSubmitDriver, ReadSubmission},
    {classes::kRequestKillDriver, ReadDriverId<pb::RequestKillDriver>},
    {classes::kRequestDriverStatus, ReadDriverId<pb::RequestDriverStatus>},
}};

}  // namespace

Result<rpc::Message> ReadRequest(const javaser::ObjectStream& stream) {
  const std::string_view type = stream.root().class_name();
  const auto* reader = std::ranges::find(kReaders, type, &Reader::first);
  if (reader == kReaders.end()) {
    return Fail(ErrorCode::kNotFound, "Kindling does not serve the message {}", Quoted(type));
  }
  rpc::Message message = reader->second(stream.root());
  if (const Result<> status = stream.status(); !status) {
    return Fail(fmt::format("cannot read {}", type.substr(type.rfind('$') + 1)), status.error());
  }
  return message;
}

Result<rpc::Message> ReadReply(const javaser::ObjectStream& stream) {
  const Value root = stream.root();
  if (root.class_name() == classes::kRpcFailure) {
    return Fail(ErrorCode::kFailed, "{}: {}", root["e"].class_name(),
                root["e"]["detailMessage"].Text());
  }
  pb::Boolean reply;
  reply.set_value(root.Boolean());
  KINDLING_TRY(stream.status());
  return reply;
}

}  // namespace kindling::sparkwire
