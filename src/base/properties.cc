#include "kindling/base/properties.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <memory>
#include <optional>

#include "kindling/base/own_properties.h"
#include "kindling/base/text.h"

namespace kindling {
namespace {

constexpr size_t kLargestFile = size_t{1} << 20;
constexpr std::string_view kPrefix = "spark.";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// What Notepad's "Unicode" and Windows PowerShell's ">" write. It starts with a byte order mark.
Result<std::string> FromUtf16(std::string text) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) return FailWithErrno("UTF-16", errno);
  std::string utf8(2 * text.size(), '\0');
  char* in = text.data();
  char* out = utf8.data();
  size_t in_left = text.size();
  size_t out_left = utf8.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) return Fail(ErrorCode::kInvalid, "it is damaged UTF-16; save it as UTF-8");
  utf8.resize(utf8.size() - out_left);
  return utf8;
}

// Takes one line off `text`, whichever way it ends.
std::string_view TakeLine(std::string_view& text) {
  const size_t end = std::min(text.find_first_of("\r\n"), text.size());
  std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  // Not only on the first line: files get concatenated.
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return Trim(line);
}

bool IsContinued(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

void AppendUtf8(std::string& text, uint32_t code) {
  static constexpr std::array<uint32_t, 4> kLeads = {0x00, 0xC0, 0xE0, 0xF0};
  const int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>(kLeads.at(trailing) | (code >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
  }
}

// Takes "\uXXXX" off the front of `text`.
std::optional<uint32_t> TakeCodeUnit(std::string_view& text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  uint32_t unit = 0;
  if (std::from_chars(&text[2], text.data() + 6, unit, 16).ptr != text.data() + 6) return {};
  text.remove_prefix(6);
  return unit;
}

Result<std::string> Unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    if (text.starts_with("\\u")) {
      std::optional<uint32_t> code = TakeCodeUnit(text);
      if (code && *code >= 0xD800 && *code < 0xDC00) {
        const uint32_t low = TakeCodeUnit(text).value_or(0);
        code = 0x10000 + ((*code - 0xD800) << 10) + (low - 0xDC00);
        if (low < 0xDC00 || low > 0xDFFF) code.reset();
      }
      if (!code) return Fail(ErrorCode::kInvalid, R"(bad \u escape; write a backslash as \\)");
      AppendUtf8(plain, *code);
    } else if (text.front() == '\\' && text.size() > 1) {
      const size_t control = std::string_view("tnrf").find(text[1]);
      plain += control == std::string_view::npos ? text[1] : "\t\n\r\f"[control];
      text.remove_prefix(2);
    } else {
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

enum class OtherKeys : uint8_t { kIgnored, kRefused };

Result<> ParseEntry(std::string_view line, OtherKeys other_keys, Properties& properties) {
  size_t end = 0;
  while (end < line.size() && !std::string_view("=: \t\f").contains(line[end])) {
    end = std::min(end + (line[end] == '\\' ? 2 : 1), line.size());
  }
  KINDLING_ASSIGN(const std::string key, Unescape(line.substr(0, end)));
  const size_t prefix = ToLower(key).find(kPrefix);
  const bool is_plain =
      std::ranges::all_of(key, [](char c) { return c > ' ' && c <= '~' && c != '"'; });
  if (prefix != std::string::npos && !is_plain) {
    return Fail(ErrorCode::kInvalid,
                "the key {} holds a quote, a no-break space or another stray character",
                Quoted(key));
  }
  if (prefix != 0 && other_keys == OtherKeys::kIgnored) return {};
  if (prefix != 0) return Fail(ErrorCode::kInvalid, "{} does not start with 'spark.'", Quoted(key));
  if (!key.starts_with(kPrefix)) {
    return Fail(ErrorCode::kInvalid,
                "Spark would ignore {}: keys start with 'spark.' in lower case", Quoted(key));
  }
  std::string_view rest = Trim(line.substr(end));
  if (rest.starts_with('=') || rest.starts_with(':')) rest.remove_prefix(1);
  KINDLING_ASSIGN(const std::string value, Unescape(Trim(rest)));
  properties[key] = value;
  return {};
}

Result<Properties> Parse(std::string_view text, OtherKeys other_keys) {
  if (text.size() > kLargestFile) return Fail(ErrorCode::kTooLarge, "it is larger than 1 MiB");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    KINDLING_ASSIGN(const std::string decoded, FromUtf16(std::string(text)));
    return Parse(decoded, other_keys);
  }
  if (text.contains('\0')) {
    return Fail(ErrorCode::kInvalid,
                "it is not text, or is UTF-16 with no byte order mark; save it as UTF-8");
  }
  Properties properties;
  for (int number = 1; !text.empty(); ++number) {
    const int first_line = number;
    std::string line(TakeLine(text));
    if (line.empty() || line.front() == '#' || line.front() == '!') continue;
    for (; IsContinued(line); ++number) {
      line.pop_back();
      line += TakeLine(text);
    }
    if (const Result<> parsed = ParseEntry(line, other_keys, properties); !parsed) {
      return Fail(fmt::format("line {}", first_line), parsed.error());
    }
  }
  return properties;
}

Result<Properties> Load(const std::string& path, OtherKeys other_keys) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return FailWithErrno(fmt::format("cannot read {}", path), errno);
  std::string text;
  std::array<char, 8192> block{};
  while (text.size() <= kLargestFile && std::feof(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) {
      return FailWithErrno(fmt::format("cannot read {}", path), errno);
    }
  }
  Result<Properties> properties = Parse(text, other_keys);
  if (!properties) return Fail(path, properties.error());
  return properties;
}

}  // namespace

std::string ValueOr(const Properties& properties, std::string_view key,
                    std::string_view otherwise) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::string(otherwise) : found->second;
}

Result<Properties> ParseProperties(std::string_view text) {
  return Parse(text, OtherKeys::kIgnored);
}

Result<Properties> LoadProperties(const std::string& path) {
  return Load(path, OtherKeys::kIgnored);
}

Result<Properties> LoadOwnProperties(const std::string& path) {
  return Load(path, OtherKeys::kRefused);
}

}  // namespace kindling
