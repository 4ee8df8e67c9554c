#include "kindling/view/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace kindling::view {
namespace {

constexpr std::array<bool, 256> kNeedsNoEscape = [] {
  std::array<bool, 256> table{};
  for (size_t byte = 0x20; byte < 0x7F; ++byte) table[byte] = byte != '"' && byte != '\\';
  return table;
}();

bool NeedsNoEscape(char c) { return kNeedsNoEscape[static_cast<unsigned char>(c)]; }

// Copies one word, and returns non-zero if any of its bytes needs an escape or is not ASCII.
template <class Word>
Word CopyWord(const char* from, char* to) {
  constexpr Word kOnes = static_cast<Word>(~Word{0}) / 0xFF;
  Word word = 0;
  std::memcpy(&word, from, sizeof word);
  std::memcpy(to, &word, sizeof word);
  // Of a byte below 0x80, each of these sets the top bit only if it is out of range or the one
  // named.
  const Word marks = (word - kOnes * 0x20) | (word + kOnes) | ((word ^ kOnes * '"') - kOnes) |
                     ((word ^ kOnes * '\\') - kOnes);
  return (word | marks) & kOnes * 0x80;
}

// The last word overlaps the one before it. `text` holds at least one.
template <class Word>
bool CopyWords(std::string_view text, char* to) {
  const size_t last = text.size() - sizeof(Word);
  Word marks = CopyWord<Word>(text.data() + last, to + last);
  for (size_t at = 0; at < last; at += sizeof(Word)) {
    marks |= CopyWord<Word>(text.data() + at, to + at);
  }
  return marks == 0;
}

// Returns whether the copy needs no escape. Most texts are too short to repay a call of memcpy.
bool CopyIfPlain(std::string_view text, char* to) {
  if (text.size() >= sizeof(uint64_t)) return CopyWords<uint64_t>(text, to);
  if (text.size() >= sizeof(uint32_t)) return CopyWords<uint32_t>(text, to);
  return std::ranges::all_of(text, [&](char c) { return NeedsNoEscape(*to++ = c); });
}

// The length of the well-formed character of two bytes or more that starts `text`, or zero.
size_t CharacterLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = size_t{2} + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  if (text.size() < length) return 0;
  if (!std::ranges::all_of(text.substr(1, length - 1), [](char c) { return (c & 0xC0) == 0x80; })) {
    return 0;
  }
  // Overlong forms, surrogates and what lies past U+10FFFF (Unicode, table 3-7).
  const auto second = static_cast<unsigned char>(text[1]);
  const bool excluded = (lead == 0xE0 && second < 0xA0) || (lead == 0xED && second > 0x9F) ||
                        (lead == 0xF0 && second < 0x90) || (lead == 0xF4 && second > 0x8F);
  return excluded ? 0 : length;
}

}  // namespace

[[gnu::always_inline]] inline char* JsonWriter::Extend(size_t count) {
  if (buffer_.size() - size_ < count) [[unlikely]] {
    buffer_.resize(std::max({size_t{256}, 2 * size_, size_ + count}));
  }
  size_ += count;
  return buffer_.data() + size_ - count;
}

// Once inlined, a literal is a store or two.
[[gnu::always_inline]] inline void JsonWriter::Append(std::string_view text) {
  if (!text.empty()) std::memcpy(Extend(text.size()), text.data(), text.size());
}

JsonWriter& JsonWriter::BeginObject() {
  BeginValue();
  Append("{");
  ++open_objects_;
  place_ = Place::kAfterOpening;
  return *this;
}

JsonWriter& JsonWriter::EndObject() {
  --open_objects_;
  if (layout_ == Layout::kSpark && place_ == Place::kAfterOpening) {
    Append(" ");
  } else {
    BreakLine();
  }
  Append("}");
  place_ = Place::kAfterValue;
  return *this;
}

JsonWriter& JsonWriter::BeginArray() {
  BeginValue();
  Append("[");
  place_ = Place::kAfterOpening;
  return *this;
}

JsonWriter& JsonWriter::EndArray() {
  if (layout_ == Layout::kSpark) Append(" ");
  Append("]");
  place_ = Place::kAfterValue;
  return *this;
}

JsonWriter& JsonWriter::Key(std::string_view key) {
  if (place_ == Place::kAfterValue) Append(",");
  BreakLine();
  AppendQuoted(key);
  if (layout_ == Layout::kSpark) {
    Append(" : ");
  } else {
    Append(":");
  }
  place_ = Place::kValueDue;
  return *this;
}

JsonWriter& JsonWriter::String(std::string_view text) {
  BeginValue();
  AppendQuoted(text);
  return *this;
}

JsonWriter& JsonWriter::Integer(int64_t number) {
  const fmt::format_int digits(number);
  return Raw({digits.data(), digits.size()});
}

JsonWriter& JsonWriter::Boolean(bool value) { return Raw(value ? "true" : "false"); }

JsonWriter& JsonWriter::Null() { return Raw("null"); }

JsonWriter& JsonWriter::Raw(std::string_view value) {
  BeginValue();
  Append(value);
  return *this;
}

JsonWriter& JsonWriter::StringOrNull(std::string_view text) {
  return text.empty() ? Null() : String(text);
}

JsonWriter& JsonWriter::IntegerOrNull(std::optional<int64_t> number) {
  return number ? Integer(*number) : Null();
}

std::string JsonWriter::Take() { return buffer_.substr(0, std::exchange(size_, 0)); }

void JsonWriter::BeginValue() {
  if (place_ == Place::kAfterValue) Append(",");
  if (layout_ == Layout::kSpark && place_ != Place::kValueDue) Append(" ");
  place_ = Place::kAfterValue;
}

void JsonWriter::BreakLine() {
  if (layout_ == Layout::kCompact) return;
  // Writing too much at a fixed size, and taking some back, is quicker than a loop.
  constexpr std::string_view kIndented = "\n               ";
  const size_t levels = std::min(open_objects_, kIndented.size() / 2 - 1);
  Append(kIndented);
  size_ -= kIndented.size() - 1 - (2 * levels);
  for (size_t level = levels; level < open_objects_; ++level) Append("  ");
}

void JsonWriter::AppendQuoted(std::string_view text) {
  char* out = Extend(text.size() + 2);
  *out++ = '"';
  out[text.size()] = '"';
  if (CopyIfPlain(text, out)) return;
  size_ -= text.size() + 1;
  AppendEscaped(text);
  Append("\"");
}

void JsonWriter::AppendEscaped(std::string_view text) {
  constexpr std::string_view kShort = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  for (size_t length = 0; !text.empty(); text.remove_prefix(std::max<size_t>(length, 1))) {
    const char c = text.front();
    length = NeedsNoEscape(c) ? 1 : CharacterLength(text);
    if (length > 0) {
      Append(text.substr(0, length));
    } else if (const size_t index = kShort.find(c); index != std::string_view::npos) {
      Append("\\");
      Append(kLetters.substr(index, 1));
    } else if (static_cast<unsigned char>(c) < 0x80) {
      Append(fmt::format("\\u{:04X}", static_cast<int>(c)));
    } else {
      Append("\xEF\xBF\xBD");
    }
  }
}

}  // namespace kindling::view
