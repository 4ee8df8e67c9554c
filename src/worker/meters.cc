#include "worker/meters.h"

#include <utility>

#include "kindling/base/ids.h"

namespace kindling::worker {
namespace {

using metrics::Name;

constexpr double kBytesPerMib = 1 << 20;

constexpr Name kLaunchLatency{"kindling_worker_launch_latency_seconds",
                              "From the master's order to a running process, with any downloads."};
constexpr Name kLaunchFailures{"kindling_worker_launch_failures_total",
                               "Processes that could not be started, or were killed first."};
constexpr Name kRegistered{"kindling_worker_registered", "1 while it is in session with a master."};
constexpr Name kUnfit{"kindling_worker_unfit", "1 while it asks for no work, as with a full disk."};
constexpr Name kCores{"kindling_worker_cores", "Cores that it offers."};
constexpr Name kCoresUsed{"kindling_worker_used_cores", "Cores that its processes have booked."};
constexpr Name kMemory{"kindling_worker_memory_bytes", "Memory that it offers."};
constexpr Name kMemoryUsed{"kindling_worker_used_memory_bytes",
                           "Memory that its processes have booked."};
constexpr Name kResources{"kindling_worker_resources", "Custom resources that it offers."};
constexpr Name kResourcesUsed{"kindling_worker_used_resources",
                              "Custom resources that its processes have booked."};
constexpr Name kProcesses{"kindling_worker_processes", "Drivers and executors that it runs."};

void Collect(metrics::Scrape& scrape, const pb::WorkerStatus& status) {
  scrape.AddGauge(kRegistered, status.registered() ? 1 : 0);
  scrape.AddGauge(kUnfit, status.has_unfit_reason() ? 1 : 0);
  scrape.AddGauge(kCores, status.capacity().cores());
  scrape.AddGauge(kCoresUsed, status.used().cores());
  scrape.AddGauge(kMemory, static_cast<double>(status.capacity().memory_mib()) * kBytesPerMib);
  scrape.AddGauge(kMemoryUsed, static_cast<double>(status.used().memory_mib()) * kBytesPerMib);
  scrape.AddGauge(kProcesses, status.drivers_size(), {{"kind", "driver"}});
  scrape.AddGauge(kProcesses, status.executors_size(), {{"kind", "executor"}});
  for (const pb::ResourceAddresses& offered : status.capacity().resources()) {
    if (!IsValidId(offered.name())) continue;
    int used = 0;
    for (const pb::ResourceAddresses& booked : status.used().resources()) {
      if (booked.name() == offered.name()) used += booked.addresses_size();
    }
    scrape.AddGauge(kResources, offered.addresses_size(), {{"resource", offered.name()}});
    scrape.AddGauge(kResourcesUsed, used, {{"resource", offered.name()}});
  }
}

}  // namespace

Meters::Meters(metrics::Registry& registry, const runtime::Loop& loop,
               std::function<pb::WorkerStatus()> status)
    : loop_(loop),
      drivers_(MakeKind(registry, "driver")),
      executors_(MakeKind(registry, "executor")),
      collector_(registry.OnScrape(
          [status = std::move(status)](metrics::Scrape& scrape) { Collect(scrape, status()); })) {}

Meters::Kind Meters::MakeKind(metrics::Registry& registry, std::string_view name) {
  const metrics::Labels labels = {{"kind", name}};
  return {registry.AddHistogram(kLaunchLatency, metrics::Histogram::Range::kLong, labels),
          registry.AddCounter(kLaunchFailures, labels)};
}

void Meters::OnOrdered(const ProcessKey& key) { ordered_.emplace(key, loop_.Now()); }

void Meters::OnChanged(const pb::ProcessReport& report) {
  const auto key = KeyOf(report.id());
  const auto order = key ? ordered_.find(*key) : ordered_.end();
  if (order == ordered_.end() || !(report.has_pid() || report.has_exit())) return;
  const Kind& kind = IsDriver(*key) ? drivers_ : executors_;
  if (report.has_pid()) {
    kind.launch_latency.Observe(loop_.Now() - order->second);
  } else {
    kind.launch_failures.Add();
  }
  ordered_.erase(order);
}

}  // namespace kindling::worker
