// The EVP interface would load OpenSSL's providers, which costs milliseconds and megabytes.
#define OPENSSL_SUPPRESS_DEPRECATED

#include "kindling/access/secrets.h"

#include <fmt/format.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <array>

#include "kindling/base/check.h"
#include "kindling/base/text.h"
#include "kindling/runtime/access_gate.h"

namespace kindling::access {
namespace {

using Bytes = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

std::string Hex(const Bytes& bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

}  // namespace

std::string RandomSecret() {
  Bytes bytes{};
  KINDLING_CHECK(getentropy(bytes.data(), bytes.size()) == 0);
  return Hex(bytes);
}

std::string NewToken() { return std::string(runtime::kTokenPrefix) + RandomSecret(); }

std::string HashOf(std::string_view secret) {
  SHA256_CTX context{};
  SHA256_Init(&context);
  SHA256_Update(&context, secret.data(), secret.size());
  Bytes digest{};
  SHA256_Final(digest.data(), &context);
  return Hex(digest);
}

std::string TicketOf(std::string_view token) { return HashOf(fmt::format("ticket of {}", token)); }

Result<std::string> ParseToken(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return Fail(ErrorCode::kInvalid, "it is saved as UTF-16; save it as UTF-8");
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string token = ToLower(Trim(text));
  const size_t prefix = runtime::kTokenPrefix.size();
  if (token.starts_with(runtime::kTokenPrefix) && token.size() == prefix + 2 * sizeof(Bytes) &&
      token.find_first_not_of("0123456789abcdef", prefix) == std::string::npos) {
    return token;
  }
  return Fail(ErrorCode::kInvalid,
              "it does not hold a token, which is {} and 64 hexadecimal digits, as `kindling token "
              "create` prints it",
              runtime::kTokenPrefix);
}

}  // namespace kindling::access
