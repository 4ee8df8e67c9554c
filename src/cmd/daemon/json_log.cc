#include "cmd/daemon/json_log.h"

#include <array>
#include <chrono>
#include <ctime>
#include <string>

#include "kindling/base/log.h"
#include "kindling/view/json_writer.h"

namespace kindling::cmd {

std::string Timestamp(WallTime now) {
  const std::time_t seconds = ToMillis(now) / 1000;
  std::tm time{};
  gmtime_r(&seconds, &time);
  std::array<char, 32> text{};
  const size_t size = std::strftime(text.data(), text.size(), "%FT%T", &time);
  return fmt::format("{}.{:03}Z", std::string_view(text.data(), size), ToMillis(now) % 1000);
}

void LogAsJson(std::string_view logger) {
  log::SetLayout([logger](log::Level level, std::string_view text) {
    static constexpr std::array kNames = {"DEBUG", "INFO", "WARN", "ERROR"};
    const auto now = std::chrono::floor<WallTime::duration>(std::chrono::system_clock::now());
    view::JsonWriter json;
    json.BeginObject().Key("ts").String(Timestamp(now));
    json.Key("level").String(kNames.at(static_cast<size_t>(level)));
    json.Key("msg").String(text).Key("logger").String(logger);
    return json.EndObject().Take();
  });
}

}  // namespace kindling::cmd
