#include "kindling/jvm/quick_start.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <future>
#include <map>
#include <set>
#include <utility>

#include "host/layout.h"
#include "jvm/build_queue.h"
#include "jvm/link_jar.h"
#include "jvm/ownership.h"
#include "jvm/seal.h"
#include "jvm/shelf.h"
#include "kindling/base/log.h"

namespace kindling::jvm {
namespace {

// In the working folder. The JVM is given the bare name, as it would expand a % in a path.
constexpr std::string_view kRecordingName = ".kindling-classes";
constexpr size_t kMostReasonsLogged = 100;
constexpr Duration kPatience = std::chrono::seconds(2);  // far below any heartbeat's interval

// The folder is the job's, so the name may lead anywhere: only a file of the job's own is read.
Result<platform::File> TakeRecording(const std::string& path, uid_t owner) {
  KINDLING_ASSIGN(auto file, platform::File::Open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_uid != owner) {
    return Fail(ErrorCode::kDenied, "{} is not a file of the job's", path);
  }
  unlink(path.c_str());
  return file;
}

class QuickStart final : public runtime::JvmPlanner {
 public:
  QuickStart(platform::EventLoop& loop, Settings settings, std::string store, std::string program)
      : loop_(loop),
        settings_(std::move(settings)),
        store_(std::move(store)),
        builds_(loop, std::move(program)) {}

  runtime::JvmPlan Plan(const runtime::JvmLaunch& launch) override {
    runtime::JvmPlan plan = JvmPlanner::Plan(launch);
    const auto jdk = IdentifyJdk(launch.java);
    if (!jdk) return plan;
    const Words options = OptionsOf(launch);
    if (settings_.jvm_tuning_enabled) plan.options = CompilerOptionsBeside(options);
    if (!settings_.class_archives_enabled) return plan;
    plan.options.append_range(StartOptionsBeside(options, jdk->version));
    const Result<> added = FitInTime(launch, *jdk, options).and_then([&](const Fit& fit) {
      return AddArchive(launch, fit, plan);
    });
    if (!added) Explain(launch.key, added.error().message);
    return plan;
  }

  void OnEnded(const runtime::ProcessKey& key) override {
    const auto ended = recording_.extract(key);
    if (ended.empty()) return;
    const Recording& recording = ended.mapped();
    if (auto file = TakeRecording(recording.path, recording.owner)) {
      builds_.Add(recording.order, std::move(*file));
    }
  }

 private:
  struct Recording {
    std::string path;
    uid_t owner = 0;
    ArchiveOrder order;
  };

  // A job's class path may lie on a mount that hangs, and that must not stop the worker.
  Result<Fit> FitInTime(const runtime::JvmLaunch& launch, const Jdk& jdk, const Words& options) {
    if (launch.job_class_path.empty()) return FitRecipe(launch, jdk, options);
    const auto ends_within = [this](Duration time) {
      return fitting_.wait_for(time) == std::future_status::ready;
    };
    if (!fitting_.valid() || ends_within(Duration::zero())) {
      const auto task = std::make_shared<std::packaged_task<Result<Fit>()>>(
          [=] { return FitRecipe(launch, jdk, options); });
      fitting_ = task->get_future();
      loop_.Offload([task] { (*task)(); }, [] {});
      if (ends_within(kPatience)) return fitting_.get();
    }
    return Fail(ErrorCode::kTimeout, "the file system of a job's class path does not answer");
  }

  Result<> AddArchive(const runtime::JvmLaunch& launch, const Fit& fit, runtime::JvmPlan& plan) {
    KINDLING_ASSIGN(const std::string store, OpenStore(store_));
    if (launch.account && !IsReachableByAll(store)) {
      return Fail(ErrorCode::kDenied, "not every user can enter {}", store);
    }
    for (const std::string& folder : fit.recipe.Folders()) {
      KINDLING_TRY(FolderUrl(folder));
    }
    const Shelf shelf = Shelf::For(store, fit.recipe);
    if (access(shelf.archive().c_str(), R_OK) == 0) {
      KINDLING_ASSIGN(plan.class_path, shelf.ClassPathToRun(fit.recipe));
      // A class loader skips a folder that it has met. These count if the links are deleted before
      // the JVM starts, and for code that reads java.class.path.
      plan.class_path.append_range(fit.recipe.Folders());
      plan.class_path.append_range(fit.rest);
      // The JVM silently does without an archive that does not suit, or fails its checksums.
      plan.options.append_range(
          Words{"-XX:SharedArchiveFile=" + shelf.archive(), "-Xshare:auto", "-Xlog:cds*=off"});
      if (!IsUntouched(shelf)) plan.options.emplace_back("-XX:+VerifySharedSpaces");
      Touch(shelf.used());
    }
    if (!settings_.class_archives_learn) return {};
    plan.options.push_back(RecordingOption(kRecordingName, fit.recipe.jdk.version));
    recording_[launch.key] = {
        .path = fmt::format("{}/{}", launch.folder, kRecordingName),
        .owner = launch.account ? launch.account->uid : geteuid(),
        .order = {store, settings_.class_archive_max_size, settings_.min_free_disk, fit.recipe}};
    return {};
  }

  // Each reason is news once.
  void Explain(const runtime::ProcessKey& key, const std::string& reason) {
    const bool is_new = reasons_.size() < kMostReasonsLogged && reasons_.insert(reason).second;
    log::At(is_new ? log::Level::kInfo : log::Level::kDebug,
            "A JVM of {} starts without a class archive: {}", key.owner_id, reason);
  }

  platform::EventLoop& loop_;
  const Settings settings_;
  const std::string store_;
  std::map<runtime::ProcessKey, Recording> recording_;
  std::set<std::string> reasons_;
  std::future<Result<Fit>> fitting_;  // valid only after one that took too long
  BuildQueue builds_;
};

}  // namespace

std::unique_ptr<runtime::JvmPlanner> MakeQuickStart(platform::EventLoop& loop,
                                                    const Settings& settings,
                                                    const std::string& work_folder,
                                                    const std::string& libexec_folder) {
  const std::string& chosen = settings.class_archive_folder;
  return std::make_unique<QuickStart>(
      loop, settings, chosen.empty() ? host::Layout(work_folder).class_archives() : chosen,
      libexec_folder + "/kindling-archive");
}

}  // namespace kindling::jvm
