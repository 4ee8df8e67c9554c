#include "host/janitor.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <optional>
#include <utility>

#include "host/files.h"
#include "kindling/base/ids.h"
#include "kindling/base/log.h"
#include "kindling/shim/folder_listing.h"
#include "kindling/shim/log_segments.h"

namespace kindling::host {
namespace {

constexpr uint64_t kFewestFreeInodes = 100;
// A scratch root may be a small /tmp, so it needs at most this part of its size free.
constexpr int64_t kScratchReserveDivisor = 20;
constexpr Duration kAnyAge = std::chrono::hours(24 * 365 * 100);

struct Space {
  int64_t free = 0;  // 0 if it is out of inodes
  int64_t total = 0;
};

Result<Space> SpaceOf(const std::string& path) {
  struct statvfs disk{};
  if (statvfs(path.c_str(), &disk) != 0) return FailWithErrno(path, errno);
  if ((disk.f_flag & ST_RDONLY) != 0) return FailWithErrno(path, EROFS);
  const bool has_inodes = disk.f_files == 0 || disk.f_favail >= kFewestFreeInodes;
  return Space{has_inodes ? static_cast<int64_t>(disk.f_bavail * disk.f_frsize) : 0,
               static_cast<int64_t>(disk.f_blocks * disk.f_frsize)};
}

// The text names no figure that moves, since each change of it is sent to the master.
std::string NearlyFull(const std::string& path, ByteCount reserve) {
  return fmt::format(
      "the disk of {} is nearly full: less than {} is free "
      "(spark.kindling.worker.minFreeDisk)",
      path, FormatSize(reserve));
}

// A copy of what another thread needs to judge the machine.
struct HealthCheck {
  Layout layout;
  std::vector<std::string> scratch_roots;
  ByteCount reserve;
  JavaSearch java;

  HealthCheck(const MachineOptions& options, Layout paths)
      : layout(std::move(paths)),
        scratch_roots(options.scratch_roots),
        reserve(options.settings.min_free_disk),
        java(options.java) {}
};

Janitor::Health HealthOf(const HealthCheck& check) {
  const auto work = SpaceOf(check.layout.records());
  if (!work) return {"the work folder cannot be used: " + work.error().message};
  if (work->free < check.reserve.bytes) {
    return {NearlyFull(check.layout.root(), check.reserve), {check.reserve.bytes - work->free}};
  }
  for (const std::string& root : check.scratch_roots) {
    const Space space = SpaceOf(root).value_or(Space());  // launches skip a broken root
    const int64_t reserve = std::min(check.reserve.bytes, space.total / kScratchReserveDivisor);
    if (space.free < reserve) return {NearlyFull(root, {reserve})};
  }
  const auto java = FindJava(check.java);
  return {java ? "" : java.error().message};
}

bool IsRealFolder(const std::string& path) {
  struct stat found{};
  return lstat(path.c_str(), &found) == 0 && S_ISDIR(found.st_mode);
}

// Nullopt unless a worker made the folder.
std::optional<WallTime> LastUse(const std::string& folder) {
  struct stat marker{};
  if (!IsRealFolder(folder) || lstat(MarkerIn(folder).c_str(), &marker) != 0) return std::nullopt;
  return WallTime(std::chrono::seconds(marker.st_mtim.tv_sec) +
                  std::chrono::milliseconds(marker.st_mtim.tv_nsec / 1'000'000));
}

// Oldest first.
std::vector<Janitor::Folder> ListWorkingFolders(const std::string& root) {
  std::vector<Janitor::Folder> folders;
  for (const std::string& owner : shim::ListFolder(root)) {
    const std::string path = fmt::format("{}/{}", root, owner);
    if (!IsValidId(owner) || !IsRealFolder(path)) continue;
    if (const auto driver_use = LastUse(path)) {
      folders.push_back({path, *driver_use});
      continue;
    }
    if (!IsOurFolder(path)) continue;  // its owner could swap what is inside for a link
    for (const std::string& number : shim::ListFolder(path)) {
      // Anything but a number belongs to someone else, such as another worker's instance-2/.
      if (number.find_first_not_of("0123456789") != std::string::npos) continue;
      const std::string executor = fmt::format("{}/{}", path, number);
      if (const auto use = LastUse(executor)) folders.push_back({executor, *use});
    }
  }
  std::ranges::stable_sort(folders, {}, &Janitor::Folder::last_used);
  return folders;
}

void EmptyFolder(const std::string& path) {
  for (const std::string& name : shim::ListFolder(path))
    RemoveTree(fmt::format("{}/{}", path, name));
}

bool IsLogOrMarker(const std::string& name) {
  return name == "stdout" || name == "stderr" || name == kMarkerName ||
         shim::ParseLogSegment("stdout", name) || shim::ParseLogSegment("stderr", name);
}

}  // namespace

Janitor::Janitor(runtime::Loop& loop, runtime::Random& random, const MachineOptions& options,
                 const LocalFolder& folder)
    : loop_(loop), random_(random), options_(options), folder_(folder) {}

void Janitor::Start(std::function<void(const std::string&)> on_unfit) {
  on_unfit_ = std::move(on_unfit);
  health_ = HealthOf(HealthCheck(options_, folder_.layout()));
  loop_.Post(lifetime_.Guard([this] { Tell(); }));
  timer_ = loop_.After(options_.health_interval, [this] { BeginRound(); });
}

void Janitor::Tell() {
  if (std::exchange(told_fault_, health_.fault) != health_.fault) on_unfit_(health_.fault);
}

void Janitor::BeginRound() { Examine(&Janitor::OnExamined); }

void Janitor::Examine(void (Janitor::*next)()) {
  const auto work = [check = HealthCheck(options_, folder_.layout()),
                     has_trash = std::exchange(trash_is_new_, false)] {
    if (has_trash) EmptyFolder(check.layout.trash());
    return HealthOf(check);
  };
  runtime::Compute(loop_, work, lifetime_.Guard([this, next](Health health) {
    health_ = std::move(health);
    (this->*next)();
  }));
}

void Janitor::OnExamined() {
  const bool expiry_due = options_.settings.cleanup_enabled && loop_.Now() >= next_expiry_;
  if (!expiry_due && health_.shortfall.bytes == 0) return TakeNextStep();
  runtime::Compute(
      loop_, [root = folder_.layout().root()] { return ListWorkingFolders(root); },
      lifetime_.Guard([this](const std::vector<Folder>& folders) {
        Plan(folders);
        TakeNextStep();
      }));
}

void Janitor::Plan(const std::vector<Folder>& folders) {
  const Settings& settings = options_.settings;
  if (settings.cleanup_enabled && loop_.Now() >= next_expiry_) {
    next_expiry_ = loop_.Now() + settings.cleanup_interval;
    for (const Folder& folder : folders) {
      if (ToMillis(loop_.WallNow()) - ToMillis(folder.last_used) < ToMillis(settings.app_data_ttl))
        break;
      steps_.push_back({Step::Kind::kExpire, folder});
    }
    steps_.push_back({Step::Kind::kExpireCache});
  }
  if (health_.shortfall.bytes == 0) return;
  // What is easiest to get again goes first, and logs cannot be had again at all.
  steps_.push_back({Step::Kind::kShrinkCache});
  for (const Folder& folder : folders) steps_.push_back({Step::Kind::kKeepOnlyLogs, folder});
  steps_.push_back({Step::Kind::kShrinkCache});  // a reflink's blocks are free once all copies are
  steps_.push_back({Step::Kind::kDropArchives});
  for (const Folder& folder : folders) steps_.push_back({Step::Kind::kEvict, folder});
}

void Janitor::TakeNextStep() {
  while (!steps_.empty()) {
    const Step step = std::move(steps_.front());
    steps_.pop_front();
    const bool by_age = step.kind == Step::Kind::kExpire || step.kind == Step::Kind::kExpireCache;
    if (!by_age && health_.shortfall.bytes == 0) continue;
    if (step.kind != Step::Kind::kExpireCache && step.kind != Step::Kind::kShrinkCache) {
      if (Claim(step)) return Examine(&Janitor::TakeNextStep);
    } else if (stager_ != nullptr) {
      return stager_->Collect(by_age ? options_.settings.app_data_ttl : kAnyAge,
                              by_age ? ByteCount() : health_.shortfall,
                              lifetime_.Guard([this] { Examine(&Janitor::TakeNextStep); }));
    }
  }
  Tell();
  timer_ = loop_.After(options_.health_interval, [this] { BeginRound(); });
}

// Only the archives: a JVM that is starting can do without those, but not without the rest.
bool Janitor::ClaimArchives() {
  const std::string store = folder_.layout().class_archives();
  bool claimed = false;
  for (const std::string& shelf :
       IsOurFolder(store) ? shim::ListFolder(store) : std::vector<std::string>()) {
    const std::string archive = fmt::format("{}/{}/{}", store, shelf, kClassArchiveName);
    if (access(archive.c_str(), F_OK) != 0 || !MoveToTrash(archive)) continue;
    log::Info("Deleting {}, as the disk is nearly full", archive);
    claimed = true;
  }
  return claimed;
}

bool Janitor::Claim(const Step& step) {
  if (step.kind == Step::Kind::kDropArchives) return ClaimArchives();
  const std::string& path = step.folder.path;
  if (folder_.IsHeld(path) || LastUse(path) != step.folder.last_used) return false;
  if (step.kind == Step::Kind::kKeepOnlyLogs) {
    bool claimed = false;
    for (const std::string& name : shim::ListFolder(path)) {
      if (!IsLogOrMarker(name) && MoveToTrash(fmt::format("{}/{}", path, name))) claimed = true;
    }
    if (claimed) log::Info("Deleting all but the logs in {}, as the disk is nearly full", path);
    return claimed;
  }
  if (!MoveToTrash(path)) return false;
  log::Info("Deleting {}, as {}", path,
            step.kind == Step::Kind::kExpire ? "it is old" : "the disk is nearly full");
  const std::string parent = path.substr(0, path.rfind('/'));
  if (parent != folder_.layout().root()) rmdir(parent.c_str());  // with an application's last
  return true;
}

bool Janitor::MoveToTrash(const std::string& path) {
  trash_is_new_ = true;
  const std::string target = folder_.layout().trash() + "/" + random_.Token();
  return std::rename(path.c_str(), target.c_str()) == 0;
}

}  // namespace kindling::host
