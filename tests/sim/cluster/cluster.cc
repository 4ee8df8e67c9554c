#include "sim/cluster/cluster.h"

#include <algorithm>

#include "kindling/base/check.h"
#include "kindling/pb/shared_log.pb.h"
#include "kindling/pb/submission.pb.h"
#include "sim/cluster/open_env.h"

namespace kindling::sim {
namespace {

using namespace std::chrono_literals;

constexpr uint16_t kWorkerPort = 7078;
constexpr Duration kUsagePollInterval = 20s;
constexpr Duration kTimeToFinish = 1h;

std::vector<HostPort> MasterAddresses(size_t count) {
  std::vector<HostPort> addresses;
  addresses.reserve(count);
  for (size_t i = 0; i < count; ++i)
    addresses.push_back({fmt::format("master-{}", i), kMasterPort});
  return addresses;
}

template <class Views>
auto FindRecord(const Views& views, const std::optional<std::string>& id) {
  const auto found =
      std::ranges::find_if(views, [&](const auto& view) { return view.record().id() == id; });
  return found != views.end() ? &found->record() : nullptr;
}

}  // namespace

Cluster::Cluster(ClusterOptions options)
    : options_(std::move(options)),
      world_(options_.seed),
      master_addresses_(MasterAddresses(options_.masters)),
      settings_(Settings::From(options_.settings).value()),
      laptop_(AddMachine("laptop")),
      // Several masters share a disk, so it is on none of their machines.
      disk_(AddMachine(options_.masters == 1 ? "master-0" : "storage")),
      zookeeper_(*world_.FindMachine(options_.masters == 1 ? "master-0" : "storage")),
      workload_(master_addresses_),
      checker_(world_, options_.cores, options_.memory_mib, options_.severity) {
  fabric().options().keep_alive = 1min;
  world_.AfterEachStep([this] { checker_.CheckStep(); });
  for (const HostPort& address : master_addresses_) {
    Machine* const known = world_.FindMachine(address.host);
    Machine& machine = known != nullptr ? *known : AddMachine(address.host);
    MasterNode& node = masters_.emplace_back(
        machine, options_.zookeeper ? own_disks_.emplace_back(machine) : disk_, settings_,
        options_.wrap_journal);
    if (!options_.zookeeper) continue;
    node.UseZooKeeper(zookeeper_);
    node.Start();
  }
  master().Start();
  while (workers_.size() < options_.workers) AddWorker();

  client_program_ = &laptop_.Start("client");
  client_ = &client_program_->Make<client::ClientEndpoint>(
      client::ClientOptions{.masters = master_addresses_, .patience = std::nullopt});
  OpenEnv(*client_program_).SetupEndpoint("Client", *client_);

  const bool registered =
      world_.RunUntil([this] { return std::ranges::all_of(workers_, &Node::ready); });
  KINDLING_CHECK(registered);
  Ask<pb::ClusterSummary>(pb::GetCluster()).value();
  started_at_ = world_.now();
  PollUsage();
}

// The programs go first, as they refer to the members.
Cluster::~Cluster() { world_.CrashEverything(); }

Machine& Cluster::AddMachine(std::string name) {
  const int64_t most = options_.max_drift_ppm;
  // The extremes are the cases that matter.
  const int64_t drift = (static_cast<int64_t>(world_.random().Below(3)) - 1) * most;
  return world_.AddMachine(std::move(name), {.uptime = world_.Between(1s, 100h),
                                             .wall_offset = world_.Between(0s, most * 100ms),
                                             .drift_ppm = drift});
}

void Cluster::AddWorker() {
  Machine& machine = AddMachine(fmt::format("worker-{}", workers_.size()));
  ProcessTable& table = tables_.emplace_back(
      machine, options_.processes,
      ProcessTable::Hooks{
          .on_spawn = [this](Process& process) { workload_.GiveBody(process); },
          .on_change = [this](const Process& process) { checker_.NoteChange(process); },
          .on_misuse =
              [this, &machine](const std::string& what) {
                checker_.Report(kMisuse, machine.name() + " " + what);
              }});
  worker::WorkerOptions worker;
  worker.settings = settings_;
  worker.masters = master_addresses_;
  worker.address = {machine.name(), kWorkerPort};
  worker.web_ui_url = "http://" + machine.name() + ":8081";
  for (const MasterNode& node : masters_) {
    if (options_.masters_listed_twice)
      worker.masters.push_back({node.machine().address(), kMasterPort});
  }
  worker.capacity.set_cores(options_.cores);
  worker.capacity.set_memory_mib(options_.memory_mib);
  worker.spark.installation.set_version(kSparkVersion);
  worker.spark.installation.set_scala_version("2.13");
  worker.spark.class_path = {"/opt/spark/jars/*"};
  worker.spark.environment = {{"SPARK_HOME", "/opt/spark"}};
  workers_.emplace_back(table, std::move(worker), options_.max_fetch_time).Start();
}

std::pair<size_t, uint64_t> Cluster::Elected() {
  pb::LogHead head;
  KINDLING_CHECK(head.ParseFromString(zookeeper_.nodes().at("head").data));
  const auto leader = std::ranges::find(master_addresses_, head.leader().host(), &HostPort::host);
  return {leader - master_addresses_.begin(), head.epoch()};
}

WorkerNode& Cluster::WorkerOf(const Process& process) {
  return *std::ranges::find(workers_, process.table,
                            [](const WorkerNode& node) { return &node.table(); });
}

Job& Cluster::Submit(JobPlan plan) { return SubmitVia(*client_, std::move(plan)); }

client::ClientEndpoint& Cluster::ClientOf(const Machine& master) {
  Program& program = laptop_.Start("client");
  auto& client = program.Make<client::ClientEndpoint>(
      client::ClientOptions{.masters = {{master.name(), kMasterPort}}, .patience = std::nullopt});
  OpenEnv(program).SetupEndpoint("Client", client);
  return client;
}

Job& Cluster::SubmitTo(const Machine& master, JobPlan plan) {
  return SubmitVia(ClientOf(master), std::move(plan));
}

Job& Cluster::SubmitVia(client::ClientEndpoint& client, JobPlan plan) {
  Job& job = workload_.Add(std::move(plan), world_.now());
  auto on_answer = [this, &job](Result<std::string> id) {
    if (!id) {
      job.refusal = id.error();
      return;
    }
    job.driver_id = *id;
    checker_.CheckAcknowledgement(job);
    if (job.kill_requested) SendKill(job);
  };
  client.Submit(Describe(job), std::move(on_answer)).Detach();
  return job;
}

Job& Cluster::StartInClientMode(JobPlan plan) {
  Job& job = workload_.Add(std::move(plan), world_.now());
  workload_.StartInClientMode(job, laptop_);
  return job;
}

void Cluster::Kill(Job& job) {
  job.kill_requested = true;
  if (job.client_mode) return job.applications.back().driver->Crash();
  if (job.driver_id) SendKill(job);
}

void Cluster::SendKill(Job& job) {
  pb::RequestKillDriver request;
  request.set_driver_id(job.driver_id.value());
  client_->Ask<pb::KillDriverResponse>(request, [](const auto& /*reply*/) {}).Detach();
}

pb::DriverView Cluster::DriverOf(const Job& job) {
  pb::GetDriver request;
  request.set_driver_id(job.driver_id.value());
  return Ask<pb::DriverView>(request).value();
}

pb::ApplicationView Cluster::ViewOf(const Application& application) {
  pb::GetApplication request;
  request.set_application_id(application.id.value());
  return Ask<pb::ApplicationView>(request).value();
}

void Cluster::PollUsage() {
  auto on_list = [this](const Result<pb::WorkerList>& list) {
    if (list) {
      for (const pb::WorkerView& worker : list->workers()) checker_.CheckUsage(worker);
    }
    client_program_->After(kUsagePollInterval, [this] { PollUsage(); }).Detach();
  };
  client_->Ask<pb::WorkerList>(pb::ListWorkers(), std::move(on_list)).Detach();
}

void Cluster::Heal(size_t master_index) {
  fabric().Heal();
  disk_.SetFault(DiskFault::kNone);
  disk_.OnStep(nullptr);
  for (MasterNode& node : masters_) {
    node.machine().PowerOn();
    node.Resume();
  }
  if (options_.zookeeper) {
    zookeeper_.machine().PowerOn();
    world_.RunFor(2s);  // for those that are leaving
    for (MasterNode& node : masters_) node.Start();
  }
  master(master_index).Start();
  for (WorkerNode& node : workers_) node.Resume();
  static_cast<void>(world_.RunUntil([this] {
    return std::ranges::none_of(workers_, [](const WorkerNode& node) {
      return node.running() && node.table().shutting_down();
    });
  }));
  for (WorkerNode& node : workers_) node.Start();
}

std::vector<std::string> Cluster::Finish() {
  const Duration deadline = world_.now() + kTimeToFinish;
  while (violations().empty() && world_.now() < deadline &&
         !(MachinesAreIdle() && MasterIsIdle())) {
    world_.RunFor(10s);
  }
  // Anything that is started or sent late shows by now.
  world_.RunFor(settings_.worker_timeout * 2);
  Audit();
  return violations();
}

bool Cluster::MachinesAreIdle() const {
  const auto is_busy = [](const Job& job) {
    return (!job.client_mode && !job.driver_id && !job.refusal) ||
           std::ranges::any_of(job.applications, [](const Application& application) {
             return application.driver->alive();
           });
  };
  return std::ranges::none_of(jobs(), is_busy) &&
         std::ranges::all_of(tables_, [](const auto& table) { return table.Leftovers().empty(); });
}

bool Cluster::MasterIsIdle() {
  const Result<pb::ClusterSummary> summary = Ask<pb::ClusterSummary>(pb::GetCluster());
  return summary && summary->waiting_drivers() == 0 && summary->running_drivers() == 0 &&
         summary->active_applications() == 0 && summary->cores_used() == 0 &&
         summary->memory_used_mib() == 0 && summary->alive_workers() == workers_.size();
}

void Cluster::Audit() {
  for (const ProcessTable& table : tables_) checker_.AuditMachine(table, started_at_);
  const auto drivers = Ask<pb::DriverList>(pb::ListDrivers());
  const auto applications = Ask<pb::ApplicationList>(pb::ListApplications());
  if (!drivers || !applications) return checker_.Report(kLeftBehind, "no master answers");
  for (const Job& job : jobs()) {
    if (job.number < first_audited_job_) continue;
    for (const Application& application : job.applications) {
      checker_.AuditApplication(job, application,
                                FindRecord(applications->applications(), application.id));
    }
    if (job.client_mode) continue;
    const pb::DriverRecord* record = FindRecord(drivers->drivers(), job.driver_id);
    const auto host = std::ranges::find_if(tables_, [&](const ProcessTable& table) {
      return record != nullptr && table.machine().name() == record->worker_address().host();
    });
    checker_.AuditDriver(job, record, host != tables_.end() ? &*host : nullptr);
  }
  if (!MasterIsIdle()) checker_.Report(kLeftBehind, "the master counts work, or misses a worker");
}

}  // namespace kindling::sim
