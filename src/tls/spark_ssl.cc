#include "tls/spark_ssl.h"

#include <array>
#include <utility>

#include "kindling/base/text.h"
#include "kindling/tls/network.h"

namespace kindling::tls {
namespace {

// Spark's JVMs take the passwords of spark.ssl.rpc from these variables.
constexpr std::array kPasswordVariables = {
    std::pair("keyPassword", "_SPARK_SSL_RPC_KEY_PASSWORD"),
    std::pair("keyStorePassword", "_SPARK_SSL_RPC_KEY_STORE_PASSWORD"),
    std::pair("privateKeyPassword", "_SPARK_SSL_RPC_PRIVATE_KEY_PASSWORD"),
    std::pair("trustStorePassword", "_SPARK_SSL_RPC_TRUST_STORE_PASSWORD")};

constexpr std::array kPlainOptions = {"certChain",
                                      "enabledAlgorithms",
                                      "keyStore",
                                      "keyStoreType",
                                      "openSslEnabled",
                                      "privateKey",
                                      "protocol",
                                      "trustStore",
                                      "trustStoreType",
                                      "trustStoreReloadingEnabled",
                                      "trustStoreReloadIntervalMs"};

}  // namespace

SparkSsl::Option SparkSsl::Find(std::string_view name) const {
  const std::string own = fmt::format("spark.ssl.{}.{}", space_, name);
  for (const std::string& wanted : {own, fmt::format("spark.ssl.{}", name)}) {
    for (const auto& [key, value] : properties_) {
      if (ToLower(key) == ToLower(wanted) && !value.empty()) return {wanted, value};
    }
  }
  for (const auto& [password, variable] : kPasswordVariables) {
    if (space_ == kRpc && name == password) return {own, ValueOr(environment_, variable)};
  }
  return {own, ""};
}

JobSsl SslForJobs(const Settings& settings, const Properties& properties) {
  if (!settings.ssl_rpc_enabled) return {};
  const Properties no_variables;
  const SparkSsl ssl(SparkSsl::kRpc, properties, no_variables);
  JobSsl job{.properties = {{"spark.ssl.rpc.enabled", "true"}}};
  for (const char* name : kPlainOptions) {
    const std::string value = ssl.Find(name).value;
    if (!value.empty()) job.properties[fmt::format("spark.ssl.rpc.{}", name)] = value;
  }
  for (const auto& [name, variable] : kPasswordVariables) {
    const std::string value = ssl.Find(name).value;
    if (!value.empty()) job.environment[variable] = value;
  }
  return job;
}

}  // namespace kindling::tls
