#include "kindling/base/units.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <span>

#include "kindling/base/text.h"

namespace kindling {
namespace {

struct Unit {
  std::string_view spellings;  // separated by spaces
  int64_t factor;
};

constexpr std::array kSizeUnits = {
    Unit{"b", 1},
    Unit{"k kb ki kib", int64_t{1} << 10},
    Unit{"m mb mi mib", int64_t{1} << 20},
    Unit{"g gb gi gib", int64_t{1} << 30},
    Unit{"t tb ti tib", int64_t{1} << 40},
    Unit{"p pb pi pib", int64_t{1} << 50},
};

constexpr int64_t kSecond = 1'000'000'000;
constexpr std::array kDurationUnits = {
    Unit{"us", 1000},
    Unit{"ms", 1'000'000},
    Unit{"s sec secs second seconds", kSecond},
    Unit{"m min mins minute minutes", 60 * kSecond},
    Unit{"h hour hours", 3600 * kSecond},
    Unit{"d day days", 86400 * kSecond},
};

// Half the range, so that a parsed value can be added to a clock reading or a file size.
constexpr long double kLargest = 0x1p62L;

Result<int64_t> ParseQuantity(std::string_view text, std::span<const Unit> units, int64_t factor,
                              std::string_view expected) {
  const auto malformed = [&] {
    return Fail(ErrorCode::kInvalid, "{} is not {}", Quoted(text), expected);
  };
  const std::string lower = ToLower(Trim(text));
  if (lower.empty() || lower.front() < '0' || lower.front() > '9') return malformed();
  long double number = 0;
  const char* const end = lower.data() + lower.size();
  const auto [rest, status] = std::from_chars(lower.data(), end, number, std::chars_format::fixed);
  if (status != std::errc()) return malformed();

  if (const std::string_view suffix = Trim({rest, end}); !suffix.empty()) {
    const auto unit = std::ranges::find_if(units, [&](const Unit& candidate) {
      return std::ranges::contains(SplitList(candidate.spellings, ' '), suffix);
    });
    if (unit == units.end()) return malformed();
    factor = unit->factor;
  }
  const long double value = number * static_cast<long double>(factor);
  if (value >= kLargest) return Fail(ErrorCode::kInvalid, "{} is too large", Quoted(text));
  return std::llround(value);
}

std::string WithOneDecimal(double value, std::string_view unit) {
  return fmt::format("{:g} {}", std::round(value * 10) / 10, unit);
}

}  // namespace

Result<ByteCount> ParseSize(std::string_view text, ByteCount bare_unit) {
  KINDLING_ASSIGN(const int64_t bytes,
                  ParseQuantity(text, kSizeUnits, bare_unit.bytes, "a size such as 512m or 2g"));
  return ByteCount{bytes};
}

Result<Duration> ParseDuration(std::string_view text, Duration bare_unit) {
  KINDLING_ASSIGN(const int64_t nanoseconds, ParseQuantity(text, kDurationUnits, bare_unit.count(),
                                                           "a duration such as 30s or 5min"));
  return Duration(nanoseconds);
}

Result<int64_t> ParseInteger(std::string_view text, int64_t least, int64_t most) {
  const std::string_view digits = Trim(text);
  const char* const end = digits.data() + digits.size();
  int64_t value = 0;
  const auto [rest, status] = std::from_chars(digits.data(), end, value);
  if (status != std::errc() || rest != end || value < least || value > most) {
    return Fail(ErrorCode::kInvalid, "{} is not a whole number from {} to {}", Quoted(text), least,
                most);
  }
  return value;
}

Result<bool> ParseBoolean(std::string_view text) {
  const std::string word = ToLower(Trim(text));
  if (word == "true" || word == "false") return word == "true";
  return Fail(ErrorCode::kInvalid, "{} is neither true nor false", Quoted(text));
}

std::string FormatSize(ByteCount size) {
  constexpr std::array kNames = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  auto value = static_cast<double>(size.bytes);
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kNames.size(); ++unit) value /= 1024;
  return WithOneDecimal(value, kNames.at(unit));
}

std::string FormatDuration(Duration duration) {
  const double seconds = std::chrono::duration<double>(duration).count();
  if (seconds < 1) return fmt::format("{} ms", ToMillis(duration));
  if (seconds < 120) return WithOneDecimal(seconds, "s");
  if (seconds < 7200) return WithOneDecimal(seconds / 60, "min");
  if (seconds < 172800) return WithOneDecimal(seconds / 3600, "h");
  return WithOneDecimal(seconds / 86400, "days");
}

std::string FormatIdTime(WallTime time) {
  const std::tm local = fmt::localtime(static_cast<std::time_t>(ToMillis(time) / 1000));
  return fmt::format("{:%Y%m%d%H%M%S}", local);
}

}  // namespace kindling
