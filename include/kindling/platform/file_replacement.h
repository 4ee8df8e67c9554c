#pragma once

#include <string>
#include <string_view>

#include "kindling/base/result.h"

namespace kindling::platform {

// Writes `bytes` to `draft`, and renames that to `path`, so a reader finds the old bytes or the
// new. Nothing is synced: the file outlasts a crash of the program, but not a loss of power. No
// other writer may use the name `draft` meanwhile. May block, and is safe on any thread.
Result<> ReplaceUnsynced(const std::string& path, std::string_view bytes, const std::string& draft);

}  // namespace kindling::platform
