#include "kindling/worker/worker.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <set>
#include <utility>

#include "kindling/base/ids.h"
#include "kindling/base/log.h"
#include "kindling/pb/addresses.h"
#include "kindling/pb/browse.pb.h"
#include "kindling/pb/log.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/pb/sharing.pb.h"
#include "kindling/rpc/env.h"
#include "kindling/scheduler/constraints.h"
#include "worker/driver_probes.h"
#include "worker/log_search.h"
#include "worker/master_sessions.h"
#include "worker/meters.h"
#include "worker/processes.h"
#include "worker/usage_meter.h"

namespace kindling::worker {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kLongestLogRead = 1 << 20;
// How long a worker that is leaving waits for a master to store its exits.
constexpr Duration kFarewellPatience = 3s;

Processes::Filter ExecutorsOf(const std::string& application_id) {
  return [application_id](const ProcessKey& key, const pb::LaunchDetails&) {
    return !IsDriver(key) && key.owner_id == application_id;
  };
}

class WorkerActor final : public Worker, MasterSessions::Delegate, Processes::Delegate {
 public:
  WorkerActor(WorkerOptions options, Machine machine, redact::Redactor redactor)
      : options_(std::move(options)), machine_(machine), redactor_(std::move(redactor)) {}

  void OnStart() override;
  void Receive(const rpc::Message& message, const rpc::RpcEndpointRef& sender) override;
  void ReceiveAndReply(const rpc::Message& request, const rpc::CallContext& call) override;
  void OnDisconnected(rpc::ConnectionId connection, const Error& cause) override {
    sessions_->OnDisconnected(connection, cause);
  }
  void OnStop() override {
    stage_ = Stage::kGone;
    sessions_->Close();
  }
  void Leave(std::function<void()> done) override;
  void Decommission(std::function<void()> on_empty) override;

 private:
  enum class Stage : uint8_t { kServing, kEndingProcesses, kReportingExits, kGone };

  rpc::RpcEndpointRef DialMaster(const HostPort& address) override {
    return Dial(address, "Master");
  }
  pb::RegisterWorker Describe() override;
  std::string UnfitReason() override {
    return stage_ == Stage::kServing ? processes_->unfit_reason() : "it is shutting down";
  }
  std::vector<std::string> ShuffleHolders() override {
    return machine_.shuffle != nullptr ? machine_.shuffle->Holders() : std::vector<std::string>();
  }
  void OnRegistered(const pb::RegisteredWorker& reply, runtime::Instant deadline) override;
  void OnLease(runtime::Instant deadline) override { processes_->RenewLease(deadline); }
  void OnAttemptFailed(const Error& cause) override { options_.on_attempt_failed(cause); }

  void OnChanged(const pb::ProcessReport& report) override;
  void OnFitnessChanged() override;
  std::optional<pb::Exit> Diagnose(const ProcessKey& key) override {
    return UnreachableVerdict(key.owner_id);
  }

  Result<> LoadIdentity();
  void LaunchExecutor(const ProcessKey& key, const pb::LaunchExecutor& launch);
  std::optional<pb::Exit> UnreachableVerdict(const std::string& application_id) const;
  void CleanUpIfFinished(const std::string& application_id);
  void RemoveFilesOf(const std::string& application_id);
  void OnShuffleDataReleased();
  void ReadLog(const pb::ReadLog& request, const rpc::CallContext& call);
  pb::WorkerStatus Status();
  void AskToDecommission();
  void TellIfEmpty();
  void ContinueLeaving();
  void SayFarewell();
  void FinishLeaving();

  const WorkerOptions options_;
  const Machine machine_;
  const redact::Redactor redactor_;
  UsageMeter meter_{options_};
  runtime::WorkerIdentity identity_;
  std::string master_web_ui_url_;
  std::set<std::string> finished_applications_;  // whose executors are still ending

  // From OnStart on.
  std::unique_ptr<MasterSessions> sessions_;
  std::unique_ptr<Processes> processes_;
  std::unique_ptr<DriverProbes> probes_;
  std::unique_ptr<Meters> meters_;

  bool decommission_unanswered_ = false;
  runtime::Handle decommission_request_;
  std::function<void()> on_empty_;

  Stage stage_ = Stage::kServing;
  std::function<void()> on_left_;
  runtime::Handle farewell_;
  runtime::Handle leaving_timer_;
  runtime::Lifetime lifetime_;
};

void WorkerActor::OnStart() {
  const runtime::Runtime& runtime = env().runtime();
  MasterSessions::Delegate& session_delegate = *this;
  Processes::Delegate& process_delegate = *this;
  sessions_ = std::make_unique<MasterSessions>(runtime, machine_.folder, session_delegate);
  processes_ =
      std::make_unique<Processes>(runtime.loop, options_, redactor_, machine_, process_delegate);
  probes_ = std::make_unique<DriverProbes>(runtime, [this](const std::string& application_id) {
    if (const auto verdict = UnreachableVerdict(application_id)) {
      processes_->Stop(ExecutorsOf(application_id), *verdict);
    }
  });
  meters_ = std::make_unique<Meters>(*options_.metrics, runtime.loop, [this] { return Status(); });
  if (const auto loaded = LoadIdentity(); !loaded) return options_.on_fatal(loaded.error());
  log::Info("This is {} at {}", identity_.id, options_.address.ToString());
  if (machine_.shuffle != nullptr) {
    machine_.shuffle->Adopt(machine_.folder.ApplicationsWithScratch(),
                            lifetime_.Guard([this] { OnShuffleDataReleased(); }));
  }
  processes_->Adopt();
  // Posted, so that the first registration already carries the machine's word on its fitness.
  runtime.loop.Post(lifetime_.Guard([this] {
    if (stage_ == Stage::kGone) return;
    sessions_->Start(options_.masters,
                     std::clamp<Duration>(options_.settings.worker_timeout / 4, 2s, 15s));
  }));
}

Result<> WorkerActor::LoadIdentity() {
  if (auto stored = machine_.folder.identity()) {
    identity_ = std::move(*stored);
    return {};
  }
  const std::string time = FormatIdTime(env().loop().WallNow());
  const std::array<IdArgument, 3> arguments = {time, options_.address.host,
                                               uint64_t{options_.address.port}};
  KINDLING_ASSIGN(identity_.id, FormatId(options_.settings.worker_id_pattern, arguments));
  if (!IsValidId(identity_.id)) {
    return Fail(ErrorCode::kInvalid, "spark.worker.idPattern gives {}, which is no valid id",
                Quoted(identity_.id));
  }
  identity_.token = env().runtime().random.Token();
  return machine_.folder.SaveIdentity(identity_);
}

pb::RegisterWorker WorkerActor::Describe() {
  pb::RegisterWorker request;
  request.set_worker_id(identity_.id);
  request.set_token(identity_.token);
  request.set_boot_id(machine_.processes.boot_id());
  *request.mutable_address() = ToAddress(options_.address);
  request.set_web_ui_url(options_.web_ui_url);
  if (!options_.settings.worker_labels.empty()) request.set_labels(options_.settings.worker_labels);
  if (machine_.shuffle != nullptr) request.set_shuffle_port(machine_.shuffle->port());
  *request.mutable_capacity() = options_.capacity;
  if (options_.spark.installation.has_version()) {
    *request.add_installations() = options_.spark.installation;
  }
  for (const SparkRuntime& spark : options_.other_sparks) {
    *request.add_installations() = spark.installation;
  }
  for (pb::ProcessReport& report : processes_->Reports()) {
    *request.add_processes() = std::move(report);
  }
  for (std::string& id : machine_.folder.ApplicationsWithScratch()) {
    request.add_application_ids(std::move(id));
  }
  if (std::string reason = UnfitReason(); !reason.empty()) {
    request.set_unfit_reason(std::move(reason));
  }
  return request;
}

void WorkerActor::OnRegistered(const pb::RegisteredWorker& reply, runtime::Instant deadline) {
  master_web_ui_url_ = reply.master_web_ui_url();
  for (const pb::ProcessId& id : reply.kill()) {
    if (const auto key = KeyOf(id)) processes_->Stop(*key, Verdict(pb::Exit::EXITED, ""));
  }
  processes_->RenewLease(deadline);
  processes_->FollowMaster();
  options_.on_registered();
  AskToDecommission();
  if (stage_ == Stage::kReportingExits) SayFarewell();
}

void WorkerActor::Receive(const rpc::Message& message, const rpc::RpcEndpointRef& sender) {
  const auto admit = [&](const auto& command) -> std::optional<ProcessKey> {
    if (!sessions_->Admit(sender, command.term())) return std::nullopt;
    auto key = KeyOf(command.id());
    if (key) return std::move(*key);
    log::Warn("Ignoring {}: {}", message.type(), key.error().message);
    return std::nullopt;
  };
  const bool understood = message.Match(
      [&](const pb::LaunchDriver& launch) {
        if (const auto key = admit(launch)) {
          if (!processes_->Knows(*key)) meters_->OnOrdered(*key);
          processes_->Launch(*key, launch, sessions_->master_address());
        }
      },
      [&](const pb::LaunchExecutor& launch) {
        if (const auto key = admit(launch)) LaunchExecutor(*key, launch);
      },
      [&](const pb::KillProcess& kill) {
        if (const auto key = admit(kill)) processes_->Stop(*key, Verdict(pb::Exit::EXITED, ""));
      },
      [&](const pb::ExitStored& stored) {
        if (const auto key = admit(stored)) processes_->Forget(*key);
      },
      [&](const pb::MasterList& masters) { sessions_->OnMasterList(sender, masters); },
      [&](const pb::ApplicationFinished& finished) {
        if (!sessions_->Admit(sender, finished.term())) return;
        if (!IsValidId(finished.application_id())) return;
        finished_applications_.insert(finished.application_id());
        probes_->Forget(finished.application_id());
        CleanUpIfFinished(finished.application_id());
      });
  if (!understood) log::Warn("Ignoring {} from {}", message.type(), sender.location());
}

void WorkerActor::LaunchExecutor(const ProcessKey& key, const pb::LaunchExecutor& launch) {
  if (processes_->Knows(key)) return;
  meters_->OnOrdered(key);
  processes_->Launch(key, launch);
  if (!launch.has_driver_address()) return;
  const pb::Address& driver = launch.driver_address();
  probes_->Probe(key.owner_id, ToHostPort(driver));
}

std::optional<pb::Exit> WorkerActor::UnreachableVerdict(const std::string& application_id) const {
  const auto failure = probes_->FailureOf(application_id);
  if (!failure) return std::nullopt;
  return Verdict(pb::Exit::DRIVER_UNREACHABLE,
                 fmt::format("{} {}. Set spark.driver.host to an address that workers can reach, "
                             "and let them reach spark.driver.port",
                             identity_.id, *failure));
}

void WorkerActor::OnChanged(const pb::ProcessReport& report) {
  if (const auto key = KeyOf(report.id());
      machine_.shuffle != nullptr && report.has_exit() && key && !IsDriver(*key)) {
    machine_.shuffle->OnExecutorEnded(*key);
    sessions_->ReportFitness();  // or the exit would make this worker seem safe to remove
  }
  sessions_->Report(report);
  meters_->OnChanged(report);
  if (!report.has_exit()) return;
  CleanUpIfFinished(report.id().owner_id());
  TellIfEmpty();
  if (stage_ == Stage::kEndingProcesses) {
    leaving_timer_ = env().loop().After(0s, [this] { ContinueLeaving(); });
  }
}

void WorkerActor::OnFitnessChanged() {
  const std::string& reason = processes_->unfit_reason();
  if (reason.empty()) {
    log::Info("Taking new work again");
  } else {
    log::Warn("Taking no new work: {}", reason);
  }
  sessions_->ReportFitness();
}

void WorkerActor::CleanUpIfFinished(const std::string& application_id) {
  if (!finished_applications_.contains(application_id)) return;
  if (processes_->AnyLive(ExecutorsOf(application_id))) return;
  RemoveFilesOf(application_id);
  finished_applications_.erase(application_id);
  TellIfEmpty();
}

void WorkerActor::RemoveFilesOf(const std::string& application_id) {
  if (machine_.shuffle != nullptr) machine_.shuffle->Revoke(application_id);
  machine_.folder.RemoveScratch(application_id);
}

void WorkerActor::OnShuffleDataReleased() {
  sessions_->ReportFitness();
  TellIfEmpty();
}

void WorkerActor::ReceiveAndReply(const rpc::Message& request, const rpc::CallContext& call) {
  const bool understood = request.Match(
      [&](const pb::ReadLog& read) { ReadLog(read, call); },
      [&](const pb::MeasureProcesses&) { meter_.Serve(env().loop(), processes_->Reports(), call); },
      [&](const pb::GetWorkerStatus&) { call.Reply(Status()); });
  if (!understood) {
    call.Fail({ErrorCode::kInvalid,
               fmt::format("this is a worker, and {} is for a master", request.type())});
  }
}

void WorkerActor::ReadLog(const pb::ReadLog& request, const rpc::CallContext& call) {
  const auto key = KeyOf(request.id());
  if (!key) return call.Fail(key.error());
  using Stream = runtime::LogRequest::Stream;
  const runtime::LogRequest read{
      .key = *key,
      .stream = request.stream() == pb::ReadLog::STDOUT ? Stream::kStdout : Stream::kStderr,
      .offset = request.has_offset() ? std::optional(request.offset()) : std::nullopt,
      .length = std::min(request.length(), kLongestLogRead)};
  if (request.has_search()) {
    return SearchLog(env().loop(), machine_.folder, lifetime_, read, request.search(), call);
  }
  const bool live = processes_->AnyLive([&](const ProcessKey& other, const pb::LaunchDetails&) {
    return IsDriver(*key) ? IsDriver(other) && other.owner_id == key->owner_id : other == *key;
  });
  machine_.folder.ReadLog(read, [call, live](Result<runtime::LogSlice> slice) {
    if (!slice) return call.Fail(slice.error());
    pb::LogChunk chunk;
    chunk.set_data(std::move(slice->data));
    chunk.set_offset(slice->offset);
    chunk.set_size(slice->size);
    chunk.set_path(slice->path);
    chunk.set_ended(!live);
    call.Reply(std::move(chunk));
  });
}

pb::WorkerStatus WorkerActor::Status() {
  pb::WorkerStatus status;
  status.set_worker_id(identity_.id);
  *status.mutable_address() = ToAddress(options_.address);
  if (const HostPort& master = sessions_->master_address(); !master.host.empty()) {
    status.set_master_url("spark://" + master.ToString());
    status.set_master_web_ui_url(master_web_ui_url_);
  }
  status.set_registered(sessions_->current() != nullptr);
  if (machine_.shuffle != nullptr) status.set_shuffle_port(machine_.shuffle->port());
  *status.mutable_capacity() = options_.capacity;
  if (std::string reason = UnfitReason(); !reason.empty()) {
    status.set_unfit_reason(std::move(reason));
  }
  processes_->Describe(status);
  return status;
}

void WorkerActor::Decommission(std::function<void()> on_empty) {
  if (on_empty) on_empty_ = std::move(on_empty);
  decommission_unanswered_ = true;
  AskToDecommission();
}

void WorkerActor::AskToDecommission() {
  if (!decommission_unanswered_ || sessions_->current() == nullptr) return;
  const auto on_reply = [this](const Result<pb::Boolean>& accepted) {
    if (!accepted || !accepted->value()) {
      decommission_request_ = env().loop().After(1s, [this] { AskToDecommission(); });
      return;
    }
    log::Info("Decommissioned: the master sends no new work");
    decommission_unanswered_ = false;
    TellIfEmpty();
  };
  decommission_request_ = sessions_->current()->Ask<pb::Boolean>(pb::DecommissionSelf(), on_reply);
}

void WorkerActor::TellIfEmpty() {
  if (!on_empty_ || decommission_unanswered_ || !ShuffleHolders().empty()) return;
  if (processes_->AnyLive([](const auto&, const auto&) { return true; })) return;
  env().loop().Post(lifetime_.Guard(std::exchange(on_empty_, nullptr)));
}

void WorkerActor::Leave(std::function<void()> done) {
  if (stage_ != Stage::kServing) return;
  stage_ = Stage::kEndingProcesses;
  on_left_ = std::move(done);
  sessions_->ReportFitness();
  processes_->StopForGood(Verdict(pb::Exit::WORKER_LOST, identity_.id + " was stopped"));
  leaving_timer_ = env().loop().After(0s, [this] { ContinueLeaving(); });
}

void WorkerActor::ContinueLeaving() {
  if (processes_->AnyLive([](const auto&, const auto&) { return true; })) return;
  stage_ = Stage::kReportingExits;
  for (const std::string& id : machine_.folder.ApplicationsWithScratch()) RemoveFilesOf(id);
  const bool connected = sessions_->current() != nullptr;
  if (!connected && processes_->Reports().empty()) return FinishLeaving();
  leaving_timer_ = env().loop().After(kFarewellPatience, [this] {
    log::Warn("No master has answered. The next worker on this folder will report the exits");
    FinishLeaving();
  });
  if (connected) SayFarewell();
}

void WorkerActor::SayFarewell() {
  pb::WorkerLeaving farewell;
  for (pb::ProcessReport& report : processes_->Reports()) {
    *farewell.add_processes() = std::move(report);
  }
  const auto on_reply = [this, told = farewell.processes()](const Result<pb::Boolean>& stored) {
    if (!stored) return;  // the next session tries again
    for (const pb::ProcessReport& report : told) {
      if (const auto key = KeyOf(report.id())) processes_->Forget(*key);
    }
    FinishLeaving();
  };
  farewell_ = sessions_->current()->Ask<pb::Boolean>(std::move(farewell), on_reply);
}

void WorkerActor::FinishLeaving() {
  stage_ = Stage::kGone;
  farewell_.Cancel();
  leaving_timer_.Cancel();
  sessions_->Close();
  std::exchange(on_left_, nullptr)();
}

}  // namespace

Result<std::unique_ptr<Worker>> MakeWorker(WorkerOptions options, Machine machine) {
  if (const auto labels = scheduler::ParseLabels(options.settings.worker_labels); !labels) {
    return Fail("spark.kindling.worker.labels", labels.error());
  }
  KINDLING_ASSIGN(redact::Redactor redactor,
                  redact::Redactor::Create(options.settings.redaction_regex));
  return std::make_unique<WorkerActor>(std::move(options), machine, std::move(redactor));
}

}  // namespace kindling::worker
