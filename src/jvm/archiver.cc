#include "jvm/archiver.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <limits>
#include <utility>

#include "host/files.h"
#include "jvm/class_list.h"
#include "jvm/seal.h"
#include "jvm/shelf.h"
#include "jvm/tidying.h"
#include "kindling/base/exec_vector.h"
#include "kindling/base/text.h"
#include "kindling/platform/file.h"

namespace kindling::jvm {
namespace {

constexpr size_t kLinesWorthABuild = 200;
constexpr time_t kPauseSeconds = 3600;
constexpr int64_t kArchiveBytesPerLine = 12'000;  // 10,000 were measured
constexpr int64_t kLargestNumber = std::numeric_limits<int64_t>::max();

bool IsPaused(const Shelf& shelf) {
  struct stat status{};
  return stat(shelf.pause().c_str(), &status) == 0 &&
         std::abs(time(nullptr) - status.st_mtime) < kPauseSeconds;
}

bool HasRoom(const ArchiveOrder& order, const ClassList& classes) {
  struct statvfs disk{};
  if (statvfs(order.store.c_str(), &disk) != 0) return false;
  const int64_t needed = std::ssize(classes.lines()) * kArchiveBytesPerLine;
  return static_cast<int64_t>(disk.f_bavail * disk.f_frsize) - needed >= order.min_free_disk.bytes;
}

// The child stays in this process group, so that it ends with it. It gets no variable that could
// hold options.
Result<> RunJava(const Recipe& recipe, const Words& class_path, const Words& options,
                 const std::string& folder) {
  Words command = {recipe.jdk.java(), "-cp", Join(class_path, ":"), "-Xmx1g", "-XX:-UsePerfData"};
  command.append_range(recipe.layout);
  command.append_range(options);
  const std::vector<char*> arguments = ExecVector(command);
  std::string locale = "LC_ALL=C.UTF-8";
  const std::vector<char*> environment = {locale.data(), nullptr};
  KINDLING_ASSIGN(const auto output,
                  platform::File::Open(folder + "/output", O_WRONLY | O_CREAT | O_TRUNC));

  const pid_t child = fork();
  if (child < 0) return FailWithErrno("cannot start " + command.front(), errno);
  if (child == 0) {
    dup2(output.descriptor(), STDOUT_FILENO);
    dup2(output.descriptor(), STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    if (chdir(folder.c_str()) == 0) execve(arguments[0], arguments.data(), environment.data());
    _exit(127);
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (status == 0) return {};
  const Words lines = SplitList(host::ReadWholeFile(output.path()).value_or(""), '\n');
  return Fail(ErrorCode::kFailed, "{} {} ended with code {}: {}", command.front(), options.front(),
              WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
              Quoted(lines.empty() ? "" : lines.back()));
}

// Nothing is published that a JVM has not accepted, on the class path that jobs will have.
Result<ByteCount> Build(const Shelf& shelf, const ArchiveOrder& order, const ClassList& classes) {
  const Recipe& recipe = order.recipe;
  const std::string draft = shelf.drafts() + "/classes.jsa";
  const std::string naming_draft = "-XX:SharedArchiveFile=" + draft;
  KINDLING_TRY(host::MakeFolder(shelf.drafts(), 0700));
  KINDLING_ASSIGN(const Words to_build, shelf.ClassPathToBuild(recipe));
  KINDLING_ASSIGN(const Words to_run, shelf.ClassPathToRun(recipe));
  KINDLING_TRY(
      RunJava(recipe, to_build,
              {"-Xshare:dump", naming_draft, "-XX:SharedClassListFile=" + shelf.class_list()},
              shelf.drafts()));
  KINDLING_TRY(RunJava(recipe, to_run,
                       {"-Xshare:on", naming_draft, "-XX:+VerifySharedSpaces", "-version"},
                       shelf.drafts()));
  if (Shelf::For(order.store, recipe).folder() != shelf.folder()) {
    return Fail(ErrorCode::kUnavailable, "Java or a jar was changed meanwhile");
  }
  KINDLING_ASSIGN(const auto file, platform::File::OpenRegular(draft));
  KINDLING_ASSIGN(const int64_t size, file.Size());
  if (size > order.max_size.bytes) {
    return Fail(ErrorCode::kTooLarge,
                "it takes {}, more than spark.kindling.worker.classArchives.maxSize",
                FormatSize({size}));
  }
  fchmod(file.descriptor(), 0444);
  KINDLING_TRY(file.Sync());
  KINDLING_TRY(platform::Rename(draft, shelf.archive()));
  KINDLING_TRY(WriteSeal(shelf, SealFor(shelf, recipe, classes.lines().size())));
  return ByteCount{size};
}

Result<std::string> Renew(const Shelf& shelf, const ArchiveOrder& order, const Words& recordings) {
  KINDLING_TRY(shelf.Furnish(order.recipe));
  Touch(shelf.used());
  const std::string stored = host::ReadWholeFile(shelf.class_list()).value_or("");
  ClassList classes;
  classes.Add(stored);
  for (const std::string& recording : recordings) classes.Add(recording);
  const size_t count = classes.lines().size();
  if (const std::string text = classes.Text(count); text != stored) {
    KINDLING_TRY(ReplaceFile(shelf.class_list(), text, 0600));
  }

  const Seal seal = ReadSeal(shelf);
  const Seal found = SealFor(shelf, order.recipe, seal.lines);
  const bool sound = !seal.checksum.empty() && seal.checksum == found.checksum;
  if (!sound) unlink(shelf.archive().c_str());
  if (sound && seal.stamp != found.stamp) KINDLING_TRY(WriteSeal(shelf, found));
  if (sound && count < seal.lines + kLinesWorthABuild) return "";
  if (count == 0 || IsPaused(shelf) || !HasRoom(order, classes)) return "";

  const auto began = std::chrono::steady_clock::now();
  const auto size = Build(shelf, order, classes);
  if (!size) {
    Touch(shelf.pause());
    // One of the new lines may be the cause.
    KINDLING_TRY(ReplaceFile(shelf.class_list(), classes.Text(seal.lines), 0600));
    return Failure(size.error());
  }
  return fmt::format("Built the class archive {} for Java {}: {} entries, {}, in {}",
                     shelf.archive(), order.recipe.jdk.version, count, FormatSize(*size),
                     FormatDuration(std::chrono::steady_clock::now() - began));
}

}  // namespace

Words ArchiveOrder::ToArguments() const {
  return {store,
          std::to_string(max_size.bytes),
          std::to_string(min_free_disk.bytes),
          recipe.jdk.home,
          std::to_string(recipe.jdk.version),
          Join(recipe.layout, " "),
          Join(recipe.class_path, ":")};
}

Result<ArchiveOrder> ArchiveOrder::FromArguments(const Words& arguments) {
  if (arguments.size() != 7) return Fail(ErrorCode::kInvalid, "only a worker runs this program");
  ArchiveOrder order{.store = arguments[0],
                     .recipe = {.jdk = {.home = arguments[3]},
                                .layout = SplitList(arguments[5], ' '),
                                .class_path = SplitList(arguments[6], ':')}};
  KINDLING_ASSIGN(order.max_size.bytes, ParseInteger(arguments[1], 0, kLargestNumber));
  KINDLING_ASSIGN(order.min_free_disk.bytes, ParseInteger(arguments[2], 0, kLargestNumber));
  KINDLING_ASSIGN(const int64_t version, ParseInteger(arguments[4], 11, 1000));
  order.recipe.jdk.version = static_cast<int>(version);
  return order;
}

Result<std::string> Archive(const ArchiveOrder& order, const Words& recordings) {
  KINDLING_TRY(OpenStore(order.store));
  KINDLING_ASSIGN(const auto lock, platform::File::Open(order.store + "/lock", O_RDWR | O_CREAT));
  if (TEMP_FAILURE_RETRY(flock(lock.descriptor(), LOCK_EX)) != 0) {
    return FailWithErrno(lock.path(), errno);
  }
  const Shelf shelf = Shelf::For(order.store, order.recipe);
  RemoveDrafts(order.store);
  auto outcome = Renew(shelf, order, recordings);
  RemoveDrafts(order.store);
  KeepWithinLimits(order.store, order.max_size);
  return outcome;
}

}  // namespace kindling::jvm
