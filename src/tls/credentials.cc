#include "tls/credentials.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>

#include "kindling/platform/host_name.h"

namespace kindling::tls {
namespace {

using runtime::Proof;

// A caller says by ALPN that it is one of our programs, and whether it can check a certificate
// from the cluster key. Each name comes after its length.
constexpr std::string_view kOurs = "\x08kindling";
constexpr std::string_view kOursByKey = "\x0ckindling-key";

constexpr const char* kSuites =
    "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
constexpr const char* kCiphers = "ECDHE+AESGCM:ECDHE+CHACHA20";
constexpr long kLongestChainBytes = 32 << 10;
constexpr Duration kReissueAfter = std::chrono::days(1);  // which also takes up new addresses
constexpr std::string_view kAuthoritySetting = "spark.kindling.tls.authority";

// The list in a ClientHello, which is empty if there is none.
std::string_view OfferedProtocols(SSL* ssl) {
  const unsigned char* data = nullptr;
  size_t size = 0;
  SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_application_layer_protocol_negotiation, &data, &size);
  return {reinterpret_cast<const char*>(data), size};
}

std::vector<std::string> WithMachineNames(std::vector<std::string> names) {
  names.insert(names.end(), {"localhost", "127.0.0.1", "::1", platform::OwnName()});
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return names;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    std::array<char, NI_MAXHOST> host{};
    if (entry->ifa_addr == nullptr ||
        getnameinfo(entry->ifa_addr, sizeof(sockaddr_in6), host.data(), host.size(), nullptr, 0,
                    NI_NUMERICHOST) != 0) {
      continue;
    }
    // A host of containers has one link-local address for each of them.
    if (!std::string_view(host.data()).starts_with("fe80:")) names.emplace_back(host.data());
  }
  freeifaddrs(list);
  return names;
}

Result<> Show(SSL* ssl, const Identity& identity) {
  bool good = SSL_use_cert_and_key(ssl, identity.chain.front().get(), identity.key.get(), nullptr,
                                   /*override=*/1) == 1;
  for (const Certificate& issuer : std::span(identity.chain).subspan(1)) {
    good = good && SSL_add1_chain_cert(ssl, issuer.get()) == 1;
  }
  if (good) return {};
  return FailWithOpenSsl(ErrorCode::kInvalid, "the certificate cannot be used");
}

Result<> Confine(SSL* ssl, const Profile& profile) {
  if (profile.least_version != 0) SSL_set_min_proto_version(ssl, profile.least_version);
  SSL_set_max_proto_version(ssl, profile.most_version);
  if ((profile.ciphers.empty() || SSL_set_cipher_list(ssl, profile.ciphers.c_str()) == 1) &&
      (profile.suites.empty() || SSL_set_ciphersuites(ssl, profile.suites.c_str()) == 1)) {
    return {};
  }
  return FailWithOpenSsl(ErrorCode::kInvalid, "spark.ssl.enabledAlgorithms");
}

Result<Trust> Follow(Renewable<Trust>& trust, const CertificateFile& file) {
  return trust.Get({file.path}, [&]() -> Result<Trust> {
    KINDLING_ASSIGN(const auto anchors, ReadCertificates(file));
    return Trust::Of(anchors);
  });
}

}  // namespace

Result<std::unique_ptr<Credentials>> Credentials::Create(runtime::Loop& loop, keys::Keyring& keys,
                                                         NetworkOptions options) {
  std::unique_ptr<Credentials> made(new Credentials(loop, keys, std::move(options)));
  KINDLING_ASSIGN(made->own_.profile, Profile::Own(made->options_.settings));
  if (made->options_.program != Program::kDaemon) return made;
  KINDLING_ASSIGN(made->web_.profile, Profile::Web(made->options_));
  KINDLING_ASSIGN(made->spark_.profile, Profile::Spark(made->options_));
  KINDLING_TRY(made->CheckFiles());
  return made;
}

// A daemon tries all that it is set up to use, so that a mistake stops it at its start.
Result<> Credentials::CheckFiles() {
  const Settings& settings = options_.settings;
  if (uses_own_certificates() && settings.tls_certificate.empty()) {
    return Fail(ErrorCode::kInvalid, "{} needs spark.kindling.tls.certificate",
                "spark.kindling.tls.clusterAuthority");
  }
  for (const auto& [presentation, is_needed] :
       {std::pair(&own_, settings.tls_mode == "always"), std::pair(&web_, RequiresHttps(settings)),
        std::pair(&spark_, settings.ssl_rpc_enabled)}) {
    if (!is_needed && presentation->profile.certificates.path.empty()) continue;
    KINDLING_ASSIGN(const Connection trial, NewConnection());
    KINDLING_TRY(Present(trial.get(), *presentation));
  }
  KINDLING_TRY(ReadAuthorities());
  if (uses_own_certificates()) {
    KINDLING_TRY(DaemonsAuthority());
  }
  if (!spark_.profile.trusted.path.empty()) {
    KINDLING_TRY(DriversAuthority());
  }
  return {};
}

bool Credentials::WantsTls(Callee callee) {
  const Settings& settings = options_.settings;
  if (callee == Callee::kSparkDriver) return settings.ssl_rpc_enabled;
  if (settings.tls_mode != "auto") return settings.tls_mode == "always";
  return options_.program == Program::kCommandWithToken || !settings.tls_authority.empty() ||
         uses_own_certificates() || has_keys();
}

Result<Credentials::Connection> Credentials::NewConnection() {
  if (!context_) {
    context_.reset(SSL_CTX_new(TLS_method()));
    SSL_CTX* context = context_.get();
    if (context == nullptr) return FailWithOpenSsl(ErrorCode::kFailed, "cannot set up TLS");
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_ciphersuites(context, kSuites);
    SSL_CTX_set_cipher_list(context, kCiphers);
    SSL_CTX_set_max_cert_list(context, kLongestChainBytes);
    // A resumed session would skip the check of a key that has been retired since.
    SSL_CTX_set_options(
        context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_cert_verify_callback(context, [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
    const auto on_hello = [](SSL* ssl, int* alert, void*) {
      auto* self = static_cast<Credentials*>(SSL_get_app_data(ssl));
      const Result<> answered = self != nullptr ? self->AnswerHello(ssl) : Result<>();
      if (answered) return SSL_CLIENT_HELLO_SUCCESS;
      log::Warn("Cannot answer a caller that speaks TLS: {}", answered.error().message);
      *alert = SSL_AD_HANDSHAKE_FAILURE;
      return SSL_CLIENT_HELLO_ERROR;
    };
    SSL_CTX_set_client_hello_cb(context, on_hello, nullptr);
  }
  if (Connection connection{SSL_new(context_.get())}) return connection;
  return FailWithOpenSsl(ErrorCode::kFailed, "cannot set up TLS");
}

Result<std::unique_ptr<Engine>> Credentials::Accept() {
  KINDLING_ASSIGN(Connection connection, NewConnection());
  SSL_set_app_data(connection.get(), this);
  SSL_set_accept_state(connection.get());
  return std::make_unique<Engine>(connection.release());
}

Result<std::unique_ptr<Engine>> Credentials::AcceptSpark() {
  KINDLING_ASSIGN(Connection connection, NewConnection());
  KINDLING_TRY(Present(connection.get(), spark_));
  SSL_set_accept_state(connection.get());
  return std::make_unique<Engine>(connection.release());
}

Result<std::unique_ptr<Engine>> Credentials::Dial(Callee callee, const std::string& host) {
  KINDLING_ASSIGN(Connection connection, NewConnection());
  SSL* ssl = connection.get();
  KINDLING_TRY(callee == Callee::kKindling ? IntroduceToDaemon(ssl) : Confine(ssl, spark_.profile));
  const Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address(a2i_IPADDRESS(host.c_str()));
  if (!address) SSL_set_tlsext_host_name(ssl, host.c_str());
  SSL_set_connect_state(ssl);
  return std::make_unique<Engine>(connection.release());
}

// Only our own programs are asked for a certificate: a browser would put the question to its user.
Result<> Credentials::AnswerHello(SSL* ssl) {
  const std::string_view offered = OfferedProtocols(ssl);
  if (!offered.contains(kOurs)) {
    return Present(ssl, offered.empty() && options_.settings.ssl_rpc_enabled ? spark_ : web_);
  }
  SSL_set_min_proto_version(ssl, TLS1_3_VERSION);
  SSL_set_verify(ssl, SSL_VERIFY_PEER, nullptr);
  Presentation& presentation = own_.profile.certificates.path.empty() ? web_ : own_;
  const bool by_key = presentation.profile.certificates.path.empty() ||
                      (offered.contains(kOursByKey) && has_keys());
  KINDLING_ASSIGN(const Identity identity,
                  by_key ? ClusterIdentity() : IdentityFromFiles(presentation));
  return Show(ssl, identity);
}

Result<> Credentials::Present(SSL* ssl, Presentation& presentation) {
  const CertificateFile& file = presentation.profile.certificates;
  KINDLING_ASSIGN(const Identity identity,
                  file.path.empty() ? ClusterIdentity() : IdentityFromFiles(presentation));
  if (const Result<> shown = Show(ssl, identity); !shown) return Fail(file.setting, shown.error());
  return Confine(ssl, presentation.profile);
}

Result<> Credentials::IntroduceToDaemon(SSL* ssl) {
  SSL_set_min_proto_version(ssl, TLS1_3_VERSION);
  KINDLING_ASSIGN(const Authorities authorities, ReadAuthorities());
  const bool by_key = !uses_own_certificates() && has_keys();
  std::string protocols(kOurs);
  // With a token, this user's own keys may well be those of another cluster.
  const bool is_visitor = options_.program == Program::kCommandWithToken && authorities.others;
  if (authorities.of_clusters || (by_key && !is_visitor)) protocols += kOursByKey;
  SSL_set_alpn_protos(ssl, reinterpret_cast<const unsigned char*>(protocols.data()),
                      static_cast<unsigned>(protocols.size()));
  if (!by_key && (!uses_own_certificates() || own_.profile.certificates.path.empty())) return {};
  const Result<Identity> identity = by_key ? ClusterIdentity() : IdentityFromFiles(own_);
  if (identity) return Show(ssl, *identity);
  // Other users of a daemon's machine share its settings, and may not read its key.
  if (identity.error().code == ErrorCode::kDenied) return {};
  return Failure(identity.error());
}

Result<> Credentials::FollowKeys() {
  const std::vector<std::string>& cluster_keys = keys_.Current().cluster_keys;
  if (generation_ == keys_.generation()) return {};
  std::vector<AcceptedKey> accepted;
  for (const std::string& key : cluster_keys) {
    KINDLING_ASSIGN(const auto authority, ClusterAuthority::Derive(key));
    accepted.push_back({key, authority, Trust::OfCluster({&authority.certificate(), 1})});
  }
  accepted_ = std::move(accepted);
  cluster_identity_.reset();
  generation_ = keys_.generation();
  return {};
}

Result<Identity> Credentials::ClusterIdentity() {
  KINDLING_TRY(FollowKeys());
  if (accepted_.empty()) {
    return Fail(ErrorCode::kInvalid,
                "TLS needs the cluster's keys, and {} has none: run `kindling keys create` on the "
                "master and sbin/share-keys.sh, or set spark.kindling.tls.certificate",
                keys_.folder());
  }
  if (!cluster_identity_ || std::chrono::abs(loop_.WallNow() - issued_) > kReissueAfter) {
    // A command is never asked for its name, and daemons need no links to know its key.
    std::vector<std::string> names;
    std::vector<std::string> links;
    if (options_.program == Program::kDaemon) {
      names = WithMachineNames(options_.names);
      links = keys_.Current().links;
    }
    KINDLING_ASSIGN(cluster_identity_, accepted_.front().authority.Issue(names, links));
    issued_ = loop_.WallNow();
  }
  return *cluster_identity_;
}

Result<Identity> Credentials::IdentityFromFiles(Presentation& presentation) {
  const Profile& profile = presentation.profile;
  return presentation.identity.Get({profile.certificates.path, profile.key.path},
                                   [&] { return ReadIdentity(profile.certificates, profile.key); });
}

Result<Credentials::Authorities> Credentials::ReadAuthorities() {
  const std::string& given = options_.settings.tls_authority;
  if (given.empty()) return Authorities();
  return authorities_.Get({given}, [&]() -> Result<Authorities> {
    if (given.starts_with(kPinPrefix)) {
      const Result<Certificate> anchor = AnchorOfPin(given);
      if (!anchor) return Fail(kAuthoritySetting, anchor.error());
      return Authorities{.of_clusters = Trust::OfCluster({&*anchor, 1})};
    }
    KINDLING_ASSIGN(auto anchors, ReadCertificates({std::string(kAuthoritySetting), given}));
    const auto others = std::ranges::partition(anchors, IsClusterAuthority);
    const std::span<const Certificate> ours(anchors.begin(), others.begin());
    Authorities found;
    if (!ours.empty()) found.of_clusters = Trust::OfCluster(ours);
    if (!others.empty()) found.others = Trust::Of({others.begin(), others.end()});
    return found;
  });
}

Result<Trust> Credentials::DaemonsAuthority() {
  return Follow(daemons_authority_,
                {"spark.kindling.tls.clusterAuthority", options_.settings.tls_cluster_authority});
}

Result<Trust> Credentials::DriversAuthority() {
  return Follow(drivers_authority_, spark_.profile.trusted);
}

// A caller's links count for nothing: the holder of a retired key could have made them.
Verdict Credentials::JudgeCaller(const Engine& engine) {
  const SSL* ssl = engine.ssl();
  if (SSL_get0_peer_certificate(ssl) == nullptr || !FollowKeys()) return {};
  for (const AcceptedKey& accepted : accepted_) {
    if (accepted.trust.SignedDirectly(ssl)) return {Proof::kClusterKey, accepted.key};
  }
  const auto check = [ssl](const Trust& trust) { return trust.Check(ssl); };
  if (uses_own_certificates() && DaemonsAuthority().and_then(check)) return {Proof::kCertificate};
  return {};
}

Result<Verdict> Credentials::JudgeCallee(Callee callee, const Engine& engine,
                                         const std::string& host) {
  if (callee == Callee::kKindling) return JudgeDaemon(engine.ssl(), host);
  if (spark_.profile.trusted.path.empty()) return Verdict();
  KINDLING_ASSIGN(const Trust trust, DriversAuthority());
  const Result<> checked = trust.Check(engine.ssl());
  if (checked) return Verdict();
  return Fail(ErrorCode::kDenied, "{} does not vouch for its certificate: {}",
              spark_.profile.trusted.setting, checked.error().message);
}

// An authority that certifies only this cluster's daemons needs no name checked, so any alias or
// forwarder will do.
Result<Verdict> Credentials::JudgeDaemon(const SSL* ssl, const std::string& host) {
  KINDLING_TRY(FollowKeys());
  for (const AcceptedKey& accepted : accepted_) {
    if (accepted.trust.SignedDirectly(ssl)) return Verdict{Proof::kClusterKey, accepted.key};
  }
  for (const AcceptedKey& accepted : accepted_) {  // this host has missed a rotation
    if (accepted.trust.Check(ssl)) return Verdict{Proof::kClusterKey, accepted.key};
  }
  KINDLING_ASSIGN(const Authorities authorities, ReadAuthorities());
  if (authorities.of_clusters && authorities.of_clusters->Check(ssl)) return Verdict();
  Result<> checked = Fail(ErrorCode::kDenied, "it is of another cluster");
  std::string_view judge = kAuthoritySetting;
  if (uses_own_certificates()) {
    KINDLING_ASSIGN(const Trust trust, DaemonsAuthority());
    checked = trust.Check(ssl);
    if (checked) return Verdict{Proof::kCertificate};
    judge = "spark.kindling.tls.clusterAuthority";
  }
  if (authorities.others) checked = authorities.others->Check(ssl, host);
  if (checked) return Verdict();
  if (uses_own_certificates() || !options_.settings.tls_authority.empty()) {
    return Fail(ErrorCode::kDenied, "{} does not vouch for its certificate: {}", judge,
                checked.error().message);
  }
  if (options_.program == Program::kCommandWithToken) {
    checked = Trust::OfSystem().Check(ssl, host);
    if (checked) return Verdict();
    return Fail(ErrorCode::kDenied,
                "nothing here vouches for its certificate ({}), so the token was not sent. Add "
                "what `kindling client-config` prints on the master to spark-defaults.conf",
                checked.error().message);
  }
  return Fail(ErrorCode::kDenied,
              "it does not hold a cluster key of {}. Hand out the master's keys with "
              "sbin/share-keys.sh, or name the right folder in spark.kindling.keys.dir",
              keys_.folder());
}

}  // namespace kindling::tls
