#pragma once

#include <string>
#include <string_view>

#include "kindling/base/result.h"

namespace kindling::artifacts {

inline constexpr std::string_view kUriPrefix = "kindling://";

// Fails with kInvalid unless `text` is 64 lower-case hexadecimal digits.
Result<> CheckSha256(std::string_view text);

// The decoded path of a file: URI. "file:/a", "file:///a" and "file://host/a" name the same file.
std::string PathOfFileUri(std::string_view uri);

// An uploaded file: "kindling://SHA256/NAME". NAME is percent-encoded, so that the URI can stand in
// a comma list and be followed by "#ALIAS".
struct ArtifactUri {
  // Ignores an alias.
  static Result<ArtifactUri> Parse(std::string_view uri);
  std::string ToString() const;

  std::string sha256;
  std::string name;  // decoded; a plain file name
};

}  // namespace kindling::artifacts
