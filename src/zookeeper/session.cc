#include "zookeeper/session.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <span>
#include <thread>

#include "kindling/base/log.h"
#include "kindling/base/text.h"
#include "kindling/base/units.h"
#include "platform/socket_address.h"
#include "zookeeper/secrets.h"

namespace kindling::zookeeper {
namespace {

using namespace std::chrono_literals;

// Nothing of ours hangs on the session. The client leaves a silent server after two thirds of this,
// which is the least that a server grants by default.
constexpr int kSessionTimeoutMs = 4000;
constexpr Duration kConnectTimeout = 5s;
constexpr Duration kConnectCheck = 2ms;
constexpr uint16_t kDefaultPort = 2181;
constexpr size_t kMostSecrets = 64;  // those that have gone unused for longest are dropped
// An ACL shows the user of each entry, which tells those of cluster keys from the lasting ones.
constexpr std::string_view kUser = "kindling:";
constexpr std::string_view kKeyUser = "kindling-key:";

Result<HostPort> ParseServer(const std::string& text) {
  const bool has_port = text.contains(':') && !text.ends_with(']');
  KINDLING_ASSIGN(const auto parsed,
                  ParseMasterUrl(has_port ? text : fmt::format("{}:{}", text, kDefaultPort)));
  return parsed.front();
}

Result<std::string> ParsePath(std::string_view text) {
  std::string path;
  for (const std::string& name : SplitList(text, '/')) {
    if (name == "." || name == ".." || Printable(name) != name) {
      return Fail(ErrorCode::kInvalid, "{} is not a path that ZooKeeper accepts", Quoted(text));
    }
    path += "/" + name;
  }
  return path;
}

// The C client would give up on all servers if the name of one did not resolve.
Result<std::string> ResolveServers(const std::vector<HostPort>& servers) {
  std::vector<std::string> addresses;
  std::string trouble;
  for (const HostPort& server : servers) {
    const auto resolved = platform::SocketAddress::Resolve(server);
    if (!resolved) trouble = resolved.error().message;
    for (const platform::SocketAddress& address :
         resolved.value_or(decltype(resolved)::value_type())) {
      const HostPort numeric = address.ToHostPort();
      addresses.push_back(fmt::format("{}:{}", numeric.host, numeric.port));
    }
  }
  if (addresses.empty()) return Fail(ErrorCode::kUnavailable, "{}", trouble);
  return Join(addresses, ",");
}

Result<Session> Connect(const std::vector<HostPort>& servers, const std::atomic<bool>& cancelled) {
  KINDLING_ASSIGN(const std::string addresses, ResolveServers(servers));
  zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR);
  zhandle_t* handle =
      zookeeper_init2(addresses.c_str(), nullptr, kSessionTimeoutMs, nullptr, nullptr,
                      ZOO_NO_LOG_CLIENTENV, [](const char* line) { log::Debug("{}", line); });
  if (handle == nullptr) return Fail(ErrorCode::kUnavailable, "the client could not be started");
  Session session(handle, zookeeper_close);
  for (Duration waited{}; zoo_state(handle) != ZOO_CONNECTED_STATE; waited += kConnectCheck) {
    if (cancelled || waited > kConnectTimeout) {
      return Fail(ErrorCode::kUnavailable, "no server accepts a connection");
    }
    std::this_thread::sleep_for(kConnectCheck);
  }
  return session;
}

Result<> Check(int code, std::string_view path) {
  if (code == ZOK) return {};
  return FailureOf(code, path);
}

Result<> Prove(zhandle_t* handle, const std::string& password, std::string_view user = kUser) {
  const std::string credential = std::string(user) + password;
  return Check(zoo_add_auth(handle, "digest", credential.data(),
                            static_cast<int>(credential.size()), nullptr, nullptr),
               "the session");
}

// Admits whoever has proven what this session has, the networks, and the secrets that `earlier`
// admits, which must outlive it. ZooKeeper knows only IPv4.
class AccessList {
 public:
  AccessList(const std::vector<std::string>& networks, std::span<const ACL> earlier) {
    std::ranges::copy_if(networks, std::back_inserter(networks_),
                         [](const std::string& network) { return !network.contains(':'); });
    entries_.push_back({ZOO_PERM_ALL, ZOO_AUTH_IDS});
    for (const ACL& entry : earlier) {
      const bool is_secret = std::string_view(entry.id.scheme) == "digest" &&
                             !std::string_view(entry.id.id).starts_with(kKeyUser);
      if (is_secret && entries_.size() < kMostSecrets) entries_.push_back(entry);
    }
    for (std::string& network : networks_) {
      entries_.push_back({ZOO_PERM_ALL, {scheme_.data(), network.data()}});
    }
    list_ = {static_cast<int32_t>(entries_.size()), entries_.data()};
  }
  AccessList(const AccessList&) = delete;
  AccessList& operator=(const AccessList&) = delete;

  ACL_vector* get() { return &list_; }

 private:
  std::string scheme_ = "ip";
  std::vector<std::string> networks_;
  std::vector<ACL> entries_;
  ACL_vector list_{};
};

// The nodes above ours are shared with others, Spark's own masters among them.
Result<> CreateAncestors(zhandle_t* handle, const std::string& root) {
  for (size_t end = root.find('/', 1); end != std::string::npos; end = root.find('/', end + 1)) {
    const std::string path = root.substr(0, end);
    if (zoo_exists(handle, path.c_str(), 0, nullptr) != ZNONODE) continue;
    const int code =
        zoo_create(handle, path.c_str(), "", 0, &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT, nullptr, 0);
    KINDLING_TRY(Check(code == ZNODEEXISTS ? ZOK : code, path));
  }
  return {};
}

// A master that loses the race to create it fails, and tries again in a new session.
Result<> CreateSubtree(zhandle_t* handle, const std::string& root, const std::string& access,
                       AccessList& admitted) {
  KINDLING_TRY(CreateAncestors(handle, root));
  KINDLING_ASSIGN(const std::string password, NewPassword());
  KINDLING_TRY(Prove(handle, password));
  std::array<zoo_op_t, 2> operations{};
  std::array<zoo_op_result_t, 2> results{};
  zoo_create_op_init(operations.data(), root.c_str(), "", 0, &ZOO_CREATOR_ALL_ACL, ZOO_PERSISTENT,
                     nullptr, 0);
  zoo_create_op_init(&operations[1], access.c_str(), password.data(),
                     static_cast<int>(password.size()), admitted.get(), ZOO_PERSISTENT, nullptr, 0);
  const int code = zoo_multi(handle, operations.size(), operations.data(), results.data());
  if (code != ZNODEEXISTS) return Check(code, root);
  return Fail(ErrorCode::kUnavailable, "{} exists, and {} did not", root, access);
}

Result<> ExtendAccess(zhandle_t* handle, const std::string& access, const Target& target) {
  ACL_vector earlier{};
  Stat status{};
  KINDLING_TRY(Check(zoo_get_acl(handle, access.c_str(), &earlier, &status), access));
  AccessList admitted(target.networks, {earlier.data, static_cast<size_t>(earlier.count)});
  const int code = zoo_set_acl(handle, access.c_str(), status.aversion, admitted.get());
  deallocate_ACL_vector(&earlier);
  return Check(code, access);
}

// Reads the password, and brings the ACL that guards it up to date.
Result<std::string> Enter(zhandle_t* handle, const std::string& access, const Target& target) {
  KINDLING_TRY(Prove(handle, PasswordFrom(target.secret)));
  for (const std::string& key : target.cluster_keys) {
    KINDLING_TRY(Prove(handle, PasswordFrom(key), kKeyUser));
  }
  std::string password(256, '\0');
  int size = static_cast<int>(password.size());
  const int code = zoo_get(handle, access.c_str(), 0, password.data(), &size, nullptr);
  if (code == ZNOAUTH) {
    return Fail(ErrorCode::kDenied,
                "the ACL of {} does not admit this master, which needs the cluster's keys (run "
                "sbin/share-keys.sh on another master), or an address in the others' "
                "spark.kindling.trustedNetworks",
                access);
  }
  KINDLING_TRY(Check(code, access));
  password.resize(std::max(size, 0));
  KINDLING_TRY(ExtendAccess(handle, access, target));
  return password;
}

Result<Session> OpenAt(const std::vector<HostPort>& servers, const Target& target,
                       const std::atomic<bool>& cancelled) {
  KINDLING_ASSIGN(Session session, Connect(servers, cancelled));
  KINDLING_TRY(Prove(session.get(), PasswordFrom(target.secret)));
  const std::string access = target.root + "/access";
  if (zoo_exists(session.get(), access.c_str(), 0, nullptr) == ZNONODE) {
    AccessList admitted(target.networks, {});
    KINDLING_TRY(CreateSubtree(session.get(), target.root, access, admitted));
    if (target.cluster_keys.empty()) return session;
  }
  // A new node admits all that its session has proven, for good. So keys are proven in another.
  Session entrance = session;
  if (!target.cluster_keys.empty()) {
    KINDLING_ASSIGN(entrance, Connect(servers, cancelled));
  }
  KINDLING_ASSIGN(const std::string password, Enter(entrance.get(), access, target));
  KINDLING_TRY(Prove(session.get(), password));
  return session;
}

}  // namespace

Result<Target> ParseTarget(const ClientOptions& options) {
  const std::string_view url = options.url;
  constexpr std::string_view kUrlKey = "spark.deploy.zookeeper.url";
  const size_t slash = std::min(url.find('/'), url.size());
  Target target{.secret = options.secret, .networks = options.networks};
  for (const std::string& text : SplitList(url.substr(0, slash))) {
    const Result<HostPort> server = ParseServer(text);
    if (!server) return Fail(ErrorCode::kInvalid, "{}: {} is not HOST:PORT", kUrlKey, Quoted(text));
    target.servers.push_back(*server);
  }
  if (target.servers.empty()) {
    return Fail(ErrorCode::kInvalid, "{} must name ZooKeeper's servers, as in zk1:2181,zk2:2181",
                kUrlKey);
  }
  const Result<std::string> base = ParsePath(url.substr(slash));
  if (!base) return Fail(kUrlKey, base.error());
  const Result<std::string> path = ParsePath(options.dir);
  if (!path) return Fail("spark.deploy.zookeeper.dir", path.error());
  target.root = *base + *path + "/kindling";
  return target;
}

Result<Session> OpenSession(const Target& target, const std::atomic<bool>& cancelled) {
  Result<Session> session = OpenAt(target.servers, target, cancelled);
  if (session || session.error().code != ErrorCode::kDenied) return session;
  // A server on this machine may see a loopback address, where the others see a trusted one.
  for (const HostPort& server : target.servers) {
    if (Result<Session> other = OpenAt({server}, target, cancelled)) return other;
  }
  return session;
}

Failure FailureOf(int code, std::string_view path) {
  switch (code) {
    case ZNONODE:
      return Fail(ErrorCode::kNotFound, "{}: no such node", path);
    case ZBADVERSION:
    case ZNODEEXISTS:
      return Fail(ErrorCode::kInUse, "{}: {}", path, zerror(code));
    case ZNOAUTH:
    case ZINVALIDACL:
    case ZAUTHFAILED:
    case ZSESSIONCLOSEDREQUIRESASLAUTH:
      return Fail(ErrorCode::kDenied, "{}: {}", path, zerror(code));
    default:
      return Fail(ErrorCode::kUnavailable, "{}", zerror(code));
  }
}

}  // namespace kindling::zookeeper
