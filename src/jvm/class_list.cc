#include "jvm/class_list.h"

#include <algorithm>
#include <cctype>
#include <optional>

namespace kindling::jvm {
namespace {

constexpr size_t kLongestLine = 2000;  // the JVM gives up at 4,096

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.contains(c);
  });
}

// The part of a line to keep, or nothing. A line with "source:" names a jar to read the class from,
// and so must never pass. No colon does.
std::string_view Vetted(std::string_view line) {
  if (line.size() > kLongestLine) return {};
  // These name call sites and shapes of method handles, for which the JDK generates the code.
  for (const std::string_view tag : {"@lambda-proxy ", "@lambda-form-invoker "}) {
    if (!line.starts_with(tag)) continue;
    return IsMadeOf(line.substr(tag.size()), "/$_.;()[]<> ") ? line : "";
  }
  constexpr std::string_view kId = " id: ";  // numbers from one run mean nothing in another
  if (const size_t at = line.find(kId); at != std::string_view::npos) {
    if (!IsMadeOf(line.substr(at + kId.size()), "")) return {};
    line = line.substr(0, at);
  }
  return IsMadeOf(line, "/$_") && !line.starts_with('/') ? line : "";
}

// The name in a line of -Xlog:class+load, unless the class is generated or the job's own.
std::optional<std::string> NameInLogLine(std::string_view line) {
  constexpr std::string_view kSource = " source: ";
  const size_t at = line.find(kSource);
  if (at == std::string_view::npos || at != line.find(' ')) return std::nullopt;
  const std::string_view source = line.substr(at + kSource.size());
  const bool is_sparks = source.starts_with("file:") && source.contains("/jars/");
  if (!is_sparks && !source.starts_with("jrt:") && source != "shared objects file")
    return std::nullopt;
  std::string name(line.substr(0, at));
  std::ranges::replace(name, '.', '/');
  return name;
}

}  // namespace

void ClassList::Add(std::string_view recorded) {
  // A JVM that was killed may leave half a line at the end.
  for (size_t end = recorded.find('\n'); end != std::string_view::npos; end = recorded.find('\n')) {
    const std::optional<std::string> logged = NameInLogLine(recorded.substr(0, end));
    const std::string_view line = Vetted(logged ? *logged : recorded.substr(0, end));
    recorded.remove_prefix(end + 1);
    if (lines_.size() == kMostLines || bytes_ + line.size() + 1 > kMostBytes) return;
    if (line.empty() || !known_.emplace(line).second) continue;
    lines_.emplace_back(line);
    bytes_ += line.size() + 1;
  }
}

std::string ClassList::Text(size_t line_count) const {
  std::string text;
  for (size_t index = 0; index < std::min(line_count, lines_.size()); ++index) {
    text.append(lines_[index]).push_back('\n');
  }
  return text;
}

}  // namespace kindling::jvm
