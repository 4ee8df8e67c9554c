#pragma once

#include <string>

namespace kindling::master {

// By its spelling alone, as the master resolves no names.
bool IsLoopback(const std::string& host);

}  // namespace kindling::master
