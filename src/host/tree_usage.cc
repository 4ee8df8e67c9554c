#include "kindling/host/tree_usage.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "host/files.h"
#include "kindling/base/text.h"
#include "kindling/shim/process_table.h"

namespace kindling::host {
namespace {

// From a line such as "VmRSS:   1234 kB".
int64_t BytesOf(std::string_view status, std::string_view label) {
  const size_t start = status.find(label);
  if (start == std::string_view::npos) return 0;
  const std::string_view rest = status.substr(start + label.size());
  const std::string_view digits = Trim(rest.substr(0, rest.find("kB")));
  return Kibibytes(ParseInteger(digits, 0, INT64_MAX).value_or(0)).bytes;
}

}  // namespace

runtime::TreeUsages MeasureTrees(const std::set<int>& roots) {
  const auto is_root = [&roots](const shim::ProcessEntry& entry) {
    return roots.contains(entry.pid);
  };
  runtime::TreeUsages trees;
  std::map<int, int> root_of;
  // A parent comes before its children.
  for (const shim::ProcessEntry& entry : shim::FindProcessTrees(is_root)) {
    const int root = root_of[entry.pid] = is_root(entry) ? entry.pid : root_of.at(entry.parent);
    const auto status = ReadWholeFile(fmt::format("/proc/{}/status", entry.pid));
    if (!status) continue;
    runtime::TreeUsage& tree = trees[root];
    tree.cpu += std::chrono::milliseconds(entry.cpu_ticks * 1000 / sysconf(_SC_CLK_TCK));
    tree.memory.bytes += BytesOf(*status, "\nVmRSS:");
    tree.peak_memory.bytes += BytesOf(*status, "\nVmHWM:");
  }
  return trees;
}

}  // namespace kindling::host
