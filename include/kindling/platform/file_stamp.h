#pragma once

#include <string>

namespace kindling::platform {

// One word that differs once the file at `path` has been made, replaced, changed or removed. It
// holds the time of the last change, which no program can set back. Empty if there is no file. May
// block, and is safe on any thread. The seals of class archives store it, so its form is fixed.
std::string ChangeStampOf(const std::string& path);

}  // namespace kindling::platform
