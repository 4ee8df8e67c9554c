#include "kindling/scheduler/scheduler.h"

#include "scheduler/board.h"
#include "scheduler/pass.h"

namespace kindling::scheduler {

Scheduler::Scheduler(Policy policy) : board_(std::make_unique<Board>(policy)) {}

Scheduler::~Scheduler() = default;

void Scheduler::SetQueues(QueueSpecs queues) { board_->SetQueues(std::move(queues)); }

const QueueSpecs& Scheduler::queues() const { return board_->specs; }

void Scheduler::SetWorker(const std::string& id, WorkerOffer offer) {
  board_->SetWorker(id, std::move(offer));
}

void Scheduler::RemoveWorker(const std::string& id) { board_->RemoveWorker(id); }

void Scheduler::AddWaitingDriver(uint64_t sequence, const DriverDemand& demand,
                                 runtime::Instant now) {
  auto& waiting = board_->QueueNamed(demand.terms.queue).drivers[demand].waiting_since;
  waiting.emplace_hint(waiting.end(), sequence, now);
}

void Scheduler::RemoveWaitingDriver(uint64_t sequence, const DriverDemand& demand) {
  board_->RemoveWaitingDriver(sequence, demand);
}

void Scheduler::AddRunningDriver(const DriverDemand& demand) {
  board_->StartDriver(demand, nullptr);
}

void Scheduler::RemoveRunningDriver(const DriverDemand& demand) { board_->EndDriver(demand); }

void Scheduler::SetApplication(uint64_t sequence, ApplicationDemand demand, runtime::Instant now) {
  const auto [entry, is_new] = board_->applications.try_emplace(sequence);
  Application& application = entry->second;
  Queue& queue = board_->QueueNamed(demand.terms.queue);
  queue.applications += is_new ? 1 : 0;
  queue.used -= application.held;
  queue.used += demand.held;
  if (application.FirstWanted() == nullptr) application.waiting_since = now;
  application.is_displaced =
      demand.held.cores == 0 && (application.is_displaced || !application.has_no_executor());
  static_cast<ApplicationDemand&>(application) = std::move(demand);
  application.sequence = sequence;
  application.fitted_nowhere.clear();
  if (application.FirstWanted() != nullptr) {
    queue.wanting_applications.insert(sequence);
  } else {
    queue.wanting_applications.erase(sequence);
    board_->ReleaseReservationOf({Claimant::Kind::kApplication, sequence});
  }
}

void Scheduler::RemoveApplication(uint64_t sequence) {
  const auto entry = board_->applications.extract(sequence);
  if (entry.empty()) return;
  Queue& queue = board_->QueueNamed(entry.mapped().terms.queue);
  --queue.applications;
  queue.used -= entry.mapped().held;
  queue.wanting_applications.erase(sequence);
  board_->ReleaseReservationOf({Claimant::Kind::kApplication, sequence});
}

Plan Scheduler::Place(runtime::Instant now, runtime::Random& random) {
  return RunPass(*board_, now, random);
}

std::vector<QueueUsage> Scheduler::Usage() const {
  std::vector<QueueUsage> usage;
  for (const auto& [name, queue] : board_->queues) {
    QueueUsage& entry = usage.emplace_back(
        QueueUsage{name, queue.spec, queue.used, queue.used.DominantShareOf(board_->total)});
    entry.applications = queue.applications;
    for (const auto& [demand, group] : queue.drivers) {
      entry.waiting_drivers += group.waiting_since.size();
    }
  }
  return usage;
}

}  // namespace kindling::scheduler
