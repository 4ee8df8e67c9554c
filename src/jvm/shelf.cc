#include "jvm/shelf.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "host/files.h"
#include "jvm/link_jar.h"
#include "jvm/ownership.h"
#include "kindling/base/text.h"
#include "kindling/platform/file.h"

namespace kindling::jvm {
namespace {

std::string LinkName(size_t index) { return fmt::format("link-{}.jar", index); }
std::string TargetName(size_t index) { return fmt::format("folder-{}.jar", index); }

// Jobs of other users read from these.
Result<> MakeOpenFolder(const std::string& path) {
  if (mkdir(path.c_str(), 0700) == 0 ? chmod(path.c_str(), 0755) == 0 : errno == EEXIST) return {};
  const int error_number = errno;
  return FailWithErrno("cannot create " + path, error_number);
}

Result<> EnsureLinkJar(const std::string& path, std::string_view url) {
  const std::string jar = LinkJar(url);
  if (host::ReadWholeFile(path).value_or("") == jar) return {};
  return ReplaceFile(path, jar, 0644);
}

Result<> EnsureHardLink(const std::string& original, const std::string& path) {
  if (StampOf(path) == StampOf(original)) return {};
  unlink(path.c_str());
  if (link(original.c_str(), path.c_str()) == 0 || errno == EEXIST) return {};
  return FailWithErrno(path, errno);
}

Words WithLinksIn(const std::string& folder, Words class_path) {
  size_t index = 0;
  for (std::string& entry : class_path) {
    if (entry.ends_with('/')) entry = fmt::format("{}/{}", folder, LinkName(index++));
  }
  return class_path;
}

}  // namespace

Result<std::string> OpenStore(const std::string& folder) {
  if (access(folder.c_str(), F_OK) != 0) {
    const std::string bare = folder.substr(0, folder.find_last_not_of('/') + 1);
    if (const size_t slash = bare.rfind('/'); slash != std::string::npos && slash > 0) {
      KINDLING_TRY(platform::CreateFolders(bare.substr(0, slash), 0755));
    }
    KINDLING_TRY(MakeOpenFolder(bare));
  }
  KINDLING_ASSIGN(std::string store, host::RealPath(folder));
  if (store.contains(':')) {
    return Fail(ErrorCode::kInvalid, "{} has a colon, so it cannot be on a class path", store);
  }
  KINDLING_TRY(CheckGuarded(store));
  return store;
}

Shelf Shelf::For(const std::string& store, const Recipe& recipe) {
  // An archive holds the paths of its link jars, so it is of no use in a store that has moved.
  return Shelf(fmt::format("{}/{}{}", store, kPrefix, ShortHash(store + recipe.Fingerprint())));
}

std::string Shelf::link(size_t index) const {
  return fmt::format("{}/{}", folder_, LinkName(index));
}

Result<> Shelf::Furnish(const Recipe& recipe) const {
  KINDLING_TRY(MakeOpenFolder(folder_));
  for (size_t index = 0, count = recipe.Folders().size(); index < count; ++index) {
    KINDLING_TRY(EnsureLinkJar(link(index), TargetName(index)));
  }
  return {};
}

Result<Words> Shelf::ClassPathToBuild(const Recipe& recipe) const {
  // Java 11 compares paths, not files.
  if (recipe.jdk.version < 17) return ClassPathToRun(recipe);
  return WithLinksIn(folder_, recipe.class_path);
}

Result<Words> Shelf::ClassPathToRun(const Recipe& recipe) const {
  const Words folders = recipe.Folders();
  const std::string view = fmt::format("{}/{}", views(), ShortHash(Join(folders, ":")));
  KINDLING_TRY(Furnish(recipe));
  KINDLING_TRY(MakeOpenFolder(views()));
  KINDLING_TRY(MakeOpenFolder(view));
  for (size_t index = 0; index < folders.size(); ++index) {
    KINDLING_ASSIGN(const std::string url, FolderUrl(folders[index]));
    KINDLING_TRY(EnsureLinkJar(fmt::format("{}/{}", view, TargetName(index)), url));
    KINDLING_TRY(EnsureHardLink(link(index), fmt::format("{}/{}", view, LinkName(index))));
  }
  utimensat(AT_FDCWD, view.c_str(), nullptr, 0);
  return WithLinksIn(view, recipe.class_path);
}

// Not platform::ChangeStampOf, which each new hard link of a link jar would change.
std::string StampOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

Result<> ReplaceFile(const std::string& path, std::string_view bytes, mode_t mode) {
  std::string draft = path + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return FailWithErrno(path, errno);
  const platform::File file(descriptor, path);
  fchmod(descriptor, mode);
  auto outcome = file.Write(bytes).and_then([&] { return platform::Rename(draft, path); });
  if (!outcome) unlink(draft.c_str());
  return outcome;
}

void Touch(const std::string& path) {
  if (const auto file = platform::File::Open(path, O_WRONLY | O_CREAT)) {
    futimens(file->descriptor(), nullptr);
  }
}

}  // namespace kindling::jvm
