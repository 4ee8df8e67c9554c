#include "kindling/keys/keyring.h"

// The one-call digests of OpenSSL 3 first load its providers, which takes a command a millisecond.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

#include "kindling/base/log.h"
#include "kindling/keys/key_file.h"
#include "kindling/platform/file_stamp.h"
#include "kindling/platform/state_store.h"

namespace kindling::keys {

std::string KeyFolder(const Settings& settings, const Properties& environment) {
  if (!settings.keys_dir.empty()) return settings.keys_dir;
  const Result<std::string> state = platform::UserStateFolder(environment);
  return state ? *state + "/keys" : "";
}

std::string KeyId(std::string_view secret) {
  constexpr std::string_view kPurpose = "kindling key id\n";
  constexpr size_t kIdBytes = 6;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_CTX state;
  SHA256_Init(&state);
  SHA256_Update(&state, kPurpose.data(), kPurpose.size());
  SHA256_Update(&state, secret.data(), secret.size());
  SHA256_Final(digest.data(), &state);
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + kIdBytes, ""));
}

Result<std::unique_ptr<Keyring>> Keyring::Open(std::string folder,
                                               std::string configured_job_secret) {
  std::unique_ptr<Keyring> keyring(new Keyring());
  keyring->folder_ = std::move(folder);
  keyring->configured_job_secret_ = std::move(configured_job_secret);
  KINDLING_TRY(keyring->Reload());
  return keyring;
}

const Keys& Keyring::Current() {
  if (folder_.empty() || platform::ChangeStampOf(KeyFilePath(folder_)) == stamp_) return keys_;
  if (const Result<> read = Reload(); !read) {
    log::Warn("Keeping the keys that were read before: {}", read.error().message);
  } else {
    log::Info("Read revision {} of the keys in {}", keys_.revision, folder_);
  }
  return keys_;
}

Result<> Keyring::Reload() {
  stamp_ = platform::ChangeStampOf(KeyFilePath(folder_));
  KINDLING_ASSIGN(Keys read, ReadKeys(folder_));
  // Else a lost mount would make this program dial without TLS.
  if (read.cluster.empty() && !keys_.cluster.empty()) {
    return Fail(ErrorCode::kNotFound, "{} is gone", KeyFilePath(folder_));
  }
  if (!configured_job_secret_.empty()) read.job_secrets = {configured_job_secret_};
  if (read != keys_) ++generation_;
  keys_ = std::move(read);
  return {};
}

}  // namespace kindling::keys
