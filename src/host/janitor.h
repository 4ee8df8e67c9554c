#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "host/local_folder.h"
#include "kindling/host/local_machine.h"

namespace kindling::host {

// Watches the disks and Java, and deletes finished work by age and when the disk is nearly full.
// It takes one step at a time: files are claimed on the loop's thread, by a rename into the trash,
// and deleted on another. Its arguments outlive it.
class Janitor {
 public:
  Janitor(runtime::Loop& loop, runtime::Random& random, const MachineOptions& options,
          const LocalFolder& folder);

  void CleanCacheOf(runtime::FileStager& stager) { stager_ = &stager; }

  // Call it once all folders in use are held. A fault found at once is posted before this returns.
  void Start(std::function<void(const std::string&)> on_unfit);

  struct Health {
    std::string fault;    // empty if the machine is fit
    ByteCount shortfall;  // of free space in the work folder
  };

  struct Folder {
    std::string path;
    WallTime last_used;
  };

 private:
  struct Step {
    enum class Kind : uint8_t {
      kExpireCache,
      kExpire,
      kShrinkCache,
      kKeepOnlyLogs,
      kDropArchives,
      kEvict
    };

    Kind kind;
    Folder folder;
  };

  void BeginRound();
  void Plan(const std::vector<Folder>& folders);
  void TakeNextStep();
  bool Claim(const Step& step);
  bool ClaimArchives();
  bool MoveToTrash(const std::string& path);
  // Empties the trash, refreshes `health_` and calls `next`.
  void Examine(void (Janitor::*next)());
  void OnExamined();
  void Tell();

  runtime::Loop& loop_;
  runtime::Random& random_;
  const MachineOptions& options_;
  const LocalFolder& folder_;
  runtime::FileStager* stager_ = nullptr;
  std::function<void(const std::string&)> on_unfit_;

  Health health_;
  std::string told_fault_;
  runtime::Instant next_expiry_;
  std::deque<Step> steps_;
  bool trash_is_new_ = true;  // what cannot be deleted is not tried, and logged, at every round
  runtime::Handle timer_;
  runtime::Lifetime lifetime_;
};

}  // namespace kindling::host
