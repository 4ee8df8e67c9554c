#include "kindling/artifacts/uploader.h"

#include <algorithm>
#include <list>

#include "artifacts/sha256.h"
#include "artifacts/transfer_limits.h"
#include "kindling/artifacts/service.h"
#include "kindling/artifacts/uri.h"
#include "kindling/base/transient.h"
#include "kindling/pb/artifact.pb.h"

namespace kindling::artifacts {
namespace {

using namespace std::chrono_literals;
using Phase = UploadProgress::Phase;
using Done = std::function<void(Result<std::vector<std::string>>)>;

constexpr Duration kShortestPause = 20ms;
constexpr Duration kLongestPause = 1s;

// Shared with background threads, of which one at a time changes it.
struct Source {
  // Whether there is more to hash.
  Result<bool> HashMore(const std::string& path) {
    if (file.descriptor() < 0) {
      KINDLING_ASSIGN(file, platform::File::OpenRegular(path));
      KINDLING_ASSIGN(size_at_start, file.Size());
    }
    return hash.AddMoreOf(file);
  }

  platform::File file;
  int64_t size_at_start = 0;
  Sha256 hash;
};

// Takes each file in turn through hashing, asking and sending. It owns itself until it is cancelled
// or done, so that its handle can be detached, and so that any callback may drop that handle.
class Uploader : public std::enable_shared_from_this<Uploader> {
 public:
  Uploader(rpc::RpcEnv& env, UploadRequest request, Done done)
      : env_(env), request_(std::move(request)), done_(std::move(done)) {}

  void Start() {
    self_ = shared_from_this();
    env_.loop().Post(Guard([this] { NextFile(); }));
  }

  void Cancel() {
    if (!self_) return;
    EndAttempt();
    self_.reset();
  }

 private:
  // Silences `callback` once the attempt has ended, and keeps this alive while it runs.
  template <class Callback>
  struct Guarded {
    template <class... Args>
    void operator()(Args&&... args) const {
      const auto self = owner.lock();
      if (self && self->attempt_ == attempt) callback(std::forward<Args>(args)...);
    }

    std::weak_ptr<Uploader> owner;
    uint64_t attempt;
    Callback callback;
  };

  template <class Callback>
  Guarded<Callback> Guard(Callback callback) {
    return {weak_from_this(), attempt_, std::move(callback)};
  }

  const std::string& path() const { return request_.paths[uris_.size()]; }
  int64_t size() const { return source_->hash.size(); }

  void NextFile() {
    if (uris_.size() == request_.paths.size()) return Finish(uris_);
    source_ = std::make_shared<Source>();
    Hash();
  }

  void Hash() {
    runtime::Compute(
        env_.loop(), [source = source_, file = path()] { return source->HashMore(file); },
        Guard([this](const Result<bool>& more) {
          if (!more) return GiveUp(more.error());
          if (!Report(Phase::kHashing, size(), std::max(size(), source_->size_at_start))) return;
          if (*more) return Hash();
          sha256_ = source_->hash.Hex();
          furthest_ = 0;
          NoteProgress();
          Inquire();
        }));
  }

  void Inquire() {
    if (request_.masters.empty()) return GiveUp({ErrorCode::kInvalid, "no master is given"});
    if (!master_.is_open()) {
      master_ = env_.Dial(request_.masters[attempt_ % request_.masters.size()], kEndpointName);
    }
    pb::ReadArtifact inquiry;
    inquiry.set_sha256(sha256_);
    pending_ = master_.Ask<pb::ArtifactChunk>(
        std::move(inquiry), Guard([this](const Result<pb::ArtifactChunk>& stored) {
          if (stored) return CompleteFile(furthest_ > 0 ? Phase::kStored : Phase::kUnchanged);
          if (stored.error().code != ErrorCode::kNotFound) return OnFailure(stored.error());
          sent_ = acknowledged_ = 0;
          ReadNext();
        }),
        kReplyTimeout);
  }

  void ReadNext() {
    reading_ = true;
    const int64_t length = std::min(kChunkBytes, size() - sent_);
    runtime::Compute(
        env_.loop(),
        [source = source_, offset = sent_, length] { return source->file.ReadAt(offset, length); },
        Guard([this, length](Result<std::string> data) {
          reading_ = false;
          if (!data) return GiveUp(data.error());
          if (std::ssize(*data) != length) return GiveUp(Changed());
          Send(std::move(*data));
          FillWindow();
        }));
  }

  void FillWindow() {
    if (!reading_ && sent_ < size() && sent_ - acknowledged_ < kWindowBytes) ReadNext();
  }

  void Send(std::string data) {
    pb::WriteArtifact write;
    write.set_sha256(sha256_);
    write.set_size(size());
    write.set_offset(sent_);
    sent_ += std::ssize(data);
    write.set_data(std::move(data));
    writes_.push_back(master_.Ask<pb::ArtifactWritten>(
        std::move(write), Guard([this, end = sent_](const Result<pb::ArtifactWritten>& written) {
          if (written) return OnWritten(end);
          OnFailure(written.error().code == ErrorCode::kInvalid ? Changed() : written.error());
        }),
        kReplyTimeout));
  }

  void OnWritten(int64_t end) {
    writes_.pop_front();
    acknowledged_ = end;
    if (end == size()) return CompleteFile(Phase::kStored);
    // Only new ground counts, or a master that always fails half way would be tried for ever.
    if (end > furthest_) {
      furthest_ = end;
      NoteProgress();
    }
    if (end % Mebibytes(1).bytes == 0 && !Report(Phase::kSending, end, size())) return;
    FillWindow();
  }

  void CompleteFile(Phase phase) {
    if (!Report(phase, size(), size())) return;
    uris_.push_back(ArtifactUri{sha256_, path().substr(path().rfind('/') + 1)}.ToString());
    NextFile();
  }

  // False if the callback cancelled the upload.
  bool Report(Phase phase, int64_t done, int64_t total) {
    request_.on_progress({path(), phase, {done}, {total}});
    return self_ != nullptr;
  }

  void NoteProgress() {
    failing_since_.reset();
    pause_ = kShortestPause;
  }

  void OnFailure(const Error& cause) {
    const runtime::Instant now = env_.loop().Now();
    failing_since_ = failing_since_.value_or(now);
    const bool tried_all = attempt_ + 1 >= request_.masters.size();
    if (!IsTransient(cause) || (tried_all && now - *failing_since_ >= request_.patience)) {
      return GiveUp(cause);
    }
    EndAttempt();
    pending_ = env_.loop().After(pause_, Guard([this] { Inquire(); }));
    pause_ = std::min(2 * pause_, kLongestPause);
    request_.on_retry(cause);
  }

  void EndAttempt() {
    ++attempt_;
    writes_.clear();
    pending_.Cancel();
    std::exchange(master_, {}).Disconnect("the upload is over");
  }

  static Error Changed() { return {ErrorCode::kInvalid, "it changed while it was being sent"}; }

  void GiveUp(const Error& cause) { Finish(Fail("cannot upload " + path(), cause)); }

  void Finish(Result<std::vector<std::string>> outcome) {
    Cancel();
    done_(std::move(outcome));
  }

  rpc::RpcEnv& env_;
  UploadRequest request_;
  Done done_;
  std::shared_ptr<Uploader> self_;
  std::vector<std::string> uris_;

  // The current file.
  std::shared_ptr<Source> source_;
  std::string sha256_;
  int64_t furthest_ = 0;
  std::optional<runtime::Instant> failing_since_;
  Duration pause_ = kShortestPause;

  // The current connection.
  uint64_t attempt_ = 0;
  rpc::RpcEndpointRef master_;
  runtime::Handle pending_;
  std::list<runtime::Handle> writes_;
  int64_t sent_ = 0;
  int64_t acknowledged_ = 0;
  bool reading_ = false;
};

}  // namespace

runtime::Handle UploadFiles(rpc::RpcEnv& env, UploadRequest request, Done done) {
  const auto uploader = std::make_shared<Uploader>(env, std::move(request), std::move(done));
  uploader->Start();
  return runtime::Handle([weak = std::weak_ptr(uploader)] {
    if (const auto alive = weak.lock()) alive->Cancel();
  });
}

}  // namespace kindling::artifacts
