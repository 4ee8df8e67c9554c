// An executor is taken back only if its owner would still rank no lower than the claimant once the
// claimant has been served. Every round so makes the shares more even, and none can undo another.
#include <algorithm>

#include "scheduler/board.h"
#include "scheduler/deadlock_guard.h"
#include "scheduler/precedence.h"

namespace kindling::scheduler {
namespace {

constexpr size_t kMostStepsPerRound = 4096;
constexpr size_t kMostClaimantsPerQueue = 8;
constexpr size_t kMostWorkersPerOwner = 256;
// Narrowing an elastic executor means restarting all of it, which a small gap is not worth.
constexpr double kWorthwhileGap = 0.8;
constexpr double kRounding = 1e-9;

struct Seeker {
  const Terms* terms = nullptr;
  const Application* application = nullptr;  // null for a driver
  Claim claim;
  ExecutorWidth width = ExecutorWidth::kFixed;
  Clearance clearance;
  int64_t cores_left = 0;
  int64_t processes_left = 0;
  Resources held;
  std::set<std::string> opened_on;
};

// A worker as it will be after the preemptions chosen so far.
struct Site {
  Resources free;
  std::vector<Occupant> executors;  // newest first; one that has been narrowed holds what is left
  std::set<std::pair<uint64_t, uint32_t>> evicted;
};

// What owners will have given up and gained.
struct Ledger {
  std::map<std::string, Resources> queue_losses;
  std::map<std::string, Resources> queue_gains;
  std::map<uint64_t, Resources> application_losses;
};

class Round {
 public:
  Round(const Board& board, const Occupancy& occupancy) : board_(board), occupancy_(occupancy) {}

  std::vector<Occupant> Run(runtime::Instant now);

 private:
  void AddSeekers(const Queue& queue, runtime::Instant ripe, std::vector<Seeker>& seekers) const;
  bool Advance(Seeker& seeker);
  bool ClaimAt(Seeker& seeker, const std::string& worker_id);
  bool MayLose(const Application& owner, const Resources& loss, const Seeker& seeker,
               const Resources& gain, const Ledger& ledger) const;
  bool IsWorthNarrowing(const Application& owner, const Seeker& seeker) const;
  Resources UsedBy(const std::string& queue, const Ledger& ledger) const;
  double QueueRank(const Terms& terms, const Ledger& ledger) const;
  Resources HeldBy(const Application& application, const Ledger& ledger) const;
  Site& SiteOf(const Worker& worker);

  const Board& board_;
  const Occupancy& occupancy_;
  Ledger ledger_;
  std::map<std::string, Site> sites_;
  std::map<uint64_t, std::vector<std::string>> workers_of_;
  std::vector<Occupant> victims_;
};

template <class Map>
Resources AmountIn(const Map& amounts, const typename Map::key_type& key) {
  const auto found = amounts.find(key);
  return found == amounts.end() ? Resources() : found->second;
}

std::vector<Occupant> Round::Run(runtime::Instant now) {
  std::vector<Seeker> seekers;
  for (const auto& [name, queue] : board_.queues) {
    AddSeekers(queue, now - board_.policy.preempt_after, seekers);
  }
  const auto neediness = [this](const Seeker& seeker) {
    return std::pair(QueueRank(*seeker.terms, ledger_), seeker.held.DominantShareOf(board_.total));
  };
  std::multimap<std::pair<double, double>, Seeker*> line;
  for (Seeker& seeker : seekers) line.emplace(neediness(seeker), &seeker);
  for (size_t step = 0; !line.empty() && step < kMostStepsPerRound; ++step) {
    Seeker& seeker = *line.extract(line.begin()).mapped();
    if (Advance(seeker)) line.emplace(neediness(seeker), &seeker);
  }
  return std::move(victims_);
}

void Round::AddSeekers(const Queue& queue, runtime::Instant ripe,
                       std::vector<Seeker>& seekers) const {
  std::map<Precedence, Seeker> found;
  bool has_stalled = false;
  for (const uint64_t sequence : queue.wanting_applications) {
    const Application& application = board_.applications.at(sequence);
    const ProfileDemand* profile = application.FirstWanted();
    if (profile == nullptr || application.waiting_since > ripe) continue;
    const Claim claim = board_.ClaimOf(application, *profile);
    has_stalled = has_stalled || (application.is_stalled() && board_.CouldServe(claim));
    found.emplace(PrecedenceOf(board_, application),
                  Seeker{.terms = &application.terms,
                         .application = &application,
                         .claim = claim,
                         .width = profile->width,
                         .cores_left = application.cores_left,
                         .processes_left = profile->executors_left,
                         .held = application.held + application.driver});
  }
  // Drivers come in one at a time, and only while those before them have executors.
  DeadlockGuard guard(board_);
  for (const auto& [demand, group] : queue.drivers) {
    const auto [sequence, since] = *group.waiting_since.begin();
    if (has_stalled || since > ripe || board_.JudgeAdmission(demand) == Obstacle::kMaxDrivers)
      continue;
    found.emplace(PrecedenceOf(sequence, demand), Seeker{.terms = &demand.terms,
                                                         .claim = Board::ClaimOf(sequence, demand),
                                                         .clearance = guard.Check(demand),
                                                         .cores_left = demand.need.cores,
                                                         .processes_left = 1});
  }
  const size_t end = seekers.size() + kMostClaimantsPerQueue;
  for (auto next = found.begin(); next != found.end() && seekers.size() < end; ++next) {
    if (board_.CouldServe(next->second.claim)) seekers.push_back(std::move(next->second));
  }
}

// Finds room for one more step of the seeker's demand.
bool Round::Advance(Seeker& seeker) {
  if (seeker.cores_left < seeker.claim.need.cores) return false;
  std::multimap<std::pair<double, double>, const Application*, std::greater<>> owners;
  for (const auto& [sequence, owner] : board_.applications) {
    if (owner.has_no_executor() || !MayLose(owner, {}, seeker, kOneCore, ledger_)) continue;
    owners.emplace(std::pair(QueueRank(owner.terms, ledger_),
                             HeldBy(owner, ledger_).DominantShareOf(board_.total)),
                   &owner);
  }
  for (const auto& [rank, owner] : owners) {
    const auto [workers, is_new] = workers_of_.try_emplace(owner->sequence);
    if (is_new) workers->second = occupancy_.workers_of(owner->sequence);
    if (workers->second.size() > kMostWorkersPerOwner) workers->second.resize(kMostWorkersPerOwner);
    for (const std::string& worker_id : workers->second) {
      if (ClaimAt(seeker, worker_id)) return true;
    }
  }
  return false;
}

bool Round::ClaimAt(Seeker& seeker, const std::string& worker_id) {
  const Worker& worker = board_.workers.at(worker_id);
  const bool widens =
      seeker.width == ExecutorWidth::kElastic && seeker.opened_on.contains(worker_id);
  const Resources& gain = widens ? kOneCore : seeker.claim.need;
  const bool is_reserved = board_.reservation && board_.reservation->worker_id == worker_id &&
                           board_.reservation->holder != seeker.claim.claimant;
  if ((!widens && seeker.processes_left == 0) || is_reserved ||
      board_.Judge(worker, seeker.claim) < Obstacle::kBusy ||
      !seeker.clearance.Permits(worker, gain)) {
    return false;
  }

  Site site = SiteOf(worker);
  Ledger ledger = ledger_;
  std::vector<Occupant> victims;
  ledger.queue_gains[seeker.terms->queue] += gain;
  const Queue& queue = board_.QueueOf(*seeker.terms);
  const auto is_served = [&] {
    return site.free.Covers(gain) && queue.Allows(UsedBy(seeker.terms->queue, ledger));
  };
  for (Occupant& executor : site.executors) {
    if (is_served()) break;
    const Application& owner = board_.applications.at(*executor.application);
    // With room on the worker, only the queue's limit is in the way.
    if (site.free.Covers(gain) && owner.terms.queue != seeker.terms->queue) continue;
    const std::pair name(owner.sequence, executor.executor_id);
    // An elastic executor comes back narrower, if its cores are all that is missing.
    const Resources missing{.cores =
                                site.free.Covers(gain) ? gain.cores : gain.cores - site.free.cores};
    const bool narrows = executor.width == ExecutorWidth::kElastic && missing.cores > 0 &&
                         missing.cores < executor.held.cores && (site.free + missing).Covers(gain);
    const Resources loss = narrows ? missing : executor.held;
    if (loss.cores == 0 || !MayLose(owner, loss, seeker, gain, ledger) ||
        (narrows && !site.evicted.contains(name) && !IsWorthNarrowing(owner, seeker))) {
      continue;
    }
    if (site.evicted.insert(name).second) victims.push_back(executor);
    executor.held -= loss;
    site.free += loss;
    ledger.queue_losses[owner.terms.queue] += loss;
    ledger.application_losses[owner.sequence] += loss;
  }
  if (!is_served()) return false;

  site.free -= gain;
  sites_.at(worker_id) = std::move(site);
  ledger_ = std::move(ledger);
  victims_.append_range(victims);
  seeker.held += gain;
  seeker.cores_left -= gain.cores;
  seeker.processes_left -= widens ? 0 : 1;
  seeker.opened_on.insert(worker_id);
  return true;
}

bool Round::MayLose(const Application& owner, const Resources& loss, const Seeker& seeker,
                    const Resources& gain, const Ledger& ledger) const {
  const Queue& giver = board_.QueueOf(owner.terms);
  if (owner.terms.queue != seeker.terms->queue) {
    const Queue& taker = board_.QueueOf(*seeker.terms);
    const double giver_rank = board_.Rank(giver, UsedBy(owner.terms.queue, ledger) - loss);
    const double taker_rank = board_.Rank(taker, UsedBy(seeker.terms->queue, ledger_) + gain);
    return std::max(taker_rank, 0.0) <= giver_rank + kRounding;
  }
  const Resources kept = HeldBy(owner, ledger) - loss;
  return &owner != seeker.application && giver.spec.order == QueueOrder::kFair &&
         owner.terms.priority <= seeker.terms->priority && kept.cores > owner.driver.cores &&
         (seeker.held + gain).DominantShareOf(board_.total) <=
             kept.DominantShareOf(board_.total) + kRounding;
}

bool Round::IsWorthNarrowing(const Application& owner, const Seeker& seeker) const {
  if (owner.terms.queue != seeker.terms->queue) {
    return QueueRank(*seeker.terms, ledger_) <= kWorthwhileGap * QueueRank(owner.terms, ledger_);
  }
  return seeker.held.DominantShareOf(board_.total) <=
         kWorthwhileGap * HeldBy(owner, ledger_).DominantShareOf(board_.total);
}

Resources Round::UsedBy(const std::string& queue, const Ledger& ledger) const {
  return board_.queues.at(queue).used + AmountIn(ledger.queue_gains, queue) -
         AmountIn(ledger.queue_losses, queue);
}

double Round::QueueRank(const Terms& terms, const Ledger& ledger) const {
  return board_.Rank(board_.QueueOf(terms), UsedBy(terms.queue, ledger));
}

Resources Round::HeldBy(const Application& application, const Ledger& ledger) const {
  return application.held + application.driver -
         AmountIn(ledger.application_losses, application.sequence);
}

Site& Round::SiteOf(const Worker& worker) {
  const auto [entry, is_new] = sites_.try_emplace(worker.id);
  Site& site = entry->second;
  if (!is_new) return site;
  site.free = worker.free;
  site.executors = occupancy_.on_worker(worker.id);
  std::erase_if(site.executors, [](const Occupant& occupant) { return !occupant.application; });
  std::ranges::stable_sort(site.executors, {}, &Occupant::age);
  return site;
}

}  // namespace

std::vector<Occupant> Scheduler::Preempt(runtime::Instant now, const Occupancy& occupancy) const {
  // One round at a time, so that each sees what the last achieved.
  if (!board_->is_shared() || board_->settling_workers > 0) return {};
  return Round(*board_, occupancy).Run(now);
}

}  // namespace kindling::scheduler
