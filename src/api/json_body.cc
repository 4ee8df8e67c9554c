#include "api/json_body.h"

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <utility>

#include "kindling/base/text.h"

namespace kindling::api {

constexpr size_t kMostValues = 400'000;  // as each takes up to fifty times its bytes in the body
constexpr size_t kMostItems = 100'000;   // of one array or object

// Boost.JSON's event handler. Its tree would turn the version 1.10 into the number 1.1.
class JsonBody::Collector {
 public:
  using Code = boost::json::error_code;
  using Text = boost::json::string_view;

  // NOLINTBEGIN(readability-identifier-naming): Boost's names
  static constexpr size_t max_object_size = kMostItems;
  static constexpr size_t max_array_size = kMostItems;
  static constexpr size_t max_key_size = SIZE_MAX;
  static constexpr size_t max_string_size = SIZE_MAX;
  // NOLINTEND(readability-identifier-naming)

  static bool on_document_begin(Code& /*code*/) { return true; }
  static bool on_document_end(Code& /*code*/) { return true; }
  static bool on_comment_part(Text /*text*/, Code& /*code*/) { return true; }
  static bool on_comment(Text /*text*/, Code& /*code*/) { return true; }

  bool on_object_begin(Code& /*code*/) { return Open(Kind::kMap); }
  bool on_array_begin(Code& /*code*/) { return Open(Kind::kList); }
  bool on_object_end(size_t /*size*/, Code& /*code*/) { return Close(); }
  bool on_array_end(size_t /*size*/, Code& /*code*/) { return Close(); }

  bool on_key_part(Text text, size_t /*size*/, Code& /*code*/) { return Append(name_, text); }
  bool on_key(Text text, size_t /*size*/, Code& /*code*/) { return Append(name_, text); }
  bool on_string_part(Text text, size_t /*size*/, Code& /*code*/) { return Append(text_, text); }
  bool on_number_part(Text text, Code& /*code*/) { return Append(text_, text); }

  bool on_string(Text text, size_t /*size*/, Code& /*code*/) { return Add(Kind::kString, text); }
  bool on_int64(int64_t /*number*/, Text text, Code& /*code*/) { return Add(Kind::kLiteral, text); }
  bool on_uint64(uint64_t /*number*/, Text text, Code& /*code*/) {
    return Add(Kind::kLiteral, text);
  }
  bool on_double(double /*number*/, Text text, Code& /*code*/) { return Add(Kind::kLiteral, text); }
  bool on_bool(bool flag, Code& /*code*/) { return Add(Kind::kLiteral, flag ? "true" : "false"); }
  bool on_null(Code& /*code*/) { return Add(Kind::kNull, {}); }

  Value root;
  size_t count = 0;  // of values; past the limit they are no longer kept

 private:
  static bool Append(std::string& whole, Text part) {
    whole.append(part.data(), part.size());
    return true;
  }

  bool Add(Kind kind, Text last_part) {
    Append(text_, last_part);
    Value value{std::exchange(name_, {}), kind, std::exchange(text_, {})};
    if (++count > kMostValues) return true;
    if (depth_ == 0) {
      root = std::move(value);
    } else if (depth_ <= 2) {
      (depth_ == 1 ? root : root.items.back()).items.push_back(std::move(value));
    }
    return true;
  }

  bool Open(Kind kind) {
    Add(kind, {});
    ++depth_;
    return true;
  }

  bool Close() {
    --depth_;
    return true;
  }

  int depth_ = 0;
  std::string name_;
  std::string text_;
};

Result<JsonBody> JsonBody::Parse(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (Trim(text).empty()) return Fail(ErrorCode::kInvalid, "the body is empty");
  if (text.substr(0, 4).contains('\0')) {
    return Fail(ErrorCode::kInvalid, "the body looks like UTF-16: send JSON as UTF-8");
  }

  boost::json::basic_parser<Collector> parser{boost::json::parse_options()};
  boost::json::error_code code;
  const size_t parsed = parser.write_some(false, text.data(), text.size(), code);
  if (code == boost::json::error::array_too_large || code == boost::json::error::object_too_large) {
    return Fail(ErrorCode::kInvalid, "an array or object in the body holds over {} values",
                kMostItems);
  }
  if (code || parsed < text.size()) {
    return Fail(ErrorCode::kInvalid, "the body is not valid JSON in UTF-8: {} on line {}",
                code ? code.message() : "extra text",
                std::ranges::count(text.substr(0, parsed), '\n') + 1);
  }
  if (parser.handler().count > kMostValues) {
    return Fail(ErrorCode::kTooLarge, "the body holds over {} values", kMostValues);
  }
  Value& root = parser.handler().root;
  if (root.kind != Kind::kMap) return Fail(ErrorCode::kInvalid, "the body must be a JSON object");
  JsonBody body;
  body.members_ = std::move(root.items);
  return body;
}

Result<std::optional<JsonBody::Value>> JsonBody::Take(std::string_view name, Kind kind,
                                                      std::string_view expected) {
  const auto last = std::ranges::find(members_.rbegin(), members_.rend(), name, &Value::name);
  if (last == members_.rend()) return std::nullopt;
  Value value = std::exchange(*last, {.name = std::string(name)});
  std::erase_if(members_, [&](const Value& member) { return member.name == name; });
  if (value.kind == Kind::kNull) return std::nullopt;
  if (value.kind != kind) return Fail(ErrorCode::kInvalid, "{} must be {}", name, expected);

  for (size_t i = 0; i < value.items.size(); ++i) {
    const Value& item = value.items[i];
    if (item.kind == Kind::kString || item.kind == Kind::kLiteral) continue;
    return Fail(ErrorCode::kInvalid, "{}[{}] must be a string{}", name,
                kind == Kind::kMap ? Quoted(item.name) : std::to_string(i),
                item.kind == Kind::kNull ? ", not null" : "");
  }
  return value;
}

Result<std::optional<std::string>> JsonBody::TakeString(std::string_view name) {
  KINDLING_ASSIGN(auto value, Take(name, Kind::kString, "a string"));
  if (!value) return std::nullopt;
  return std::move(value->text);
}

Result<std::optional<std::vector<std::string>>> JsonBody::TakeList(std::string_view name) {
  KINDLING_ASSIGN(auto value, Take(name, Kind::kList, "an array of strings"));
  if (!value) return std::nullopt;
  std::vector<std::string> list;
  list.reserve(value->items.size());
  for (Value& item : value->items) list.push_back(std::move(item.text));
  return list;
}

Result<std::optional<Properties>> JsonBody::TakeMap(std::string_view name) {
  KINDLING_ASSIGN(auto value, Take(name, Kind::kMap, "an object of strings"));
  if (!value) return std::nullopt;
  Properties map;
  for (Value& item : value->items) map.insert_or_assign(std::move(item.name), std::move(item.text));
  return map;
}

std::vector<std::string> JsonBody::Names() const {
  std::vector<std::string> names;
  names.reserve(members_.size());
  for (const Value& member : members_) names.push_back(member.name);
  return names;
}

}  // namespace kindling::api
