#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <vector>

namespace kindling::shim {

struct ProcessEntry {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t session = 0;
  int64_t cpu_ticks = 0;  // its own, and those of the children that it has waited for
  bool dead = false;      // no thread is left, and only its parent's wait is due
};

// The processes in /proc that `is_root` selects, and all their descendants.
std::vector<ProcessEntry> FindProcessTrees(const std::function<bool(const ProcessEntry&)>& is_root);

}  // namespace kindling::shim
