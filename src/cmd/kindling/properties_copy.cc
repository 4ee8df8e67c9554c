#include "cmd/kindling/properties_copy.h"

#include <unistd.h>

#include <cerrno>

#include "kindling/base/java_files.h"
#include "kindling/base/units.h"
#include "kindling/platform/file.h"
#include "kindling/platform/memory_file.h"

namespace kindling::cmd {

bool SparkWouldMisread(const std::string& path) {
  const Result<platform::File> file = platform::File::OpenRegular(path);
  if (!file) return file.error().code == ErrorCode::kInvalid;
  const std::string text = file->ReadAt(0, Mebibytes(1).bytes).value_or("");
  return text.contains("\xEF\xBB\xBF") || text.contains('\0');
}

Result<std::string> CopyForSpark(const Properties& properties) {
  return platform::InheritedMemoryFile(PropertiesFileText(properties));
}

}  // namespace kindling::cmd
