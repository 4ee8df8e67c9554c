#include "tls/certificate_files.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include <algorithm>

#include "kindling/base/text.h"
#include "kindling/platform/file.h"

namespace kindling::tls {
namespace {

constexpr size_t kLargestFile = size_t{1} << 20;
constexpr std::string_view kPemMark = "-----BEGIN ";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

using Memory = Owned<BIO, BIO_free>;

Memory Reading(const std::string& bytes) {
  return Memory(BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())));
}

// Files that were joined or pasted have marks and indentation at the start of any line.
std::string TidyPem(std::string text) {
  std::ranges::replace(text, '\r', '\n');
  std::string tidy;
  for (std::string_view line : SplitList(text, '\n')) {
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    (tidy += line) += line.starts_with("DEK-Info:") ? "\n\n" : "\n";
  }
  return tidy;
}

Result<Identity> ParsePem(const std::string& text, std::string password) {
  Identity found;
  const Memory certificates = Reading(text);
  while (X509* next = PEM_read_bio_X509(certificates.get(), nullptr, nullptr, password.data())) {
    found.chain.push_back(Own(next));
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return FailWithOpenSsl(ErrorCode::kInvalid, "a certificate is damaged");
  }
  ERR_clear_error();
  if (!text.contains("PRIVATE KEY-----")) return found;
  found.key = Own(PEM_read_bio_PrivateKey(Reading(text).get(), nullptr, nullptr, password.data()));
  if (found.key) return found;
  return FailWithOpenSsl(ErrorCode::kInvalid, "its private key is damaged, or needs a password");
}

Result<Identity> ParseKeyStore(const std::string& bytes, const std::string& password) {
  constexpr std::string_view kRemedy =
      "convert it with `keytool -importkeystore -deststoretype PKCS12` of Java 17, or name PEM "
      "files in spark.kindling.tls.certificate and spark.kindling.tls.privateKey";
  if (bytes.starts_with("\xFE\xED\xFE\xED") || bytes.starts_with("\xCE\xCE\xCE\xCE")) {
    return Fail(ErrorCode::kInvalid, "only a JVM reads a JKS key store: {}", kRemedy);
  }
  const Owned<PKCS12, PKCS12_free> store(d2i_PKCS12_bio(Reading(bytes).get(), nullptr));
  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  if (!store || PKCS12_parse(store.get(), password.c_str(), &key, &own, &others) != 1) {
    const bool is_password = ERR_GET_REASON(ERR_peek_error()) == PKCS12_R_MAC_VERIFY_FAILURE;
    ERR_clear_error();
    if (!store) return Fail(ErrorCode::kInvalid, "it is neither PEM in UTF-8, nor PKCS #12");
    if (is_password) return Fail(ErrorCode::kInvalid, "its password is wrong or missing");
    return Fail(ErrorCode::kInvalid, "OpenSSL cannot decrypt it: {}", kRemedy);
  }
  Identity found{.key = Own(key)};
  if (own != nullptr) found.chain.push_back(Own(own));
  while (X509* next = sk_X509_shift(others)) found.chain.push_back(Own(next));
  sk_X509_free(others);
  return found;
}

Result<Identity> Parse(const std::string& bytes, const std::string& password) {
  if (bytes.size() > kLargestFile) {
    return Fail(ErrorCode::kTooLarge, "it is larger than the limit of 1 MiB");
  }
  ERR_clear_error();
  if (bytes.contains(kPemMark)) return ParsePem(TidyPem(bytes), password);
  return ParseKeyStore(bytes, password);
}

std::string Place(const CertificateFile& file) { return file.setting + ": " + file.path; }

// Whatever the file holds.
Result<Identity> Read(const CertificateFile& file) {
  const Result<std::string> bytes = platform::File::OpenRegular(file.path).and_then(
      [](const platform::File& opened) { return opened.ReadAt(0, kLargestFile + 1); });
  if (!bytes) return Fail(file.setting, bytes.error());
  Result<Identity> found = Parse(*bytes, file.password);
  if (!found) return Fail(Place(file), found.error());
  return found;
}

Result<Identity> ReadWithCertificate(const CertificateFile& file) {
  KINDLING_ASSIGN(Identity found, Read(file));
  if (found.chain.empty()) return Fail(ErrorCode::kInvalid, "{} has no certificate", Place(file));
  return found;
}

}  // namespace

Result<Identity> ReadIdentity(const CertificateFile& certificates, const CertificateFile& key) {
  KINDLING_ASSIGN(Identity identity, ReadWithCertificate(certificates));
  const CertificateFile& holder = key.path.empty() ? certificates : key;
  if (!key.path.empty()) {
    KINDLING_ASSIGN(const Identity other, Read(key));
    identity.key = other.key;
  }
  if (!identity.key) return Fail(ErrorCode::kInvalid, "{} has no private key", Place(holder));
  const X509* own = identity.chain.front().get();
  if (X509_check_private_key(own, identity.key.get()) != 1) {
    ERR_clear_error();
    return Fail(ErrorCode::kInvalid, "{} is not the key of the first certificate in {}",
                Place(holder), certificates.path);
  }
  if (X509_cmp_current_time(X509_get0_notAfter(own)) < 0) {
    log::Warn("{} has expired, so callers will refuse it", Place(certificates));
  }
  return identity;
}

Result<std::vector<Certificate>> ReadCertificates(const CertificateFile& file) {
  KINDLING_ASSIGN(Identity found, ReadWithCertificate(file));
  return std::move(found.chain);
}

}  // namespace kindling::tls
