#include "cmd/kindling/driver_secret.h"

#include "cmd/kindling/secure_runtime.h"
#include "kindling/base/text.h"
#include "kindling/base/units.h"

namespace kindling::cmd {
namespace {

constexpr const char* kAuthenticate = "spark.authenticate";
constexpr const char* kSecret = "spark.authenticate.secret";

// The first master that proves anything speaks for all.
bool ProvesClusterKey(tls::ClientRuntime& secure, const std::vector<HostPort>& masters) {
  size_t answers = 0;
  bool proven = false;
  const auto on_connect = [&](const Result<std::unique_ptr<runtime::Stream>>& stream) {
    ++answers;
    proven = proven || (stream && (*stream)->peer().proof != runtime::Proof::kNone);
  };
  std::vector<runtime::Handle> dials;
  dials.reserve(masters.size());
  for (const HostPort& master : masters) {
    dials.push_back(secure.runtime().network.ConnectTo(runtime::Network::Callee::kKindling, master,
                                                       on_connect));
  }
  secure.loop().RunUntil([&] { return proven || answers == masters.size(); });
  return proven;
}

}  // namespace

Result<Properties> DriverSecretSettings(const std::string& master_url,
                                        const client::SubmitArguments& arguments,
                                        const client::SubmitContext& context,
                                        const Properties& cluster) {
  Properties given = arguments.properties;
  given.insert(context.defaults.begin(), context.defaults.end());
  const std::string wish = ValueOr(given, kAuthenticate);
  if (!wish.empty() && (given.contains(kSecret) || !ParseBoolean(wish).value_or(false))) {
    return Properties();
  }
  KINDLING_ASSIGN(const auto masters, ParseMasterUrl(master_url));
  // Without TLS, a master on this machine would prove nothing.
  Properties with_tls = arguments.properties;
  with_tls["spark.kindling.tls.mode"] = "always";
  KINDLING_ASSIGN(const auto secure, OpenRuntime(cluster, with_tls, context.environment));
  const Properties daemons = AsDaemonSees(Role::kMaster, cluster, context.environment);
  const std::vector<std::string> secrets = secure->keys().Current().job_secrets;
  const std::string secret = ValueOr(daemons, kSecret, secrets.empty() ? "" : secrets.front());
  const bool is_wanted =
      !wish.empty() || ParseBoolean(ValueOr(daemons, kAuthenticate)).value_or(false);
  if (secret.empty() || (!is_wanted && (secrets.empty() || !ProvesClusterKey(*secure, masters)))) {
    return Properties();
  }
  Properties settings = JobTransportSettings(daemons);
  settings.insert({{kAuthenticate, "true"}, {kSecret, secret}});
  return settings;
}

Properties JobTransportSettings(const Properties& properties) {
  Properties chosen;
  for (const auto& [key, value] : properties) {
    if (key.starts_with("spark.network.crypto.") ||
        key == "spark.authenticate.enableSaslEncryption" ||
        key == "spark.network.sasl.serverAlwaysEncrypt") {
      chosen[key] = value;
    }
  }
  return chosen;
}

Properties ClusterSettings(Properties job_file, const Properties& daemons_file) {
  job_file.merge(JobTransportSettings(daemons_file));
  // Not spark.authenticate, which would give the secret to a master that has proven nothing.
  for (const char* key : {kSecret, "spark.kindling.keys.dir", "spark.kindling.bindAddress"}) {
    if (const auto found = daemons_file.find(key); found != daemons_file.end()) {
      job_file.insert(*found);
    }
  }
  return job_file;
}

}  // namespace kindling::cmd
