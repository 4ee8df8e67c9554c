#include "sparkwire/crypto.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>

#include "kindling/base/check.h"

namespace kindling::sparkwire::crypto {
namespace {

constexpr size_t kX25519Bytes = 32;

using CipherContext = std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)>;
using KeyContext = std::unique_ptr<EVP_PKEY_CTX, void (*)(EVP_PKEY_CTX*)>;

const unsigned char* In(std::string_view bytes) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each caller passes the size too
  return reinterpret_cast<const unsigned char*>(bytes.empty() ? "" : bytes.data());
}

unsigned char* Out(std::string& bytes, size_t start = 0) {
  return reinterpret_cast<unsigned char*>(bytes.data() + start);
}

int SizeOf(std::string_view bytes) { return static_cast<int>(bytes.size()); }

std::string Digest(const EVP_MD* algorithm, std::string_view bytes) {
  std::string digest(static_cast<size_t>(EVP_MD_get_size(algorithm)), '\0');
  KINDLING_CHECK(EVP_Digest(In(bytes), bytes.size(), Out(digest), nullptr, algorithm, nullptr) ==
                 1);
  return digest;
}

enum class Direction : uint8_t { kDecrypt = 0, kEncrypt = 1 };

CipherContext StartCipher(const EVP_CIPHER* cipher, std::string_view key, std::string_view iv,
                          Direction direction) {
  KINDLING_CHECK(SizeOf(key) == EVP_CIPHER_get_key_length(cipher) &&
                 SizeOf(iv) == EVP_CIPHER_get_iv_length(cipher));
  CipherContext context(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  KINDLING_CHECK(context && EVP_CipherInit_ex(context.get(), cipher, nullptr, In(key), In(iv),
                                              static_cast<int>(direction)) == 1);
  EVP_CIPHER_CTX_set_padding(context.get(), 0);
  return context;
}

void Update(EVP_CIPHER_CTX* context, std::string_view in, unsigned char* out) {
  int size = 0;
  KINDLING_CHECK(in.empty() || EVP_CipherUpdate(context, out, &size, In(in), SizeOf(in)) == 1);
}

CipherContext StartGcm(const GcmParameters& parameters, Direction direction) {
  CipherContext context =
      StartCipher(parameters.key.size() == 16 ? EVP_aes_128_gcm() : EVP_aes_256_gcm(),
                  parameters.key, parameters.nonce, direction);
  Update(context.get(), parameters.associated, nullptr);
  return context;
}

const EVP_CIPHER* CipherOf(RunningCipher::Kind kind, std::string_view key) {
  if (kind != RunningCipher::Kind::kAesCtr) return EVP_des_ede_cbc();
  return key.size() == 16 ? EVP_aes_128_ctr() : EVP_aes_256_ctr();
}

}  // namespace

bool HasMd5AndTripleDes() {
  static const bool kHasBoth = [] {
    EVP_MD* digest = EVP_MD_fetch(nullptr, "MD5", nullptr);
    EVP_CIPHER* cipher = EVP_CIPHER_fetch(nullptr, "DES-EDE-CBC", nullptr);
    const bool found = digest != nullptr && cipher != nullptr;
    EVP_MD_free(digest);
    EVP_CIPHER_free(cipher);
    ERR_clear_error();
    return found;
  }();
  return kHasBoth;
}

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  KINDLING_CHECK(RAND_bytes(Out(bytes), SizeOf(bytes)) == 1);
  return bytes;
}

std::string Md5(std::string_view bytes) { return Digest(EVP_md5(), bytes); }

std::string Sha256(std::string_view bytes) { return Digest(EVP_sha256(), bytes); }

std::string HmacMd5(std::string_view key, std::string_view bytes) {
  std::string mac(16, '\0');
  KINDLING_CHECK(HMAC(EVP_md5(), In(key), SizeOf(key), In(bytes), bytes.size(), Out(mac), nullptr));
  return mac;
}

std::string HkdfSha256(std::string_view key, std::string_view salt, std::string_view info,
                       size_t size) {
  const KeyContext owner(EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY_CTX* context = owner.get();
  std::string derived(size, '\0');
  KINDLING_CHECK(context != nullptr && EVP_PKEY_derive_init(context) == 1 &&
                 EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()) == 1 &&
                 EVP_PKEY_CTX_set1_hkdf_key(context, In(key), SizeOf(key)) == 1 &&
                 EVP_PKEY_CTX_set1_hkdf_salt(context, In(salt), SizeOf(salt)) == 1 &&
                 EVP_PKEY_CTX_add1_hkdf_info(context, In(info), SizeOf(info)) == 1 &&
                 EVP_PKEY_derive(context, Out(derived), &size) == 1);
  return derived;
}

std::string Hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(In(bytes), In(bytes) + bytes.size(), ""));
}

std::string Base64(std::string_view bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  text.resize(static_cast<size_t>(EVP_EncodeBlock(Out(text), In(bytes), SizeOf(bytes))));
  return text;
}

bool SameBytes(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(In(left), In(right), left.size()) == 0;
}

RunningCipher::RunningCipher(Kind kind, std::string_view key, std::string_view iv)
    : context_(StartCipher(
          CipherOf(kind, key), key, iv,
          kind == Kind::kTripleDesDecrypt ? Direction::kDecrypt : Direction::kEncrypt)) {}

void RunningCipher::Apply(std::string& bytes, size_t start) {
  Update(context_.get(), std::string_view(bytes).substr(start), Out(bytes, start));
}

void GcmSeal(const GcmParameters& parameters, std::string_view plain, std::string& out) {
  const CipherContext context = StartGcm(parameters, Direction::kEncrypt);
  const size_t start = out.size();
  out.resize(start + plain.size() + kGcmTagBytes);
  Update(context.get(), plain, Out(out, start));
  unsigned char* tag = Out(out, start + plain.size());
  int size = 0;
  KINDLING_CHECK(EVP_CipherFinal_ex(context.get(), tag, &size) == 1 &&
                 EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_GCM_GET_TAG, kGcmTagBytes, tag) == 1);
}

bool GcmOpen(const GcmParameters& parameters, std::string_view sealed, std::string& out) {
  if (sealed.size() < kGcmTagBytes) return false;
  std::string tag(sealed.substr(sealed.size() - kGcmTagBytes));
  sealed.remove_suffix(kGcmTagBytes);
  const CipherContext context = StartGcm(parameters, Direction::kDecrypt);
  const size_t start = out.size();
  out.resize(start + sealed.size());
  Update(context.get(), sealed, Out(out, start));
  EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_GCM_SET_TAG, kGcmTagBytes, Out(tag));
  int size = 0;
  if (EVP_CipherFinal_ex(context.get(), Out(tag), &size) == 1) return true;
  ERR_clear_error();  // or a TLS connection on this thread would take it for its own
  out.resize(start);
  return false;
}

KeyExchange::KeyExchange() : pair_(EVP_PKEY_Q_keygen(nullptr, nullptr, "X25519"), EVP_PKEY_free) {
  KINDLING_CHECK(pair_ != nullptr);
}

std::string KeyExchange::public_key() const {
  std::string key(kX25519Bytes, '\0');
  size_t size = key.size();
  KINDLING_CHECK(EVP_PKEY_get_raw_public_key(pair_.get(), Out(key), &size) == 1);
  return key;
}

std::optional<std::string> KeyExchange::SharedSecret(std::string_view peer_key) const {
  const decltype(pair_) peer(
      EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, In(peer_key), peer_key.size()),
      EVP_PKEY_free);
  const KeyContext context(EVP_PKEY_CTX_new(pair_.get(), nullptr), EVP_PKEY_CTX_free);
  std::string secret(kX25519Bytes, '\0');
  size_t size = secret.size();
  if (peer && context && EVP_PKEY_derive_init(context.get()) == 1 &&
      EVP_PKEY_derive_set_peer(context.get(), peer.get()) == 1 &&
      EVP_PKEY_derive(context.get(), Out(secret), &size) == 1) {
    return secret;
  }
  ERR_clear_error();
  return std::nullopt;
}

}  // namespace kindling::sparkwire::crypto
