#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kindling/base/log.h"
#include "kindling/platform/file_stamp.h"
#include "tls/openssl.h"

// The operator's own certificates, in PEM or PKCS #12 files of at most 1 MiB. Calls may block.
namespace kindling::tls {

struct CertificateFile {
  std::string setting;  // that names it, for messages
  std::string path;     // empty if none is set
  std::string password;
};

// Without a path in `key`, the key is in the same file as the certificates.
Result<Identity> ReadIdentity(const CertificateFile& certificates, const CertificateFile& key);
Result<std::vector<Certificate>> ReadCertificates(const CertificateFile& file);

// What was read from files that may be renewed while the program runs.
template <class T>
class Renewable {
 public:
  // Calls `read` at first, and again when a file has changed. If that fails, as it may halfway
  // through a renewal, the last value stays.
  template <class Read>
  Result<T> Get(const std::vector<std::string>& paths, const Read& read) {
    std::string stamp;
    for (const std::string& path : paths) stamp += platform::ChangeStampOf(path) + '\n';
    if (value_ && stamp == stamp_) return *value_;
    stamp_ = std::move(stamp);
    Result<T> fresh = read();
    if (!fresh && !value_) return fresh;
    if (!fresh) log::Warn("Keeping the certificates read before: {}", fresh.error().message);
    if (fresh) value_ = std::move(*fresh);
    return *value_;
  }

 private:
  std::string stamp_;
  std::optional<T> value_;
};

}  // namespace kindling::tls
