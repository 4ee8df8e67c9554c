#include "host/orphans.h"

#include <csignal>

#include "host/files.h"
#include "kindling/base/text.h"
#include "kindling/shim/process_table.h"

namespace kindling::host {

OrphanHunt KillOrphans(OrphanHunt hunt) {
  const std::string variable = fmt::format("{}={}", kTagVariable, hunt.tag) + '\0';
  std::set<std::string> members;
  for (const std::string& group : hunt.groups) {
    const auto pids = SplitList(ReadWholeFile(group + "/cgroup.procs").value_or(""), '\n');
    members.insert(pids.begin(), pids.end());
  }
  const auto is_orphan = [&](const shim::ProcessEntry& entry) {
    if (hunt.sessions.contains(entry.session)) return true;
    if (members.contains(std::to_string(entry.pid))) return true;
    const auto environment = ReadWholeFile(fmt::format("/proc/{}/environ", entry.pid));
    return environment && environment->contains(variable);
  };
  ++hunt.quiet_rounds;
  for (const shim::ProcessEntry& entry : shim::FindProcessTrees(is_orphan)) {
    if (entry.dead || kill(entry.pid, SIGKILL) != 0) continue;
    hunt.quiet_rounds = 0;
    // A process can only leave its session for a new one, so none of these is anyone else's.
    if (entry.session > 1) hunt.sessions.insert(entry.session);
  }
  return hunt;
}

}  // namespace kindling::host
