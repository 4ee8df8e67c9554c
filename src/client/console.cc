#include "kindling/client/console.h"

#include <algorithm>
#include <array>
#include <clocale>
#include <cwchar>
#include <utility>

namespace kindling::client {
namespace {

constexpr std::string_view kEllipsis = "...";

bool ChangesDirection(wchar_t c) {
  return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

// Removes the first character from `text`, which is not empty.
Glyphs TakeGlyph(std::string_view& text) {
  const auto byte = static_cast<unsigned char>(text.front());
  size_t length = 1;
  int width = byte >= 0x20 && byte < 0x7F ? 1 : -1;
  if (byte >= 0x80) {
    static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous = uselocale(kUtf8);
    wchar_t c = 0;
    std::mbstate_t state{};
    const size_t decoded = std::mbrtowc(&c, text.data(), text.size(), &state);
    if (decoded <= text.size() && !ChangesDirection(c)) width = wcwidth(c);
    if (width >= 0) length = decoded;
    uselocale(previous);
  }
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  if (width >= 0) return {std::string(taken), static_cast<size_t>(width)};
  if (byte == '\n') return {"\\n", 2};
  if (byte == '\t') return {"\\t", 2};
  return {fmt::format("\\x{:02X}", byte), 4};
}

}  // namespace

Glyphs ToGlyphs(std::string_view text, size_t max_width) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
  if (text.size() <= max_width && std::ranges::all_of(text, is_plain)) {
    return {std::string(text), text.size()};
  }
  Glyphs all;
  size_t fitting_bytes = 0;  // of the longest start that leaves room for the ellipsis
  size_t fitting_width = 0;
  while (!text.empty()) {
    const Glyphs glyph = TakeGlyph(text);
    all.text += glyph.text;
    all.width += glyph.width;
    if (all.width > max_width) {
      all.text.resize(fitting_bytes);
      return {all.text.append(kEllipsis), fitting_width + kEllipsis.size()};
    }
    if (all.width + kEllipsis.size() <= max_width) {
      fitting_bytes = all.text.size();
      fitting_width = all.width;
    }
  }
  return all;
}

void Console::Note(std::string_view line, Colour colour) {
  WriteNote(Paint(Stream::kErr, ToGlyphs(line).text, colour));
}

void Console::Warn(std::string_view line) {
  WriteNote(Paint(Stream::kErr, "Warning: ", Colour::kYellow) + ToGlyphs(line).text);
}

void Console::Complain(const Error& error) {
  ReleaseNotes();
  WriteNote(Paint(Stream::kErr, "Error: ", Colour::kRed) + ToGlyphs(error.message).text);
}

void Console::ReleaseNotes(std::string_view first_line) {
  const std::string held = std::exchange(held_, std::nullopt).value_or("");
  if (!first_line.empty()) Note(first_line);
  if (!held.empty()) (void)Write(Stream::kErr, held);
}

void Console::WriteNote(const std::string& line) {
  if (held_) {
    held_->append(line).push_back('\n');
  } else {
    (void)Write(Stream::kErr, line + '\n');  // there is nowhere left to report a failure
  }
}

std::string Console::Paint(Stream stream, std::string_view text, Colour colour) const {
  static constexpr std::array kCodes = {0, 1, 2, 31, 32, 33};
  if (colour == Colour::kPlain || !traits(stream).colour) return std::string(text);
  return fmt::format("\x1B[{}m{}\x1B[0m", kCodes.at(static_cast<size_t>(colour)), text);
}

}  // namespace kindling::client
