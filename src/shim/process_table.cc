#include "kindling/shim/process_table.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "kindling/shim/folder_listing.h"

namespace kindling::shim {
namespace {

template <class Number = pid_t>
Number ToNumber(std::string_view text) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::optional<ProcessEntry> ReadEntry(const std::string& pid) {
  const int descriptor = open(("/proc/" + pid + "/stat").c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  std::array<char, 1024> buffer{};
  const ssize_t size = read(descriptor, buffer.data(), buffer.size());
  close(descriptor);
  if (size <= 0) return std::nullopt;

  // The command's name, in parentheses, may hold anything. Fields count from 3 after it: proc(5).
  std::string_view rest(buffer.data(), static_cast<size_t>(size));
  rest.remove_prefix(rest.rfind(')') + 1);
  std::array<std::string_view, 21> fields;
  for (size_t number = 3; number < fields.size() && !rest.empty(); ++number) {
    rest.remove_prefix(1);
    fields.at(number) = rest.substr(0, rest.find(' '));
    rest.remove_prefix(fields.at(number).size());
  }
  int64_t ticks = 0;
  for (size_t number = 14; number <= 17; ++number) ticks += ToNumber<int64_t>(fields.at(number));
  return ProcessEntry{.pid = ToNumber(pid),
                      .parent = ToNumber(fields[4]),
                      .session = ToNumber(fields[6]),
                      .cpu_ticks = ticks,
                      .dead = fields[3] == "Z" && ToNumber(fields[20]) <= 1};
}

}  // namespace

std::vector<ProcessEntry> FindProcessTrees(
    const std::function<bool(const ProcessEntry&)>& is_root) {
  std::vector<ProcessEntry> found;
  std::multimap<pid_t, ProcessEntry> others_by_parent;
  for (const std::string& name : ListFolder("/proc")) {
    const auto entry = ToNumber(name) > 0 ? ReadEntry(name) : std::nullopt;
    if (!entry) continue;
    if (is_root(*entry)) {
      found.push_back(*entry);
    } else {
      others_by_parent.emplace(entry->parent, *entry);
    }
  }
  for (size_t i = 0; i < found.size(); ++i) {
    while (auto child = others_by_parent.extract(found[i].pid)) found.push_back(child.mapped());
  }
  return found;
}

}  // namespace kindling::shim
