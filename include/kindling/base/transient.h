#pragma once

#include "kindling/base/result.h"

namespace kindling {

// Whether asking again may give another result.
inline bool IsTransient(const Error& error) {
  return error.code == ErrorCode::kUnavailable || error.code == ErrorCode::kTimeout ||
         error.code == ErrorCode::kRefused;
}

}  // namespace kindling
