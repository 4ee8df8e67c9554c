#include "master/leader.h"

#include "kindling/base/log.h"
#include "kindling/base/text.h"
#include "kindling/pb/masters.pb.h"
#include "master/audit.h"
#include "master/demands.h"
#include "master/ownership.h"

namespace kindling::master {

Leader::Leader(runtime::Runtime runtime, const MasterOptions& options, journal::Journal& journal,
               const journal::Term& term, std::unique_ptr<ClusterState> state, Hooks hooks)
    : state_(std::move(state)),
      meters_(*options.metrics, runtime.loop),
      outbox_(journal, meters_,
              [this, on_failure = std::move(hooks.on_failure)](const Result<>& stored) {
                if (stored) return RequestPass();
                on_failure(stored.error());
              }),
      turn_(runtime, options, term, *state_, outbox_, meters_,
            {.on_change = [this] { RequestPass(); },
             .on_event = [this](pb::Event event) { watches_.Add(std::move(event)); }}),
      fleet_(turn_),
      scheduler_(PolicyOf(options.settings)),
      tokens_(turn_, fleet_),
      uploads_(turn_),
      drivers_(turn_, fleet_, scheduler_, uploads_),
      applications_(turn_, fleet_, scheduler_.queues(),
                    {.dial = std::move(hooks.dial),
                     .on_change = [this](const Application& app) { executors_.Reconsider(app); }}),
      executors_(turn_, fleet_, applications_),
      reports_(turn_, fleet_, drivers_, applications_, executors_),
      workers_(turn_, fleet_, reports_, applications_),
      evictions_(turn_, fleet_, executors_),
      placement_(turn_, fleet_, scheduler_, drivers_, executors_, evictions_),
      explanations_(turn_, fleet_, placement_, drivers_, applications_.links()),
      queries_(turn_, fleet_, explanations_),
      watches_(turn_, queries_),
      logs_(turn_, fleet_),
      browsing_(turn_, fleet_, queries_, explanations_),
      process_lists_(turn_, fleet_),
      gauges_(turn_, fleet_, placement_),
      pages_(turn_, fleet_, applications_.links()) {
  Sweep();
}

void Leader::Receive(const rpc::Message& message, const rpc::RpcEndpointRef& sender) {
  const bool known = message.Match(
      [&](const pb::ProcessReport& report) { workers_.OnReport(report, sender.connection()); },
      [&](const pb::RegisterApplication& request) { applications_.Register(request, sender); },
      [&](const pb::UnregisterApplication& request) {
        Unregister(message, request.application_id(), sender);
      },
      [&](const pb::MasterChangeAcknowledged& acknowledgement) {
        applications_.OnAcknowledged(acknowledgement, sender);
      });
  if (!known) log::Warn("Ignored {} from {}", Quoted(message.type()), sender.location());
}

void Leader::ReceiveAndReply(const rpc::Message& request, const rpc::CallContext& asked) {
  // A worker has one heartbeat under way at most, and would answer a refusal by registering again.
  if (outbox_.overloaded() && request.As<pb::Heartbeat>() == nullptr) {
    return asked.Fail({ErrorCode::kUnavailable, "the master's disk is too far behind; try again"});
  }
  const DriverLinks& links = applications_.links();
  const rpc::CallContext call = Audited(turn_, links, request, Screened(turn_, request, asked));
  if (const Result<> own = CheckOwnership(turn_, links, request, call.sender()); !own) {
    return turn_.Answer(call, Failure(own.error()));
  }
  if (ServeWorker(request, call) || ServeChange(request, call) || ServeQuery(request, call) ||
      ServeSharing(request, call) || browsing_.Serve(request, call) ||
      tokens_.Serve(request, call) || uploads_.Serve(request, call) ||
      gauges_.Serve(request, call) || pages_.Serve(request, call)) {
    return;
  }
  turn_.Answer(
      call, Fail(ErrorCode::kInvalid, "the master does not understand {}", Quoted(request.type())));
}

void Leader::OnDisconnected(rpc::ConnectionId connection, const Error& cause) {
  workers_.OnDisconnected(connection, cause);
  applications_.OnDisconnected(connection, cause);
}

void Leader::Abandon(const Error& cause) {
  outbox_.Abandon(cause);
  watches_.FailAll(cause);
  logs_.FailAll(cause);
  browsing_.FailAll(cause);
  fleet_.DisconnectAll(cause.message);
  applications_.DisconnectAll(cause.message);
}

bool Leader::ServeWorker(const rpc::Message& request, const rpc::CallContext& call) {
  return request.Match(
      [&](const pb::Heartbeat& heartbeat) {
        turn_.Answer(call, workers_.OnHeartbeat(heartbeat, call.sender().connection()));
      },
      [&](const pb::RegisterWorker& registration) {
        workers_.Register(registration, call);
        if (fleet_.WorkerAt(call.sender().connection()) != nullptr) tokens_.OnWorker(call.sender());
      },
      [&](const pb::DecommissionSelf&) {
        const Worker* worker = fleet_.WorkerAt(call.sender().connection());
        turn_.Answer(call, BooleanReply(worker != nullptr && evictions_.Decommission(*worker)));
      },
      [&](const pb::WorkerLeaving& leaving) { workers_.OnLeaving(leaving, call); });
}

bool Leader::ServeChange(const rpc::Message& request, const rpc::CallContext& call) {
  const auto answer = [&](Result<rpc::Message> outcome) {
    turn_.ConfirmTerm();  // "there is nothing to do" may be false once we have a successor
    turn_.Answer(call, std::move(outcome));
  };
  const auto confirm = [&](const Result<bool>& acted) { answer(acted.transform(BooleanReply)); };
  return request.Match(
      [&](const pb::RequestSubmitDriver& submit) {
        answer(drivers_.Submit(submit, call.caller()));
      },
      [&](const pb::RelayRegistration& relay) {
        confirm(applications_.RegisterRelayed(relay.registration(), call.caller()));
      },
      [&](const pb::RequestKillDriver& kill) { answer(drivers_.Kill(kill.driver_id())); },
      [&](const pb::RequestExecutors& wanted) { confirm(executors_.Request(wanted)); },
      [&](const pb::KillExecutors& kill) { confirm(executors_.Kill(kill)); },
      [&](const pb::KillAllDrivers&) { confirm(drivers_.KillAll(call.caller())); },
      [&](const pb::KillApplication& kill) { confirm(KillApplication(kill.application_id())); },
      [&](const pb::ClearCompleted&) { confirm(ClearCompleted(call.caller())); },
      [&](const pb::DecommissionWorkersOnHosts& hosts) { confirm(evictions_.Decommission(hosts)); },
      [&](const pb::RemoveWorker& remove) { answer(workers_.Remove(remove.worker_id())); });
}

bool Leader::ServeQuery(const rpc::Message& request, const rpc::CallContext& call) {
  const auto answer = [&](Result<rpc::Message> outcome) { turn_.Answer(call, std::move(outcome)); };
  return request.Match(
      [&](const pb::RequestDriverStatus& status) { answer(queries_.Status(status.driver_id())); },
      [&](const pb::GetDriver& get) { watches_.Watch(get, call); },
      [&](const pb::ReadLog& read) { logs_.Read(read, call); },
      [&](const pb::ListProcesses& list) { process_lists_.Serve(list, call); },
      [&](const pb::WatchEvents& watch) { watches_.Watch(watch, call); },
      [&](const pb::GetCluster&) { answer(queries_.Cluster()); },
      [&](const pb::ListWorkers& list) { answer(queries_.List(list)); },
      [&](const pb::ListDrivers& list) { answer(queries_.List(list)); },
      [&](const pb::ListApplications& list) { answer(queries_.List(list)); },
      [&](const pb::GetApplication& get) { answer(queries_.GetApplication(get.application_id())); },
      [&](const pb::ListArtifactsInUse&) { answer(queries_.Artifacts()); },
      [&](const pb::BoundPortsRequest&) { answer(queries_.Ports()); });
}

bool Leader::ServeSharing(const rpc::Message& request, const rpc::CallContext& call) {
  const auto answer = [&](Result<rpc::Message> outcome) { turn_.Answer(call, std::move(outcome)); };
  const auto list = [this](const std::vector<const Worker*>& workers) {
    pb::WorkerList views;
    for (const Worker* worker : workers) *views.add_workers() = queries_.ViewOf(*worker);
    return rpc::Message(std::move(views));
  };
  const auto queues = [this] { return rpc::Message(explanations_.Queues()); };
  return request.Match(
      [&](const pb::Explain& explain) { answer(explanations_.Explain(explain)); },
      [&](const pb::DryRun& dry_run) { answer(explanations_.Try(dry_run, call.caller())); },
      [&](const pb::GetDemand&) { answer(explanations_.Demand()); },
      [&](const pb::ListQueues&) { answer(queues()); },
      [&](const pb::ReloadQueues&) { answer(placement_.ReloadQueues().transform(queues)); },
      [&](const pb::DrainWorker& drain) { answer(evictions_.Drain(drain).transform(list)); },
      [&](const pb::UndrainWorker& undrain) {
        answer(evictions_.Undrain(undrain).transform(list));
      });
}

bool Leader::KillApplication(const std::string& id) {
  const Application* application = applications_.FindActive(id);
  if (application == nullptr) return false;
  applications_.End(*application, pb::APPLICATION_KILLED, "it was killed on request");
  if (application->record.has_driver_id()) drivers_.Kill(application->record.driver_id());
  return true;
}

void Leader::Unregister(const rpc::Message& message, const std::string& id,
                        const rpc::RpcEndpointRef& sender) {
  const DriverLinks& links = applications_.links();
  if (SteeredFromOutside(turn_, links, message, sender) == nullptr) {
    return applications_.Unregister(id);
  }
  const Result<> own = CheckOwnership(turn_, links, message, sender);
  if (own) applications_.Unregister(id);
  Audit(turn_, {sender.caller(), "unregister", id, own ? "" : own.error().message,
                own ? AuditEntry::Outcome::kDone : AuditEntry::Outcome::kDenied});
}

bool Leader::ClearCompleted(const runtime::Principal& caller) {
  const auto clear = [&](const auto& roster) {
    std::vector<uint64_t> own;
    for (const auto& [end_time_ms, sequence] : roster.ended()) {
      if (MayControl(caller, roster.at(sequence).record.owner())) own.push_back(sequence);
    }
    for (const uint64_t sequence : own) turn_.Erase(roster.at(sequence));
    return !own.empty();
  };
  const bool had_drivers = clear(state_->drivers());
  return clear(state_->applications()) || had_drivers;
}

void Leader::RequestPass() {
  if (std::exchange(pass_requested_, true)) return;
  turn_.loop().Post(lifetime_.Guard([this] { RunPass(); }));
}

// Whatever a pass changes requests another, which carries on where a bounded one stopped.
void Leader::RunPass() {
  pass_requested_ = false;
  placement_.RunPass();
  drivers_.Trim();
  applications_.Trim();
  outbox_.Commit();
}

void Leader::Sweep() {
  workers_.Sweep();
  evictions_.Sweep();
  placement_.Rebalance();
  drivers_.Trim();
  sweep_timer_ = turn_.loop().After(workers_.sweep_period(), [this] { Sweep(); });
}

}  // namespace kindling::master
