#include "kindling/base/java_files.h"

#include <string_view>

namespace kindling {
namespace {

std::string Escaped(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    const bool is_special = static_cast<unsigned char>(c) <= ' ' || special.contains(c);
    escaped += is_special ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

}  // namespace

std::string ArgumentFileText(std::span<const std::string> words) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t\f";
  constexpr std::string_view kEscapes = "\"\\nrtf";
  std::string text;
  for (const std::string& word : words) {
    text += '"';
    for (const char c : word) {
      const size_t special = kSpecial.find(c);
      if (special != std::string_view::npos) text += '\\';
      text += special == std::string_view::npos ? c : kEscapes[special];
    }
    text += "\"\n";
  }
  return text;
}

std::string PropertyLine(std::string_view key, std::string_view value) {
  const bool starts_as_separator = value.starts_with('=') || value.starts_with(':');
  return fmt::format("{} {}\n", Escaped(key, "\\=:"),
                     Escaped(value, starts_as_separator ? "\\=:" : "\\"));
}

std::string PropertiesFileText(const Properties& properties) {
  std::string text;
  for (const auto& [key, value] : properties) text += PropertyLine(key, value);
  return text;
}

}  // namespace kindling
