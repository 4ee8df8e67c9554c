#include "kindling/keys/key_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "kindling/base/text.h"
#include "kindling/base/units.h"
#include "kindling/platform/file.h"

namespace kindling::keys {
namespace {

constexpr std::string_view kHeading = "kindling-keys";
constexpr std::string_view kFormat = "1";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kChecksumSize = 12;

Failure Damaged(std::string_view how) { return Fail(ErrorCode::kDamaged, "the keys are {}", how); }

std::string Body(const Keys& keys) {
  std::string text = fmt::format("{} {}\ncluster {}\nrevision {}\nstaged {}\n", kHeading, kFormat,
                                 keys.cluster, keys.revision, keys.staged);
  for (const std::string& key : keys.cluster_keys) text += fmt::format("cluster-key {}\n", key);
  for (const std::string& secret : keys.job_secrets) text += fmt::format("job-secret {}\n", secret);
  for (const std::string& link : keys.links) text += fmt::format("link {}\n", link);
  return text;
}

// Whatever is skipped or misread here shows in the checksum.
void ReadField(std::string_view name, const std::string& value, Keys& keys) {
  if (name == "cluster") keys.cluster = value;
  if (name == "revision") {
    keys.revision = ParseInteger(value, 0, std::numeric_limits<int32_t>::max()).value_or(0);
  }
  if (name == "staged") keys.staged = value == "true";
  if (name == "cluster-key") keys.cluster_keys.push_back(value);
  if (name == "job-secret") keys.job_secrets.push_back(value);
  if (name == "link") keys.links.push_back(value);
}

bool IsWhole(const Keys& keys) {
  const size_t least = keys.staged ? 2 : 1;
  return keys.cluster_keys.size() >= least && keys.job_secrets.size() >= least &&
         !keys.cluster.empty() &&
         keys.cluster.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// Root's file may be open to a group, which is how orchestrators mount a secret.
Result<> CheckPrivate(const platform::File& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) return FailWithErrno(file.path(), errno);
  const mode_t allowed = status.st_uid == 0 ? S_IRWXU | S_IRGRP : S_IRWXU;
  if ((status.st_mode & ACCESSPERMS & ~allowed) == 0) return {};
  return Fail(ErrorCode::kInvalid,
              "{0} is open to other users: run chmod 600 {0}, and rotate the keys if any of them "
              "may have read it",
              file.path());
}

// A file and not the folder, which NFS would lock only against this host.
Result<platform::File> OpenLock(const std::string& folder) {
  const std::string path = folder + "/lock";
  auto made = platform::File::Open(path, O_RDWR | O_CREAT | O_EXCL);
  if (!made)
    return access(path.c_str(), F_OK) == 0 ? platform::File::Open(path, O_RDWR | O_NOFOLLOW)
                                           : std::move(made);
  // Else one that root has made would shut out the folder's owner.
  struct stat owner{};
  if (geteuid() == 0 && stat(folder.c_str(), &owner) == 0 &&
      fchown(made->descriptor(), owner.st_uid, owner.st_gid) != 0) {
    return FailWithErrno(path, errno);
  }
  return made;
}

Result<> Store(const std::string& path, const Keys& keys) {
  const std::string draft = path + ".draft";
  unlink(draft.c_str());
  KINDLING_ASSIGN(const auto file, platform::File::Open(draft, O_WRONLY | O_CREAT | O_EXCL, 0600));
  // Root may rotate the keys of the user who runs the daemons, or those that their group reads.
  struct stat earlier{};
  if (geteuid() == 0 && stat(path.c_str(), &earlier) == 0 &&
      (fchown(file.descriptor(), earlier.st_uid, earlier.st_gid) != 0 ||
       (earlier.st_uid == 0 &&
        fchmod(file.descriptor(), 0600 | (earlier.st_mode & S_IRGRP)) != 0))) {
    return FailWithErrno(draft, errno);
  }
  KINDLING_TRY(file.Write(FormatKeys(keys)));
  KINDLING_TRY(file.Sync());
  return platform::Rename(draft, path);
}

}  // namespace

std::string KeyFilePath(const std::string& folder) { return folder + "/keys"; }

std::string FormatKeys(const Keys& keys) {
  const std::string body = Body(keys);
  return fmt::format("{}checksum {}\n", body, KeyId(body));
}

Result<Keys> ParseKeys(std::string_view text) {
  if (text.size() > kLargestKeyFile) return Damaged("larger than the limit of 64 KiB");
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string lines(text);
  std::ranges::replace(lines, '\r', '\n');
  Keys keys;
  std::string format;
  std::string checksum;
  for (const std::string& line : SplitList(lines, '\n')) {
    const size_t gap = std::min(line.find_first_of(" \t"), line.size());
    const std::string name = ToLower(line.substr(0, gap));
    const std::string value(Trim(std::string_view(line).substr(gap)));
    if (name == kHeading) format = value;
    if (name == "checksum") checksum = value;
    ReadField(name, value, keys);
  }
  if (format.empty()) return Damaged("not the output of `kindling keys export`");
  if (format != kFormat) return Damaged("in the format of a later release");
  if (checksum.size() != kChecksumSize) return Damaged("cut short");
  if (checksum != KeyId(Body(keys)) || !IsWhole(keys)) return Damaged("damaged");
  return keys;
}

Result<Keys> ReadKeys(const std::string& folder) {
  const std::string path = KeyFilePath(folder);
  if (folder.empty() ||
      (access(path.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))) {
    return Keys();
  }
  const Result<platform::File> file = platform::File::OpenRegular(path);
  if (!file) return Failure(file.error());
  KINDLING_TRY(CheckPrivate(*file));
  KINDLING_ASSIGN(const std::string text, file->ReadAt(0, kLargestKeyFile + 1));
  Result<Keys> keys = ParseKeys(text);
  if (keys) return keys;
  return Fail(ErrorCode::kDamaged, "{}: {}. Remove the file, and copy another host's.",
              file->path(), keys.error().message);
}

Result<Keys> ChangeKeys(const std::string& folder,
                        const std::function<Result<Keys>(const Keys&)>& change) {
  if (folder.empty()) return Fail(ErrorCode::kInvalid, "set HOME or spark.kindling.keys.dir");
  // The usual call changes nothing, and must work on a folder that cannot be written.
  KINDLING_ASSIGN(Keys held, ReadKeys(folder));
  KINDLING_ASSIGN(Keys changed, change(held));
  if (changed == held) return held;

  KINDLING_TRY(platform::CreateFolders(folder, 0700));
  KINDLING_ASSIGN(const platform::File lock, OpenLock(folder));
  if (flock(lock.descriptor(), LOCK_EX) != 0) return FailWithErrno(lock.path(), errno);
  KINDLING_ASSIGN(held, ReadKeys(folder));
  KINDLING_ASSIGN(changed, change(held));
  const std::string path = KeyFilePath(folder);
  if (!held.cluster.empty() && held.cluster != changed.cluster) {
    KINDLING_TRY(Store(fmt::format("{}.{}", path, held.cluster), held));
  }
  KINDLING_TRY(Store(path, changed));
  KINDLING_TRY(platform::SyncFolder(folder));
  return changed;
}

}  // namespace kindling::keys
