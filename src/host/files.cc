#include "host/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "kindling/base/text.h"
#include "kindling/platform/accounts.h"
#include "kindling/platform/file.h"

namespace kindling::host {
namespace {

constexpr size_t kLargestFile = size_t{16} << 20;

std::string Heading(std::string_view kind) { return fmt::format("kindling-{} 1", kind); }

}  // namespace

Result<std::string> ReadWholeFile(const std::string& path) {
  KINDLING_ASSIGN(const auto file, platform::File::Open(path, O_RDONLY));
  std::string bytes;
  std::array<char, 8192> buffer{};
  while (bytes.size() <= kLargestFile) {
    const ssize_t size = read(file.descriptor(), buffer.data(), buffer.size());
    if (size == 0) return bytes;
    if (size < 0 && errno != EINTR) return FailWithErrno(path, errno);
    if (size > 0) bytes.append(buffer.data(), static_cast<size_t>(size));
  }
  return Fail(ErrorCode::kTooLarge, "{} is larger than 16 MiB", path);
}

Result<std::string> ReadTextFile(const std::string& path) {
  KINDLING_ASSIGN(std::string text, ReadWholeFile(path));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (!text.contains('\0')) return text;
  return Fail(ErrorCode::kInvalid, "{} holds zero bytes; save it as UTF-8, not UTF-16", path);
}

Result<> WriteWholeFile(const std::string& path, std::string_view bytes) {
  KINDLING_ASSIGN(const auto file,
                  platform::File::Open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW));
  return file.Write(bytes);
}

Result<> WriteNewFile(const std::string& path, std::string_view bytes) {
  unlink(path.c_str());
  KINDLING_ASSIGN(const auto file, platform::File::Open(path, O_WRONLY | O_CREAT | O_EXCL));
  return file.Write(bytes);
}

Result<> MakeFolder(const std::string& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  const int error_number = errno;
  return FailWithErrno("cannot create " + path, error_number);
}

Result<> MakeFolderFor(const std::optional<runtime::Account>& account, const std::string& path) {
  KINDLING_TRY(MakeFolder(path, 0700));
  if (!account) return {};
  const std::string what =
      fmt::format("cannot give {} to the user {}", path, Quoted(account->name));
  if (lchown(path.c_str(), account->uid, account->gid) != 0) return FailWithErrno(what, errno);
  return platform::ActAs(account, [&]() -> Result<> {
    if (platform::File::Open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)) return {};
    return Fail(ErrorCode::kDenied, "{}: let all users pass the folders above it (chmod o+x)",
                what);
  });
}

Result<> MakeFolderAbove(const std::optional<runtime::Account>& account, const std::string& path) {
  KINDLING_TRY(MakeFolder(path, 0700));
  if (!account) return {};
  KINDLING_ASSIGN(const auto folder,
                  platform::File::Open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  if (!IsOurFolder(path)) return Fail(ErrorCode::kDenied, "{} belongs to another user", path);
  if (fchmod(folder.descriptor(), 0711) != 0) return FailWithErrno(path, errno);
  return {};
}

bool IsOurFolder(const std::string& path) {
  struct stat found{};
  return lstat(path.c_str(), &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid();
}

Result<std::string> RealPath(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) return FailWithErrno(path, errno);
  return resolved.data();
}

std::string EncodeLines(std::string_view kind, const std::vector<std::string>& lines) {
  return fmt::format("{}\n{}\n", Heading(kind), Join(lines, "\n"));
}

Result<std::vector<std::string>> DecodeLines(std::string_view kind, std::string_view text) {
  std::vector<std::string> lines = SplitList(text, '\n');
  if (lines.empty() || lines.front() != Heading(kind)) {
    return Fail(ErrorCode::kDamaged, "it is damaged, or from a later release of Kindling");
  }
  lines.erase(lines.begin());
  return lines;
}

}  // namespace kindling::host
