#include "kindling/artifacts/stager.h"

#include <fcntl.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "artifacts/download.h"
#include "artifacts/draft.h"
#include "artifacts/fetch_process.h"
#include "artifacts/folder_store.h"
#include "kindling/artifacts/uri.h"
#include "kindling/platform/accounts.h"

namespace kindling::artifacts {
namespace {

using runtime::StageRequest;
using Wanted = std::weak_ptr<const void>;

std::string FolderOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

// Without the password or signature that it may carry.
std::string Displayed(std::string uri) {
  uri = uri.substr(0, uri.find('?'));
  const size_t start = uri.find("://");
  if (start == std::string::npos) return uri;
  const size_t host = start + 3;
  const size_t at = uri.rfind('@', uri.find('/', host));
  if (at != std::string::npos && uri.find(':', host) < at) uri.erase(host, at + 1 - host);
  return uri;
}

Result<> MoveInto(const std::string& from, const std::string& destination, const Wanted& wanted) {
  if (wanted.expired()) return {};
  RemoveTree(destination);
  return platform::Rename(from, destination);
}

// A hard link would be quicker, but would let one job write to the file of every other. The copy is
// executable, as Spark makes the files that it fetches.
Result<> CopyInto(const platform::File& source, const std::string& destination,
                  const Wanted& wanted) {
  KINDLING_TRY(platform::CreateFolders(FolderOf(destination)));
  const Draft draft(FolderOf(destination));
  {
    KINDLING_ASSIGN(const auto copy,
                    platform::File::Open(draft.path(), O_WRONLY | O_CREAT | O_EXCL, 0700));
    KINDLING_TRY(copy.CopyFrom(source, [&] { return !wanted.expired(); }));
  }
  return MoveInto(draft.path(), destination, wanted);
}

class Stager final : public runtime::FileStager {
 public:
  Stager(rpc::RpcEnv& env, platform::EventLoop& loop, StagerOptions options)
      : env_(env),
        loop_(loop),
        options_(std::move(options)),
        cache_(loop, {.folder = options_.cache_folder,
                      .max_size = {std::numeric_limits<int64_t>::max()},  // the master's to limit
                      .durability = Durability::kCached}) {}

  Result<> Load() { return cache_.Load(); }

  runtime::Handle Stage(StageRequest request, std::function<void(Result<>)> done) override {
    const Id id = ++last_id_;
    transfers_[id] = std::make_shared<Transfer>(id, std::move(request), std::move(done));
    loop_.Post(For(*transfers_[id], &Stager::Start));
    return runtime::Handle([this, id] { Drop(id); });
  }

  void Collect(Duration max_age, ByteCount wanted, std::function<void()> done) override {
    cache_.Collect(loop_.Now() - max_age, wanted, std::move(done));
  }

 private:
  using Id = uint64_t;

  struct Transfer {
    Id id;
    StageRequest request;
    std::function<void(Result<>)> done;
    std::string sha256;
    bool downloaded = false;
    std::shared_ptr<Draft> fetch_folder;
    std::unique_ptr<FetchProcess> fetch;
    std::shared_ptr<bool> wanted = std::make_shared<bool>();  // for other threads
  };

  // Drivers that start together share one download.
  struct SharedDownload {
    std::set<Id> waiting;
    std::unique_ptr<Download> download;
  };

  // A callback that continues `transfer` with `step`, unless the transfer has been dropped.
  template <class... Args>
  std::function<void(Args...)> For(const Transfer& transfer,
                                   void (Stager::*step)(Transfer&, Args...)) {
    return [this, step, weak = std::weak_ptr(transfers_.at(transfer.id))](Args... args) {
      if (const auto alive = weak.lock()) (this->*step)(*alive, args...);
    };
  }

  void Start(Transfer& transfer) {
    const std::string& uri = transfer.request.uri;
    if (uri.starts_with("kindling:")) {
      const auto artifact = ArtifactUri::Parse(uri);
      if (!artifact) return Abort(transfer, artifact.error());
      transfer.sha256 = artifact->sha256;
      return cache_.Open(transfer.sha256, For(transfer, &Stager::OnCacheOpened));
    }
    if (uri.starts_with("file:")) {
      const auto open =
          transfer.request.account ? platform::OpenForJob : platform::File::OpenRegular;
      return Place(transfer,
                   [open, path = PathOfFileUri(uri)](const auto& destination,
                                                     const Wanted& wanted) -> Result<> {
                     KINDLING_ASSIGN(const auto source, open(path));
                     return CopyInto(source, destination, wanted);
                   });
    }
    transfer.fetch_folder =
        std::make_shared<Draft>(FolderOf(transfer.request.destination), transfer.request.account);
    runtime::Compute(
        loop_,
        [folder = transfer.fetch_folder, account = transfer.request.account] {
          return platform::ActAs(account, [&] { return platform::CreateFolders(folder->path()); });
        },
        For(transfer, &Stager::OnFetchFolderMade));
  }

  void OnFetchFolderMade(Transfer& transfer, const Result<>& made) {
    if (!made) return Abort(transfer, made.error());
    auto fetch = FetchProcess::Start(loop_, options_, transfer.request, transfer.fetch_folder,
                                     For(transfer, &Stager::OnFetched));
    if (!fetch) return Abort(transfer, fetch.error());
    transfer.fetch = std::move(*fetch);
  }

  void OnFetched(Transfer& transfer, const Result<std::string>& path) {
    transfer.fetch.reset();
    if (!path) return Abort(transfer, path.error());
    Place(transfer, [from = *path, folder = std::move(transfer.fetch_folder)](
                        const auto& destination, const Wanted& wanted) {
      return MoveInto(from, destination, wanted);
    });
  }

  void OnCacheOpened(Transfer& transfer,
                     const Result<std::shared_ptr<const VerifiedFile>>& cached) {
    if (cached) {
      return Place(transfer, [source = *cached](const auto& destination, const Wanted& wanted) {
        return CopyInto(source->file, destination, wanted);
      });
    }
    if (cached.error().code != ErrorCode::kNotFound) return Abort(transfer, cached.error());
    if (transfer.downloaded) {
      return Abort(transfer, {ErrorCode::kUnavailable, "the download was cleaned up before use"});
    }
    SharedDownload& shared = downloads_[transfer.sha256];
    shared.waiting.insert(transfer.id);
    if (shared.download) return;
    shared.download =
        std::make_unique<Download>(env_, transfer.request.master, cache_, transfer.sha256,
                                   std::bind_front(&Stager::OnDownloaded, this, transfer.sha256));
  }

  void OnDownloaded(const std::string& sha256, Result<> outcome) {
    const auto finished = downloads_.extract(sha256);
    if (!outcome && outcome.error().code == ErrorCode::kTooLarge && !cache_.empty()) {
      cache_.Collect(runtime::Instant::min(), finished.mapped().download->size(), [] {});
      outcome.error().code = ErrorCode::kUnavailable;  // the next try may find room
    }
    for (const Id id : finished.mapped().waiting) {
      Transfer& transfer = *transfers_.at(id);
      transfer.downloaded = true;
      if (outcome) {
        cache_.Open(sha256, For(transfer, &Stager::OnCacheOpened));
      } else {
        Abort(transfer, outcome.error());
      }
    }
  }

  // The last step: `work` puts the file at its destination, on another thread and with the job's
  // permissions.
  void Place(Transfer& transfer, std::function<Result<>(const std::string&, const Wanted&)> work) {
    runtime::Compute(
        loop_,
        [work = std::move(work), destination = transfer.request.destination,
         account = transfer.request.account, wanted = Wanted(transfer.wanted)] {
          return platform::ActAs(account, [&] { return work(destination, wanted); });
        },
        For(transfer, &Stager::OnPlaced));
  }

  void OnPlaced(Transfer& transfer, const Result<>& placed) {
    if (placed) return Finish(transfer, placed);
    // The source was reached, so this must not read as a reason to try again.
    const bool final = placed.error().code != ErrorCode::kUnavailable;
    Abort(transfer, {final ? placed.error().code : ErrorCode::kFailed, placed.error().message});
  }

  void Abort(Transfer& transfer, const Error& cause) {
    runtime::Compute(
        loop_,
        [destination = transfer.request.destination, folder = std::move(transfer.fetch_folder),
         account = transfer.request.account, wanted = Wanted(transfer.wanted),
         failure = Fail("cannot fetch " + Displayed(transfer.request.uri), cause)] {
          if (!wanted.expired()) RemoveTree(destination, account);  // an earlier attempt's
          return Result<>(failure);
        },
        For(transfer, &Stager::Finish));
  }

  void Finish(Transfer& transfer, const Result<>& outcome) {
    Drop(transfer.id);
    transfer.done(outcome);
  }

  void Drop(Id id) {
    const auto dropped = transfers_.extract(id);
    if (!dropped) return;
    Transfer& transfer = *dropped.mapped();
    const auto shared = downloads_.find(transfer.sha256);
    if (shared != downloads_.end() && shared->second.waiting.erase(id) != 0 &&
        shared->second.waiting.empty()) {
      downloads_.erase(shared);
    }
    transfer.fetch.reset();
    ReleaseInBackground(loop_, std::move(transfer.fetch_folder));
  }

  rpc::RpcEnv& env_;
  platform::EventLoop& loop_;
  StagerOptions options_;
  FolderStore cache_;
  std::map<std::string, SharedDownload> downloads_;
  std::map<Id, std::shared_ptr<Transfer>> transfers_;
  Id last_id_ = 0;
};

}  // namespace

Result<std::unique_ptr<runtime::FileStager>> MakeStager(rpc::RpcEnv& env, platform::EventLoop& loop,
                                                        StagerOptions options) {
  auto stager = std::make_unique<Stager>(env, loop, std::move(options));
  KINDLING_TRY(stager->Load());
  return stager;
}

}  // namespace kindling::artifacts
