#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kindling/base/result.h"
#include "kindling/shim/protocol.h"

// This process's place among the machine's control groups. `root` is put before /proc and /sys.
namespace kindling::host {

struct Hierarchy {
  bool unified = false;              // cgroup v2
  std::vector<std::string> folders;  // from the mount point down towards this process's group
  bool reaches_own_group = false;    // the last folder is that group
};

// The mounts of cgroup v2, and those of v1 that have `controller`.
std::vector<Hierarchy> FindHierarchies(const std::string& root, std::string_view controller);

// Where the groups of jobs go: always beneath the group in which the worker was started.
class ControlGroups {
 public:
  ControlGroups() = default;  // nowhere

  // The error says why no group can be made. In v2 a group holds either processes or controlled
  // groups, so this may move the worker into a subgroup. Removes the groups that dead shims left.
  static Result<ControlGroups> Open(const std::string& root);

  bool has_memory_controller() const { return !parents_.memory.empty(); }

  // The folders for the process with this tag, which its shim makes and removes.
  shim::Isolation FoldersOf(const std::string& tag) const;
  // These are for a process whose shim was killed. Remove is false while a group is still in use.
  std::vector<std::string> ListFoldersOf(const std::string& tag) const;
  bool Remove(const std::string& tag) const;

 private:
  shim::Isolation parents_;
};

}  // namespace kindling::host
