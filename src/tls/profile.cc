#include "tls/profile.h"

#include <openssl/ssl.h>

#include "kindling/base/text.h"
#include "kindling/base/units.h"
#include "tls/spark_ssl.h"

namespace kindling::tls {
namespace {

using Option = SparkSsl::Option;

CertificateFile FileOf(const SparkSsl& ssl, std::string_view name, std::string_view password) {
  const Option path = ssl.Find(name);
  return {path.key, path.value, ssl.Find(password).value};
}

Result<> CheckStoreType(const Option& type) {
  // Java's "JKS" opens PKCS #12 too, so it is the file that decides.
  const std::string name = ToLower(type.value);
  if (name.empty() || name == "pkcs12" || name == "jks") return {};
  return Fail(ErrorCode::kInvalid,
              "{}: only a JVM reads a store of type {}. Use PKCS12, or name PEM files in "
              "spark.kindling.tls.certificate and spark.kindling.tls.privateKey.",
              type.key, Quoted(type.value));
}

Result<> ReadProtocol(const Option& protocol, Profile& profile) {
  const std::string name = ToLower(protocol.value);
  if (name == "tlsv1.3") profile.least_version = TLS1_3_VERSION;
  if (name.empty() || name == "tls" || name == "tlsv1.2" || name == "tlsv1.3") return {};
  return Fail(ErrorCode::kInvalid, "{}: {} is not TLSv1.2 or TLSv1.3", protocol.key,
              Quoted(protocol.value));
}

// As in Spark, names that are not known are passed over.
Result<> ReadAlgorithms(const Option& algorithms, Profile& profile) {
  if (algorithms.value.empty()) return {};
  for (const std::string& standard : SplitList(algorithms.value)) {
    const std::string name = OPENSSL_cipher_name(standard.c_str());
    if (name == "(NONE)") continue;
    std::string& list = name == standard ? profile.suites : profile.ciphers;
    list += (list.empty() ? "" : ":") + name;
  }
  if (profile.ciphers.empty()) profile.least_version = TLS1_3_VERSION;
  if (profile.suites.empty()) profile.most_version = TLS1_2_VERSION;
  if (profile.most_version == 0 || profile.most_version >= profile.least_version) return {};
  return Fail(ErrorCode::kInvalid, "{} names no cipher suite that can be used", algorithms.key);
}

Result<Profile> ReadProfile(const SparkSsl& ssl) {
  Profile profile;
  KINDLING_TRY(ReadProtocol(ssl.Find("protocol"), profile));
  KINDLING_TRY(ReadAlgorithms(ssl.Find("enabledAlgorithms"), profile));
  return profile;
}

Result<> UseKeyStore(const SparkSsl& ssl, Profile& profile) {
  profile.certificates = FileOf(ssl, "keyStore", "keyStorePassword");
  profile.key = {};
  return CheckStoreType(ssl.Find("keyStoreType"));
}

Result<> UseOwn(const Settings& settings, Profile& profile) {
  profile.certificates = {"spark.kindling.tls.certificate", settings.tls_certificate};
  profile.key = {"spark.kindling.tls.privateKey", settings.tls_private_key};
  if (profile.key.path.empty() || !profile.certificates.path.empty()) return {};
  return Fail(ErrorCode::kInvalid, "{} needs {}", profile.key.setting,
              profile.certificates.setting);
}

}  // namespace

bool RequiresHttps(const Settings& settings) {
  return settings.ssl_standalone_enabled.value_or(settings.ssl_enabled);
}

Result<Profile> Profile::Own(const Settings& settings) {
  Profile profile;
  KINDLING_TRY(UseOwn(settings, profile));
  return profile;
}

Result<Profile> Profile::Web(const NetworkOptions& options) {
  if (!RequiresHttps(options.settings)) return Own(options.settings);
  const SparkSsl ssl("standalone", options.properties, options.environment);
  if (const Option need = ssl.Find("needClientAuth"); ToLower(need.value) == "true") {
    return Fail(ErrorCode::kInvalid,
                "{} cannot be honoured. People prove who they are with a token: see `kindling "
                "token create`, and set spark.ssl.standalone.needClientAuth=false.",
                need.key);
  }
  if (const Option port = ssl.Find("port"); !port.value.empty()) {
    log::Warn("{} has no effect. HTTPS is served on the same ports as HTTP.", port.key);
  }
  KINDLING_ASSIGN(Profile profile, ReadProfile(ssl));
  KINDLING_TRY(UseOwn(options.settings, profile));
  if (profile.certificates.path.empty()) {
    KINDLING_TRY(UseKeyStore(ssl, profile));
  }
  return profile;
}

Result<Profile> Profile::Spark(const NetworkOptions& options) {
  if (!options.settings.ssl_rpc_enabled) return Profile();
  const SparkSsl ssl(SparkSsl::kRpc, options.properties, options.environment);
  KINDLING_ASSIGN(Profile profile, ReadProfile(ssl));
  profile.certificates = FileOf(ssl, "certChain", "privateKeyPassword");
  profile.key = FileOf(ssl, "privateKey", "privateKeyPassword");
  if (!profile.certificates.path.empty() && !profile.key.path.empty()) {
    profile.trusted = profile.certificates;  // as Spark has it
    return profile;
  }
  profile.trusted = FileOf(ssl, "trustStore", "trustStorePassword");
  KINDLING_TRY(CheckStoreType(ssl.Find("trustStoreType")));
  KINDLING_TRY(ssl.Find("keyStore").value.empty() ? UseOwn(options.settings, profile)
                                                  : UseKeyStore(ssl, profile));
  return profile;
}

}  // namespace kindling::tls
