#include <algorithm>
#include <set>
#include <utility>

#include "journal/local_state.h"
#include "journal/log_follower.h"
#include "journal/log_writer.h"
#include "journal/stored_header.h"
#include "kindling/base/log.h"
#include "kindling/journal/shared_journal.h"

namespace kindling::journal {
namespace {

using namespace std::chrono_literals;
using Sighting = LogFollower::Sighting;

// A suspected leader is replaced when it has missed this many pulses, and cleared when it has been
// seen to write this many times. Its last write may land, or show, after its death.
constexpr int kPulsesOfProbation = 2;
constexpr int kWritesToClear = 3;
constexpr Duration kEagerLook = 5ms;  // while a new term is about to begin
// A new leader writes nothing while it loads the records, so it asks for that much more patience.
constexpr Duration kLoadTimePerRecord = 20us;

HostPort AddressOf(const pb::LogHead::Master& master) {
  return {master.host(), static_cast<uint16_t>(master.port())};
}

void Describe(const HostPort& address, pb::LogHead::Master& master) {
  master.set_host(address.host);
  master.set_port(address.port);
}

// Follows the log until it is this master's turn, and then writes it.
class ZooKeeperJournal final : public SharedJournal {
 public:
  ZooKeeperJournal(runtime::Runtime runtime, runtime::ZooKeeper& zookeeper,
                   runtime::RecordStore& local, SharedJournalOptions options)
      : runtime_(runtime),
        zookeeper_(zookeeper),
        local_(local, zookeeper.location()),
        options_(std::move(options)),
        token_(runtime.random.Token()),
        masters_{options_.address} {}

  void Observe(Observer observer) override { observer_ = std::move(observer); }

  void Open(runtime::RecordVisitor visit, std::function<void(Result<Term>)> done) override {
    visit_ = std::move(visit);
    on_opened_ = std::move(done);
    writer_.reset();
    resigned_ = false;
    const Result<> loaded = std::exchange(local_loaded_, true) ? Result<>() : local_.Load();
    if (loaded) return Follow();
    runtime_.loop.Post(lifetime_.Guard([this, loaded] { FinishOpening(Failure(loaded.error())); }));
  }

  void Append(runtime::RecordBatch batch, std::function<void(Result<>)> done) override {
    if (resigned_) return;
    if (!writer_) {
      return runtime_.loop.Post(lifetime_.Guard(std::bind_front(std::move(done), Failure(loss_))));
    }
    writer_->Append(std::move(batch), [this, done = std::move(done)](const Result<>& written) {
      if (!written) EndTerm(written.error());
      if (!resigned_) done(written);
    });
  }

  Duration doubt() const override { return writer_ ? writer_->doubt() : Duration::max(); }

  Result<> Read(std::string_view prefix, const runtime::RecordVisitor& visit) const override {
    const Replica::Records& records = replica_.records();
    for (auto record = records.lower_bound(prefix);
         record != records.end() && record->first.starts_with(prefix); ++record) {
      KINDLING_TRY(visit(record->first, record->second));
    }
    return {};
  }

  std::vector<HostPort> masters() const override { return masters_; }

  void SetMasters(std::vector<HostPort> masters) override {
    masters_ = std::move(masters);
    if (writer_) ListMasters(writer_->head());
  }

  void Refresh() override {
    if (follower_) follower_->LookWithin(Duration::zero());
  }

  void Suspect(uint64_t epoch) override {
    suspicion_ = {.epoch = epoch};
    Refresh();
  }

  void Resign(Duration abstention, std::function<void()> done) override {
    abstain_until_ = runtime_.loop.Now() + abstention;
    if (!writer_) return runtime_.loop.Post(lifetime_.Guard(std::move(done)));
    resigned_ = true;
    writer_->Resign([this, done = std::move(done)] {
      EndTerm({ErrorCode::kUnavailable, "this master has resigned"});
      done();
    });
  }

 private:
  struct Suspicion {
    uint64_t epoch = 0;
    int writes_seen = 0;
  };

  void Follow() {
    follower_.emplace(runtime_.loop, zookeeper_, replica_, cluster_id_, options_.failover_timeout,
                      [this](const Result<Sighting>& look) {
                        const Result<> outcome = look ? OnSighting(*look) : OnBlind(look.error());
                        if (!outcome) FinishOpening(Failure(outcome.error()));
                      });
  }

  Result<> OnBlind(const Error& cause) {
    if (cause.code == ErrorCode::kNotFound) return CreateLog();
    const Failure failure = Fail(zookeeper_.location(), cause);
    if (cause.code == ErrorCode::kDamaged || cause.code == ErrorCode::kDenied) return failure;
    observer_.on_standing(failure);
    return {};
  }

  // Whether we or a rival succeed, the next look finds a head.
  Result<> CreateLog() {
    KINDLING_TRY(local_.AllowNewLog());
    pb::LogHead head;
    head.set_format(kFormat);
    head.set_resigned(true);
    zookeeper_.Commit({{.path = kLogPath}, {.path = kHeadPath, .data = head.SerializeAsString()}},
                      lifetime_.Guard([this](const Result<>& created) {
                        if (created) return Refresh();
                        if (!follower_ || created.error().code == ErrorCode::kInUse) return;
                        observer_.on_standing(Fail(zookeeper_.location(), created.error()));
                      }));
    return {};
  }

  Result<> OnSighting(Sighting sighting) {
    const pb::LogHead& head = sighting.seen.head;
    cluster_id_ = head.cluster_id();
    ReadMasters(head);
    KINDLING_TRY(CheckForNamesake(sighting.seen));
    KINDLING_ASSIGN(const bool imports, local_.NeedsImport(head));
    if (!imports && head.importing()) {
      observer_.on_standing(Fail(ErrorCode::kUnavailable,
                                 "the master at {} has not finished moving its state to ZooKeeper",
                                 AddressOf(head.leader()).ToString()));
      return {};
    }
    if (!imports) local_.NoteMoved();
    if (std::exchange(announced_end_, head.end()) != head.end()) observer_.on_records();

    const std::optional<std::string> reason =
        imports ? "its state folder has the cluster's records" : ReasonToLead(sighting);
    const bool is_vacant = head.resigned() || AddressOf(head.leader()) == options_.address;
    if (reason && runtime_.loop.Now() >= abstain_until_) {
      log::Info("Bidding to lead, as {}", *reason);
      Claim(std::move(sighting.seen), imports ? Import::kYes : Import::kNo);
    } else {
      if (is_vacant) follower_->LookWithin(kEagerLook);
      observer_.on_standing(
          Standing{.leader = is_vacant ? std::nullopt : std::optional(AddressOf(head.leader())),
                   .epoch = head.epoch()});
    }
    return {};
  }

  // A leader with our address is an earlier run of this master, unless it goes on writing.
  Result<> CheckForNamesake(const VersionedHead& seen) {
    if (AddressOf(seen.head.leader()) != options_.address || seen.head.leader_token() == token_) {
      return {};
    }
    namesake_versions_.insert(seen.version);
    if (namesake_versions_.size() < kPulsesPerTimeout) return {};
    return Fail(ErrorCode::kInUse, "another master leads as {}; give each its own --host or --port",
                options_.address.ToString());
  }

  std::optional<std::string> ReasonToLead(const Sighting& sighting) {
    const pb::LogHead& head = sighting.seen.head;
    if (head.resigned()) return "no master leads";
    if (head.leader_token() == token_) return "no other master has taken over";

    const int32_t version = sighting.seen.version;
    const bool is_news = std::exchange(last_version_, version) != version;
    if (suspicion_ && is_news) ++suspicion_->writes_seen;
    if (suspicion_ &&
        (suspicion_->epoch != head.epoch() || suspicion_->writes_seen > kWritesToClear)) {
      suspicion_.reset();
    }
    // An earlier master at our own address cannot be listening there any more.
    const HostPort leader = AddressOf(head.leader());
    const bool is_suspect = suspicion_ || leader == options_.address;
    Duration patience = std::chrono::milliseconds(head.patience_ms());
    if (is_suspect) {
      patience = patience * kPulsesOfProbation / kPulsesPerTimeout;
      follower_->LookWithin(kEagerLook);
    }
    if (sighting.silence < patience) return std::nullopt;
    return fmt::format("the leader at {} {} been silent for {}", leader.ToString(),
                       is_suspect ? "is gone, and has" : "has", FormatDuration(sighting.silence));
  }

  enum class Import : uint8_t { kNo, kYes };

  void Claim(VersionedHead claim, Import import) {
    follower_.reset();
    suspicion_.reset();
    pb::LogHead& head = claim.head;
    if (!head.has_cluster_id()) head.set_cluster_id(runtime_.random.Token());
    head.set_epoch(EpochAfter(head.epoch(), runtime_.loop));
    Describe(options_.address, *head.mutable_leader());
    head.set_leader_token(token_);
    head.clear_resigned();
    ListMasters(head);
    runtime::RecordBatch first;
    if (import == Import::kYes) first = local_.BeginImport(head);
    const auto records = std::ssize(replica_.records()) + std::ssize(first);
    head.set_patience_ms(ToMillis(options_.failover_timeout + records * kLoadTimePerRecord));

    const Term term{head.cluster_id(), head.epoch()};
    writer_.emplace(runtime_.loop, zookeeper_, replica_, std::move(claim),
                    options_.failover_timeout, [this](const Error& cause) {
                      EndTerm(cause);
                      observer_.on_term_lost(cause);
                    });
    writer_->Append(std::move(first),
                    [this, term](const Result<>& written) { OnClaimed(term, written); });
  }

  void OnClaimed(const Term& term, const Result<>& written) {
    if (resigned_) return;
    if (!written) {
      EndTerm(written.error());
      if (loss_.code == ErrorCode::kDenied) return FinishOpening(Failure(loss_));
      Follow();
      if (loss_.code != ErrorCode::kInUse) observer_.on_standing(Failure(loss_));
      return;
    }
    cluster_id_ = term.cluster_id;
    local_.NoteMoved();
    FinishOpening(Read("", visit_).transform([&] { return term; }));
  }

  void FinishOpening(Result<Term> outcome) {
    follower_.reset();
    if (!outcome) writer_.reset();
    std::exchange(on_opened_, nullptr)(std::move(outcome));
  }

  void EndTerm(const Error& cause) {
    loss_ = cause;
    writer_.reset();
  }

  void ReadMasters(const pb::LogHead& head) {
    masters_.clear();
    for (const pb::LogHead::Master& master : head.masters()) masters_.push_back(AddressOf(master));
    if (!std::ranges::contains(masters_, options_.address)) masters_.push_back(options_.address);
  }

  void ListMasters(pb::LogHead& head) const {
    head.clear_masters();
    for (const HostPort& address : masters_) Describe(address, *head.add_masters());
  }

  runtime::Runtime runtime_;
  runtime::ZooKeeper& zookeeper_;
  LocalState local_;
  bool local_loaded_ = false;
  SharedJournalOptions options_;
  std::string token_;
  Observer observer_;
  runtime::RecordVisitor visit_;
  std::function<void(Result<Term>)> on_opened_;

  Replica replica_;
  std::string cluster_id_;
  std::vector<HostPort> masters_;
  std::optional<LogFollower> follower_;
  std::optional<LogWriter> writer_;
  std::optional<Suspicion> suspicion_;
  std::set<int32_t> namesake_versions_;
  int32_t last_version_ = 0;
  uint64_t announced_end_ = 0;
  runtime::Instant abstain_until_;
  bool resigned_ = false;
  Error loss_;
  runtime::Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<SharedJournal> MakeZooKeeperJournal(runtime::Runtime runtime,
                                                    runtime::ZooKeeper& zookeeper,
                                                    runtime::RecordStore& local,
                                                    SharedJournalOptions options) {
  return std::make_unique<ZooKeeperJournal>(runtime, zookeeper, local, std::move(options));
}

}  // namespace kindling::journal
