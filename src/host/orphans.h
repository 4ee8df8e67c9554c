#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace kindling::host {

// Marks a job's processes, so that they can be found once no shim holds them together.
inline constexpr std::string_view kTagVariable = "KINDLING_PROCESS_TAG";

// The search for what a killed shim has left.
struct OrphanHunt {
  std::string tag;
  std::set<pid_t> sessions;         // known to be the job's; grows with each round
  std::vector<std::string> groups;  // the folders of its control groups
  int quiet_rounds = 0;             // in a row, that found nothing alive
};

// One round: kills each process that has the tag or is in one of the sessions or groups, and its
// descendants. Blocks.
OrphanHunt KillOrphans(OrphanHunt hunt);

}  // namespace kindling::host
