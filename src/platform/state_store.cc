#include "kindling/platform/state_store.h"

#include <pwd.h>
#include <unistd.h>

#include "kindling/base/check.h"
#include "kindling/platform/file.h"
#include "platform/record_database.h"
#include "platform/thread_pool.h"

namespace kindling::platform {
namespace {

class StateStore final : public runtime::RecordStore {
 public:
  StateStore(EventLoop& loop, File lock, std::unique_ptr<RecordDatabase> database)
      : loop_(loop), lock_(std::move(lock)), database_(std::move(database)) {}

  ~StateStore() override { committer_.AwaitIdle(); }

  Result<> Load(const runtime::RecordVisitor& visit) override {
    committer_.AwaitIdle();
    return database_->Load(visit);
  }

  void Commit(runtime::RecordBatch batch, std::function<void(Result<>)> done) override {
    KINDLING_CHECK(!done_);
    done_ = std::move(done);
    auto report = lifetime_.Guard(
        [this](const Result<>& outcome) { std::exchange(done_, nullptr)(outcome); });
    committer_.Run([this, batch = std::move(batch), report] {
      loop_.PostFromAnyThread(std::bind_front(report, database_->Commit(batch)));
      database_->CheckpointIfDue();
    });
  }

 private:
  EventLoop& loop_;
  File lock_;
  std::unique_ptr<RecordDatabase> database_;
  ThreadPool committer_{1};
  std::function<void(Result<>)> done_;
  runtime::Lifetime lifetime_;
};

Result<std::string> StateHome(const Properties& environment) {
  // The XDG specification has a relative path ignored.
  if (auto xdg = ValueOr(environment, "XDG_STATE_HOME"); xdg.starts_with('/')) return xdg;
  std::string home = ValueOr(environment, "HOME");
  if (home.empty()) {
    const passwd* user = getpwuid(geteuid());  // NOLINT(concurrency-mt-unsafe): at start-up
    if (user != nullptr) home = user->pw_dir;
  }
  if (home.empty()) {
    return Fail(ErrorCode::kInvalid,
                "this user has no home folder for the state; set spark.deploy.recoveryDirectory");
  }
  return home + "/.local/state";
}

}  // namespace

Result<std::string> UserStateFolder(const Properties& environment) {
  return StateHome(environment).transform([](const std::string& home) {
    return home + "/kindling";
  });
}

Result<std::string> StateFolder(const Settings& settings, const Properties& environment,
                                uint16_t master_port) {
  if (!settings.recovery_directory.empty()) return settings.recovery_directory;
  KINDLING_ASSIGN(const std::string folder, UserStateFolder(environment));
  return fmt::format("{}/master-{}", folder, master_port);
}

std::string ArtifactFolder(const std::string& state_folder) { return state_folder + "/artifacts"; }

Result<std::unique_ptr<runtime::RecordStore>> OpenStateStore(EventLoop& loop,
                                                             const std::string& folder) {
  KINDLING_TRY(CreateFolders(folder));
  KINDLING_ASSIGN(File lock, LockFolder(folder));
  KINDLING_ASSIGN(auto database, RecordDatabase::OpenOrCreate(folder));
  return std::make_unique<StateStore>(loop, std::move(lock), std::move(database));
}

}  // namespace kindling::platform
