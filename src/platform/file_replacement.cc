#include "kindling/platform/file_replacement.h"

#include <fcntl.h>

#include "kindling/platform/file.h"

namespace kindling::platform {

Result<> ReplaceUnsynced(const std::string& path, std::string_view bytes,
                         const std::string& draft) {
  KINDLING_ASSIGN(const File file, File::Open(draft, O_WRONLY | O_CREAT | O_TRUNC));
  KINDLING_TRY(file.Write(bytes));
  return Rename(draft, path);
}

}  // namespace kindling::platform
