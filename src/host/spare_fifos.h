#pragma once

#include <cstddef>
#include <string>
#include <utility>

namespace kindling::host {

// The FIFOs of forgotten processes, kept for the next ones. To rename a file costs less than to
// delete and create one, and some file systems search past every inode that was freed lately. What
// an earlier worker left in `folder` is overwritten in time. Belongs to the loop's thread.
class SpareFifos {
 public:
  explicit SpareFifos(std::string folder) : folder_(std::move(folder)) {}

  // Moves the FIFO away from `path`, unless there are enough. Its process must be gone.
  void Keep(const std::string& path);
  // Moves a FIFO to `path`, if there is one.
  void Take(const std::string& path);

 private:
  std::string folder_;
  size_t count_ = 0;
};

}  // namespace kindling::host
