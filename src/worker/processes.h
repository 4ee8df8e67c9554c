#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kindling/pb/worker.pb.h"
#include "kindling/pb/worker_state.pb.h"
#include "kindling/redact/redactor.h"
#include "kindling/worker/worker.h"
#include "worker/command_builder.h"
#include "worker/java_homes.h"
#include "worker/process_key.h"
#include "worker/staging.h"

namespace kindling::worker {

// Why a process is being stopped, as its exit will say.
pb::Exit Verdict(pb::Exit::Cause cause, std::string message);

// The drivers and executors that a worker knows, each from its launch command until the master has
// stored its exit. Belongs to the Worker actor; the arguments of the constructor outlive it.
class Processes {
 public:
  class Delegate {
   public:
    virtual ~Delegate() = default;

    // A process has started, has ended or says what it waits for. Must not call Forget.
    virtual void OnChanged(const pb::ProcessReport& report) = 0;
    virtual void OnFitnessChanged() = 0;
    // A last chance to explain an executor's failure.
    virtual std::optional<pb::Exit> Diagnose(const ProcessKey& key) = 0;
  };

  using Filter = std::function<bool(const ProcessKey&, const pb::LaunchDetails&)>;

  Processes(runtime::Loop& loop, const WorkerOptions& options, const redact::Redactor& redactor,
            Machine machine, Delegate& delegate);

  // Takes over what an earlier worker left. The first call.
  void Adopt();

  // These do nothing for a known process. `master` is where uploads are, and may change.
  void Launch(const ProcessKey& key, const pb::LaunchDriver& launch, const HostPort& master);
  void Launch(const ProcessKey& key, const pb::LaunchExecutor& launch);

  // A verdict of EXITED is an ordinary kill.
  void Stop(const ProcessKey& key, const pb::Exit& verdict);
  void Stop(const Filter& filter, const pb::Exit& verdict);
  // Stops everything, and ends later launches at once.
  void StopForGood(const pb::Exit& verdict);

  // Ends every leased process first if the lease has lapsed, as the master may have replaced it.
  void RenewLease(runtime::Instant deadline);
  // Another master may lead now. Uploaded files that are on their way are fetched from that one.
  void FollowMaster();

  // Does nothing unless the process has ended.
  void Forget(const ProcessKey& key);

  bool Knows(const ProcessKey& key) const { return processes_.contains(key); }
  bool AnyLive(const Filter& filter) const;
  std::vector<pb::ProcessReport> Reports() const;
  // Fills in the usage and the lists of processes.
  void Describe(pb::WorkerStatus& status) const;
  // Why the machine should get no new work, or empty.
  const std::string& unfit_reason() const;

 private:
  enum class Phase : uint8_t {
    kStaging,
    kReady,  // waits only for processes that are stopping to make room
    kSpawned,
    kStopping,
    kEnded,
  };

  struct Process {
    Phase phase = Phase::kStaging;
    pb::ProcessReport report;
    pb::LaunchDetails details;
    runtime::ProcessSpec spec;  // until it is spawned
    std::string awaited_java_home;
    runtime::Task stage;  // to be done once that has answered
    std::unique_ptr<Staging> staging;
    runtime::Handle delay_timer;

    void EndStaging(Phase next);
  };

  Process& Add(const ProcessKey& key, pb::LaunchDetails details);
  // False if the launch is to go no further.
  bool Admit(const ProcessKey& key, pb::LaunchDetails details);
  Result<runtime::Workspace> Prepare(const ProcessKey& key, const std::string& submitter);
  void StageWhenJavaAnswers(const ProcessKey& key, std::string java_home, runtime::Task stage);
  void OnJavaAnswered(const std::string& java_home);
  Result<> StageDriver(const ProcessKey& key, const pb::LaunchDriver& launch,
                       const HostPort& master);
  Result<> StageExecutor(const ProcessKey& key, const pb::LaunchExecutor& launch);
  void WatchForDelay(const ProcessKey& key);
  void OnStaged(const ProcessKey& key, const Result<>& outcome);
  void SpawnReady();
  bool Fits(const ProcessKey& key, std::initializer_list<Phase> beside) const;
  void Spawn(const ProcessKey& key);

  void OnStarted(const ProcessKey& key, const runtime::ProcessStart& start);
  void OnExited(const ProcessKey& key, const runtime::ProcessExit& exit);
  void FailToStart(const ProcessKey& key, const Error& cause);
  void End(const ProcessKey& key, pb::Exit exit);
  void CountSpawnFailure(const std::string& cause);
  pb::Exit LeaseVerdict() const;

  runtime::Loop& loop_;
  const WorkerOptions& options_;
  const redact::Redactor& redactor_;
  Machine machine_;
  Delegate& delegate_;
  CommandBuilder commands_;
  JavaHomes java_homes_;

  std::map<ProcessKey, Process> processes_;
  std::deque<pb::WorkerStatus::Process> finished_executors_;
  std::optional<pb::Exit> final_verdict_;

  std::string machine_fault_;
  std::string spawn_fault_;
  int spawn_failures_ = 0;  // in a row
  runtime::Handle spawn_fault_timer_;
  runtime::Lifetime lifetime_;
};

}  // namespace kindling::worker
