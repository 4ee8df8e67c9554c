#include "sparkwire/spark_codec.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "kindling/base/log.h"
#include "kindling/base/spark_version.h"
#include "kindling/pb/addresses.h"
#include "kindling/pb/application.pb.h"
#include "kindling/pb/submission.pb.h"
#include "sparkwire/message_reader.h"
#include "sparkwire/message_writer.h"
#include "sparkwire/spark_classes.h"

namespace kindling::sparkwire {
namespace {

using Kind = rpc::Packet::Kind;

constexpr std::string_view kDriverEndpoint = "AppClient";
constexpr uint64_t kProbeId = std::numeric_limits<int64_t>::max();

// A driver sends its registration this many times, 20 s apart, and then gives up.
constexpr int kRegistrationAttempts = 3;

template <class Response>
rpc::Message RefusalWithMessage(const Error& cause) {
  Response response;
  response.set_message(cause.message);
  return response;
}

// With `found` false, spark-submit would drop the cause and say that the driver does not exist.
rpc::Message StatusRefusal(const Error& cause) {
  pb::DriverStatusResponse response;
  response.set_found(true);
  response.set_state(pb::DRIVER_UNKNOWN);
  response.set_failure(cause.message);
  return response;
}

std::string FailureFrame(uint64_t request_id, const Error& cause) {
  return EncodeFrame(
      {.type = Frame::Type::kFailure, .request_id = request_id, .body = cause.message});
}

Result<std::string> ResponseFrame(uint64_t request_id, const rpc::Message& message,
                                  const Dialect& dialect) {
  KINDLING_ASSIGN(std::string body, WriteMessage(message, dialect));
  return EncodeFrame(
      {.type = Frame::Type::kResponse, .request_id = request_id, .body = std::move(body)});
}

Result<javaser::ObjectStream> ParseContent(std::string_view content) {
  Result<javaser::ObjectStream> stream = javaser::ObjectStream::Parse(content);
  if (!stream) return Fail("a Spark frame has a bad object", stream.error());
  return stream;
}

// spark-submit sends its request to every master in its URL. The copies share the address at which
// it listens and the time of its start, and no other run has both.
pb::RequestSubmitDriver WithKey(pb::RequestSubmitDriver request,
                                const std::optional<HostPort>& submitter) {
  const auto& properties = request.description().properties();
  const auto time =
      std::ranges::find(properties, std::string_view("spark.app.submitTime"), &pb::KeyValue::key);
  if (submitter && time != properties.end()) {
    request.set_idempotency_key(fmt::format("spark-submit/{:.20}/{}/{:.200}", time->value(),
                                            submitter->port, submitter->host));
  }
  return request;
}

std::optional<HostPort> MasterAddressIn(const rpc::Message& message) {
  std::optional<HostPort> address;
  message.Match(
      [&](const pb::RegisteredApplication& body) { address = ToHostPort(body.master_address()); },
      [&](const pb::MasterChanged& body) { address = ToHostPort(body.master_address()); });
  return address;
}

}  // namespace

// After a failure frame spark-submit only logs a warning and waits. Given the refusal that Spark's
// own Master would send, a client shows the cause and exits.
struct SparkCodec::Exchange {
  std::string_view request_class;
  std::string_view refusal_class;
  rpc::Message (*make_refusal)(const Error& cause);

  bool is_registration() const { return request_class == classes::kRegisterApplication; }
  bool is_poll() const { return request_class == classes::kRequestDriverStatus; }
};

const SparkCodec::Exchange* SparkCodec::FindExchange(std::string_view request_class) {
  static constexpr std::array<Exchange, 4> kExchanges = {{
      {classes::kRegisterApplication, classes::kApplicationRemoved,
       RefusalWithMessage<pb::ApplicationRemoved>},
      {classes::kRequestSubmitDriver, classes::kSubmitDriverResponse,
       RefusalWithMessage<pb::SubmitDriverResponse>},
      {classes::kRequestKillDriver, classes::kKillDriverResponse,
       RefusalWithMessage<pb::KillDriverResponse>},
      {classes::kRequestDriverStatus, classes::kDriverStatusResponse, StatusRefusal},
  }};
  const auto* found = std::ranges::find(kExchanges, request_class, &Exchange::request_class);
  return found == kExchanges.end() ? nullptr : found;
}

SparkCodec::SparkCodec(std::shared_ptr<const DialectRegistry> registry,
                       std::shared_ptr<const Dialect> dialect)
    : registry_(std::move(registry)), dialect_(std::move(dialect)) {}

void SparkCodec::Feed(std::string_view bytes) { frames_.Feed(bytes); }

std::string SparkCodec::TakeOutput() { return std::exchange(output_, {}); }

SparkCodec::MaybePacket SparkCodec::Next() {
  while (true) {
    KINDLING_ASSIGN(const std::optional<Frame> frame, frames_.Next());
    if (!frame) return std::nullopt;
    const bool is_request =
        frame->type == Frame::Type::kRequest || frame->type == Frame::Type::kOneWay;
    MaybePacket packet = is_request ? OnRequest(*frame) : OnAnswer(*frame);
    if (!packet || *packet) return packet;
  }
}

SparkCodec::MaybePacket SparkCodec::OnRequest(const Frame& frame) {
  KINDLING_ASSIGN(Envelope envelope, ParseEnvelope(frame.body));
  KINDLING_ASSIGN(const javaser::ObjectStream stream, ParseContent(envelope.content));
  if (envelope.sender) peer_address_ = envelope.sender;
  if (envelope.receiver) own_address_ = envelope.receiver;

  rpc::Packet packet{.kind = frame.type == Frame::Type::kRequest ? Kind::kAsk : Kind::kSend,
                     .request_id = frame.request_id,
                     .endpoint = std::move(envelope.endpoint),
                     .sender_endpoint = std::string(kDriverEndpoint)};
  const Exchange* exchange = FindExchange(stream.root().class_name());
  if (exchange != nullptr) {
    if (exchange->is_registration() == (packet.kind == Kind::kSend)) {
      return OnExchange(*exchange, stream, std::move(packet));
    }
    return OnUnservedRequest(
        frame, {ErrorCode::kInvalid,
                fmt::format("{} came in the wrong type of frame", exchange->request_class)});
  }
  Result<rpc::Message> message = ReadRequest(stream);
  if (!message) return OnUnservedRequest(frame, message.error());
  packet.message = std::move(*message);
  return packet;
}

SparkCodec::MaybePacket SparkCodec::OnUnservedRequest(const Frame& frame, const Error& cause) {
  log::Warn("Refusing a request from a Spark client: {}", cause.message);
  if (frame.type == Frame::Type::kOneWay) return std::nullopt;
  return Output(FailureFrame(frame.request_id, cause));
}

SparkCodec::MaybePacket SparkCodec::OnExchange(const Exchange& exchange,
                                               const javaser::ObjectStream& stream,
                                               rpc::Packet request) {
  const bool is_asking = held_ || refusal_;
  if (is_asking && exchange.is_registration()) return std::nullopt;  // a repeat
  const std::vector<javaser::ClassId> classes = stream.classes();
  std::vector<std::shared_ptr<const Dialect>> candidates = registry_->Matching(classes);
  if (candidates.empty()) return RefuseOtherVersion(exchange, request.request_id, classes);
  if (!dialect_->Matches(classes)) dialect_ = candidates.front();
  Result<rpc::Message> message = ReadRequest(stream);
  if (!message) {
    log::Warn("Refusing a request from a Spark client: {}", message.error().message);
    Refusal refusal{&exchange, request.request_id, message.error()};
    return Output(exchange.is_registration() ? BeginRefusal(std::move(refusal), *dialect_, classes)
                                             : EncodeRefusal(refusal, *dialect_));
  }
  HeldRequest held{&exchange, std::move(request), {std::move(candidates), std::move(*message)}};
  const std::optional<Question> question = held.probe.question();
  if (!question || is_asking) return Release(std::move(held));
  held_ = std::move(held);
  return Output(EncodeQuestion(*question));
}

SparkCodec::MaybePacket SparkCodec::Release(HeldRequest held) {
  rpc::Packet& request = held.packet;
  if (held.probe.dialect() == nullptr) {
    return RefuseOtherVersion(*held.exchange, request.request_id, {});
  }
  request.message = held.probe.Request();
  if (const auto* read = request.message.As<pb::RegisterApplication>()) {
    dialect_ = held.probe.dialect();
    driver_is_starting_ = true;
    pb::RegisterApplication registration = *read;
    if (own_address_) *registration.mutable_master_address() = ToAddress(*own_address_);
    request.message = std::move(registration);
  } else {
    if (const auto* submit = request.message.As<pb::RequestSubmitDriver>(); submit != nullptr) {
      request.message = WithKey(*submit, peer_address_);
    }
    unanswered_[request.request_id] = held.exchange;
  }
  return std::move(request);
}

SparkCodec::MaybePacket SparkCodec::OnAnswer(const Frame& frame) {
  if ((held_ || refusal_) && frame.request_id == kProbeId) return OnProbeAnswer(frame);
  rpc::Packet packet{.kind = Kind::kFailure, .request_id = frame.request_id};
  if (frame.type == Frame::Type::kFailure) {
    packet.error.message = frame.body.substr(0, frame.body.find('\n'));  // a stack trace follows
    return packet;
  }
  KINDLING_ASSIGN(const javaser::ObjectStream stream, ParseContent(frame.body));
  if (Result<rpc::Message> reply = ReadReply(stream)) {
    packet.kind = Kind::kReply;
    packet.message = std::move(*reply);
  } else {
    packet.error = reply.error();
  }
  return packet;
}

SparkCodec::MaybePacket SparkCodec::RefuseOtherVersion(const Exchange& exchange,
                                                       uint64_t request_id,
                                                       std::span<const javaser::ClassId> classes) {
  Error cause = SparkIsMissing("this client's Spark", registry_->OnOffer());
  if (registry_->empty()) {
    cause = {ErrorCode::kUnavailable,
             "the cluster has no Spark installation yet: start a worker, or set SPARK_HOME for "
             "the master"};
    if (exchange.is_registration() && ++early_registrations_ < kRegistrationAttempts) {
      log::Warn("A Spark driver must wait for its next attempt: {}", cause.message);
      return std::nullopt;
    }
  }
  log::Warn("Refusing a request from a Spark client: {}", cause.message);
  if (exchange.is_poll() || held_ || refusal_) return Output(FailureFrame(request_id, cause));
  // A driver that failed only the probe, and so comes with no classes, speaks our dialect.
  return Output(BeginRefusal({&exchange, request_id, std::move(cause)},
                             classes.empty() ? *dialect_ : Dialect(), classes));
}

SparkCodec::MaybePacket SparkCodec::OnProbeAnswer(const Frame& frame) {
  if (refusal_) {
    refusal_->steps.OnAnswer(frame);
    return Output(ContinueRefusal());
  }
  held_->probe.OnAnswer(frame);
  return Release(*std::exchange(held_, std::nullopt));
}

Result<std::string> SparkCodec::BeginRefusal(Refusal refusal, Dialect known,
                                             std::span<const javaser::ClassId> classes) {
  RefusalSteps steps(refusal.exchange->refusal_class, std::move(known), classes);
  held_.reset();
  refusal_ = {std::move(refusal), std::move(steps)};
  return ContinueRefusal();
}

Result<std::string> SparkCodec::ContinueRefusal() {
  if (const auto question = refusal_->steps.Next()) return EncodeQuestion(*question);
  const auto [refusal, steps] = *std::exchange(refusal_, std::nullopt);
  if (steps.dialect().Uid(refusal.exchange->refusal_class)) {
    return EncodeRefusal(refusal, steps.dialect());
  }
  if (refusal.exchange->is_registration()) return Failure(refusal.cause);
  return FailureFrame(refusal.request_id, refusal.cause);
}

Result<std::string> SparkCodec::EncodeQuestion(const Question& question) const {
  return EncodeRequest({.type = Frame::Type::kRequest, .request_id = kProbeId},
                       std::string(question.endpoint), question.content);
}

Result<std::string> SparkCodec::Encode(const rpc::Packet& packet) {
  if (packet.kind == Kind::kSend || packet.kind == Kind::kAsk) {
    const auto* removal = packet.message.As<pb::ApplicationRemoved>();
    if (std::exchange(driver_is_starting_, false) && removal != nullptr && !refusal_) {
      return BeginRefusal({FindExchange(classes::kRegisterApplication), 0,
                           Error{ErrorCode::kInvalid, removal->message()}},
                          *dialect_, {});
    }
    // A driver recognises its master's connection by the address on the envelopes.
    if (auto address = MasterAddressIn(packet.message)) own_address_ = std::move(address);
    KINDLING_ASSIGN(const std::string content, WriteMessage(packet.message, *dialect_));
    const auto type = packet.kind == Kind::kAsk ? Frame::Type::kRequest : Frame::Type::kOneWay;
    return EncodeRequest({.type = type, .request_id = packet.request_id}, packet.endpoint, content);
  }
  const auto answered = unanswered_.extract(packet.request_id);
  if (packet.kind == Kind::kReply) {
    return ResponseFrame(packet.request_id, packet.message, *dialect_);
  }
  // A waiting spark-submit logs a failure frame and polls again, which rides out a passing fault.
  const bool may_pass =
      packet.error.code == ErrorCode::kUnavailable || packet.error.code == ErrorCode::kTimeout;
  if (!answered || (answered.mapped()->is_poll() && may_pass)) {
    return FailureFrame(packet.request_id, packet.error);
  }
  return EncodeRefusal({answered.mapped(), packet.request_id, packet.error}, *dialect_);
}

Result<std::string> SparkCodec::EncodeRefusal(const Refusal& refusal,
                                              const Dialect& dialect) const {
  const rpc::Message message = refusal.exchange->make_refusal(refusal.cause);
  if (!refusal.exchange->is_registration()) {
    return ResponseFrame(refusal.request_id, message, dialect);
  }
  KINDLING_ASSIGN(const std::string content, WriteMessage(message, dialect));
  return EncodeRequest({.type = Frame::Type::kOneWay}, std::string(kDriverEndpoint), content);
}

Result<std::string> SparkCodec::EncodeRequest(Frame header, std::string endpoint,
                                              std::string_view content) const {
  KINDLING_ASSIGN(header.body, EncodeEnvelope({.sender = own_address_,
                                               .receiver = peer_address_,
                                               .endpoint = std::move(endpoint),
                                               .content = content}));
  return EncodeFrame(header);
}

SparkCodec::MaybePacket SparkCodec::Output(Result<std::string> bytes) {
  if (!bytes) return Failure(std::move(bytes).error());
  output_ += *bytes;
  return std::nullopt;
}

}  // namespace kindling::sparkwire
