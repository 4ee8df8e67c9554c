#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "kindling/base/result.h"
#include "kindling/keys/keyring.h"

// The file "keys" of a key folder, whose text is also what travels to other hosts. Calls may block.
// No error quotes the text.
namespace kindling::keys {

inline constexpr size_t kLargestKeyFile = size_t{64} << 10;

std::string KeyFilePath(const std::string& folder);

std::string FormatKeys(const Keys& keys);
Result<Keys> ParseKeys(std::string_view text);

// No keys if the file is missing. kDenied if this user may not read it, and kInvalid if others may.
Result<Keys> ReadKeys(const std::string& folder);

// Replaces the keys with what `change` makes of them, durably, in one step and one caller at a
// time. Another cluster's keys are kept beside the new ones, as "keys.CLUSTER".
Result<Keys> ChangeKeys(const std::string& folder,
                        const std::function<Result<Keys>(const Keys&)>& change);

}  // namespace kindling::keys
