// The EVP interface would load OpenSSL's providers, which costs milliseconds and megabytes.
#define OPENSSL_SUPPRESS_DEPRECATED

#include "artifacts/sha256.h"

#include <fmt/format.h>
#include <array>

#include "artifacts/transfer_limits.h"

namespace kindling::artifacts {

Sha256::Sha256() { SHA256_Init(&context_); }

void Sha256::Add(std::string_view bytes) {
  SHA256_Update(&context_, bytes.data(), bytes.size());
  size_ += std::ssize(bytes);
}

Result<bool> Sha256::AddMoreOf(const platform::File& file) {
  constexpr int kChunksPerStep = 16;
  for (int chunk = 0; chunk < kChunksPerStep; ++chunk) {
    KINDLING_ASSIGN(const std::string bytes, file.ReadAt(size_, kChunkBytes));
    Add(bytes);
    if (std::ssize(bytes) < kChunkBytes) return false;
  }
  return true;
}

std::string Sha256::Hex() const {
  SHA256_CTX finished = context_;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), &finished);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace kindling::artifacts
