#include "kindling/platform/file_stamp.h"

#include <fmt/core.h>
#include <sys/stat.h>

namespace kindling::platform {

std::string ChangeStampOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return fmt::format("{}-{}-{}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace kindling::platform
