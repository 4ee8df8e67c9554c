#include "sparkwire/message_writer.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "kindling/base/address.h"
#include "kindling/javaser/object_writer.h"
#include "kindling/pb/addresses.h"
#include "kindling/pb/application.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/submission.pb.h"
#include "sparkwire/spark_classes.h"

namespace kindling::sparkwire {
namespace {

using javaser::Bool;
using javaser::Encoded;
using javaser::Int;
using javaser::String;

// The default of spark.rpc.askTimeout. A driver asks us with the timeout in our own ref.
constexpr int64_t kAskTimeoutSeconds = 120;

class Writer {
 public:
  explicit Writer(const Dialect& dialect) : dialect_(dialect) {}

  // The first class that was needed and that the dialect lacks.
  std::string_view missing_class() const { return missing_class_; }

  static Encoded Write(const pb::Boolean& message) { return javaser::BoxedBool(message.value()); }

  Encoded Write(const pb::CheckExistence& message) {
    return Object(classes::kCheckExistence, {{"name", String(message.name())}});
  }

  Encoded Write(const pb::RegisteredApplication& message) {
    return Object(classes::kRegisteredApplication,
                  {{"appId", String(message.application_id())},
                   {"master", MasterRef(ToHostPort(message.master_address()))}});
  }

  Encoded Write(const pb::MasterChanged& message) {
    return Object(classes::kMasterChanged,
                  {{"master", MasterRef(ToHostPort(message.master_address()))},
                   {"masterWebUiUrl", String(message.master_web_ui_url())}});
  }

  Encoded Write(const pb::ExecutorAdded& message) {
    const int64_t memory =
        std::min<int64_t>(message.memory_mib(), std::numeric_limits<int32_t>::max());
    return Object(classes::kExecutorAdded,
                  {{"id", Int(message.executor_id())},
                   {"workerId", String(message.worker_id())},
                   {"hostPort", String(ToHostPort(message.worker_address()).ToString())},
                   {"cores", Int(message.cores())},
                   {"memory", Int(static_cast<int32_t>(memory))}});
  }

  Encoded Write(const pb::ExecutorUpdated& message) {
    const std::string host = HostPort{.host = message.worker_host()}.UrlHost();
    return Object(
        classes::kExecutorUpdated,
        {{"id", Int(message.executor_id())},
         {"state", EnumerationValue(classes::kExecutorState, message.state())},
         {"message", message.has_message() ? Some(String(message.message())) : None()},
         {"exitStatus",
          message.has_exit_code() ? Some(javaser::BoxedInt(message.exit_code())) : None()},
         {"workerHost", message.has_worker_host() ? Some(String(host)) : None()}});
  }

  Encoded Write(const pb::ApplicationRemoved& message) {
    return Object(classes::kApplicationRemoved, {{"message", String(message.message())}});
  }

  Encoded Write(const pb::WorkerRemoved& message) {
    return Object(classes::kWorkerRemoved,
                  {{"id", String(message.worker_id())},
                   {"host", String(HostPort{.host = message.host()}.UrlHost())},
                   {"message", String(message.message())}});
  }

  // This and the next leave out `master`. Clients never use it, and their requests do not reveal
  // the UIDs of its classes.
  Encoded Write(const pb::SubmitDriverResponse& message) {
    const bool accepted = message.has_driver_id();
    return Object(classes::kSubmitDriverResponse,
                  {{"success", Bool(accepted)},
                   {"driverId", accepted ? Some(String(message.driver_id())) : javaser::Null()},
                   {"message", String(message.message())}});
  }

  Encoded Write(const pb::KillDriverResponse& message) {
    return Object(classes::kKillDriverResponse, {{"success", Bool(message.success())},
                                                 {"driverId", String(message.driver_id())},
                                                 {"message", String(message.message())}});
  }

  // Only an exception makes spark-submit print a cause and exit with a status other than 0.
  Encoded Write(const pb::DriverStatusResponse& message) {
    const std::string worker = ToHostPort(message.worker_address()).ToString();
    return Object(
        classes::kDriverStatusResponse,
        {{"found", Bool(message.found())},
         {"state", message.found() ? Some(EnumerationValue(classes::kDriverState, message.state()))
                                   : None()},
         {"workerId", message.has_worker_id() ? Some(String(message.worker_id())) : None()},
         {"workerHostPort", message.has_worker_address() ? Some(String(worker)) : None()},
         {"exception",
          message.has_failure() ? Some(javaser::Exception(message.failure())) : None()}});
  }

 private:
  javaser::ClassId Id(std::string_view name) {
    const std::optional<int64_t> uid = dialect_.Uid(name);
    if (!uid && missing_class_.empty()) missing_class_ = name;
    return {.name = name, .uid = uid.value_or(0)};
  }

  Encoded Object(std::string_view name, std::vector<javaser::Field> fields) {
    return javaser::Object({.id = Id(name), .fields = std::move(fields)});
  }

  Encoded Some(Encoded value) { return Object(classes::kSome, {{"value", std::move(value)}}); }

  Encoded None() { return ScalaObject(Id(classes::kNone), dialect_); }

  // The reader resolves this to its own constant with that number.
  Encoded EnumerationValue(std::string_view enumeration, int32_t number) {
    return javaser::Object(
        {.id = Id(classes::kEnumerationVal), .fields = {{"i", Int(number)}}},
        {.id = Id(classes::kEnumerationValue), .fields = {{"$outer", Object(enumeration, {})}}});
  }

  Encoded MasterRef(const HostPort& master) {
    const Encoded address = Object(
        classes::kRpcAddress, {{"host", String(master.UrlHost())}, {"port", Int(master.port)}});
    const Encoded endpoint = Object(classes::kRpcEndpointAddress,
                                    {{"name", String("Master")},
                                     {"rpcAddress", address},
                                     {"toString", String("spark://Master@" + master.ToString())}});
    const Encoded duration =
        Object(classes::kFiniteDuration,
               {{"length", javaser::Long(kAskTimeoutSeconds)},
                {"unit", javaser::EnumConstant("java.util.concurrent.TimeUnit", "SECONDS")}});
    const Encoded timeout =
        Object(classes::kRpcTimeout,
               {{"duration", duration}, {"timeoutProp", String("spark.rpc.askTimeout")}});
    return javaser::Object(
        {.id = Id(classes::kNettyRpcEndpointRef), .fields = {{"endpointAddress", endpoint}}},
        {.id = Id(classes::kRpcEndpointRef), .fields = {{"defaultAskTimeout", timeout}}});
  }

  const Dialect& dialect_;
  std::string_view missing_class_;
};

template <class... Types>
std::optional<Encoded> WriteOneOf(const rpc::Message& message, Writer& writer) {
  std::optional<Encoded> encoded;
  message.Match([&](const Types& body) { encoded = writer.Write(body); }...);
  return encoded;
}

}  // namespace

Encoded ScalaObject(javaser::ClassId id, const Dialect& dialect) {
  const std::optional<int64_t> proxy = dialect.Uid(classes::kModuleProxy);
  if (!proxy) return javaser::Object({.id = id});
  return javaser::Object({.id = {classes::kModuleProxy, *proxy},
                          .fields = {{"moduleClass", javaser::ClassObject(id)}}});
}

Result<std::string> WriteMessage(const rpc::Message& message, const Dialect& dialect) {
  Writer writer(dialect);
  const std::optional<Encoded> encoded =
      WriteOneOf<pb::Boolean, pb::ExecutorAdded, pb::ExecutorUpdated, pb::RegisteredApplication,
                 pb::MasterChanged, pb::ApplicationRemoved, pb::WorkerRemoved,
                 pb::SubmitDriverResponse, pb::KillDriverResponse, pb::DriverStatusResponse,
                 pb::CheckExistence>(message, writer);
  if (!encoded) return Fail(ErrorCode::kInvalid, "Spark has no message like {}", message.type());
  if (!writer.missing_class().empty()) {
    return Fail(ErrorCode::kNotFound, "the UID of {} is not known for this Spark client",
                writer.missing_class());
  }
  return javaser::Stream(*encoded);
}

}  // namespace kindling::sparkwire
