#include "api/spark_rest.h"

#include <optional>
#include <string>
#include <utility>

#include "api/handler.h"
#include "api/submission.h"
#include "kindling/base/text.h"
#include "kindling/base/version.h"
#include "kindling/pb/addresses.h"
#include "kindling/pb/query.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/view/json_writer.h"
#include "kindling/view/states.h"

namespace kindling::api {
namespace {

constexpr std::string_view kUsage =
    "Please submit requests through http://[host]:[port]/v1/submissions/...";

// The members of every response, in the order of Spark's SubmitRestProtocolMessage.
struct RestResponse {
  std::string_view action;
  std::optional<std::string> driver_state;
  std::optional<std::string> highest_protocol_version;
  std::optional<std::string> message;
  std::optional<std::string> submission_id;
  std::optional<bool> success;
  std::vector<std::string> unknown_fields;
  std::optional<std::string> worker_host_port;
  std::optional<std::string> worker_id;
};

// Airflow takes the last line with "driverState" in it for the state, and would poll for ever if a
// job's error message had the word. An escaped letter hides it, and leaves the value as it is.
void HideStateKeyInValues(std::string& json) {
  constexpr std::string_view kWord = "driverState";
  for (size_t at = json.find(kWord); at != std::string::npos; at = json.find(kWord, at + 1)) {
    if (!std::string_view(json).substr(0, at).ends_with("\n  \"")) {
      json.replace(at, kWord.size(), "driver\\u0053tate");
    }
  }
}

http::Response Render(const Context& context, const RestResponse& response) {
  view::JsonWriter json(view::JsonWriter::Layout::kSpark);
  const auto write = [&](std::string_view key, const std::optional<std::string>& text) {
    if (text) json.Key(key).String(*text);
  };
  json.BeginObject().Key("action").String(response.action);
  write("driverState", response.driver_state);
  write("highestProtocolVersion", response.highest_protocol_version);
  write("message", response.message);
  json.Key("serverSparkVersion")
      .String(context.spark_version.empty() ? fmt::format("kindling-{}", Version())
                                            : context.spark_version);
  write("submissionId", response.submission_id);
  if (response.success) json.Key("success").Boolean(*response.success);
  if (!response.unknown_fields.empty()) json.Key("unknownFields").Strings(response.unknown_fields);
  write("workerHostPort", response.worker_host_port);
  write("workerId", response.worker_id);
  std::string body = json.EndObject().Take();
  HideStateKeyInValues(body);
  return {.content_type = "application/json;charset=utf-8", .body = std::move(body)};
}

void Create(const Context& context, http::Exchange& call, Submission submission) {
  pb::RequestSubmitDriver& request = submission.request;
  if (context.settings.recovery_mode == "ZOOKEEPER" && !request.has_idempotency_key()) {
    const auto key = context.retry_keys.KeyFor(call.request().body, request.description(),
                                               call.loop().WallNow());
    if (key) request.set_idempotency_key(*key);
  }
  auto answer = [&context, &call, unknown = std::move(submission.unknown_members)](
                    const Result<pb::SubmitDriverResponse>& reply) {
    RestResponse response{.action = "CreateSubmissionResponse",
                          .message = reply ? reply->message() : reply.error().message,
                          .success = reply.has_value(),
                          .unknown_fields = unknown};
    if (reply) {
      response.submission_id = reply->driver_id();
    } else if (http::StatusOf(reply.error().code) < http::Status::kInternalError) {
      return call.Fail(reply.error());
    }
    call.Reply(Render(context, response));
  };
  call.Await(OnBehalfOf(call, context.master)
                 .Ask<pb::SubmitDriverResponse>(std::move(submission.request), std::move(answer)));
}

void ReadAndCreate(const Context& context, http::Exchange& call) {
  ReadSubmission(context, call, ParseSparkSubmission, [&](Result<Submission> submission) {
    if (!submission) return call.Fail(Fail("Malformed request", submission.error()).error());
    Create(context, call, std::move(*submission));
  });
}

// Airflow fails a task on UNKNOWN, and on any reply that has an id and no state. So a driver whose
// worker is out of touch stays RUNNING, and a master that cannot tell sends an ErrorResponse.
void Status(const Context& context, http::Exchange& call) {
  pb::RequestDriverStatus request;
  request.set_driver_id(call.request().captures[0]);
  Ask<pb::DriverStatusResponse>(call, context.master, request, [&](const auto& status) {
    RestResponse response{.action = "SubmissionStatusResponse",
                          .submission_id = call.request().captures[0],
                          .success = status.found()};
    if (status.found()) {
      response.driver_state = view::StateName(
          status.state() == pb::DRIVER_UNKNOWN ? pb::DRIVER_RUNNING : status.state());
    }
    if (!status.waiting().empty()) response.message = "Waiting: " + status.waiting();
    if (!status.failure().empty()) response.message = status.failure();
    if (!status.worker_id().empty()) {
      response.worker_host_port = AddressText(status.worker_address());
      response.worker_id = status.worker_id();
    }
    call.Reply(Render(context, response));
  });
}

void Kill(const Context& context, http::Exchange& call) {
  pb::RequestKillDriver request;
  request.set_driver_id(call.request().captures[0]);
  Ask<pb::KillDriverResponse>(call, context.master, request, [&](const auto& reply) {
    call.Reply(Render(context, {.action = "KillSubmissionResponse",
                                .message = reply.message(),
                                .submission_id = call.request().captures[0],
                                .success = reply.success()}));
  });
}

// For a request whose every reply means success.
http::Handler Acknowledge(const Context& context, rpc::Message request, std::string_view action,
                          std::string message) {
  const RestResponse response{.action = action, .message = std::move(message), .success = true};
  return [&context, request = std::move(request), response](http::Exchange& call) {
    Ask<pb::Boolean>(call, context.master, request,
                     [&](const pb::Boolean& /*acted*/) { call.Reply(Render(context, response)); });
  };
}

void Ready(const Context& context, http::Exchange& call) {
  const auto answer = [&](const Result<pb::BoundPortsResponse>& reply) {
    if (!reply || reply->standby()) {
      return call.Fail({ErrorCode::kUnavailable, "Master is not ready."});
    }
    call.Reply(Render(context, {.action = "ReadyzResponse", .message = "", .success = true}));
  };
  call.Await(context.master.Ask<pb::BoundPortsResponse>(pb::BoundPortsRequest(), answer));
}

http::Handler MissingId(std::string_view action) {
  return [action](http::Exchange& call) {
    call.Fail(
        {ErrorCode::kInvalid, fmt::format("Submission ID is missing in {} request.", action)});
  };
}

void UnknownVersion(const Context& context, http::Exchange& call) {
  const std::string& version = call.request().path[0];
  http::Response response =
      Render(context,
             {.action = "ErrorResponse",
              .highest_protocol_version = "v1",
              .message = fmt::format("Unknown protocol version {}. {}", Quoted(version), kUsage)});
  response.status = http::Status::kUnknownProtocolVersion;
  call.Reply(response);
}

}  // namespace

Routes SparkRestRoutes(const Context& context) {
  const auto with = [&context](void (*handler)(const Context&, http::Exchange&)) {
    return [&context, handler](http::Exchange& call) { handler(context, call); };
  };
  using enum http::Route::Access;
  const auto route = [](const char* method, const std::string& action, http::Route::Access access,
                        http::Handler handler) {
    return http::Route{.method = method,
                       .pattern = "/v1/submissions/" + action,
                       .handler = std::move(handler),
                       .access = access};
  };
  return {
      route("POST", "create", kSubmitter, with(ReadAndCreate)),
      route("GET", "status/{id}/*", kViewer, with(Status)),
      route("GET", "status", kViewer, MissingId("status")),
      route("POST", "kill/{id}/*", kSubmitter, with(Kill)),
      route("POST", "kill", kSubmitter, MissingId("kill")),
      route("POST", "killall", kSubmitter,
            Acknowledge(context, pb::KillAllDrivers(), "KillAllSubmissionResponse",
                        "Kill request for all drivers submitted")),
      route("POST", "clear", kSubmitter,
            Acknowledge(context, pb::ClearCompleted(), "ClearResponse", "")),
      route("GET", "readyz", kOpen, with(Ready)),
  };
}

void AnswerUnroutedRest(const Context& context, http::Exchange& call) {
  if (call.request().path[0] != "v1") return UnknownVersion(context, call);
  call.Fail({ErrorCode::kNotFound, fmt::format("Unknown action: please specify one of /create, "
                                               "/kill, /killall, /clear, /status, or /readyz. {}",
                                               kUsage)});
}

bool IsSparkRestPath(const http::Request& request) {
  const std::vector<std::string>& path = request.path;
  return (!path.empty() && path[0] == "v1") || (path.size() > 1 && path[1] == "submissions");
}

http::Response SparkRestError(const Context& context, const Error& error) {
  return Render(context, {.action = "ErrorResponse", .message = error.message});
}

}  // namespace kindling::api
