#include "fleet/workers.h"

#include <algorithm>
#include <csignal>

#include "kindling/base/check.h"
#include "kindling/base/log.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/rpc/env.h"

namespace kindling::bench {

using namespace std::chrono_literals;

Workers::Workers(HostPort master, const pb::SparkInstallation& spark, size_t first_number)
    : master_(std::move(master)), next_number_(first_number) {
  description_.set_token("simulated");
  description_.set_boot_id("simulated");
  description_.mutable_capacity()->set_cores(16);
  description_.mutable_capacity()->set_memory_mib(64 << 10);
  *description_.add_installations() = spark;
}

void Workers::Add(size_t count) {
  for (size_t i = 0; i < count; ++i) {
    Register(
        workers_.emplace_back(Worker{.number = next_number_++, .lost_at = env().loop().Now()}));
  }
}

void Workers::Replace(size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const Worker& oldest = workers_.front();
    KINDLING_CHECK(oldest.registered && oldest.processes.empty());
    const auto on_left = [this](const Result<pb::Boolean>& left) {
      if (!left) failure_ = left.error();
      --leaving_;
    };
    oldest.master.Ask<pb::Boolean>(pb::WorkerLeaving(), on_left).Detach();
    ++leaving_;
    --registered_;
    sessions_.erase(oldest.master.connection());
    workers_.pop_front();
  }
  Add(count);
}

void Workers::Receive(const rpc::Message& message, const rpc::RpcEndpointRef& sender) {
  const auto session = sessions_.find(sender.connection());
  if (session == sessions_.end()) return;
  Worker& worker = *session->second;
  message.Match(
      [&](const pb::LaunchExecutor& launch) { Start(worker, launch.id(), launch.booking()); },
      [&](const pb::LaunchDriver& launch) {
        Start(worker, launch.id(), launch.booking());
        End(worker, launch.id(), 0);
      },
      [&](const pb::KillProcess& kill) { End(worker, kill.id(), 128 + SIGTERM); },
      [&](const pb::ExitStored& stored) {
        unstored_exits_ -= worker.processes.erase(KeyOf(stored.id()));
      });
}

// The pause is a real worker's: a sixteenth of the outage so far, less some jitter.
void Workers::OnDisconnected(rpc::ConnectionId connection, const Error& /*cause*/) {
  const auto session = sessions_.extract(connection);
  if (session.empty()) return;
  Worker& worker = *session.mapped();
  if (std::exchange(worker.registered, false)) {
    --registered_;
    worker.lost_at = env().loop().Now();
  }
  const Duration longest =
      std::clamp<Duration>((env().loop().Now() - worker.lost_at) / 16, 3ms, 1s);
  const Duration jitter(env().runtime().random.Below(static_cast<uint64_t>(longest.count() / 2)));
  worker.pending = env().loop().After(longest - jitter, [this, &worker] { Register(worker); });
}

void Workers::Register(Worker& worker) {
  pb::RegisterWorker request = description_;
  // These names are reserved for tests, and nothing dials a worker.
  const std::string host = fmt::format("node-{:05}.invalid", worker.number);
  request.set_worker_id("worker-" + host);
  request.mutable_address()->set_host(host);
  request.mutable_address()->set_port(7078);
  request.set_web_ui_url(fmt::format("http://{}:8081", host));
  request.set_boot_clock_nanos(NowNanos());
  for (const auto& [key, report] : worker.processes) *request.add_processes() = report;

  worker.master = Dial(master_, "Master");
  sessions_[worker.master.connection()] = &worker;
  const auto on_reply = [this, &worker](const Result<pb::RegisteredWorker>& reply) {
    if (reply) return OnRegistered(worker, *reply);
    if (worker.master.is_open()) log::Warn("{}", reply.error().message);
    worker.master.Disconnect(reply.error().message);
  };
  worker.pending = worker.master.Ask<pb::RegisteredWorker>(std::move(request), on_reply);
}

void Workers::OnRegistered(Worker& worker, const pb::RegisteredWorker& reply) {
  worker.registered = true;
  ++registered_;
  ++registrations_;
  for (const pb::ProcessId& id : reply.kill()) End(worker, id, 128 + SIGTERM);
  // Real workers do not start in step, and so do not beat in step.
  const Duration period = std::chrono::milliseconds(reply.lease_ms() / 4);
  const Duration phase(env().runtime().random.Below(static_cast<uint64_t>(period.count())));
  worker.pending = env().loop().After(phase, [this, &worker, period] { Beat(worker, period); });
}

void Workers::Beat(Worker& worker, Duration period) {
  const auto on_reply = [this, &worker, period](const Result<pb::Lease>& lease) {
    if (!lease) return worker.master.Disconnect(lease.error().message);
    worker.pending = env().loop().After(period, [this, &worker, period] { Beat(worker, period); });
  };
  worker.pending = worker.master.Ask<pb::Lease>(pb::Heartbeat(), on_reply);
}

void Workers::Start(Worker& worker, const pb::ProcessId& id, const pb::Capacity& booking) {
  const auto [entry, is_new] = worker.processes.try_emplace(KeyOf(id));
  if (!is_new) return;
  pb::ProcessReport& report = entry->second;
  *report.mutable_id() = id;
  *report.mutable_booking() = booking;
  report.set_pid(1000);
  report.set_start_time_ms(ToMillis(env().loop().WallNow()));
  ++running_;
  Report(worker, report);
}

void Workers::End(Worker& worker, const pb::ProcessId& id, int32_t code) {
  const auto found = worker.processes.find(KeyOf(id));
  if (found == worker.processes.end() || found->second.has_exit()) return;
  pb::Exit& exit = *found->second.mutable_exit();
  exit.set_cause(pb::Exit::EXITED);
  exit.set_code(code);
  exit.set_time_ms(ToMillis(env().loop().WallNow()));
  --running_;
  ++unstored_exits_;
  Report(worker, found->second);
}

void Workers::Report(Worker& worker, pb::ProcessReport& report) {
  report.set_boot_clock_nanos(NowNanos());
  worker.master.Send(report);
}

int64_t Workers::NowNanos() const { return env().loop().Now().time_since_epoch().count(); }

}  // namespace kindling::bench
