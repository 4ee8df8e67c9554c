#include "kindling/host/capacity.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <string_view>

#include "host/control_groups.h"
#include "host/files.h"
#include "kindling/base/text.h"
#include "kindling/base/units.h"

namespace kindling::host {
namespace {

using Words = std::vector<std::string>;

constexpr int64_t kReservedMebibytes = 1024;

// The positive number that is word `index` of a file. "max" and -1 mean no limit.
std::optional<int64_t> NumberIn(const std::string& path, size_t index = 0) {
  const Words words = SplitList(ReadWholeFile(path).value_or(""), ' ');
  if (index >= words.size()) return std::nullopt;
  const auto number = ParseInteger(words[index], 1, std::numeric_limits<int64_t>::max());
  return number ? std::optional(*number) : std::nullopt;
}

// The folders of every visible group that can limit this process, in cgroup v1 and v2.
Words GroupFolders(const std::string& root, std::string_view controller) {
  Words folders;
  for (const Hierarchy& hierarchy : FindHierarchies(root, controller)) {
    folders.append_range(hierarchy.folders);
  }
  return folders;
}

void Limit(Amount& amount, int64_t limit, std::string source) {
  if (limit < amount.value) amount = {limit, std::move(source)};
}

}  // namespace

Amount DetectCores(const std::string& root) {
  Amount cores{sysconf(_SC_NPROCESSORS_ONLN), "the host's processors"};
  std::array<cpu_set_t, 16> allowed{};  // room for 16,384
  if (sched_getaffinity(0, sizeof allowed, allowed.data()) == 0) {
    Limit(cores, CPU_COUNT_S(sizeof allowed, allowed.data()), "the CPU affinity");
  }
  for (const std::string& folder : GroupFolders(root, "cpu")) {
    const auto apply = [&](const std::string& quota_file, std::optional<int64_t> period) {
      const auto quota = NumberIn(quota_file);
      if (quota && period) Limit(cores, ((*quota - 1) / *period) + 1, "the quota in " + quota_file);
    };
    apply(folder + "/cpu.max", NumberIn(folder + "/cpu.max", 1));
    apply(folder + "/cpu.cfs_quota_us", NumberIn(folder + "/cpu.cfs_period_us"));
  }
  return cores;
}

Amount DetectMemory(const std::string& root) {
  Amount bytes{sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), "the host's memory"};
  for (const std::string& folder : GroupFolders(root, "memory")) {
    for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
      const std::string file = folder + name;
      if (const auto limit = NumberIn(file)) Limit(bytes, *limit, "the limit in " + file);
    }
  }
  const int64_t total = ByteCount{bytes.value}.mebibytes();
  const int64_t offered = std::min(total, std::max(total - kReservedMebibytes, kReservedMebibytes));
  return {offered, fmt::format("{}, {} MiB, less {} MiB for the system", bytes.source, total,
                               total - offered)};
}

}  // namespace kindling::host
