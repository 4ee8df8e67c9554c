#include "worker/log_search.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kindling/base/text.h"

namespace kindling::worker {
namespace {

constexpr size_t kLongestText = 256;
constexpr uint32_t kSliceSize = 4 << 20;
constexpr int kMostSlices = 16;
constexpr int kMostMatches = 200;
constexpr Duration kLongestTurn = std::chrono::seconds(1);
constexpr size_t kLongestExcerpt = 600;
constexpr size_t kShownBeforeMatch = 200;  // in a line that is too long to show

struct Line {
  size_t start = 0;
  size_t match = 0;
  size_t end = 0;  // past its newline
};

// Horspool's search, for ASCII letters in either case. The standard searchers are many times slower
// once they are given a predicate, and a lower-case copy of the log costs more than the search.
class Finder {
 public:
  explicit Finder(std::string_view text) : text_(ToLower(text)) {
    skips_.fill(text_.size());
    for (size_t i = 0; i + 1 < text_.size(); ++i) {
      const auto c = static_cast<unsigned char>(text_[i]);
      skips_[c] = skips_[std::toupper(c)] = text_.size() - 1 - i;
    }
  }

  size_t Find(std::string_view bytes, size_t from) const {
    const auto is_same = [](char lower, char c) {
      return c == lower || (c >= 'A' && c <= 'Z' && c - 'A' + 'a' == lower);
    };
    for (size_t last = from + text_.size() - 1; last < bytes.size();
         last += skips_[static_cast<unsigned char>(bytes[last])]) {
      const size_t start = last + 1 - text_.size();
      if (is_same(text_.back(), bytes[last]) &&
          std::equal(text_.begin(), text_.end(), bytes.begin() + start, is_same)) {
        return start;
      }
    }
    return std::string_view::npos;
  }

 private:
  std::string text_;
  std::array<size_t, 256> skips_{};  // by the last byte under the text
};

std::vector<Line> LinesWith(std::string_view bytes, const Finder& finder) {
  std::vector<Line> lines;
  for (size_t match = finder.Find(bytes, 0); match != std::string_view::npos;
       match = finder.Find(bytes, lines.back().end)) {
    const size_t newline = std::min(bytes.find('\n', match), bytes.size() - 1);
    lines.push_back({bytes.rfind('\n', match) + 1, match, newline + 1});
  }
  return lines;
}

// The whole lines of a slice, and where the next slice is to begin or end.
struct Stretch {
  std::string_view bytes;
  uint64_t offset = 0;
  std::optional<uint64_t> next;
};

// A line that fills the slice is cut, and the cut is searched from both sides.
Stretch ForwardStretch(const runtime::LogSlice& slice, size_t overlap) {
  const std::string_view bytes = slice.data;
  const uint64_t end = slice.offset + bytes.size();
  if (bytes.empty() || end >= slice.size) return {bytes, slice.offset};
  const size_t whole = bytes.rfind('\n') + 1;
  if (whole > 0) return {bytes.substr(0, whole), slice.offset, slice.offset + whole};
  return {bytes, slice.offset, bytes.size() > overlap ? end - overlap : end};
}

Stretch BackwardStretch(const runtime::LogSlice& slice, const runtime::LogRequest& asked,
                        size_t overlap) {
  std::string_view bytes = slice.data;
  if (asked.offset && slice.offset > *asked.offset) {  // what came before was rotated away
    const uint64_t end = *asked.offset + asked.length;
    return {bytes.substr(0, end - std::min(end, slice.offset)), slice.offset};
  }
  if (bytes.empty() || slice.offset == 0) return {bytes, slice.offset};
  const size_t partial = bytes.substr(0, bytes.size() - 1).find('\n') + 1;
  if (partial > 0) return {bytes.substr(partial), slice.offset + partial, slice.offset + partial};
  return {bytes, slice.offset, bytes.size() > overlap ? slice.offset + overlap : slice.offset};
}

// Adds the matches of one slice to `found`, and notes there where to go on.
pb::LogChunk Scan(const runtime::LogSlice& slice, const runtime::LogRequest& asked,
                  const pb::ReadLog::Search& search, pb::LogChunk found) {
  const size_t overlap = search.text().size() - 1;
  Stretch stretch =
      search.backward() ? BackwardStretch(slice, asked, overlap) : ForwardStretch(slice, overlap);
  std::vector<Line> lines = LinesWith(stretch.bytes, Finder(search.text()));
  if (search.backward()) std::ranges::reverse(lines);
  for (const Line& line : lines) {
    if (found.matches_size() == kMostMatches) {
      stretch.next = stretch.offset + (search.backward() ? line.end : line.start);
      break;
    }
    const bool is_long = line.end - line.start > kLongestExcerpt;
    const size_t start =
        is_long ? line.match - std::min(line.match - line.start, kShownBeforeMatch) : line.start;
    std::string_view text =
        stretch.bytes.substr(start, std::min(line.end - start, kLongestExcerpt));
    if (text.ends_with('\n')) text.remove_suffix(1);
    pb::LogChunk::Match& match = *found.add_matches();
    match.set_offset(stretch.offset + start);
    match.set_text(std::string(text));
  }
  found.set_size(slice.size);
  found.clear_next_offset();
  if (stretch.next) found.set_next_offset(*stretch.next);
  return found;
}

struct Search : std::enable_shared_from_this<Search> {
  Search(runtime::Loop& its_loop, rpc::CallContext its_call)
      : loop(its_loop), call(std::move(its_call)) {}

  void ReadFrom(std::optional<uint64_t> position) {
    log.length = kSliceSize;
    log.offset = position;
    if (!search.backward()) {
      log.offset = position.value_or(0);
    } else if (position) {
      log.length = static_cast<uint32_t>(std::min<uint64_t>(*position, kSliceSize));
      log.offset = *position - log.length;
    }
    read(log, [self = shared_from_this()](Result<runtime::LogSlice> slice) {
      if (!slice) return self->call.Fail(slice.error());
      self->Match(std::move(*slice));
    });
  }

  void Match(runtime::LogSlice slice) {
    runtime::Compute(
        loop,
        [slice = std::move(slice), asked = log, wanted = search, so_far = found] {
          return Scan(slice, asked, wanted, so_far);
        },
        [self = shared_from_this()](pb::LogChunk chunk) {
          self->found = std::move(chunk);
          self->Continue();
        });
  }

  void Continue() {
    if (found.has_next_offset() && found.matches_size() < kMostMatches && ++slices < kMostSlices &&
        loop.Now() < deadline) {
      return ReadFrom(found.next_offset());
    }
    call.Reply(std::move(found));
  }

  runtime::Loop& loop;
  rpc::CallContext call;
  std::function<void(const runtime::LogRequest&, std::function<void(Result<runtime::LogSlice>)>)>
      read;
  runtime::LogRequest log;
  pb::ReadLog::Search search;
  runtime::Instant deadline = loop.Now() + kLongestTurn;
  int slices = 0;
  pb::LogChunk found;
};

}  // namespace

void SearchLog(runtime::Loop& loop, runtime::WorkFolder& folder, const runtime::Lifetime& owner,
               runtime::LogRequest log, const pb::ReadLog::Search& search,
               const rpc::CallContext& call) {
  const std::string& text = search.text();
  if (text.empty() || text.size() > kLongestText || text.contains('\n')) {
    return call.Fail(
        {ErrorCode::kInvalid,
         fmt::format("the text to find must be one line of 1 to {} bytes", kLongestText)});
  }
  const auto state = std::make_shared<Search>(loop, call);
  state->read = owner.Guard([&folder](const runtime::LogRequest& request, auto done) {
    folder.ReadLog(request, std::move(done));
  });
  state->log = std::move(log);
  state->search = search;
  state->ReadFrom(state->log.offset);
}

}  // namespace kindling::worker
