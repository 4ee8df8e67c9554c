#include "artifacts/replicas.h"

#include <algorithm>
#include <utility>

#include "kindling/base/log.h"
#include "kindling/pb/query.pb.h"
#include "kindling/pb/rpc.pb.h"

namespace kindling::artifacts {
namespace {

using namespace std::chrono_literals;

constexpr Duration kProbePeriod = 500ms;
constexpr Duration kProbeTimeout = 2s;
constexpr Duration kCopyTimeout = 6h;  // the probes tell a slow master from a lost one
constexpr Duration kFirstRepair = 250ms;
constexpr Duration kRepairPeriod = 5s;

class SpreadingUpload final : public Upload {
 public:
  SpreadingUpload(Replicas& replicas, std::string sha256, std::unique_ptr<Upload> own)
      : replicas_(replicas), sha256_(std::move(sha256)), own_(std::move(own)) {}

  void Append(std::string bytes, Done done) override {
    own_->Append(std::move(bytes), std::move(done));
  }

  void Finish(Done done) override {
    own_->Finish([this, done = std::move(done)](const Result<>& stored) {
      if (!stored) return done(stored);
      replicas_.Spread(std::string(sha256_), lifetime_.Guard(done));
    });
  }

 private:
  Replicas& replicas_;
  std::string sha256_;
  std::unique_ptr<Upload> own_;
  runtime::Lifetime lifetime_;
};

}  // namespace

Replicas::Replicas(rpc::RpcEnv& env, Store& own, ReplicationOptions options)
    : env_(env),
      own_(own),
      options_(std::move(options)),
      repair_(env.loop().After(kFirstRepair, [this] { Repair(); })) {}

Replicas::~Replicas() {
  for (const auto& [address, peer] : peers_) peer.ref.Disconnect("the master is stopping");
}

Result<std::unique_ptr<Upload>> Replicas::Begin(const std::string& sha256,
                                                std::optional<ByteCount> size) {
  KINDLING_ASSIGN(auto own, own_.Begin(sha256, size));
  return std::make_unique<SpreadingUpload>(*this, sha256, std::move(own));
}

void Replicas::Fetch(const std::string& sha256, std::optional<HostPort> source, Done done) {
  const Result<ByteCount> found = own_.Find(sha256);
  if (found) return done({});
  if (found.error().code != ErrorCode::kNotFound) return done(Failure(found.error()));
  MeetPeers();
  Transfer& transfer = transfers_[sha256];
  transfer.waiting.push_back(std::move(done));
  if (source) transfer.sources.push_back(std::move(*source));
  if (transfer.waiting.size() > 1) return;
  for (const auto& [address, peer] : peers_) {
    if (!peer.away) {
      transfer.sources.push_back(address);
    } else {
      transfer.doubt = {ErrorCode::kUnavailable,
                        fmt::format("the master at {} is away", address.ToString())};
    }
  }
  TrySource(sha256);
}

void Replicas::Spread(const std::string& sha256, Done done) {
  struct Tally {
    Done done;
    size_t unanswered = 0;
    std::optional<Error> refusal;
  };
  const auto tally = std::make_shared<Tally>(Tally{std::move(done)});
  pb::CopyArtifact request;
  request.set_sha256(sha256);
  request.set_source_host(options_.address.host);
  request.set_source_port(options_.address.port);

  MeetPeers();
  for (const auto& [address, peer] : peers_) {
    if (peer.away) continue;
    ++tally->unanswered;
    const auto on_reply = [this, sha256, tally, ref = peer.ref](const auto& copied) {
      if (!copied && ref.is_open()) {
        tally->refusal = {ErrorCode::kUnavailable,
                          fmt::format("the master at {} cannot take a copy: {}", ref.location(),
                                      copied.error().message)};
      }
      if (!tally->done || (!copied && --tally->unanswered > 0)) return;
      const Done answer = std::exchange(tally->done, nullptr);
      if (copied) return answer({});
      answer(tally->refusal ? Failure(*tally->refusal) : KeepAlone(sha256));
    };
    peer.ref.Ask<pb::ArtifactWritten>(request, lifetime_.Guard(on_reply), kCopyTimeout).Detach();
  }
  if (tally->unanswered == 0) tally->done(KeepAlone(sha256));
}

void Replicas::MeetPeers() {
  const std::vector<HostPort> masters = options_.masters();
  std::erase_if(peers_, [&](const auto& entry) {
    return entry.second.away && !std::ranges::contains(masters, entry.first);
  });
  for (const HostPort& address : masters) {
    if (address != options_.address && peers_.try_emplace(address).second) Probe(address);
  }
}

void Replicas::Probe(const HostPort& address) {
  Peer& peer = peers_.at(address);
  if (!peer.ref.is_open()) peer.ref = env_.Dial(address, kEndpointName);
  pb::CheckExistence probe;
  probe.set_name(kEndpointName);
  const auto on_reply = [this, address](const Result<pb::Boolean>& exists) {
    OnProbed(address, exists.transform([](const pb::Boolean&) {}));
  };
  peer.probe = peer.ref.Sibling("endpoint-verifier")
                   .Ask<pb::Boolean>(std::move(probe), on_reply, kProbeTimeout);
}

void Replicas::OnProbed(const HostPort& address, const Result<>& outcome) {
  Peer& peer = peers_.at(address);
  peer.away = !outcome;
  peer.probe = env_.loop().After(kProbePeriod, [this, address] { Probe(address); });
  if (outcome) return;
  peer.ref.Disconnect(outcome.error().message);
  std::vector<std::string> stalled;
  for (const auto& [sha256, transfer] : transfers_) {
    if (transfer.sources.front() == address) stalled.push_back(sha256);
  }
  for (const std::string& sha256 : stalled) OnDownloaded(sha256, outcome);
}

void Replicas::TrySource(const std::string& sha256) {
  Transfer& transfer = transfers_.at(sha256);
  if (!transfer.sources.empty()) {
    transfer.download = std::make_unique<Download>(
        env_, transfer.sources.front(), own_, sha256,
        std::bind_front(&Replicas::OnDownloaded, this, sha256), Download::Reach::kOwnCopy);
    return;
  }
  const Failure failure =
      transfer.doubt
          ? Fail(ErrorCode::kUnavailable, "no master within reach has the file {}: {}", sha256,
                 transfer.doubt->message)
          : Fail(ErrorCode::kNotFound, "no master has the file {}; upload it again", sha256);
  const auto failed = transfers_.extract(sha256);
  for (const Done& done : failed.mapped().waiting) done(failure);
}

void Replicas::OnDownloaded(const std::string& sha256, const Result<>& outcome) {
  if (outcome) {
    const auto finished = transfers_.extract(sha256);
    for (const Done& done : finished.mapped().waiting) done({});
    return;
  }
  Transfer& transfer = transfers_.at(sha256);
  if (outcome.error().code != ErrorCode::kNotFound) transfer.doubt = outcome.error();
  transfer.sources.pop_front();
  TrySource(sha256);
}

Result<> Replicas::KeepAlone(const std::string& sha256) const {
  if (options_.need_two_copies) {
    return Fail(ErrorCode::kUnavailable,
                "no other master can be reached to take a copy, which "
                "spark.kindling.artifacts.requireTwoCopies demands");
  }
  if (!peers_.empty()) log::Warn("The file {} has one copy until another master is back", sha256);
  return {};
}

void Replicas::Repair() {
  MeetPeers();
  repair_ = env_.LocalRef("Master").Ask<pb::ArtifactsInUse>(
      pb::ListArtifactsInUse(), [this](const Result<pb::ArtifactsInUse>& in_use) {
        if (!in_use) {
          repair_ = env_.loop().After(kRepairPeriod, [this] { Repair(); });
          return;
        }
        missing_.assign(in_use->sha256().begin(), in_use->sha256().end());
        std::erase_if(missing_,
                      [this](const std::string& sha256) { return Find(sha256).has_value(); });
        RepairNext();
      });
}

void Replicas::RepairNext() {
  if (missing_.empty()) {
    TellWhatIsLacking();
    repair_ = env_.loop().After(kRepairPeriod, [this] { Repair(); });
    return;
  }
  const std::string sha256 = std::move(missing_.back());
  missing_.pop_back();
  Fetch(sha256, std::nullopt, [this, sha256](const Result<>& fetched) {
    if (fetched) log::Info("Fetched the file {} from another master", sha256);
    if (!fetched) lacking_.push_back(fetched.error());
    repair_ = env_.loop().After(Duration::zero(), [this] { RepairNext(); });
  });
}

void Replicas::TellWhatIsLacking() {
  const std::vector<Error> lacking = std::exchange(lacking_, {});
  if (std::exchange(told_lacking_, lacking.size()) == lacking.size()) return;
  if (lacking.empty()) return log::Info("This master has every uploaded file that drivers need");
  log::Warn("This master lacks {} of the uploaded files that drivers need: {}", lacking.size(),
            lacking.front().message);
}

}  // namespace kindling::artifacts
