#pragma once

#include <string>
#include <string_view>

#include "kindling/platform/file.h"

// Files with no name, for what may reach neither the disk nor a command line.
namespace kindling::platform {

// Holds `bytes`, and is positioned at its start. Errors call it `name`.
Result<File> MemoryFile(std::string name, std::string_view bytes = {});

// The path of such a file that lasts as long as this process, across exec.
Result<std::string> InheritedMemoryFile(std::string_view bytes);

}  // namespace kindling::platform
