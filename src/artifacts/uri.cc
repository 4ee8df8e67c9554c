#include "kindling/artifacts/uri.h"

#include <algorithm>
#include <climits>

#include "kindling/base/percent_encoding.h"
#include "kindling/base/text.h"

namespace kindling::artifacts {

Result<> CheckSha256(std::string_view text) {
  if (text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos) {
    return {};
  }
  return Fail(ErrorCode::kInvalid, "{} is not a SHA-256 of 64 lower-case hexadecimal digits",
              Quoted(text));
}

std::string PathOfFileUri(std::string_view uri) {
  std::string_view path = uri.substr(uri.find(':') + 1);
  if (path.starts_with("//")) path.remove_prefix(std::min(path.size(), path.find('/', 2)));
  return PercentDecode(path);
}

Result<ArtifactUri> ArtifactUri::Parse(std::string_view uri) {
  const size_t slash = uri.find('/', kUriPrefix.size());
  if (!uri.starts_with(kUriPrefix) || slash == std::string_view::npos) {
    return Fail(ErrorCode::kInvalid, "{} is not of the form kindling://SHA256/NAME", Quoted(uri));
  }
  const std::string_view sha256 = uri.substr(kUriPrefix.size(), slash - kUriPrefix.size());
  KINDLING_TRY(CheckSha256(sha256));
  const std::string_view encoded = uri.substr(slash + 1);
  std::string name = PercentDecode(encoded.substr(0, encoded.find('#')));
  if (name.empty() || name == "." || name == ".." || name.size() > NAME_MAX || name.contains('/') ||
      name.contains('\0')) {
    return Fail(ErrorCode::kInvalid, "{} is not a plain file name", Quoted(name));
  }
  return ArtifactUri{std::string(sha256), std::move(name)};
}

std::string ArtifactUri::ToString() const {
  return fmt::format("{}{}/{}", kUriPrefix, sha256, PercentEncodePath(name));
}

}  // namespace kindling::artifacts
