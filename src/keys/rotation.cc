#include "kindling/keys/rotation.h"

#include <fmt/format.h>
#include <sys/random.h>

#include <algorithm>
#include <cerrno>

namespace kindling::keys {
namespace {

constexpr size_t kNameBytes = 6;
constexpr size_t kClusterKeyBytes = 32;
constexpr size_t kJobSecretBytes = 24;
constexpr size_t kMostKeys = 8;   // a stranger's handshake is tried against each
constexpr size_t kMostLinks = 8;  // each is sent in every handshake, and Java takes chains of ten

Result<std::string> RandomHex(size_t size) {
  std::vector<unsigned char> bytes(size);
  if (getentropy(bytes.data(), size) != 0) return FailWithErrno("cannot make a key", errno);
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

Result<Keys> WithOneMore(Keys keys) {
  KINDLING_ASSIGN(keys.cluster_keys.emplace_back(), RandomHex(kClusterKeyBytes));
  KINDLING_ASSIGN(keys.job_secrets.emplace_back(), RandomHex(kJobSecretBytes));
  ++keys.revision;
  return keys;
}

}  // namespace

Result<Keys> NewKeys() {
  Keys keys;
  KINDLING_ASSIGN(keys.cluster, RandomHex(kNameBytes));
  return WithOneMore(std::move(keys));
}

Result<Keys> Stage(Keys keys) {
  if (keys.staged) return keys;
  if (keys.cluster_keys.size() >= kMostKeys) {
    return Fail(ErrorCode::kTooLarge,
                "{} keys are accepted, which is the limit: first run rotate-keys.sh --retire",
                kMostKeys);
  }
  keys.staged = true;
  return WithOneMore(std::move(keys));
}

Result<Keys> Promote(Keys keys, std::string link) {
  if (!keys.staged) return Fail(ErrorCode::kInvalid, "no new keys are staged");
  std::ranges::rotate(keys.cluster_keys, keys.cluster_keys.end() - 1);
  std::ranges::rotate(keys.job_secrets, keys.job_secrets.end() - 1);
  keys.links.insert(keys.links.begin(), std::move(link));
  keys.links.resize(std::min(keys.links.size(), kMostLinks));
  keys.staged = false;
  ++keys.revision;
  return keys;
}

Keys Retire(Keys keys) {
  if (keys.cluster_keys.size() <= 1) return keys;
  keys.cluster_keys.resize(1);
  keys.job_secrets.resize(1);
  keys.staged = false;
  ++keys.revision;
  return keys;
}

Result<Keys> Adopt(const Keys& held, const Keys& offered) {
  if (held.cluster.empty() || held == offered) return offered;
  if (held.cluster != offered.cluster) {
    return Fail(ErrorCode::kInUse, "this host holds the keys of cluster {}, not of {}",
                held.cluster, offered.cluster);
  }
  if (held.revision < offered.revision) return offered;
  return Fail(ErrorCode::kInvalid,
              "this host's keys are at revision {}, and were changed apart from those of revision "
              "{} that it was handed",
              held.revision, offered.revision);
}

}  // namespace kindling::keys
