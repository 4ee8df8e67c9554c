#include "kindling/platform/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace kindling::platform {

Result<File> MemoryFile(std::string name, std::string_view bytes) {
  const int descriptor = memfd_create("kindling", MFD_CLOEXEC);
  if (descriptor < 0) return FailWithErrno(name, errno);
  File file(descriptor, std::move(name));
  KINDLING_TRY(file.Write(bytes));
  lseek(descriptor, 0, SEEK_SET);
  return file;
}

Result<std::string> InheritedMemoryFile(std::string_view bytes) {
  KINDLING_ASSIGN(const File file, MemoryFile("a file in memory", bytes));
  const int inherited = dup(file.descriptor());
  if (inherited < 0) return FailWithErrno(file.path(), errno);
  return fmt::format("/dev/fd/{}", inherited);
}

}  // namespace kindling::platform
