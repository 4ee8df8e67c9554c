#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace kindling {

// What a caller can do about a failure. The numbers travel between processes.
enum class ErrorCode : uint8_t {
  kFailed = 0,       // nothing more specific is known
  kInvalid = 1,      // bad input; repeating it cannot help
  kNotFound = 2,     // no such id or file
  kDenied = 3,       // the caller is not allowed
  kUnavailable = 4,  // may work later; a request's outcome is unknown
  kTimeout = 5,      // no answer in time; the outcome is unknown
  kRefused = 6,      // nothing listens at the address
  kTooLarge = 7,     // past a stated limit
  kDamaged = 8,      // stored data cannot be trusted
  kInUse = 9,        // a port, folder or name has another owner
};

// An expected failure. The message names the object, the cause and, where known, the remedy.
struct Error {
  ErrorCode code = ErrorCode::kFailed;
  std::string message;
};

template <class T = void>
using Result = std::expected<T, Error>;

using Failure = std::unexpected<Error>;

template <class... Args>
Failure Fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{code, fmt::format(format, std::forward<Args>(args)...)});
}

// The same error, as "context: message".
Failure Fail(std::string_view context, const Error& cause);

// "what: No such file or directory", with a code to match `error_number`.
Failure FailWithErrno(std::string_view what, int error_number);

}  // namespace kindling

// Returns the error of a failed Result from the enclosing function.
#define KINDLING_TRY(expression)                                    \
  if (auto kindling_result = (expression); !kindling_result) {      \
    return ::kindling::Failure(std::move(kindling_result).error()); \
  }                                                                 \
  static_assert(true)

// KINDLING_ASSIGN(auto port, ParsePort(text)) assigns the value, or returns the error.
#define KINDLING_ASSIGN(target, expression) \
  KINDLING_ASSIGN_VIA(KINDLING_JOIN(kindling_result_, __LINE__), target, expression)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations
#define KINDLING_ASSIGN_VIA(result, target, expression)               \
  auto result = (expression);                                         \
  if (!result) return ::kindling::Failure(std::move(result).error()); \
  target = std::move(*result)
// NOLINTEND(bugprone-macro-parentheses)
#define KINDLING_JOIN(a, b) KINDLING_JOIN_EXPANDED(a, b)
#define KINDLING_JOIN_EXPANDED(a, b) a##b
