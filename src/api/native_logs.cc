#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "api/handler.h"
#include "api/log_copy.h"
#include "api/log_source.h"
#include "api/native.h"
#include "api/relay.h"
#include "kindling/pb/query.pb.h"
#include "kindling/view/states.h"

namespace kindling::api {
namespace {

// Follows a driver from its latest attempt, or from before its first, until it has ended.
class DriverFollower {
 public:
  DriverFollower(const Context& context, http::Exchange& call, pb::ReadLog source, LogRange range)
      : context_(context), call_(call), source_(std::move(source)), first_range_(range) {
    Look();
  }

 private:
  void Look() {
    pb::GetDriver query;
    query.set_driver_id(source_.id().owner_id());
    Ask<pb::DriverView>(call_, context_.master, query, [this](const pb::DriverView& driver) {
      if (number_ == 0) number_ = std::max(driver.record().attempt(), 1U);
      const bool ended = view::HasEnded(driver.record().state());
      for (const pb::ProcessRecord& attempt : driver.attempts()) {
        if (attempt.id().number() >= number_) return Copy(attempt, driver.record());
      }
      call_.BeginStream({});
      if (ended) return call_.EndStream();
      // A tail counts back from when it was asked for, and nothing had been written then.
      first_range_.tail.reset();
      LookLater();
    });
  }

  void LookLater() {
    call_.Await(call_.loop().After(kLogPollInterval, [this] { Look(); }));
  }

  // An attempt is finished with only by a copy that began after its exit was known.
  void Copy(const pb::ProcessRecord& attempt, const pb::DriverRecord& driver) {
    number_ = attempt.id().number();
    source_.mutable_id()->set_number(number_);
    const LogRange whole{.end = LogRange::End::kProcessExit};
    LogRange& range =
        ranges_.try_emplace(attempt.worker_id(), ranges_.empty() ? first_range_ : whole)
            .first->second;
    const bool is_last = view::HasEnded(driver.state()) && number_ == driver.attempt();
    auto done = [this, &range, is_last, ran = attempt.has_pid(),
                 exited = attempt.has_exit()](const Result<>& copied) {
      range = copy_->rest();
      if (!copied && copied.error().code == ErrorCode::kNotFound) range.tail.reset();
      const bool lost = !copied && ran;
      const bool nothing_to_show = !copied && !call_.is_streaming();
      if (is_last && (lost || nothing_to_show)) return call_.Fail(copied.error());
      call_.BeginStream({});
      if (!exited) return LookLater();
      if (lost) {
        call_.Write(fmt::format("\n[kindling: attempt {}: {}]\n", number_, copied.error().message));
      }
      ++number_;
      Look();
    };
    copy_.emplace(context_.master, call_, source_, range, std::move(done));
  }

  const Context& context_;
  http::Exchange& call_;
  pb::ReadLog source_;
  LogRange first_range_;
  uint32_t number_ = 0;
  std::map<std::string, LogRange> ranges_;  // by worker, as the attempts on one share a stream
  std::optional<LogCopy> copy_;
};

Result<LogRange> RangeOf(const http::Request& request) {
  constexpr int64_t kAny = std::numeric_limits<int64_t>::max();
  KINDLING_ASSIGN(const auto offset, IntegerParameter(request, "offset", 0, kAny));
  KINDLING_ASSIGN(const auto length, IntegerParameter(request, "length", 0, kAny));
  KINDLING_ASSIGN(const auto tail, IntegerParameter(request, "tail", 0, kLongestLogRead));
  KINDLING_ASSIGN(const bool follow, FlagParameter(request, "follow"));
  if (offset && tail) return Fail(ErrorCode::kInvalid, "give offset or tail, not both");
  if (length && follow) return Fail(ErrorCode::kInvalid, "give length or follow, not both");
  return LogRange{.offset = static_cast<uint64_t>(offset.value_or(0)),
                  .tail = tail,
                  .length = length,
                  .end = follow ? LogRange::End::kProcessExit : LogRange::End::kPresentSize};
}

void Serve(const rpc::RpcEndpointRef& actor, http::Exchange& call, const pb::ReadLog& source,
           const LogRange& range) {
  call.Own<LogCopy>(actor, call, source, range, [&call](const Result<>& copied) {
    if (!copied) return call.Fail(copied.error());
    call.EndStream();
  });
}

// The attempt is fixed first, or a relaunch would splice another worker's log into the reply.
void ServeLatestAttempt(const Context& context, http::Exchange& call, const pb::ReadLog& source,
                        const LogRange& range) {
  pb::GetDriver query;
  query.set_driver_id(source.id().owner_id());
  Ask<pb::DriverView>(call, context.master, query, [&, source, range](const auto& driver) {
    pb::ReadLog latest = source;
    if (const uint32_t attempt = driver.record().attempt())
      latest.mutable_id()->set_number(attempt);
    Serve(context.master, call, latest, range);
  });
}

// A driver's route has two captures, and an executor's three.
Result<pb::ReadLog> SourceOf(const http::Request& request) {
  const std::vector<std::string>& path = request.captures;
  if (path.size() == 3) return ExecutorLog(path[0], path[1], path[2]);
  KINDLING_ASSIGN(pb::ReadLog source, DriverLog(path[0], path[1]));
  KINDLING_ASSIGN(const auto attempt,
                  IntegerParameter(request, "attempt", 1, std::numeric_limits<uint32_t>::max()));
  if (attempt) source.mutable_id()->set_number(static_cast<uint32_t>(*attempt));
  return source;
}

Result<> ServeLog(const rpc::RpcEndpointRef& actor, http::Exchange& call) {
  KINDLING_ASSIGN(const pb::ReadLog source, SourceOf(call.request()));
  KINDLING_ASSIGN(const LogRange range, RangeOf(call.request()));
  Serve(actor, call, source, range);
  return {};
}

// Only a master knows which attempt is a driver's latest.
Result<> ServeLogByMaster(const Context& context, http::Exchange& call) {
  KINDLING_ASSIGN(const pb::ReadLog source, SourceOf(call.request()));
  KINDLING_ASSIGN(const LogRange range, RangeOf(call.request()));
  if (source.id().has_number()) {
    Serve(context.master, call, source, range);
  } else if (range.end == LogRange::End::kProcessExit) {
    call.Own<DriverFollower>(context, call, source, range);
  } else {
    ServeLatestAttempt(context, call, source, range);
  }
  return {};
}

Result<> Search(const rpc::RpcEndpointRef& actor, http::Exchange& call) {
  const http::Request& request = call.request();
  KINDLING_ASSIGN(pb::ReadLog read, SourceOf(request));
  KINDLING_ASSIGN(const auto offset,
                  IntegerParameter(request, "offset", 0, std::numeric_limits<int64_t>::max()));
  KINDLING_ASSIGN(const bool newest_first, WantsNewestFirst(request));
  if (offset) read.set_offset(static_cast<uint64_t>(*offset));
  read.mutable_search()->set_text(std::string(http::Find(request.query, "text").value_or("")));
  read.mutable_search()->set_backward(newest_first);
  Ask<pb::LogChunk>(call, actor, std::move(read),
                    [&call](const pb::LogChunk& found) { ReplyWith(call, found); });
  return {};
}

Routes RoutesOf(const rpc::RpcEndpointRef& actor, const http::Handler& read) {
  const std::string driver = "/drivers/{id}/logs/{stream}";
  const std::string executor = "/applications/{id}/executors/{number}/logs/{stream}";
  const http::Handler search = Checked([actor](auto& call) { return Search(actor, call); });
  return {
      NativeRoute("GET", driver, read, {"attempt", "offset", "length", "tail", "follow"}),
      NativeRoute("GET", executor, read, {"offset", "length", "tail", "follow"}),
      NativeRoute("GET", driver + "/search", search, {"attempt", "text", "offset", "order"}),
      NativeRoute("GET", executor + "/search", search, {"text", "offset", "order"}),
  };
}

}  // namespace

Routes LogRoutes(const Context& context) {
  return RoutesOf(context.master, Checked(context, ServeLogByMaster));
}

Routes WorkerLogRoutes(const rpc::RpcEndpointRef& worker) {
  return RoutesOf(worker, Checked([worker](auto& call) { return ServeLog(worker, call); }));
}

}  // namespace kindling::api
