// Spark's handshakes and ciphers. tests/e2e/test_spark_authentication.py runs them against Spark's.

#include <gtest/gtest.h>

#include <tuple>

#include "kindling/pb/application.pb.h"
#include "kindling/runtime/random.h"
#include "kindling/sparkwire/transport_security.h"
#include "sparkwire/aes_exchange.h"
#include "sparkwire/captures.h"
#include "sparkwire/crypto.h"
#include "sparkwire/digest_md5.h"

namespace kindling::sparkwire {
namespace {

using How = pb::SparkAuthentication;
using State = TransportSecurity::State;

constexpr const char* kCapturedSecret = "example-secret";

Frame FrameOf(std::string_view bytes) {
  FrameDecoder decoder;
  decoder.Feed(bytes);
  return decoder.Next().value().value();
}

std::string BodyOf(const std::string& capture) { return FrameOf(Capture("3.5.5", capture)).body; }

SecurityPolicy Holding(const std::vector<std::string>& secrets) {
  return {.secrets = [secrets] { return secrets; }};
}

How Choose(How::Scheme scheme, int32_t version, std::string_view secret) {
  How how;
  how.set_scheme(scheme);
  if (scheme >= How::AES_CTR) how.set_engine_version(version);
  how.set_secret_id(SecretId(secret));
  return how;
}

const std::string kRequest = EncodeFrame({Frame::Type::kRequest, 7, std::string(40, '\0')});

// A dialler and an acceptor, with the bytes between them cut at random.
struct Link {
  struct End {
    std::unique_ptr<TransportSecurity> security;
    std::string unsent;
    std::string sent;
    std::string received;
    std::string failure;

    void Write(const std::string& plain) { unsent += security->Seal(plain); }
  };

  Link(const How& how, const std::string& client_secret, const SecurityPolicy& policy)
      : client{TransportSecurity::Dialling(Holding({client_secret}), how).value()},
        server{TransportSecurity::Accepting(policy)} {
    client.unsent = client.security->TakeOutput();
  }

  void Deliver(End& from, End& to) {
    const std::string bytes = from.unsent.substr(0, 1 + random.Below(1 << random.Below(16)));
    from.unsent.erase(0, bytes.size());
    from.sent += bytes;
    if (!to.failure.empty()) return;
    const Result<std::string_view> plain = to.security->Receive(bytes);
    to.received += plain.value_or("");
    to.failure = plain ? "" : plain.error().message;
    to.unsent += to.security->TakeOutput();
  }

  void Settle() {
    while (!client.unsent.empty() || !server.unsent.empty()) {
      Deliver(client, server);
      Deliver(server, client);
    }
  }

  void Greet() {
    client.Write(kRequest);
    Settle();
  }

  End client;
  End server;
  runtime::Random random{1};
};

TEST(DigestMd5Test, ADaemonSolvesNoChallengeThatADaemonHasSet) {
  const SecurityPolicy daemon =
      SecurityPolicy::From(Settings::Defaults(), Holding({"s"}).secrets).value();
  const How how = Choose(How::SASL, 1, "s");
  Link reflected(how, "s", daemon);
  reflected.client.security = TransportSecurity::Dialling(daemon, how).value();
  reflected.client.unsent = reflected.client.security->TakeOutput();
  reflected.Greet();
  EXPECT_NE(reflected.client.failure, "");
  EXPECT_EQ(reflected.server.received, "");

  Link from_spark(how, "s", daemon);
  from_spark.Greet();
  EXPECT_EQ(from_spark.server.received, kRequest);
}

TEST(DigestMd5Test, ComputesWhatSparkSentOnBothSides) {
  const std::string response = BodyOf("auth-sasl-3-response");
  const Properties said = ParseDirectives(response.substr(response.find("charset="))).value();
  const DigestExchange exchange{
      .id = "sparkSaslUser",
      .realm = "default",
      .nonce = ParseDirectives(BodyOf("auth-sasl-2-challenge"))->at("nonce"),
      .client_nonce = said.at("cnonce"),
      .uri = "null/default",
      .qop = "auth"};
  EXPECT_TRUE(response.ends_with(exchange.Response(kCapturedSecret)));
  EXPECT_EQ(exchange.ServerProof(kCapturedSecret), BodyOf("auth-sasl-4-rspauth"));
}

TEST(DigestMd5Test, ReadsQuotesAndRefusesWhatIsAmbiguous) {
  EXPECT_EQ(ParseDirectives(R"(A="x,\"y\\", b=2)").value(),
            (Properties{{"a", R"(x,"y\)"}, {"b", "2"}}));
  for (const char* token : {"a=1,A=2", "a=\"1", "a=1,b", "a=\"\\"}) {
    EXPECT_FALSE(ParseDirectives(token)) << token;
  }
}

TEST(AesExchangeTest, OpensWhatSparkSentOnBothSides) {
  const std::string challenge = BodyOf("auth-aes-1-challenge");
  const AuthMessage client = AuthMessage::Parse(challenge).value();
  const AuthMessage server = AuthMessage::Parse(BodyOf("auth-aes-2-response")).value();
  EXPECT_EQ(client.Encode(), challenge);
  EXPECT_EQ(crypto::Hex(client.Open(kCapturedSecret, "").value()),
            "9513fc0b22711e16016147bb33f5d84a7be236e887be73a6cb9362c19fda4213");
  EXPECT_EQ(crypto::Hex(server.Open(kCapturedSecret, challenge).value()),
            "c87ef8562a7013831093fd9a6a5dde269b4b428293722bbed7a23cd843f1bf76");
  EXPECT_FALSE(client.Open("another secret", ""));
  EXPECT_FALSE(server.Open(kCapturedSecret, ""));
  EXPECT_FALSE(crypto::KeyExchange().SharedSecret(std::string(32, '\0')));
}

class SchemeTest : public testing::TestWithParam<std::tuple<How::Scheme, int32_t>> {
 protected:
  static How With(std::string_view secret) {
    return Choose(std::get<0>(GetParam()), std::get<1>(GetParam()), secret);
  }
};

INSTANTIATE_TEST_SUITE_P(All, SchemeTest,
                         testing::Values(std::tuple(How::SASL, 0),
                                         std::tuple(How::SASL_ENCRYPTED, 0),
                                         std::tuple(How::AES_CTR, 1), std::tuple(How::AES_CTR, 2),
                                         std::tuple(How::AES_GCM, 1), std::tuple(How::AES_GCM, 2)));

TEST_P(SchemeTest, CarriesBytesOfEverySizeHoweverTheyAreCut) {
  Link link(With("s"), "s", Holding({"s"}));
  link.Greet();
  std::string expected;
  for (const size_t size : {0, 1, 5, 6, 7, 32728, 32751, 32752, 32753, 61440, 61441, 65504}) {
    const std::string bytes(size, static_cast<char>('a' + (size % 26)));
    link.client.Write(bytes);
    link.server.Write(bytes);
    expected += bytes;
  }
  link.Settle();
  EXPECT_TRUE(link.server.received == kRequest + expected) << link.server.failure;
  EXPECT_TRUE(link.client.received == expected) << link.client.failure;
  const bool in_clear = link.client.sent.contains(expected.substr(0, 64));
  EXPECT_EQ(in_clear, With("s").scheme() == How::SASL);
  EXPECT_EQ(link.server.security->encrypts(), !in_clear);
}

TEST_P(SchemeTest, TakesTheOldAndTheNewSecretAndTellsWhichWasProven) {
  for (const std::string secret : {"new", "old"}) {
    Link link(With(secret), secret, Holding({"new", "old"}));
    link.Greet();
    EXPECT_EQ(link.client.security->state(), State::kProven);
    EXPECT_EQ(link.server.security->state(), State::kProven);
    EXPECT_EQ(link.server.security->authentication().SerializeAsString(),
              With(secret).SerializeAsString());
    EXPECT_EQ(link.server.security->peer_id(), "sparkSaslUser");
  }
  EXPECT_FALSE(TransportSecurity::Dialling(Holding({"new"}), With("old")));
}

TEST_P(SchemeTest, TellsAClientWithAnotherSecretSoAndPassesNothingOn) {
  Link link(With("guess"), "guess", Holding({"s"}));
  link.Greet();
  EXPECT_NE(link.client.failure.find("spark.authenticate.secret is not this cluster's"),
            std::string::npos);
  EXPECT_EQ(link.server.security->state(), State::kUndecided);
  EXPECT_EQ(link.server.received, "");
}

TEST_P(SchemeTest, ARecordedConversationProvesNothingToEitherSide) {
  Link recorded(With("s"), "s", Holding({"s"}));
  recorded.Greet();
  Link fresh(With("s"), "s", Holding({"s"}));
  EXPECT_FALSE(fresh.server.security->Receive(recorded.client.sent));
  EXPECT_FALSE(fresh.client.security->Receive(recorded.server.sent));
  EXPECT_EQ(fresh.server.security->state(), State::kUndecided);
  EXPECT_EQ(fresh.client.security->state(), State::kUndecided);
}

TEST(TransportSecurityTest, NoticesAnyChangedByteUnderGcmAndSaslEncryption) {
  for (const How::Scheme scheme : {How::AES_GCM, How::SASL_ENCRYPTED}) {
    for (size_t at = 0; at < 38; ++at) {
      Link link(Choose(scheme, 2, "s"), "s", Holding({"s"}));
      link.Greet();
      link.server.Write("twelve bytes");
      link.server.unsent.at(at) ^= 1;
      link.Settle();
      EXPECT_EQ(link.client.received, "") << scheme << " at " << at;
    }
  }
}

TEST(TransportSecurityTest, AClientThatDoesLessThanTheSettingsAskIsToldWhichToSet) {
  const auto told = [](Properties settings, How::Scheme scheme, int32_t version = 1) {
    settings["spark.authenticate"] = "true";
    const auto policy =
        SecurityPolicy::From(Settings::From(settings).value(), Holding({"s"}).secrets);
    Link link(Choose(scheme, version, "s"), "s", policy.value());
    link.Greet();
    if (link.server.received == kRequest) return std::string("served");
    EXPECT_EQ(link.server.received, "");
    return link.client.failure.empty() ? FrameOf(link.client.received).body : link.client.failure;
  };
  const auto names = [](const std::string& text, const char* part) { return text.contains(part); };
  const Properties strict = {{"spark.network.crypto.enabled", "true"},
                             {"spark.network.crypto.saslFallback", "false"},
                             {"spark.network.crypto.authEngineVersion", "2"},
                             {"spark.network.crypto.cipher", "aes/gcm/nopadding"}};
  const Properties encrypting = {{"spark.network.sasl.serverAlwaysEncrypt", "true"}};
  EXPECT_PRED2(names, told({}, How::NONE), "has spark.authenticate=true");
  EXPECT_PRED2(names, told(strict, How::SASL), "spark.network.crypto.enabled=true");
  EXPECT_PRED2(names, told(strict, How::AES_GCM, 1), "authEngineVersion=2");
  EXPECT_PRED2(names, told(strict, How::AES_CTR, 2), "cipher=AES/GCM/NoPadding");
  EXPECT_PRED2(names, told(encrypting, How::SASL), "enableSaslEncryption=true");
  EXPECT_EQ(told(strict, How::AES_GCM, 2), "served");
  EXPECT_EQ(told(encrypting, How::SASL_ENCRYPTED), "served");
  EXPECT_EQ(told({{"spark.network.crypto.enabled", "true"}}, How::SASL), "served");
  EXPECT_EQ(told({}, How::AES_GCM, 2), "served");
}

TEST(TransportSecurityTest, SettingsThatWouldProtectNothingAreRefused) {
  const auto refusal = [](const char* key, const std::vector<std::string>& secrets) {
    const Settings settings = Settings::From({{key, "true"}}).value();
    return SecurityPolicy::From(settings, Holding(secrets).secrets).error().message;
  };
  EXPECT_TRUE(refusal("spark.authenticate", {}).starts_with("spark.authenticate needs a job"));
  EXPECT_EQ(refusal("spark.network.crypto.enabled", {"s"}),
            "spark.network.crypto.enabled needs spark.authenticate=true");
}

TEST(TransportSecurityTest, ARefusedAesClientIsToldAgainWhenItFallsBackToSasl) {
  const auto server = TransportSecurity::Accepting(Holding({"s"}));
  EXPECT_TRUE(server->Receive(Capture("3.5.5", "auth-aes-1-challenge")));
  const std::string cause = FrameOf(server->TakeOutput()).body;
  EXPECT_EQ(server->Receive(Capture("3.5.5", "auth-sasl-1-hello")).error().message, cause);
  EXPECT_EQ(FrameOf(server->TakeOutput()).body, cause);
}

TEST(TransportSecurityTest, ALongFrameInsideAHandshakeIsRefusedBeforeItsBody) {
  const auto server = TransportSecurity::Accepting(Holding({"s"}));
  EXPECT_TRUE(server->Receive(Capture("3.5.5", "auth-sasl-1-hello")));
  const std::string frame = EncodeFrame({Frame::Type::kRequest, 2, std::string(5000, 'x')});
  EXPECT_EQ(server->Receive(frame.substr(0, 8)).error().code, ErrorCode::kTooLarge);
}

TEST(SecuredCodecTest, ARegistrationSaysHowItsDriverAuthenticated) {
  SparkProtocol protocol = ProtocolWith({"3.5.5"});
  protocol.SetSecurity(Holding({"new", "old"}));
  const How how = Choose(How::AES_CTR, 2, "old");
  const auto driver = TransportSecurity::Dialling(Holding({"old"}), how).value();
  const auto codec = protocol.AcceptingCodec();
  codec->Feed(driver->TakeOutput());
  EXPECT_FALSE(codec->Next().value());
  EXPECT_EQ(codec->proof(), runtime::Proof::kNone);
  EXPECT_TRUE(driver->Receive(codec->TakeOutput()));

  const rpc::Packet packet = Decode(*codec, driver->Seal(Capture("3.5.5", "RegisterApplication")));
  const pb::Command& command =
      packet.message.As<pb::RegisterApplication>()->description().command();
  EXPECT_EQ(command.authentication().SerializeAsString(), how.SerializeAsString());
  EXPECT_EQ(codec->proof(), runtime::Proof::kJobSecret);
}

}  // namespace
}  // namespace kindling::sparkwire
