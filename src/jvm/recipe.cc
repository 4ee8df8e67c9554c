#include "jvm/recipe.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <iterator>
#include <set>
#include <utility>

#include "host/files.h"
#include "jvm/ownership.h"
#include "kindling/base/text.h"
#include "kindling/host/java.h"
#include "kindling/shim/folder_listing.h"

namespace kindling::jvm {
namespace {

constexpr size_t kMostNamesInFolder = 2000;
constexpr size_t kLongestClassPath = 100'000;  // Linux allows an argument 128 KiB

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

mode_t TypeOf(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

bool IsFolderEntry(const std::string& entry) { return entry.ends_with('/'); }

Words FilesOf(const Jdk& jdk) {
  return {jdk.java(), jdk.home + "/lib/server/libjvm.so", jdk.home + "/lib/modules"};
}

// As the launcher does it, in the order of the folder's own list.
Words Expand(const std::string& entry) {
  if (!entry.ends_with("/*")) return {entry};
  const std::string folder = entry.substr(0, entry.size() - 1);
  Words jars;
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return jars;
  while (const dirent* item = readdir(listing)) {
    const std::string_view name = item->d_name;
    if (name.ends_with(".jar") || name.ends_with(".JAR")) jars.push_back(folder + item->d_name);
  }
  closedir(listing);
  return jars;
}

// The JVM looks in the archive before it looks along the class path, so a class in a folder could
// no longer stand in for one of Spark's.
Result<> CheckHoldsNoClass(const std::string& top) {
  size_t seen = 0;
  for (Words folders = {top}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    for (const std::string& name : shim::ListFolder(folder)) {
      if (name.ends_with(".class")) return Fail(ErrorCode::kInvalid, "{} holds classes", top);
      if (++seen > kMostNamesInFolder) {
        return Fail(ErrorCode::kTooLarge, "{} holds over {} files", top, kMostNamesInFolder);
      }
      std::string path = fmt::format("{}/{}", folder, name);
      if (TypeOf(path) == S_IFDIR) folders.push_back(std::move(path));
    }
  }
  return {};
}

// The job's entries with no link or wildcard left, so that what was checked is what will be read.
Result<Words> VetJobEntries(const Words& entries, Words& missing) {
  Words vetted;
  for (const std::string& entry : SplitList(Join(entries, ":"), ':')) {
    if (!entry.starts_with('/')) {
      return Fail(ErrorCode::kInvalid, "{} on its class path is relative", Quoted(entry));
    }
    // What we cannot read is not missing: the job, as another user, may well be able to.
    const std::string named = entry.ends_with("/*") ? entry.substr(0, entry.size() - 1) : entry;
    if (access(named.c_str(), R_OK) != 0 && errno != ENOENT && errno != ENOTDIR) {
      return FailWithErrno(named, errno);
    }
    for (const std::string& path : Expand(entry)) {
      if (!Exists(path)) {
        missing.push_back(path);
        continue;
      }
      KINDLING_ASSIGN(std::string real, host::RealPath(path));
      KINDLING_TRY(CheckPublished(real));
      if (real.find_first_of(":*") != std::string::npos) {
        return Fail(ErrorCode::kInvalid, "{} cannot be on a class path", Quoted(real));
      }
      vetted.push_back(std::move(real));
    }
  }
  return vetted;
}

// To the JVM, an empty entry is the working folder.
bool HasEmptyEntry(const Words& entries) {
  return !entries.empty() && fmt::format(":{}:", Join(entries, ":")).contains("::");
}

bool HoldsJars(const std::string& entry) {
  return entry.starts_with('/') && (entry.ends_with("/*") || TypeOf(entry) == S_IFREG);
}

Result<> Cover(const std::string& entry, Fit& fit) {
  if (!entry.starts_with('/')) {
    return Fail(ErrorCode::kInvalid, "{} on the class path is relative", Quoted(entry));
  }
  if (HoldsJars(entry)) {
    fit.recipe.class_path.push_back(entry);
  } else if (TypeOf(entry) == S_IFDIR) {
    KINDLING_ASSIGN(const std::string folder, host::RealPath(entry));
    KINDLING_TRY(CheckHoldsNoClass(folder));
    fit.recipe.class_path.push_back(folder + "/");
  } else {
    fit.rest.push_back(entry);
  }
  return {};
}

// Java 21 leaves a repeated name out of an archive's class path, and then refuses the very class
// path that it was built with. So repeats go, and a jar that a wildcard also gives, as Spark 4's
// slf4j-api is, gets another spelling.
Words WithoutRepeats(const Words& entries) {
  const std::set<std::string> all(entries.begin(), entries.end());
  std::set<std::string> seen;
  Words distinct;
  for (std::string entry : entries) {
    if (!seen.insert(entry).second) continue;
    const size_t name = entry.rfind('/') + 1;
    if (entry.ends_with(".jar") && all.contains(entry.substr(0, name) + "*"))
      entry.insert(name, "./");
    distinct.push_back(std::move(entry));
  }
  return distinct;
}

}  // namespace

std::optional<Jdk> IdentifyJdk(const std::string& java) {
  constexpr std::string_view kProgram = "/bin/java";
  const std::string real = host::RealPath(java).value_or("");
  if (!real.ends_with(kProgram)) return std::nullopt;
  const std::string home = real.substr(0, real.size() - kProgram.size());
  // Only HotSpot comes with a list of classes to share.
  if (!Exists(home + "/lib/classlist") && !Exists(home + "/jre/lib/classlist")) return std::nullopt;
  const auto found = host::FindJava({.environment = {{"JAVA_HOME", home}}});
  if (!found) return std::nullopt;
  // Some builds do not say which they are. What suits Java 11 suits the later ones.
  const bool is_modular = Exists(home + "/lib/modules");
  return Jdk{home, found->version == 0 && is_modular ? 11 : found->version};
}

Words Recipe::Folders() const {
  Words folders;
  std::ranges::copy_if(class_path, std::back_inserter(folders), IsFolderEntry);
  return folders;
}

std::string Recipe::Fingerprint() const {
  std::string text = Join(layout, " ");
  const auto add = [&](const std::string& path) {
    // Images give all their files one modification time, but cannot set the time of birth.
    struct statx status{};
    statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS | STATX_BTIME, &status);
    text += fmt::format("\n{} {} {}", path, status.stx_ino, status.stx_size);
    for (const statx_timestamp& time : {status.stx_mtime, status.stx_btime}) {
      text += fmt::format(" {}.{}", time.tv_sec, time.tv_nsec);
    }
  };
  std::ranges::for_each(FilesOf(jdk), add);
  for (const std::string& entry : class_path) {
    if (IsFolderEntry(entry)) {
      text += jdk.version < 17 ? "\n" + entry : "\n/";
    } else {
      std::ranges::for_each(Expand(entry), add);
    }
  }
  return ShortHash(text);
}

Result<Fit> FitRecipe(const runtime::JvmLaunch& launch, const Jdk& jdk, const Words& options) {
  if (jdk.version < 11) return Fail(ErrorCode::kInvalid, "they need Java 11 or later");
  KINDLING_TRY(AllowArchive(options));
  if (host::RealPath(launch.workers_java).value_or("") != jdk.java()) {
    // The worker is going to run this Java, with rights that the job may not have.
    for (const std::string& file : FilesOf(jdk)) {
      KINDLING_ASSIGN(const std::string real, host::RealPath(file));
      KINDLING_TRY(CheckPublished(real));
    }
  }
  if (HasEmptyEntry(launch.job_class_path)) {
    return Fail(ErrorCode::kInvalid, "its class path has an empty entry");
  }
  Fit fit{.recipe = {.jdk = jdk, .layout = LayoutOptions(options, launch.heap)}};
  KINDLING_ASSIGN(Words entries, VetJobEntries(launch.job_class_path, fit.rest));
  const Words& sparks = launch.spark_class_path;
  const auto past_jars = std::find_if(sparks.rbegin(), sparks.rend(), HoldsJars).base();
  entries.insert(entries.end(), sparks.begin(), past_jars);
  for (const std::string& entry : WithoutRepeats(entries)) {
    KINDLING_TRY(Cover(entry, fit));
  }
  fit.rest.insert(fit.rest.end(), past_jars, sparks.end());
  if (Join(fit.recipe.class_path, ":").size() > kLongestClassPath) {
    return Fail(ErrorCode::kTooLarge, "its class path has over {} bytes", kLongestClassPath);
  }
  return fit;
}

std::string ShortHash(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(text));
}

}  // namespace kindling::jvm
