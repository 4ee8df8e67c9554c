// RemoveTree of files.h.
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <string_view>
#include <vector>

#include "host/files.h"
#include "kindling/base/log.h"
#include "kindling/base/result.h"

namespace kindling::host {
namespace {

// A deeper folder is moved up to the top, which bounds the stack and the open descriptors.
constexpr int kDeepest = 32;

// Every step names one entry of an open folder, so no path is ever looked up twice.
class Removal {
 public:
  void Remove(int parent, const char* name, int depth) {
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT) return;
    const int cause = errno;
    struct stat found{};
    if (fstatat(parent, name, &found, AT_SYMLINK_NOFOLLOW) != 0) return Note(errno);
    if (!S_ISDIR(found.st_mode)) return Note(cause);
    if (depth == 0) device_ = found.st_dev;
    if (found.st_dev != device_) return Note(EXDEV);
    // Root needs no permission, and must not change that of whatever has the name by now.
    if ((found.st_mode & S_IRWXU) != S_IRWXU && geteuid() != 0) fchmodat(parent, name, S_IRWXU, 0);
    if (depth == kDeepest) return Lift(parent, name);
    Empty(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), depth);
    if (unlinkat(parent, name, AT_REMOVEDIR) != 0) Note(errno);
  }

  int first_error() const { return first_error_; }

 private:
  void Empty(int folder, int depth) {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(folder), closedir);
    if (!listing) return Note(folder < 0 ? EACCES : errno);
    if (depth == 0) top_ = folder;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this call's own
    while (const dirent* entry = readdir(listing.get())) {
      const char* name = static_cast<const char*>(entry->d_name);
      if (name != std::string_view(".") && name != std::string_view("..")) {
        Remove(folder, name, depth + 1);
      }
    }
    while (depth == 0 && !lifted_.empty()) {
      const std::string name = std::move(lifted_.back());
      lifted_.pop_back();
      Remove(folder, name.c_str(), 1);
    }
  }

  void Lift(int parent, const char* name) {
    lifted_.push_back(fmt::format(".kindling-lifted-{}-{}", getpid(), ++lifts_));
    if (renameat(parent, name, top_, lifted_.back().c_str()) != 0) Note(errno);
  }

  void Note(int error_number) {
    if (first_error_ == 0 && error_number != ENOENT) first_error_ = error_number;
  }

  dev_t device_ = 0;
  int top_ = -1;
  std::vector<std::string> lifted_;
  uint64_t lifts_ = 0;
  int first_error_ = 0;
};

}  // namespace

void RemoveTree(const std::string& path) {
  Removal removal;
  removal.Remove(AT_FDCWD, path.c_str(), 0);
  if (removal.first_error() == 0) return;
  log::Warn("{}",
            FailWithErrno("Cannot delete all of " + path, removal.first_error()).error().message);
}

}  // namespace kindling::host
