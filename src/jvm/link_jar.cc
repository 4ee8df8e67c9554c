#include "jvm/link_jar.h"

#include <zlib.h>

#include <cctype>
#include <cstdint>

#include "kindling/base/text.h"

namespace kindling::jvm {
namespace {

constexpr std::string_view kManifestName = "META-INF/MANIFEST.MF";
constexpr size_t kManifestLineBytes = 70;

template <size_t Bytes>
std::string LittleEndian(uint64_t value) {
  std::string bytes;
  for (size_t index = 0; index < Bytes; ++index) bytes += static_cast<char>(value >> (8 * index));
  return bytes;
}

std::string Manifest(std::string_view url) {
  const std::string attribute = fmt::format("Class-Path: {}", url);
  std::string text = "Manifest-Version: 1.0\r\n";
  for (size_t at = 0; at < attribute.size(); at += kManifestLineBytes) {
    text += fmt::format("{}{}\r\n", at == 0 ? "" : " ", attribute.substr(at, kManifestLineBytes));
  }
  return text + "\r\n";
}

// The fields that a zip entry's two headers share, for one that is not compressed.
std::string EntryFields(const std::string& content) {
  constexpr uint64_t kZipVersion = 10;
  constexpr uint64_t kNewYear1980 = 0x21;
  const uint64_t checksum =
      crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
  const std::string size = LittleEndian<4>(content.size());
  return LittleEndian<2>(kZipVersion) + std::string(6, '\0') + LittleEndian<2>(kNewYear1980) +
         LittleEndian<4>(checksum) + size + size + LittleEndian<2>(kManifestName.size()) +
         std::string(2, '\0');
}

}  // namespace

std::string LinkJar(std::string_view url) {
  const std::string manifest = Manifest(url);
  const std::string fields = EntryFields(manifest);
  const std::string entry = fmt::format("PK\3\4{}{}{}", fields, kManifestName, manifest);
  const std::string directory = fmt::format("PK\1\2{}{}{}{}", LittleEndian<2>(10), fields,
                                            std::string(14, '\0'), kManifestName);
  const std::string one = LittleEndian<2>(1);
  return fmt::format("{}{}PK\5\6{}{}{}{}{}{}", entry, directory, std::string(4, '\0'), one, one,
                     LittleEndian<4>(directory.size()), LittleEndian<4>(entry.size()),
                     std::string(2, '\0'));
}

Result<std::string> FolderUrl(std::string_view folder) {
  constexpr std::string_view kPlain = "/-._~+@,()";
  std::string url = "file:";
  for (const char c : folder) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == ' ' || (byte >= 0x80 && byte < 0xF0)) {
      url += fmt::format("%{:02x}", byte);
    } else if (std::isalnum(byte) != 0 || kPlain.contains(c)) {
      url += c;
    } else {
      return Fail(ErrorCode::kInvalid, "the name of {} has a rare character", Quoted(folder));
    }
  }
  return url;
}

}  // namespace kindling::jvm
