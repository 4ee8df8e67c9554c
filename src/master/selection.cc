#include "master/selection.h"

#include <string.h>  // strcasestr, strverscmp
#include <strings.h>

#include <algorithm>
#include <compare>
#include <map>
#include <string_view>
#include <utility>

#include "kindling/base/text.h"

namespace kindling::master {
namespace {

using Counts = google::protobuf::RepeatedField<uint64_t>;

constexpr size_t kLongestPage = 200;
constexpr size_t kLargestEarlyOffset = 300;
constexpr size_t kMostShares = 100;
constexpr int kMostHostsInMap = 400;

void Count(Counts& counts, const Row& row) {
  if (counts.size() <= row.state) counts.Resize(row.state + 1, 0);
  ++counts.at(row.state);
}

// A row, with as much of its place in the order as a number can tell.
struct Candidate {
  int64_t rank = 0;
  size_t position = 0;
  const Row* row = nullptr;
};

int64_t RankOf(const Row& row, const pb::Browse& request, int64_t now_ms) {
  switch (request.sort()) {
    case pb::Browse::TIME:
      return request.subject() == pb::Browse::WORKERS ? row.arrival_ms : 0;
    case pb::Browse::STATE:
      return row.state;
    case pb::Browse::CORES:
      return row.held.cores;
    case pb::Browse::MEMORY:
      return row.held.memory_mib;
    case pb::Browse::PROCESSES:
      return row.processes;
    case pb::Browse::DURATION:
      return row.start_ms == 0 ? -1 : (row.end_ms == 0 ? now_ms : row.end_ms) - row.start_ms;
    case pb::Browse::END:
      return row.end_ms;
    default:
      return 0;
  }
}

std::strong_ordering CompareText(const Row& a, const Row& b, const pb::Browse& request) {
  switch (request.sort()) {
    case pb::Browse::ID:
      return a.field(Row::kId) <=> b.field(Row::kId);
    case pb::Browse::USER:
      return a.field(Row::kUser) <=> b.field(Row::kUser);
    case pb::Browse::QUEUE:
      return a.field(Row::kQueue) <=> b.field(Row::kQueue);
    case pb::Browse::NAME: {
      // The name is the last field. Hosts are numbered, and node-9 comes before node-10.
      const auto name = [](const Row& row) { return &row.text[row.ends[Row::kPlace] + 1]; };
      const auto compare = request.subject() == pb::Browse::WORKERS ? strverscmp : strcasecmp;
      return compare(name(a), name(b)) <=> 0;
    }
    default:
      return std::strong_ordering::equal;
  }
}

void Add(pb::Overview::Amounts& total, const Row::Amounts& more) {
  total.set_cores(total.cores() + more.cores);
  total.set_memory_mib(total.memory_mib() + more.memory_mib);
  total.set_gpus(total.gpus() + more.gpus);
}

// Adds up the work that has not ended, by user or by queue.
void AddShares(const Tables& tables, Row::Field field,
               google::protobuf::RepeatedPtrField<pb::Overview::Share>& listed) {
  std::map<std::string_view, pb::Overview::Share> shares;
  const auto count = [](pb::Overview::Share& share, bool runs) {
    if (runs) return share.set_running(share.running() + 1);
    share.set_waiting(share.waiting() + 1);
  };
  tables[pb::Browse::DRIVERS].ForEach([&](const Row& driver) {
    if (driver.end_ms != 0) return;
    pb::Overview::Share& share = shares[driver.field(field)];
    count(share, driver.state == pb::DRIVER_RUNNING);
    if (driver.state == pb::DRIVER_RUNNING) Add(*share.mutable_used(), driver.held);
  });
  tables[pb::Browse::APPLICATIONS].ForEach([&](const Row& application) {
    if (application.end_ms != 0) return;
    pb::Overview::Share& share = shares[application.field(field)];
    Add(*share.mutable_used(), application.held);
    if (application.field(Row::kPlace).empty()) {
      count(share, application.state == pb::APPLICATION_RUNNING);
    }
  });
  std::vector<pb::Overview::Share*> ranked;
  for (auto& [name, share] : shares) {
    share.set_name(std::string(name));
    ranked.push_back(&share);
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const pb::Overview::Share* share) {
    return std::tuple(share->used().cores(), share->used().memory_mib(), share->waiting());
  });
  ranked.resize(std::min(ranked.size(), kMostShares));
  for (pb::Overview::Share* share : ranked) *listed.Add() = std::move(*share);
}

// Rounded up, so that zero means idle.
uint32_t LoadOf(const Row& worker) {
  const auto percent = [](int64_t held, int64_t capacity) {
    return capacity <= 0 ? 0 : std::min<int64_t>(((held * 100) + capacity - 1) / capacity, 100);
  };
  return static_cast<uint32_t>(
      std::max({percent(worker.held.cores, worker.capacity.cores),
                percent(worker.held.memory_mib, worker.capacity.memory_mib),
                percent(worker.held.gpus, worker.capacity.gpus)}));
}

// Numbers names as they are first seen.
class Legend {
 public:
  explicit Legend(google::protobuf::RepeatedPtrField<std::string>& names) : names_(names) {}

  int NumberOf(std::string_view name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, names_.size());
    if (is_new) names_.Add(std::string(name));
    return entry->second;
  }

 private:
  google::protobuf::RepeatedPtrField<std::string>& names_;
  std::map<std::string_view, int> numbers_;
};

}  // namespace

Selection Select(const Table& table, const pb::Browse& request, int64_t now_ms) {
  const std::vector<std::string> words = SplitList(request.text(), ' ');
  const std::string queue = ToLower(request.queue());
  Selection selection;
  std::vector<Candidate> candidates;
  size_t rows = 0;
  for (const Table::Block& block : table.blocks) rows += block.rows->size();
  candidates.reserve(rows);
  table.ForEach([&](const Row& row) {
    const auto is_found = [&row](const std::string& word) {
      return strcasestr(row.text.c_str(), word.c_str()) != nullptr;
    };
    if ((request.has_user() && row.field(Row::kUser) != request.user()) ||
        (request.has_queue() && row.field(Row::kQueue) != queue) ||
        !std::ranges::all_of(words, is_found)) {
      return;
    }
    Count(*selection.page.mutable_by_state(), row);
    if (request.states().empty() || std::ranges::contains(request.states(), row.state)) {
      candidates.push_back({RankOf(row, request, now_ms), candidates.size(), &row});
    }
  });
  selection.page.set_subject(request.subject());
  selection.page.set_total(candidates.size());

  const auto precedes = [&request](const Candidate& a, const Candidate& b) {
    std::strong_ordering order = a.rank <=> b.rank;
    if (std::is_eq(order)) order = CompareText(*a.row, *b.row, request);
    if (std::is_eq(order)) order = a.position <=> b.position;
    return request.descending() ? std::is_gt(order) : std::is_lt(order);
  };
  const auto first = candidates.begin() +
                     static_cast<int64_t>(std::min<uint64_t>(request.offset(), candidates.size()));
  const auto last =
      first + std::min<int64_t>({request.limit(), kLongestPage, candidates.end() - first});
  // An early page costs about one comparison a row, as most orders lean towards that of arrival.
  if (request.descending()) std::ranges::reverse(candidates);
  if (request.offset() > kLargestEarlyOffset) {
    std::nth_element(candidates.begin(), first, candidates.end(), precedes);
    std::partial_sort(first, last, candidates.end(), precedes);
  } else {
    std::partial_sort(candidates.begin(), last, candidates.end(), precedes);
  }
  for (auto chosen = first; chosen != last; ++chosen) {
    selection.ids.emplace_back(chosen->row->field(Row::kId));
  }
  return selection;
}

pb::Overview Summarize(const Tables& tables) {
  pb::Overview overview;
  tables[pb::Browse::WORKERS].ForEach([&](const Row& worker) {
    Count(*overview.mutable_workers_by_state(), worker);
    if (worker.state != pb::WORKER_ALIVE) return;
    Add(*overview.mutable_capacity(), worker.capacity);
    Add(*overview.mutable_used(), worker.held);
    if (worker.unfit) overview.set_unfit_workers(overview.unfit_workers() + 1);
  });
  tables[pb::Browse::DRIVERS].ForEach(
      [&](const Row& driver) { Count(*overview.mutable_drivers_by_state(), driver); });
  tables[pb::Browse::APPLICATIONS].ForEach([&](const Row& application) {
    Count(*overview.mutable_applications_by_state(), application);
  });
  AddShares(tables, Row::kUser, *overview.mutable_users());
  AddShares(tables, Row::kQueue, *overview.mutable_queues());
  return overview;
}

pb::WorkerMap MapOf(const Table& workers) {
  pb::WorkerMap map;
  Legend users(*map.mutable_users());
  Legend queues(*map.mutable_queues());
  workers.ForEach([&](const Row& worker) {
    if (worker.unfit) map.add_unfit(static_cast<uint32_t>(map.state_size()));
    map.add_state(worker.state);
    map.add_load(LoadOf(worker));
    map.add_user(worker.processes == 0 ? -1 : users.NumberOf(worker.field(Row::kUser)));
    map.add_queue(worker.processes == 0 ? -1 : queues.NumberOf(worker.field(Row::kQueue)));
  });
  if (map.state_size() > kMostHostsInMap) return map;
  workers.ForEach([&](const Row& worker) {
    pb::KeyValue& host = *map.add_hosts();
    host.set_key(std::string(worker.field(Row::kId)));
    host.set_value(std::string(worker.field(Row::kName)));
  });
  return map;
}

}  // namespace kindling::master
