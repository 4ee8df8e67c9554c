#include <gtest/gtest.h>

#include "kindling/tls/network.h"

namespace kindling::tls {
namespace {

TEST(SslForJobs, InheritsFromSparkSslAndKeepsPasswordsOutOfTheSettings) {
  const Properties properties = {{"spark.ssl.keyStore", "/general.p12"},
                                 {"spark.ssl.rpc.keyStore", "/rpc.p12"},
                                 {"spark.ssl.trustStore", "/trust.p12"},
                                 {"spark.ssl.keyStorePassword", "secret"}};
  Settings settings = Settings::Defaults();
  const JobSsl off = SslForJobs(settings, properties);
  EXPECT_TRUE(off.properties.empty() && off.environment.empty());

  settings.ssl_rpc_enabled = true;
  const JobSsl on = SslForJobs(settings, properties);
  EXPECT_EQ(on.properties, (Properties{{"spark.ssl.rpc.enabled", "true"},
                                       {"spark.ssl.rpc.keyStore", "/rpc.p12"},
                                       {"spark.ssl.rpc.trustStore", "/trust.p12"}}));
  EXPECT_EQ(on.environment, (Properties{{"_SPARK_SSL_RPC_KEY_STORE_PASSWORD", "secret"}}));
}

}  // namespace
}  // namespace kindling::tls
