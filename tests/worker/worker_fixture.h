#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/sharing.pb.h"
#include "kindling/pb/worker.pb.h"
#include "kindling/rpc/env.h"
#include "kindling/worker/worker.h"
#include "sim/world.h"
#include "worker/fake_machine.h"
#include "worker/fake_shuffle.h"
#include "worker/process_key.h"

namespace kindling::worker {

inline ProcessKey Driver(std::string id, uint32_t attempt = 1) {
  return {ProcessKey::Kind::kDriver, std::move(id), attempt};
}

inline ProcessKey Executor(std::string application, uint32_t number = 0) {
  return {ProcessKey::Kind::kExecutor, std::move(application), number};
}

inline rpc::RpcOptions Trusting() {
  const std::vector<std::string> networks = {std::string(sim::kNetworkBlock)};
  return {.gate = *runtime::AccessGate::Create(sim::kDefaultUid, networks)};
}

// Speaks the master's side of worker.proto, and decides nothing.
struct ScriptedMaster : rpc::RpcEndpoint {
  void ReceiveAndReply(const rpc::Message& request, const rpc::CallContext& call) override {
    if (silent) return unanswered.push_back(call);
    request.Match(
        [&](const pb::RegisterWorker& registration) {
          registrations.push_back(registration);
          worker = call.sender();
          pb::RegisteredWorker reply;
          *reply.mutable_term() = term;
          reply.set_lease_ms(60'000);
          for (const ProcessKey& key : kill) *reply.add_kill() = IdOf(key);
          call.Reply(reply);
        },
        [&](const pb::Heartbeat& heartbeat) {
          unfit_reasons.push_back(heartbeat.unfit_reason());
          shuffle_holders = heartbeat.shuffle_application_ids_size();
          pb::Lease lease;
          *lease.mutable_term() = term;
          lease.set_lease_ms(60'000);
          call.Reply(lease);
        },
        [&](const pb::DecommissionSelf&) {
          pb::Boolean accepted;
          accepted.set_value(true);
          call.Reply(accepted);
        },
        [&](const pb::WorkerLeaving& leaving) {
          farewell = leaving;
          call.Reply(pb::Boolean());
        });
  }
  void Receive(const rpc::Message& message, const rpc::RpcEndpointRef& /*sender*/) override {
    message.Match([&](const pb::ProcessReport& report) {
      reports[*KeyOf(report.id())] = report;
      shuffle_holders_at_report = shuffle_holders;
    });
  }

  pb::Term term;
  bool silent = false;
  std::vector<ProcessKey> kill;
  rpc::RpcEndpointRef worker;
  std::vector<rpc::CallContext> unanswered;
  std::vector<pb::RegisterWorker> registrations;
  std::vector<std::string> unfit_reasons;
  std::map<ProcessKey, pb::ProcessReport> reports;
  pb::WorkerLeaving farewell;
  int shuffle_holders = 0;
  int shuffle_holders_at_report = 0;
};

// A real Worker on a fake machine, and scripted masters, on the simulated network.
class WorkerTest : public testing::Test {
 protected:
  WorkerTest() {
    options.masters = {{"m", 7077}};
    options.address = {"w", 7078};
    options.capacity.set_cores(2);
    options.capacity.set_memory_mib(1024);
    pb::ResourceAddresses& gpus = *options.capacity.add_resources();
    gpus.set_name("gpu");
    gpus.add_addresses("0");
  }

  ScriptedMaster& StartMaster(uint16_t port, uint64_t epoch, const std::string& cluster = "c") {
    master_program = &master_host.Start("master");
    auto& started = master_program->Make<ScriptedMaster>();
    started.term.set_cluster_id(cluster);
    started.term.set_epoch(epoch);
    auto& env = master_program->Make<rpc::RpcEnv>(master_program->runtime(), Trusting());
    env.SetupEndpoint("Master", started);
    EXPECT_TRUE(env.Listen({"", port}));
    return started;
  }

  void StartWorker() {
    if (worker_program != nullptr) worker_program->Crash();
    worker_program = &worker_host.Start("worker");
    Machine parts = machine.parts();
    if (shuffle) parts.shuffle = &*shuffle;
    worker = &worker_program->Own(*MakeWorker(options, parts));
    worker_program->Make<rpc::RpcEnv>(worker_program->runtime(), Trusting())
        .SetupEndpoint("Worker", *worker);
    Settle();
  }

  void StartBoth() {
    master = &StartMaster(7077, 5);
    StartWorker();
    machine.calls.clear();
  }

  void Settle() { world.RunFor(std::chrono::milliseconds(200)); }

  template <class Command>
  void Send(Command command, const ProcessKey& key) {
    *command.mutable_term() = master->term;
    *command.mutable_id() = IdOf(key);
    master->worker.Send(std::move(command));
    Settle();
  }

  static pb::LaunchDriver DriverLaunch(int cores = 1, const std::string& jar = "local:/job.jar") {
    pb::LaunchDriver launch;
    launch.mutable_booking()->set_cores(cores);
    launch.mutable_description()->set_app_resource(jar);
    launch.mutable_description()->set_main_class("Job");
    return launch;
  }

  static pb::LaunchDriver Leased(pb::LaunchDriver launch) {
    launch.set_leased(true);
    return launch;
  }

  template <class Reply>
  Result<Reply> Ask(rpc::Message request) {
    Result<Reply> answer = Fail(ErrorCode::kTimeout, "no answer");
    const auto pending = master->worker.Ask<Reply>(
        std::move(request), [&](Result<Reply> reply) { answer = std::move(reply); });
    Settle();
    return answer;
  }

  const pb::Exit& ExitOf(const ProcessKey& key) { return master->reports[key].exit(); }

  FakeMachine machine;
  std::optional<FakeShuffle> shuffle;
  sim::World world;
  sim::Machine& master_host = world.AddMachine("m");
  sim::Machine& worker_host = world.AddMachine("w");
  WorkerOptions options;
  sim::Program* master_program = nullptr;
  sim::Program* worker_program = nullptr;
  ScriptedMaster* master = nullptr;
  Worker* worker = nullptr;
};

}  // namespace kindling::worker
