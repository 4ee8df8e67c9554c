#include "shuffle/registry.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <optional>

#include "kindling/base/ids.h"
#include "kindling/base/text.h"
#include "kindling/platform/file_replacement.h"
#include "shuffle/encoding.h"

namespace kindling::shuffle {
namespace {

using platform::File;

// Each record starts with its format's version.
constexpr std::string_view kGrantHeading = "kindling-shuffle-grant 1\n";
constexpr std::string_view kExecutorHeading = "kindling-shuffle-executor 1\n";

constexpr std::string_view kExecutorPrefix = "executor,";
constexpr std::string_view kRevokedPrefix = ".revoked,";
constexpr size_t kMostFolders = 256;
constexpr size_t kMostExecutors = 100'000;
constexpr int64_t kLargestRecord = int64_t{4} << 20;

struct Granted {
  uint32_t owner = 0;
  std::vector<std::string> given;  // as executors are told them
  std::vector<std::string> real;   // the same without links, which is how Spark registers them
};

std::vector<std::string> NamesIn(const std::string& folder) {
  return platform::ListFolder(folder).value_or(std::vector<std::string>());
}

Failure Damaged(const std::string& path) {
  return Fail(ErrorCode::kDamaged, "{} is damaged, or from a later release of Kindling", path);
}

// What follows the heading.
Result<std::string> ReadRecord(const std::string& path, std::string_view heading) {
  KINDLING_ASSIGN(const File file, File::Open(path, O_RDONLY));
  KINDLING_ASSIGN(const int64_t size, file.Size());
  if (size > kLargestRecord) return Damaged(path);
  KINDLING_ASSIGN(const std::string bytes, file.ReadAt(0, static_cast<size_t>(size)));
  if (!bytes.starts_with(heading)) return Damaged(path);
  return bytes.substr(heading.size());
}

Result<> WriteRecord(const std::string& path, std::string_view heading, const std::string& fields) {
  if (ReadRecord(path, heading) == fields) return {};
  const std::string draft = fmt::format("{}/.draft,{}", path.substr(0, path.rfind('/')), gettid());
  return platform::ReplaceUnsynced(path, std::string(heading) + fields, draft);
}

Result<> MakeFolder(const std::string& path) {
  if (mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return {};
  return FailWithErrno(path, errno);
}

Result<Granted> ReadGrant(const std::string& place) {
  const std::string path = place + "/grant";
  KINDLING_ASSIGN(const std::string fields, ReadRecord(path, kGrantHeading));
  javaser::DataInput input(fields);
  Granted grant{input.Read<uint32_t>(), TakeStrings(input), TakeStrings(input)};
  if (!IsSpent(input) || grant.given.size() != grant.real.size()) return Damaged(path);
  return grant;
}

std::string ExecutorRecordIn(const std::string& place, const ExecutorId& id) {
  return fmt::format("{}/{}{}", place, kExecutorPrefix, id.executor);
}

Result<std::shared_ptr<const ExecutorFiles>> ReadExecutor(const std::string& place,
                                                          const ExecutorId& id) {
  const std::string path = ExecutorRecordIn(place, id);
  KINDLING_ASSIGN(const std::string fields, ReadRecord(path, kExecutorHeading));
  javaser::DataInput input(fields);
  const auto owner = input.Read<uint32_t>();
  const auto subfolders = input.Read<uint32_t>();
  std::vector<ExecutorFiles::Folder> folders(TakeCount(input, 3 * sizeof(uint32_t)));
  for (ExecutorFiles::Folder& folder : folders) {
    folder.named = TakeString(input);
    folder.granted = TakeString(input);
    folder.beneath = TakeString(input);
  }
  if (!IsSpent(input) || subfolders == 0 || folders.empty()) return Damaged(path);
  return std::make_shared<const ExecutorFiles>(id.application + "/" + id.executor, owner,
                                               subfolders, std::move(folders));
}

// The folder's own name is left alone, as the job may be able to put a link there.
Result<std::string> ResolveParent(const std::string& folder) {
  const size_t slash = folder.rfind('/');
  std::array<char, PATH_MAX> parent{};
  if (realpath(folder.substr(0, slash + 1).c_str(), parent.data()) == nullptr) {
    return FailWithErrno(folder, errno);
  }
  return parent.data() + folder.substr(slash);
}

// The names on the way, less those that stay in place.
std::vector<std::string> StepsOf(std::string_view path) {
  std::vector<std::string> steps;
  while (!path.empty()) {
    const std::string_view step = path.substr(0, path.find('/'));
    if (!step.empty() && step != ".") steps.emplace_back(step);
    path.remove_prefix(std::min(step.size() + 1, path.size()));
  }
  return steps;
}

// Judges the text alone. Links are the kernel's to refuse, whenever a file is opened.
std::optional<ExecutorFiles::Folder> Confine(const std::string& named, const Granted& grant) {
  if (!named.starts_with('/') || named.contains('\0')) return std::nullopt;
  const std::vector<std::string> steps = StepsOf(named);
  for (size_t i = 0; i < grant.real.size(); ++i) {
    for (const std::string& spelling : {grant.real[i], grant.given[i]}) {
      const std::vector<std::string> root = StepsOf(spelling);
      const auto [root_end, rest] = std::ranges::mismatch(root, steps);
      if (root_end != root.end() || std::find(rest, steps.end(), "..") != steps.end()) continue;
      const std::string beneath = rest == steps.end() ? "." : Join({rest, steps.end()}, "/");
      return ExecutorFiles::Folder{named, grant.real[i], beneath};
    }
  }
  return std::nullopt;
}

// The fields of the executor's record.
Result<std::string> Describe(const RegisterExecutor& call, const Granted& grant) {
  std::string fields;
  Put(fields, grant.owner);
  Put(fields, call.subfolders);
  Put(fields, static_cast<uint32_t>(call.folders.size()));
  for (const std::string& named : call.folders) {
    const auto folder = named.size() < PATH_MAX ? Confine(named, grant) : std::nullopt;
    if (!folder) {
      return Fail(ErrorCode::kDenied, "{} is not in a folder that this worker gave to {}",
                  Quoted(named), call.from.application);
    }
    PutString(fields, folder->named);
    PutString(fields, folder->granted);
    PutString(fields, folder->beneath);
  }
  return fields;
}

Result<> Link(const std::string& from, const std::string& to) {
  const std::string link =
      fmt::format("{}/.neighbours/{:016x}", from, std::hash<std::string>()(to));
  if (symlink(to.c_str(), link.c_str()) == 0 || errno == EEXIST) return {};
  return FailWithErrno(link, errno);
}

}  // namespace

Result<> Registry::Open() const {
  KINDLING_TRY(MakeFolder(folder_));
  const std::string neighbours = folder_ + "/.neighbours";
  for (const std::string& name : NamesIn(neighbours)) {
    const std::string link = fmt::format("{}/{}", neighbours, name);
    if (access(link.c_str(), F_OK) != 0 && errno == ENOENT) unlink(link.c_str());
  }
  return MakeFolder(neighbours);
}

Result<> Registry::AddNeighbour(const std::string& folder) const {
  KINDLING_TRY(Link(folder_, folder));
  return Link(folder, folder_);
}

Result<> Registry::Grant(const std::string& application,
                         const std::vector<std::string>& folders) const {
  struct stat status{};
  std::vector<std::string> real;
  for (const std::string& folder : folders) {
    if (lstat(folder.c_str(), &status) != 0) return FailWithErrno(folder, errno);
    KINDLING_ASSIGN(real.emplace_back(), ResolveParent(folder));
  }
  std::string fields;
  Put<uint32_t>(fields, status.st_uid);
  PutStrings(fields, folders);
  PutStrings(fields, real);
  const std::string place = fmt::format("{}/{}", folder_, application);
  KINDLING_TRY(MakeFolder(place));
  return WriteRecord(place + "/grant", kGrantHeading, fields);
}

void Registry::Revoke(const std::string& application) {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  // It has no folder if its executors ran while the service was off.
  (void)platform::Rename(fmt::format("{}/{}", folder_, application),
                         fmt::format("{}/{}{},{}", folder_, kRevokedPrefix, application, now));
  Refresh();
}

void Registry::Purge() const {
  for (const std::string& name : NamesIn(folder_)) {
    if (!name.starts_with(kRevokedPrefix)) continue;
    const std::string place = fmt::format("{}/{}", folder_, name);
    for (const std::string& record : NamesIn(place)) {
      unlink(fmt::format("{}/{}", place, record).c_str());
    }
    rmdir(place.c_str());
  }
}

Result<> Registry::Register(const RegisterExecutor& call) {
  if (call.folders.empty() || call.folders.size() > kMostFolders || call.subfolders < 1) {
    return Fail(ErrorCode::kInvalid, "an executor needs 1 to {} folders, and subfolders in them",
                kMostFolders);
  }
  Failure refusal = Fail(ErrorCode::kDenied, "no worker here has started an executor of {}",
                         call.from.application);
  for (const std::string& place : PlacesOf(call.from.application)) {
    const Result<std::string> fields =
        ReadGrant(place).and_then([&](const Granted& grant) { return Describe(call, grant); });
    if (!fields) {
      if (fields.error().code != ErrorCode::kNotFound) refusal = Failure(fields.error());
      continue;
    }
    if (NamesIn(place).size() > kMostExecutors) {
      return Fail(ErrorCode::kTooLarge, "{} has registered {} executors with this worker",
                  call.from.application, kMostExecutors);
    }
    KINDLING_TRY(WriteRecord(ExecutorRecordIn(place, call.from), kExecutorHeading, *fields));
    const std::scoped_lock lock(mutex_);
    found_.erase(call.from);
    return {};
  }
  return refusal;
}

Result<std::shared_ptr<const ExecutorFiles>> Registry::Find(const ExecutorId& id) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = found_.find(id); known != found_.end()) return known->second;
  }
  for (const std::string& place : PlacesOf(id.application)) {
    auto files = ReadExecutor(place, id);
    if (!files && files.error().code == ErrorCode::kNotFound) continue;
    const std::scoped_lock lock(mutex_);
    if (files) found_[id] = *files;
    return files;
  }
  // In Spark's words, which is what operators search for.
  return Fail(ErrorCode::kNotFound, "Executor is not registered (appId={}, execId={})",
              id.application, id.executor);
}

void Registry::Refresh() {
  const std::scoped_lock lock(mutex_);
  found_.clear();
}

std::vector<std::string> Registry::Applications() const {
  std::vector<std::string> names = NamesIn(folder_);
  std::erase_if(names, [](const std::string& name) { return !IsValidId(name); });
  return names;
}

Result<std::vector<std::string>> Registry::Executors(const std::string& application) const {
  KINDLING_ASSIGN(const auto names,
                  platform::ListFolder(fmt::format("{}/{}", folder_, application)));
  std::vector<std::string> executors;
  for (const std::string& name : names) {
    if (name.starts_with(kExecutorPrefix)) executors.push_back(name.substr(kExecutorPrefix.size()));
  }
  return executors;
}

std::vector<std::string> Registry::PlacesOf(const std::string& application) const {
  std::vector<std::string> places = {fmt::format("{}/{}", folder_, application)};
  for (const std::string& name : NamesIn(folder_ + "/.neighbours")) {
    places.push_back(fmt::format("{}/.neighbours/{}/{}", folder_, name, application));
  }
  return places;
}

}  // namespace kindling::shuffle
