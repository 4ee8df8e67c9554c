#pragma once

#include <map>
#include <optional>

#include "kindling/pb/sharing.pb.h"
#include "master/driver_links.h"
#include "master/placement.h"

namespace kindling::master {

// Answers questions about scheduling: why work waits, what would be placed, and who uses what.
class Explanations {
 public:
  using Reasons = google::protobuf::RepeatedPtrField<pb::WaitReason>;
  // Lets the drivers of one list share the reason for their demand.
  using Memo = std::map<scheduler::DriverDemand, pb::WaitReason>;

  Explanations(const Turn& turn, const Fleet& fleet, Placement& placement,
               const DriverLifecycle& drivers, const DriverLinks& links);

  // Nullopt unless the driver waits to be placed or started, or its application waits for a first
  // executor.
  std::optional<pb::WaitReason> ReasonOf(const Driver& driver, Memo& memo);
  std::optional<pb::WaitReason> ReasonOf(const Driver& driver);
  Reasons ReasonsOf(const Application& application,
                    scheduler::Detail detail = scheduler::Detail::kSummary);

  Result<rpc::Message> Explain(const pb::Explain& request);
  Result<rpc::Message> Try(const pb::DryRun& request, const runtime::Principal& caller);
  pb::QueueList Queues();
  pb::Demand Demand();

 private:
  pb::WaitReason WhyWaiting(const Driver& driver, scheduler::Detail detail);
  std::optional<pb::WaitReason> WhyNotStarted(const ProcessKey& key) const;
  const Application* ApplicationOf(const Driver& driver) const;

  const Turn& turn_;
  const Fleet& fleet_;
  Placement& placement_;
  const DriverLifecycle& drivers_;
  const DriverLinks& links_;
};

}  // namespace kindling::master
