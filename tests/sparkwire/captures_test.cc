// What stock Spark wrote: we read it, and we write the like of it.

#include "sparkwire/captures.h"

#include <gtest/gtest.h>

#include <functional>

#include "kindling/base/log.h"
#include "kindling/pb/addresses.h"
#include "kindling/pb/application.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/submission.pb.h"
#include "kindling/runtime/random.h"
#include "sparkwire/scala_values.h"

namespace kindling::sparkwire {
namespace {

using javaser::Value;
using Kind = rpc::Packet::Kind;
using Strings = std::vector<std::string>;

Strings ToStrings(const google::protobuf::RepeatedPtrField<std::string>& list) {
  return {list.begin(), list.end()};
}

std::map<std::string, std::string> ToMap(
    const google::protobuf::RepeatedPtrField<pb::KeyValue>& list) {
  std::map<std::string, std::string> map;
  for (const pb::KeyValue& pair : list) map[pair.key()] = pair.value();
  return map;
}

std::string Describe(const pb::ResourceProfile& profile) {
  std::string text = fmt::format("id={}", profile.id());
  if (profile.has_target()) text += fmt::format(" target={}", profile.target());
  if (!profile.has_shape()) return text;
  if (profile.shape().has_cores()) text += fmt::format(" cores={}", profile.shape().cores());
  text += fmt::format(" memory={}", profile.shape().memory_mib());
  for (const auto& resource : profile.shape().resources()) {
    text += fmt::format(" {}={}", resource.name(), resource.amount());
  }
  return text;
}

// A value of a master's message, without what a reader's JVM works out or ignores.
std::string Describe(const Value& value) {
  const std::string_view type = value.class_name();
  if (type == "java.lang.String") return value.Text();
  if (type == "java.lang.Class") return std::string(value.NamedClass());
  if (type == "java.lang.Boolean") return value.Boolean() ? "true" : "false";
  if (value.is_null()) return "null";
  if (type.empty()) return std::to_string(value.Integer());
  if (value.Has("$outer")) {
    const Value owner = value["$outer"];
    return fmt::format(
        "{}#{}", owner.Has("moduleClass") ? owner["moduleClass"].NamedClass() : owner.class_name(),
        value["i"].Integer());
  }
  std::string text(type);
  for (const char* field : {"appId",
                            "cores",
                            "defaultAskTimeout",
                            "driverId",
                            "duration",
                            "endpointAddress",
                            "exception",
                            "exitStatus",
                            "host",
                            "hostPort",
                            "id",
                            "length",
                            "masterWebUiUrl",
                            "memory",
                            "message",
                            "moduleClass",
                            "name",
                            "port",
                            "rpcAddress",
                            "state",
                            "timeoutProp",
                            "toString",
                            "unit",
                            "value",
                            "workerHost",
                            "workerHostPort",
                            "workerId"}) {
    if (value.Has(field)) text += fmt::format(" {}=({})", field, Describe(value[field]));
  }
  for (const char* field : {"found", "success"}) {
    if (value.Has(field)) text += fmt::format(" {}={}", field, value[field].Boolean());
  }
  if (value.Has("master") && !type.ends_with("Response")) text += Describe(value["master"]);
  return text;
}

class CaptureTest : public testing::TestWithParam<const char*> {
 protected:
  bool Has(const std::string& name) const {
    return std::ranges::contains(CaptureNames(version_), name);
  }

  template <class Message>
  Message Read(const std::string& name, Kind kind, const std::string& endpoint = "Master") {
    const rpc::Packet packet = Decode(*codec_, Capture(version_, name));
    EXPECT_EQ(packet.kind, kind) << name;
    EXPECT_EQ(packet.endpoint, endpoint) << name;
    const auto* message = packet.message.As<Message>();
    EXPECT_NE(message, nullptr) << name;
    return message != nullptr ? *message : Message();
  }

  // `make` builds our message from the ids and texts of the stock master's.
  void ExpectLikeStock(const std::string& name,
                       const std::function<rpc::Message(const Opened&)>& make) {
    SCOPED_TRACE(name);
    const Opened stock(Capture(version_, name));
    const Kind kind = stock.frame.type == Frame::Type::kOneWay ? Kind::kSend : Kind::kReply;
    const Opened ours(driver_codec_
                          ->Encode({.kind = kind,
                                    .request_id = stock.frame.request_id,
                                    .endpoint = "AppClient",
                                    .message = make(stock)})
                          .value());
    EXPECT_EQ(ours.frame.type, stock.frame.type);
    EXPECT_EQ(ours.frame.request_id, stock.frame.request_id);
    EXPECT_EQ(ours.envelope.sender, stock.envelope.sender);
    EXPECT_EQ(ours.envelope.endpoint, stock.envelope.endpoint);
    EXPECT_EQ(Describe(ours.root()), Describe(stock.root()));
    for (const javaser::ClassId& id : ours.stream->classes()) {
      EXPECT_EQ(id.uid, uids_.at(std::string(id.name))) << id.name;
    }
  }

  // The id as it stands in the captured bytes.
  void ExpectId(const std::string& id, const std::string& name, const std::string& prefix) const {
    const std::string bytes = Capture(version_, name);
    EXPECT_EQ(id, bytes.substr(bytes.find(prefix + "-2027"), prefix.size() + 20)) << name;
  }

  const std::string version_ = GetParam();
  const std::map<std::string, int64_t> uids_ = UidsOnTheWire(version_);
  const SparkProtocol protocol_ = ProtocolWith({version_});
  const std::unique_ptr<rpc::Codec> codec_ = protocol_.AcceptingCodec();
  const std::unique_ptr<rpc::Codec> driver_codec_ = protocol_.DriverCodec(version_).value();
};

INSTANTIATE_TEST_SUITE_P(Spark, CaptureTest, testing::ValuesIn(kVersions));

TEST_P(CaptureTest, ExistenceChecksAndTheirAnswers) {
  const auto name = [&](const std::string& capture) {
    return Read<pb::CheckExistence>(capture, Kind::kAsk, "endpoint-verifier").name();
  };
  EXPECT_EQ(name("CheckExistence-Master"), "Master");
  EXPECT_EQ(name("CheckExistence-Worker-driver"), "Worker");
  EXPECT_EQ(name("CheckExistence-Worker-executor"), "Worker");
  EXPECT_TRUE(Read<pb::Boolean>("CheckExistence-Master-reply", Kind::kReply, "").value());
  EXPECT_TRUE(Read<pb::Boolean>("RequestExecutors-reply", Kind::kReply, "").value());
  if (!Has("CheckExistence-unknown-reply")) return;
  EXPECT_FALSE(Read<pb::Boolean>("CheckExistence-unknown-reply", Kind::kReply, "").value());
  const rpc::Packet failure = Decode(*codec_, Capture(version_, "RpcFailure-object"));
  EXPECT_EQ(failure.kind, Kind::kFailure);
  EXPECT_TRUE(failure.error.message.starts_with("org.apache.spark.SparkException: Unsupported"));
  const rpc::Packet frame = Decode(*codec_, Capture(version_, "RpcFailure-frame"));
  EXPECT_EQ(frame.kind, Kind::kFailure);
  EXPECT_TRUE(frame.error.message.starts_with("java.")) << frame.error.message;
  EXPECT_EQ(frame.error.message.find('\n'), std::string::npos);
}

TEST_P(CaptureTest, APlainRegistration) {
  const auto request = Read<pb::RegisterApplication>("RegisterApplication", Kind::kSend);
  const pb::ApplicationDescription& application = request.description();
  const std::string driver = ToHostPort(request.driver_address()).ToString();
  EXPECT_EQ(request.spark_version(), version_);
  EXPECT_EQ(ToHostPort(request.master_address()).ToString(), "127.0.0.1:7077");
  EXPECT_EQ(application.name(), "demo");
  EXPECT_EQ(application.user(), "spark");
  EXPECT_EQ(application.ui_url(), "");
  EXPECT_EQ(application.max_cores(), 1);
  EXPECT_FALSE(application.has_event_log_dir());
  EXPECT_EQ(Describe(application.default_profile()), "id=0 memory=512");

  const pb::Command& command = application.command();
  EXPECT_EQ(command.main_class(), "org.apache.spark.executor.CoarseGrainedExecutorBackend");
  ASSERT_EQ(command.arguments_size(), version_ == "3.3.2" ? 12 : 14);
  EXPECT_EQ(command.arguments(1), "spark://CoarseGrainedScheduler@" + driver);
  EXPECT_EQ(command.arguments(11), "{{WORKER_URL}}");
  EXPECT_EQ(command.java_options(0),
            fmt::format("-Dspark.driver.port={}", request.driver_address().port()));
  EXPECT_EQ(command.class_path_size() + command.library_path_size(), 0);
}

TEST_P(CaptureTest, RegistrationsWithOptions) {
  const pb::ApplicationDescription dynamic =
      Read<pb::RegisterApplication>("RegisterApplication-dynamic", Kind::kSend).description();
  EXPECT_EQ(Describe(dynamic.default_profile()), "id=0 target=0 cores=1 memory=512");
  EXPECT_FALSE(dynamic.has_max_cores());
  EXPECT_EQ(ToMap(dynamic.command().environment()).at("FOO"), "bar");
  EXPECT_EQ(ToStrings(dynamic.command().class_path()).at(0), "/srv/extra");
  EXPECT_EQ(ToStrings(dynamic.command().library_path()), Strings{"/srv/lib"});
  EXPECT_EQ(ToStrings(dynamic.command().java_options()).back(),
            "-Dx={{APP_ID}}/{{EXECUTOR_ID}}/{{CORES}}");
  if (!Has("RegisterApplication-rich")) return;
  const pb::ApplicationDescription rich =
      Read<pb::RegisterApplication>("RegisterApplication-rich", Kind::kSend).description();
  EXPECT_EQ(rich.name(), "démo 😀");
  EXPECT_EQ(Describe(rich.default_profile()), "id=0 target=0 cores=2 memory=512 gpu=1");
  EXPECT_EQ(rich.max_cores(), 4);
  EXPECT_EQ(rich.event_log_dir(), "file:/srv/events");
  EXPECT_EQ(rich.event_log_codec(), "zstd");
}

TEST_P(CaptureTest, ExecutorRequests) {
  const auto profiles = [&](const std::string& name) {
    const auto request = Read<pb::RequestExecutors>(name, Kind::kAsk);
    ExpectId(request.application_id(), name, "app");
    Strings described;
    for (const auto& profile : request.profiles()) described.push_back(Describe(profile));
    return described;
  };
  if (version_ == "3.3.2") {
    EXPECT_EQ(profiles("RequestExecutors"), Strings{"id=0 target=0"});
    return;
  }
  EXPECT_EQ(profiles("RequestExecutors"), Strings{"id=0 target=0 cores=1 memory=512"});
  EXPECT_EQ(
      profiles("RequestExecutors-two-profiles"),
      (Strings{"id=0 target=0 cores=1 memory=512", "id=1 target=1 cores=1 memory=600 gpu=1"}));
  if (!Has("RequestExecutors-task-profile")) return;
  EXPECT_EQ(profiles("RequestExecutors-task-profile"),
            (Strings{"id=0 target=0 cores=2 memory=512 gpu=1", "id=1 target=1"}));
}

TEST_P(CaptureTest, MessagesThatNameAnId) {
  const auto kill = Read<pb::KillExecutors>("KillExecutors", Kind::kAsk);
  ExpectId(kill.application_id(), "KillExecutors", "app");
  ASSERT_EQ(kill.executor_ids_size(), 1);
  EXPECT_EQ(kill.executor_ids(0), 0);
  std::string name = "UnregisterApplication";
  ExpectId(Read<pb::UnregisterApplication>(name, Kind::kSend).application_id(), name, "app");
  name = "MasterChangeAcknowledged";
  ExpectId(Read<pb::MasterChangeAcknowledged>(name, Kind::kSend).application_id(), name, "app");
  name = "RequestKillDriver";
  ExpectId(Read<pb::RequestKillDriver>(name, Kind::kAsk).driver_id(), name, "driver");
  name = "RequestDriverStatus";
  ExpectId(Read<pb::RequestDriverStatus>(name, Kind::kAsk).driver_id(), name, "driver");
}

TEST_P(CaptureTest, ALegacySubmission) {
  const pb::DriverDescription driver =
      Read<pb::RequestSubmitDriver>("RequestSubmitDriver", Kind::kAsk).description();
  EXPECT_EQ(driver.app_resource(), "file:/srv/app/app.jar");
  EXPECT_EQ(driver.main_class(), "App");
  EXPECT_EQ(ToStrings(driver.arguments()), (Strings{"sleep", "100", "{{WORKER_URL}}"}));
  const auto properties = ToMap(driver.properties());
  EXPECT_EQ(properties.size(), 13);
  EXPECT_EQ(properties.at("spark.master"), "spark://127.0.0.1:7077");
  EXPECT_EQ(properties.at("spark.submit.pyFiles"), "");
  EXPECT_EQ(properties.at("spark.driver.cores"), "1");
  EXPECT_EQ(properties.at("spark.driver.memory"), "512m");
  EXPECT_EQ(properties.at("spark.driver.supervise"), "true");
  EXPECT_EQ(driver.environment_size(), version_ == "4.0.1" ? 13 : 14);
  EXPECT_EQ(ToMap(driver.environment()).at("SPARK_HOME"), "/opt/spark-" + version_);
}

pb::Address Loopback(uint16_t port) { return ToAddress({.host = "127.0.0.1", .port = port}); }

TEST_P(CaptureTest, WeTellADriverWhatAStockMasterDoes) {
  ExpectLikeStock("MasterChanged", [](const Opened& stock) {
    pb::MasterChanged message;
    *message.mutable_master_address() = Loopback(7077);
    message.set_master_web_ui_url(stock["masterWebUiUrl"].Text());
    return message;
  });
  ExpectLikeStock("RegisteredApplication", [](const Opened& stock) {
    pb::RegisteredApplication message;
    message.set_application_id(stock["appId"].Text());
    *message.mutable_master_address() = Loopback(7077);
    return message;
  });
  ExpectLikeStock("ExecutorAdded", [](const Opened& stock) {
    pb::ExecutorAdded message;
    message.set_executor_id(0);
    message.set_worker_id(stock["workerId"].Text());
    *message.mutable_worker_address() = Loopback(7078);
    message.set_cores(1);
    message.set_memory_mib(512);
    return message;
  });
  for (const auto state : {pb::PROCESS_RUNNING, pb::PROCESS_LOST, pb::PROCESS_DECOMMISSIONED}) {
    const std::string name = "ExecutorUpdated-" + pb::ProcessState_Name(state).substr(8);
    if (version_ == "4.0.1" && !Has(name)) continue;
    ExpectLikeStock(name, [state](const Opened& stock) {
      pb::ExecutorUpdated message;
      message.set_executor_id(static_cast<int32_t>(stock["id"].Integer()));
      message.set_state(state);
      if (const auto text = OptionValue(stock["message"])) message.set_message(text->Text());
      if (state != pb::PROCESS_RUNNING) message.set_worker_host("127.0.0.1");
      return message;
    });
  }
  ExpectLikeStock("WorkerRemoved", [](const Opened& stock) {
    pb::WorkerRemoved message;
    message.set_worker_id(stock["id"].Text());
    message.set_host("127.0.0.1");
    message.set_message(stock["message"].Text());
    return message;
  });
  ExpectLikeStock("ApplicationRemoved", [](const Opened& stock) {
    pb::ApplicationRemoved message;
    message.set_message(stock["message"].Text());
    return message;
  });
}

TEST_P(CaptureTest, WeAnswerASubmitterAsAStockMasterDoes) {
  ExpectLikeStock("CheckExistence-Master-reply", [](const Opened&) {
    pb::Boolean message;
    message.set_value(true);
    return message;
  });
  ExpectLikeStock("SubmitDriverResponse", [](const Opened& stock) {
    pb::SubmitDriverResponse message;
    message.set_driver_id(OptionValue(stock["driverId"])->Text());
    message.set_message(stock["message"].Text());
    return message;
  });
  ExpectLikeStock("KillDriverResponse", [](const Opened& stock) {
    pb::KillDriverResponse message;
    message.set_success(true);
    message.set_driver_id(stock["driverId"].Text());
    message.set_message(stock["message"].Text());
    return message;
  });
  ExpectLikeStock("DriverStatusResponse", [](const Opened& stock) {
    pb::DriverStatusResponse message;
    message.set_found(true);
    message.set_state(pb::DRIVER_RUNNING);
    message.set_worker_id(OptionValue(stock["workerId"])->Text());
    *message.mutable_worker_address() = Loopback(7078);
    return message;
  });
  if (!Has("DriverStatusResponse-not-found")) return;
  ExpectLikeStock("DriverStatusResponse-not-found",
                  [](const Opened&) { return pb::DriverStatusResponse(); });
}

// Whatever a codec makes of it, it must return.
void FeedToTheEnd(const SparkProtocol& protocol, const std::string& bytes) {
  const std::unique_ptr<rpc::Codec> codec = protocol.AcceptingCodec();
  codec->Feed(bytes);
  for (auto packet = codec->Next(); packet && *packet;) packet = codec->Next();
}

TEST_P(CaptureTest, EveryTruncationIsNoticed) {
  for (const std::string& name : CaptureNames(version_)) {
    SCOPED_TRACE(name);
    const std::string bytes = Capture(version_, name);
    FrameDecoder decoder;
    for (size_t i = 0; i + 1 < bytes.size(); ++i) {
      decoder.Feed(bytes.substr(i, 1));
      ASSERT_FALSE(decoder.Next().value());
    }
    decoder.Feed(bytes.substr(bytes.size() - 1));
    ASSERT_EQ(EncodeFrame(decoder.Next().value().value()), bytes);
    if (!HoldsAnObject(name)) continue;
    const Opened opened(bytes);
    const std::string_view content = opened.envelope.content;
    for (size_t size = 4; size < content.size(); size += 1 + (size / 64)) {
      ASSERT_EQ(javaser::ObjectStream::Parse(std::string(content.substr(0, size))).error().message,
                "the object stream is cut short");
    }
  }
}

// Tokens and small numbers are likelier than other bytes to lead a parser somewhere new.
void Mutate(std::string& bytes, runtime::Random& random) {
  const size_t at = random.Below(bytes.size());
  switch (random.Below(5)) {
    case 0:
      bytes[at] = static_cast<char>(random.Next());
      break;
    case 1:
      bytes[at] = static_cast<char>(0x70 + random.Below(15));
      break;
    case 2:
      bytes.erase(at, std::min<size_t>(random.Below(16), bytes.size() - 1));
      break;
    case 3:
      bytes.insert(at, bytes.substr(random.Below(bytes.size()), random.Below(64)));
      break;
    default:  // point a back-reference elsewhere
      if (const size_t found = bytes.find(std::string("q\0~\0", 4), at); found < bytes.size() - 4) {
        bytes[found + 4] = static_cast<char>(random.Below(96));
      }
  }
}

TEST_P(CaptureTest, MutationsNeverCrash) {
  constexpr uint64_t kSeeds = 100;  // tests/fuzz goes further
  log::SetLevel(log::Level::kError);
  for (const std::string& name : CaptureNames(version_)) {
    FrameDecoder decoder;
    decoder.Feed(Capture(version_, name));
    const Frame original = decoder.Next().value().value();
    for (uint64_t seed = 0; seed < kSeeds; ++seed) {
      runtime::Random random(seed);
      Frame frame = original;
      for (uint64_t left = 1 + random.Below(3); left > 0; --left) Mutate(frame.body, random);
      std::string bytes = EncodeFrame(frame);
      if (seed % 8 == 0) bytes[random.Below(21)] = static_cast<char>(random.Next());
      ASSERT_NO_THROW(FeedToTheEnd(protocol_, bytes)) << name << ", seed " << seed;
    }
  }
}

TEST(ScalaValuesTest, ReadsCollectionsThatUsersPassToKillExecutors) {
  for (const char* version : {"3.5.5", "4.1.2"}) {
    for (const auto& [name, size] :
         std::map<std::string, size_t>{{"Vector", 70}, {"ListBuffer", 3}, {"Map", 4}}) {
      SCOPED_TRACE(fmt::format("{} of {}", name, version));
      const std::string bytes =
          ReadFile(fmt::format("data/spark-wire/{}/{}-{}.ser", version, name, size));
      const auto stream = javaser::ObjectStream::Parse(bytes).value();
      std::vector<Value> items;
      if (name == "Map") {
        for (const auto& entry : MapEntries(stream.root())) items.push_back(entry.second);
      } else {
        items = SeqItems(stream.root());
      }
      ASSERT_EQ(items.size(), size);
      for (size_t i = 0; i < size; ++i) EXPECT_EQ(items[i].Text(), std::to_string(i));
    }
  }
}

}  // namespace
}  // namespace kindling::sparkwire
