#include "host/control_groups.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <optional>

#include "host/files.h"
#include "kindling/base/text.h"
#include "kindling/host/controllers.h"
#include "kindling/shim/folder_listing.h"

namespace kindling::host {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kJobPrefix = "kindling-job-";
constexpr std::string_view kDaemonGroup = "/kindling-daemon";
// A younger group that is empty may be another worker's, about to get its job.
constexpr time_t kSecondsUntilStale = 60;

Words Items(const std::string& path, char separator) {
  return SplitList(ReadWholeFile(path).value_or(""), separator);
}

// This process's group in the hierarchy of `controller`, or in the unified one if that is empty.
std::optional<std::string> OwnGroup(const std::string& root, std::string_view controller) {
  for (const std::string_view line : Items(root + "/proc/self/cgroup", '\n')) {
    const size_t first = line.find(':');  // ID:CONTROLLERS:PATH
    const size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    if (controller.empty() ? controllers.empty()
                           : std::ranges::contains(SplitList(controllers), controller)) {
      return std::string(line.substr(second + 1));
    }
  }
  return std::nullopt;
}

// Empty if there is none in which this process may make groups.
std::string WritableV1Group(const std::string& root, std::string_view controller) {
  for (const Hierarchy& hierarchy : FindHierarchies(root, controller)) {
    const std::string& own = hierarchy.folders.back();
    if (hierarchy.unified || !hierarchy.reaches_own_group) continue;
    // Before Linux 5.11, a subgroup could be exempt from its parent's memory limit.
    if (Items(own + "/memory.use_hierarchy", '\n') == Words{"0"}) continue;
    if (access(own.c_str(), W_OK) == 0) return own;
  }
  return {};
}

bool IsRootGroup(const std::string& group) {
  return access((group + "/cgroup.type").c_str(), F_OK) != 0;
}

Result<> Vacate(const std::string& group) {
  const Words members = Items(group + "/cgroup.procs", '\n');
  if (IsRootGroup(group) || members.empty()) return {};
  if (group.ends_with(".service")) {
    // systemd could not put the next worker there while jobs ran.
    return Fail(ErrorCode::kInUse, "its unit needs Delegate=yes and DelegateSubgroup={}",
                kDaemonGroup.substr(1));
  }
  const std::string self = std::to_string(getpid());
  if (members != Words{self}) {
    return Fail(ErrorCode::kInUse, "it shares {} with other processes", group);
  }
  const std::string leaf = group + std::string(kDaemonGroup);
  KINDLING_TRY(MakeFolder(leaf, 0755));
  return WriteWholeFile(leaf + "/cgroup.procs", self);
}

Result<shim::Isolation> FindUnified(const std::string& root) {
  const std::vector<Hierarchy> mounts = FindHierarchies(root, "");
  const auto mount = std::ranges::find_if(mounts, &Hierarchy::reaches_own_group);
  std::string group = mount == mounts.end() ? "" : mount->folders.back();
  if (group.ends_with(kDaemonGroup)) group.resize(group.size() - kDaemonGroup.size());
  const Words offered = group.empty() ? Words() : Items(group + "/cgroup.controllers", ' ');
  const bool cpu = std::ranges::contains(offered, "cpu");
  const bool memory = std::ranges::contains(offered, "memory");
  if (!cpu && !memory) {
    return Fail(ErrorCode::kNotFound, "it has no cpu or memory controller that it may write to");
  }
  if (access(group.c_str(), W_OK) != 0) return FailWithErrno(group, errno);
  return shim::Isolation{.cpu = cpu ? group : "",
                         .cpu_accounting = group,
                         .memory = memory ? group : "",
                         .unified = true};
}

Result<shim::Isolation> OpenUnified(const std::string& root) {
  KINDLING_ASSIGN(shim::Isolation parents, FindUnified(root));
  const std::string& group = parents.cpu_accounting;
  const bool cpu = !parents.cpu.empty();
  const bool memory = !parents.memory.empty();
  KINDLING_TRY(Vacate(group));
  KINDLING_TRY(
      WriteWholeFile(group + "/cgroup.subtree_control",
                     Trim(fmt::format("{} {}", cpu ? "+cpu" : "", memory ? "+memory" : ""))));
  return parents;
}

// The kernel refuses to remove a group that holds a process.
void RemoveStaleGroups(const std::string& parent) {
  for (const std::string& name : shim::ListFolder(parent)) {
    if (!name.starts_with(kJobPrefix)) continue;
    const std::string folder = fmt::format("{}/{}", parent, name);
    struct stat facts{};
    if (stat(folder.c_str(), &facts) != 0) continue;
    if (facts.st_mtime < std::time(nullptr) - kSecondsUntilStale) rmdir(folder.c_str());
  }
}

}  // namespace

std::vector<Hierarchy> FindHierarchies(const std::string& root, std::string_view controller) {
  std::vector<Hierarchy> found;
  for (const std::string& line : Items(root + "/proc/self/mountinfo", '\n')) {
    const Words fields =
        SplitList(line, ' ');  // 3: its root, 4: where; after "-": type, _, options
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) continue;
    const bool unified = dash[1] == "cgroup2";
    if (!unified &&
        (dash[1] != "cgroup" || !std::ranges::contains(SplitList(dash[3]), controller))) {
      continue;
    }
    const std::optional<std::string> group = OwnGroup(root, unified ? "" : controller);
    const std::string shown = fields[3] == "/" ? "" : fields[3];
    Hierarchy& hierarchy = found.emplace_back(Hierarchy{unified, {root + fields[4]}});
    // A group outside our cgroup namespace is shown as "/../NAME".
    if (!group || !(*group + "/").starts_with(shown + "/") || group->starts_with("/..")) continue;
    hierarchy.reaches_own_group = true;
    for (const std::string& name : SplitList(group->substr(shown.size()), '/')) {
      hierarchy.folders.push_back(fmt::format("{}/{}", hierarchy.folders.back(), name));
    }
  }
  return found;
}

Result<Controllers> FindControllers(const std::string& root) {
  const Controllers legacy{.cpu = !WritableV1Group(root, "cpu").empty(),
                           .memory = !WritableV1Group(root, "memory").empty()};
  if (legacy.cpu || legacy.memory) return legacy;
  KINDLING_ASSIGN(const shim::Isolation parents, FindUnified(root));
  if (!IsRootGroup(parents.cpu_accounting)) {
    return Fail(ErrorCode::kInUse, "it would share {} with the shell that starts it",
                parents.cpu_accounting);
  }
  return Controllers{.cpu = !parents.cpu.empty(), .memory = !parents.memory.empty()};
}

Result<ControlGroups> ControlGroups::Open(const std::string& root) {
  ControlGroups groups;
  shim::Isolation& parents = groups.parents_;
  parents = {.cpu = WritableV1Group(root, "cpu"),
             .cpu_accounting = WritableV1Group(root, "cpuacct"),
             .memory = WritableV1Group(root, "memory")};
  if (parents.cpu.empty() && parents.memory.empty()) {
    KINDLING_ASSIGN(parents, OpenUnified(root));
  }
  for (const std::string& parent : {parents.cpu, parents.cpu_accounting, parents.memory}) {
    if (!parent.empty()) RemoveStaleGroups(parent);
  }
  return groups;
}

shim::Isolation ControlGroups::FoldersOf(const std::string& tag) const {
  shim::Isolation isolation = parents_;
  for (std::string* folder : {&isolation.cpu, &isolation.cpu_accounting, &isolation.memory}) {
    if (!folder->empty()) *folder += fmt::format("/{}{}", kJobPrefix, tag);
  }
  return isolation;
}

std::vector<std::string> ControlGroups::ListFoldersOf(const std::string& tag) const {
  const shim::Isolation isolation = FoldersOf(tag);
  Words folders = {isolation.cpu, isolation.cpu_accounting, isolation.memory};
  std::erase(folders, "");
  return folders;
}

bool ControlGroups::Remove(const std::string& tag) const {
  bool busy = false;
  for (const std::string& folder : ListFoldersOf(tag)) {
    if (rmdir(folder.c_str()) != 0 && errno == EBUSY) busy = true;
  }
  return !busy;
}

}  // namespace kindling::host
