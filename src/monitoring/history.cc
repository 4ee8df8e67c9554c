#include "kindling/monitoring/history.h"

#include <map>
#include <optional>
#include <utility>

#include "kindling/base/log.h"
#include "kindling/platform/file.h"
#include "kindling/platform/file_replacement.h"
#include "monitoring/usage_series.h"

namespace kindling::monitoring {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSaveInterval = 5min;
constexpr Duration kShortestSpan = 1min;
constexpr size_t kLargestFile = size_t{8} << 20;
constexpr size_t kMostCachedSpans = 8;

Result<UsageSeries> Read(const std::string& path) {
  KINDLING_ASSIGN(const auto file, platform::File::OpenRegular(path));
  KINDLING_ASSIGN(const int64_t size, file.Size());
  if (std::cmp_greater(size, kLargestFile)) return Fail(ErrorCode::kDamaged, "it is too large");
  KINDLING_ASSIGN(const std::string stored, file.ReadAt(0, static_cast<size_t>(size)));
  return UsageSeries::Parse(stored);
}

UsageSeries Load(const std::string& path) {
  Result<UsageSeries> series = Read(path);
  if (!series && series.error().code != ErrorCode::kNotFound) {
    log::Warn("The charts start empty, without {}: {}", path, series.error().message);
  }
  return std::move(series).value_or(UsageSeries());
}

// Not synced: charts are not worth a wait for the disk that the journal needs.
void Save(const UsageSeries& series, const std::string& draft, const std::string& path) {
  const Result<> saved = platform::ReplaceUnsynced(path, series.Serialize(), draft);
  if (!saved) log::Warn("The charts will not outlast a restart: {}", saved.error().message);
}

Result<Duration> SpanOf(const http::Request& request) {
  const Result<Duration> span = ParseDuration(http::Find(request.query, "span").value_or("1h"));
  if (!span) return Fail("span", span.error());
  if (*span >= kShortestSpan && *span <= kLongestSpan) return *span;
  return Fail(ErrorCode::kInvalid, "span: {} is not from {} to {}", FormatDuration(*span),
              FormatDuration(kShortestSpan), FormatDuration(kLongestSpan));
}

}  // namespace

class History::Recorder {
 public:
  Recorder(runtime::Loop& loop, rpc::RpcEndpointRef master, std::string file)
      : loop_(loop), master_(std::move(master)), file_(std::move(file)) {
    runtime::Compute(
        loop_, [file = file_] { return file.empty() ? UsageSeries() : Load(file); },
        lifetime_.Guard([this](UsageSeries loaded) {
          Replace(std::move(loaded));
          saved_at_ = loop_.Now();
          Sample();
        }));
  }

  ~Recorder() {
    if (has_news_ && !file_.empty()) Save(*series_, file_ + ".last", file_);
  }

  void Serve(http::Exchange& call) {
    const Result<Duration> span = SpanOf(call.request());
    if (!span) return call.Fail(span.error());
    const auto reply = [&call](const std::string& document) {
      call.Reply({.content_type = "application/json", .body = document});
    };
    if (const auto cached = documents_->find(*span); cached != documents_->end()) {
      return reply(cached->second);
    }
    runtime::Compute(
        loop_,
        [series = series_, span = *span, now = NowMs()] { return series->ToJson(span, now); },
        call.Own<runtime::Lifetime>().Guard(
            [documents = documents_, span = *span, reply](const std::string& document) {
              if (documents->size() < kMostCachedSpans) documents->emplace(span, document);
              reply(document);
            }));
  }

 private:
  int64_t NowMs() const { return ToMillis(loop_.WallNow()); }

  // Samples fall in the middle of the wall clock's steps, so that no step is left without one.
  void Sample() {
    const int64_t now_ms = NowMs();
    const int64_t interval_ms = ToMillis(kSampleInterval);
    const int64_t next_ms = ((now_ms / interval_ms) + 1) * interval_ms + (interval_ms / 2);
    timer_ = loop_.After(std::chrono::milliseconds(next_ms - now_ms), [this] { Sample(); });
    pending_ = master_.Ask<pb::Usage>(pb::GetUsage(), [this, now_ms](Result<pb::Usage> usage) {
      if (!usage) return;  // there is no leader, which shows as a gap
      usage->set_time_ms(now_ms);
      Add(std::move(*usage));
    });
  }

  void Add(pb::Usage sample) {
    UsageSeries next = *series_;
    next.Add(std::move(sample));
    Replace(std::move(next));
    has_news_ = true;
    if (file_.empty() || loop_.Now() - saved_at_ < kSaveInterval) return;
    saved_at_ = loop_.Now();
    loop_.Offload([series = series_, file = file_] { Save(*series, file + ".new", file); }, [] {});
  }

  void Replace(UsageSeries series) {
    series_ = std::make_shared<const UsageSeries>(std::move(series));
    documents_ = std::make_shared<Documents>();
  }

  using Documents = std::map<Duration, std::string>;  // by span

  runtime::Loop& loop_;
  rpc::RpcEndpointRef master_;
  std::string file_;
  // Other threads read a series, so each sample makes a new one.
  std::shared_ptr<const UsageSeries> series_ = std::make_shared<const UsageSeries>();
  std::shared_ptr<Documents> documents_ = std::make_shared<Documents>();  // of that series
  bool has_news_ = false;
  runtime::Instant saved_at_;
  runtime::Handle timer_;
  runtime::Handle pending_;
  runtime::Lifetime lifetime_;
};

History::History(runtime::Loop& loop, rpc::RpcEndpointRef master, std::string file)
    : recorder_(std::make_unique<Recorder>(loop, std::move(master), std::move(file))) {}

History::~History() = default;

http::Route History::route() {
  return {.method = "GET",
          .pattern = "/api/v1/history",
          .handler = [this](http::Exchange& call) { recorder_->Serve(call); },
          .parameters = std::vector<std::string>{"span"},
          .access = http::Route::Access::kViewer};
}

}  // namespace kindling::monitoring
