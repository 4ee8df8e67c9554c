#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/control_groups.h"
#include "host/janitor.h"
#include "host/local_folder.h"
#include "host/orphans.h"
#include "host/process_record.h"
#include "kindling/host/local_machine.h"

namespace kindling::host {

// The ProcessHost that runs each process under a kindling-shim. Its arguments outlive it.
class ShimHost final : public runtime::ProcessHost {
 public:
  ShimHost(platform::EventLoop& loop, runtime::Random& random, const MachineOptions& options,
           LocalFolder& folder, Janitor& janitor);

  // Before anything else.
  Result<> Open();

  std::string boot_id() const override { return boot_id_; }
  std::vector<runtime::AdoptedProcess> Adopt(Observer observer) override;
  Result<std::string> FindJava(const std::string& preferred_home) override;
  Result<> Start(const runtime::ProcessSpec& spec) override;
  void Stop(const runtime::ProcessKey& key, Duration grace, const std::string& verdict) override;
  void Forget(const runtime::ProcessKey& key) override;
  runtime::Instant lease_deadline() const override { return lease_deadline_; }
  void SetLeaseDeadline(runtime::Instant deadline) override;

 private:
  // A process whose exit the observer has not been told.
  struct Live {
    std::string tag;
    pid_t shim = 0;  // if it is our own child
    bool start_told = false;
    platform::File events;
    runtime::Handle pending;  // the watch on `events`, and later the pause between hunts
  };

  ProcessRecord RecordOf(const runtime::ProcessKey& key) const;
  std::optional<runtime::AdoptedProcess> AdoptOne(const runtime::ProcessKey& key);
  shim::Plan PlanOf(const runtime::ProcessSpec& spec, const std::string& tag) const;
  Result<Live> SpawnShim(const runtime::ProcessSpec& spec);
  void Watch(const runtime::ProcessKey& key, Live live);
  void OnEvents(const runtime::ProcessKey& key);
  bool HasOutlivedLease(const ProcessRecord::Origin& origin) const;
  void HuntOrphans(const runtime::ProcessKey& key, OrphanHunt hunt, runtime::ProcessExit exit);
  void Finish(const runtime::ProcessKey& key, const runtime::ProcessExit& exit);

  platform::EventLoop& loop_;
  runtime::Random& random_;
  const MachineOptions& options_;
  LocalFolder& folder_;
  Janitor& janitor_;

  std::string boot_id_;
  ControlGroups groups_;
  platform::File lease_;
  runtime::Instant lease_deadline_;
  Observer observer_;
  std::map<runtime::ProcessKey, Live> live_;
  runtime::Lifetime lifetime_;
};

}  // namespace kindling::host
