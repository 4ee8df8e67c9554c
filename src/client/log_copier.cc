#include "client/log_copier.h"

#include <algorithm>
#include <deque>

#include "kindling/base/text.h"
#include "kindling/base/transient.h"
#include "kindling/pb/query.pb.h"

namespace kindling::client {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kChunkBytes = 512 << 10;
constexpr size_t kReadsInFlight = 8;
constexpr Duration kWorkerPatience = 15s;
constexpr Duration kRetryPause = 200ms;

pb::ReadLog MakeRead(const pb::ProcessId& id, pb::ReadLog::Stream stream,
                     std::optional<uint64_t> offset, uint32_t length) {
  pb::ReadLog request;
  *request.mutable_id() = id;
  request.set_stream(stream);
  if (offset) request.set_offset(*offset);
  request.set_length(length);
  return request;
}

// Each is one line, with a rule and an empty line under it.
std::string WithoutLaunchCommands(std::string log) {
  constexpr std::string_view kOpening = "Launch Command: \"";
  const std::string rule = fmt::format("\n{:=<40}\n\n", "");
  for (size_t at = log.find(kOpening); at != std::string::npos; at = log.find(kOpening, at)) {
    const size_t end = std::min(log.find('\n', at), log.size());
    if (log.compare(end, rule.size(), rule) == 0) {
      log.erase(at, end + rule.size() - at);
    } else {
      at = end;
    }
  }
  return log;
}

struct PendingRead {
  uint64_t offset = 0;
  std::optional<Result<pb::LogChunk>> reply;
  runtime::Handle handle;
};

// Without an offset it takes the last `length` bytes.
Result<pb::LogChunk> ReadLogOnce(Session& session, const pb::ProcessId& id,
                                 pb::ReadLog::Stream stream, std::optional<uint64_t> offset,
                                 uint32_t length) {
  return session.Await<pb::LogChunk>([&](auto done) {
    return session.client().AskOnce<pb::LogChunk>(MakeRead(id, stream, offset, length), done);
  });
}

}  // namespace

LogCopier::LogCopier(Session& session, LogOptions::Streams streams, std::optional<size_t> tail)
    : session_(session), tail_(tail) {
  // Standard output comes last, so that a job's results end up where the eye is.
  if (streams != LogOptions::Streams::kStdout) {
    const bool alone = streams == LogOptions::Streams::kStderr;
    routes_.push_back({pb::ReadLog::STDERR, alone ? Console::Stream::kOut : Console::Stream::kErr});
  }
  if (streams != LogOptions::Streams::kStderr) {
    routes_.push_back({pb::ReadLog::STDOUT, Console::Stream::kOut});
  }
}

Result<LogCopier::Progress> LogCopier::CopyOnce(const pb::ProcessRecord& process) {
  Progress total;
  for (Route& route : routes_) {
    if (!route.open) continue;
    const std::pair place(process.worker_id(), route.from);
    if (tail_ && !offsets_.contains(place)) {
      KINDLING_ASSIGN(offsets_[place], FindTail(process.id(), route.from, *tail_));
    }
    KINDLING_ASSIGN(const Progress progress, CopyStream(process.id(), route, offsets_[place]));
    total.bytes += progress.bytes;
    total.ended = total.ended && progress.ended;
  }
  tail_.reset();
  return total;
}

Result<LogCopier::Progress> LogCopier::CopyPatiently(const pb::ProcessRecord& process) {
  const bool worker_lost = process.exit().cause() == pb::Exit::WORKER_LOST;
  std::optional<runtime::Instant> stuck_since;
  for (;;) {
    const auto offsets_before = offsets_;
    Result<Progress> progress = CopyOnce(process);
    if (progress || worker_lost || !IsTransient(progress.error())) return progress;
    const runtime::Instant asked = session_.loop().Now();
    if (!stuck_since || offsets_ != offsets_before) stuck_since = asked;
    if (asked - *stuck_since >= kWorkerPatience) return progress;
    // This waits out an absent master, which is not the worker's fault.
    KINDLING_TRY(session_.Ask<pb::BoundPortsResponse>(pb::BoundPortsRequest()));
    *stuck_since += session_.loop().Now() - asked;
    KINDLING_TRY(session_.Sleep(kRetryPause));
  }
}

// Stops at the size that the first reply states, so that a chatty stream cannot starve the other.
Result<LogCopier::Progress> LogCopier::CopyStream(const pb::ProcessId& id, Route& route,
                                                  uint64_t& offset) {
  const uint64_t start = offset;
  KINDLING_ASSIGN(const auto first, ReadLogOnce(session_, id, route.from, offset, kChunkBytes));
  Deliver(first, route, offset);

  std::deque<PendingRead> reads;
  while (route.open && offset < first.size()) {
    // A short or shifted chunk, at the border of a rotated file, spoils the reads behind it.
    if (!reads.empty() && reads.front().offset != offset) reads.clear();
    for (uint64_t next = offset + reads.size() * kChunkBytes;
         reads.size() < kReadsInFlight && next < first.size(); next += kChunkBytes) {
      PendingRead& read = reads.emplace_back(PendingRead{.offset = next});
      read.handle = session_.client().AskOnce<pb::LogChunk>(
          MakeRead(id, route.from, next, kChunkBytes),
          [&read](Result<pb::LogChunk> reply) { read.reply = std::move(reply); });
    }
    KINDLING_TRY(session_.RunUntil([&] { return reads.front().reply.has_value(); }));
    KINDLING_ASSIGN(const pb::LogChunk chunk, std::move(*reads.front().reply));
    reads.pop_front();
    const uint64_t before = offset;
    Deliver(chunk, route, offset);
    if (offset == before) break;  // the rest was cleaned up meanwhile
  }
  return Progress{.bytes = offset - start, .ended = first.ended()};
}

void LogCopier::Deliver(const pb::LogChunk& chunk, Route& route, uint64_t& offset) {
  if (chunk.offset() > offset) {
    const ByteCount gone{static_cast<int64_t>(chunk.offset() - offset)};
    session_.console().Warn(fmt::format("{} of {} were rotated away", FormatSize(gone),
                                        ToLower(pb::ReadLog::Stream_Name(route.from))));
  }
  offset = std::max(offset, chunk.offset() + chunk.data().size());
  if (chunk.data().empty()) return;
  Console& console = session_.console();
  const Result<> written = hide_launch_commands_ && route.from == pb::ReadLog::STDERR
                               ? console.Write(route.to, WithoutLaunchCommands(chunk.data()))
                               : console.Write(route.to, chunk.data());
  if (!written) {
    route.open = false;
    write_failure_ = written.error();
  }
}

Result<uint64_t> LogCopier::FindTail(const pb::ProcessId& id, pb::ReadLog::Stream stream,
                                     size_t lines) {
  KINDLING_ASSIGN(const auto last, ReadLogOnce(session_, id, stream, std::nullopt, 1));
  if (lines == 0 || last.size() == 0) return last.size();
  // The last byte belongs to the last line, whatever it is.
  for (uint64_t end = last.size() - 1; end > 0;) {
    const uint64_t start = end - std::min<uint64_t>(end, kChunkBytes);
    std::string block;  // all that is left of [start, end)
    uint64_t at = start;
    while (at < end) {
      KINDLING_ASSIGN(const auto chunk,
                      ReadLogOnce(session_, id, stream, at, static_cast<uint32_t>(end - at)));
      if (chunk.data().empty() || chunk.offset() >= end) return end;
      if (chunk.offset() > at) block.clear();
      block.append(chunk.data(), 0, end - chunk.offset());
      at = chunk.offset() + chunk.data().size();
    }
    for (size_t i = block.size(); i-- > 0;) {
      if (block[i] == '\n' && --lines == 0) return end - block.size() + i + 1;
    }
    if (block.size() < end - start) return end - block.size();
    end = start;
  }
  return 0;
}

}  // namespace kindling::client
