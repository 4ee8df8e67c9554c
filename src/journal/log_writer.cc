#include "journal/log_writer.h"

#include <algorithm>
#include <utility>

#include "kindling/base/check.h"

namespace kindling::journal {
namespace {

using namespace std::chrono_literals;
using Operation = runtime::ZooKeeper::Operation;

constexpr size_t kLongestPiece = size_t{512} << 10;
constexpr size_t kLeastRestated = size_t{128} << 10;
constexpr uint64_t kMostDeletions = 256;

// A sweep begins when the log is longer than twice the records and this much, or has this many
// entries more than its records need.
constexpr uint64_t kSpareBytes = uint64_t{2} << 20;
constexpr uint64_t kSpareEntries = 2048;
// Lets standbys read the last entries from before a sweep, which spares them a fresh start.
constexpr Duration kGarbageDelay = 1s;

constexpr Duration kRetryDelay = 20ms;
constexpr int kMostPulsesPerWrite = 2 * kPulsesPerTimeout;

// A leader on a busy machine asks standbys for more patience, for a while and within a limit.
constexpr int kPatiencePerLateness = 4;
constexpr int kMostPatienceInTimeouts = 8;
constexpr Duration kLatenessMemory = 30s;

}  // namespace

LogWriter::LogWriter(runtime::Loop& loop, runtime::ZooKeeper& zookeeper, Replica& replica,
                     VersionedHead claim, Duration timeout,
                     std::function<void(const Error&)> on_lost)
    : loop_(loop),
      zookeeper_(zookeeper),
      replica_(replica),
      head_(std::move(claim.head)),
      version_(claim.version),
      timeout_(timeout),
      on_lost_(std::move(on_lost)),
      swept_at_(loop.Now()),
      pulse_due_(loop.Now() + timeout / kPulsesPerTimeout),
      pulse_(loop.After(timeout / kPulsesPerTimeout, [this] { OnPulse(); })) {}

void LogWriter::Append(runtime::RecordBatch changes, Done done) {
  KINDLING_CHECK(!waiting_);
  Batch& batch = waiting_.emplace(Batch{.done = std::move(done)});
  for (runtime::RecordChange& change : changes) {
    pb::LogBatch::Change& added = *batch.changes.add_changes();
    added.set_key(std::move(change.key));
    if (change.value) added.set_value(std::move(*change.value));
  }
  Continue();
}

void LogWriter::Resign(std::function<void()> done) {
  on_resigned_ = std::move(done);
  Continue();
}

// Pulses are counted, and not time, so that a pause of our own is not held against ZooKeeper.
void LogWriter::OnPulse() {
  NoteLateness(loop_.Now() - pulse_due_);
  pulse_due_ = loop_.Now() + timeout_ / kPulsesPerTimeout;
  pulse_ = loop_.After(timeout_ / kPulsesPerTimeout, [this] { OnPulse(); });
  if (!write_) return BeginWrite();
  if (++write_->pulses < kMostPulsesPerWrite) return;
  Lose({ErrorCode::kUnavailable, fmt::format("{}: {}", zookeeper_.location(), write_->trouble)});
}

void LogWriter::NoteLateness(Duration lateness) {
  if (lateness >= worst_lateness_ || loop_.Now() - worst_lateness_at_ > kLatenessMemory) {
    worst_lateness_ = lateness;
    worst_lateness_at_ = loop_.Now();
  }
  head_.set_patience_ms(ToMillis(std::clamp(kPatiencePerLateness * worst_lateness_, timeout_,
                                            kMostPatienceInTimeouts * timeout_)));
}

void LogWriter::Continue() {
  if (write_ || lost_) return;
  if (on_resigned_ || waiting_ || batch_ || sweep_ || HasGarbage()) BeginWrite();
}

void LogWriter::BeginBatch() {
  const uint64_t needed_entries = replica_.record_bytes() / kLeastRestated;
  const bool is_long = head_.bytes() > 2 * replica_.record_bytes() + kSpareBytes ||
                       head_.end() - head_.begin() > needed_entries + kSpareEntries;
  if (!sweep_ && is_long && head_.floor() == head_.begin()) {
    sweep_ = {.first_entry = head_.end(), .bytes_before = head_.bytes()};
  }
  Batch& batch = batch_.emplace(std::exchange(waiting_, std::nullopt).value_or(Batch()));
  // Serialized messages join by concatenation. What is restated comes first, as it is the older.
  if (sweep_) Restate(batch);
  batch.changes.AppendToString(&batch.bytes);
}

// Restating as much as is written lets a sweep finish under any load.
void LogWriter::Restate(Batch& batch) {
  const size_t wanted = std::max(kLeastRestated, batch.changes.ByteSizeLong());
  pb::LogBatch restated;
  auto record = replica_.records().lower_bound(sweep_->next_key);
  for (size_t bytes = 0; bytes < wanted && record != replica_.records().end(); ++record) {
    pb::LogBatch::Change& change = *restated.add_changes();
    change.set_key(record->first);
    change.set_value(record->second);
    bytes += record->first.size() + record->second.size();
  }
  batch.bytes = restated.SerializeAsString();
  batch.ends_sweep = record == replica_.records().end();
  if (!batch.ends_sweep) sweep_->next_key = record->first;
}

void LogWriter::BeginWrite() {
  Write write{.head = head_, .begun_at = loop_.Now()};
  write.operations.push_back(
      {.kind = Operation::Kind::kSet, .path = kHeadPath, .version = version_});
  if (on_resigned_) {
    write.head.set_resigned(true);
  } else {
    if (!batch_) BeginBatch();
    AddPiece(write);
    AddDeletions(write);
  }
  write.operations.front().data = write.head.SerializeAsString();
  write_ = std::move(write);
  Send();
}

void LogWriter::AddPiece(Write& write) {
  Batch& batch = *batch_;
  pb::LogHead& head = write.head;
  if (!batch.bytes.empty()) {
    pb::LogEntry entry;
    entry.set_first(batch.written == 0);
    entry.set_piece(batch.bytes.substr(batch.written, kLongestPiece));
    batch.written += entry.piece().size();
    entry.set_last(batch.written == batch.bytes.size());
    write.operations.push_back({.path = EntryPath(head.end()), .data = entry.SerializeAsString()});
    head.set_end(head.end() + 1);
    head.set_bytes(head.bytes() + entry.piece().size());
  }
  if (batch.written < batch.bytes.size()) return;
  head.clear_importing();
  if (!batch.ends_sweep) return;
  head.set_begin(sweep_->first_entry);
  head.set_bytes(head.bytes() - sweep_->bytes_before);
}

void LogWriter::AddDeletions(Write& write) const {
  if (!HasGarbage()) return;
  const uint64_t floor = std::min(head_.begin(), head_.floor() + kMostDeletions);
  for (uint64_t number = head_.floor(); number < floor; ++number) {
    write.operations.push_back({.kind = Operation::Kind::kDelete, .path = EntryPath(number)});
  }
  write.head.set_floor(floor);
}

bool LogWriter::HasGarbage() const {
  return head_.floor() < head_.begin() && loop_.Now() - swept_at_ >= kGarbageDelay;
}

void LogWriter::Send() {
  zookeeper_.Commit(write_->operations,
                    lifetime_.Guard([this](const Result<>& answer) { OnAnswer(answer); }));
}

// A write whose outcome is unknown is sent again. It cannot land twice, and if it has landed once,
// the head shows it.
void LogWriter::OnAnswer(const Result<>& answer) {
  if (lost_) return;
  if (answer) return OnWritten();
  if (answer.error().code == ErrorCode::kUnavailable) {
    write_->may_have_landed = true;
    return Retry(answer.error());
  }
  if (answer.error().code != ErrorCode::kInUse) {
    return Lose(Fail(zookeeper_.location(), answer.error()).error());
  }
  if (!write_->may_have_landed) return Lose({ErrorCode::kInUse, "another master has taken over"});
  zookeeper_.Get(kHeadPath, lifetime_.Guard([this](const auto& found) { Inspect(found); }));
}

void LogWriter::Inspect(const Result<runtime::ZooKeeper::Node>& found) {
  if (lost_) return;
  if (!found) return Retry(found.error());
  const bool is_next = static_cast<uint32_t>(found->version) == static_cast<uint32_t>(version_) + 1;
  if (is_next && found->data == write_->operations.front().data) return OnWritten();
  Lose({ErrorCode::kInUse, "another master has taken over"});
}

void LogWriter::Retry(const Error& cause) {
  write_->trouble = cause.message;
  retry_ = loop_.After(kRetryDelay, [this] { Send(); });
}

void LogWriter::OnWritten() {
  const Write write = *std::exchange(write_, std::nullopt);
  version_ = static_cast<int32_t>(static_cast<uint32_t>(version_) + 1);
  confirmed_at_ = write.begun_at;
  if (write.head.resigned()) return Lose({ErrorCode::kUnavailable, "this master has resigned"});
  head_.set_floor(write.head.floor());
  head_.set_begin(write.head.begin());
  head_.set_end(write.head.end());
  head_.set_bytes(write.head.bytes());
  if (!write.head.importing()) head_.clear_importing();
  if (batch_->written < batch_->bytes.size()) return Continue();

  Batch batch = *std::exchange(batch_, std::nullopt);
  replica_.Apply(std::move(batch.changes), head_.end());
  if (batch.ends_sweep) {
    sweep_.reset();
    swept_at_ = loop_.Now();
  }
  Continue();
  if (batch.done) batch.done({});
}

void LogWriter::Lose(const Error& cause) {
  lost_ = true;
  pulse_.Cancel();
  retry_.Cancel();
  if (on_resigned_) return std::exchange(on_resigned_, nullptr)();
  for (std::optional<Batch>* pending : {&batch_, &waiting_}) {
    if (*pending && (*pending)->done)
      return std::exchange((*pending)->done, nullptr)(Failure(cause));
  }
  std::exchange(on_lost_, nullptr)(cause);
}

}  // namespace kindling::journal
