#include "master/validation.h"

#include <algorithm>
#include <set>

#include "kindling/base/ids.h"
#include "kindling/base/text.h"
#include "kindling/scheduler/constraints.h"

namespace kindling::master {
namespace {

Result<> InRange(std::string_view field, int64_t value, int64_t least, int64_t most) {
  if (value >= least && value <= most) return {};
  return Fail(ErrorCode::kInvalid, "{} is {}, and must be from {} to {}", field, value, least,
              most);
}

Result<> Validate(const pb::Address& address) {
  KINDLING_TRY(ParseHost(address.host()));
  return InRange("the port", address.port(), 1, 65535);
}

Result<> Validate(const pb::Capacity& capacity) {
  KINDLING_TRY(InRange("the number of cores", capacity.cores(), 0, kMostCores));
  KINDLING_TRY(InRange("the memory in MiB", capacity.memory_mib(), 0, kMostMemoryMib));
  std::set<std::string_view> names;
  for (const pb::ResourceAddresses& resource : capacity.resources()) {
    const std::set<std::string_view> distinct(resource.addresses().begin(),
                                              resource.addresses().end());
    if (!names.insert(resource.name()).second ||
        std::ssize(distinct) != resource.addresses_size()) {
      return Fail(ErrorCode::kInvalid, "the resource {} or one of its addresses is listed twice",
                  Quoted(resource.name()));
    }
    KINDLING_TRY(InRange("the number of addresses", resource.addresses_size(), 0, kMostAddresses));
  }
  return {};
}

}  // namespace

Result<> ReadHint(std::string_view name, std::string_view value, pb::Terms& terms) {
  if (Trim(value).empty()) return {};
  if (name == "KINDLING_QUEUE") {
    terms.set_queue(ToLower(Trim(value)));
  } else if (name == "KINDLING_PRIORITY") {
    KINDLING_ASSIGN(const int64_t priority, ParseInteger(value, -1000, 1000));
    terms.set_priority(static_cast<int32_t>(priority));
  } else if (name == "KINDLING_CONSTRAINTS") {
    KINDLING_ASSIGN(const auto constraints, scheduler::Constraints::Parse(value));
    terms.set_constraints(constraints.text());
  }
  return {};
}

Result<> CheckQueue(const pb::Terms& terms, const std::string& user,
                    const scheduler::QueueSpecs& queues) {
  const auto queue = queues.find(terms.queue());
  if (queue == queues.end()) {
    if (terms.queue() == scheduler::kDefaultQueue) return {};
    return Fail(ErrorCode::kInvalid, "there is no queue {}; `kindling queues` lists them",
                Quoted(terms.queue()));
  }
  const std::vector<std::string>& users = queue->second.users;
  if (users.empty() || std::ranges::contains(users, user)) return {};
  return Fail(ErrorCode::kDenied, "{} is not among the users of queue {}", Quoted(user),
              terms.queue());
}

Result<> Validate(const pb::RegisterWorker& request) {
  if (const auto labels = scheduler::ParseLabels(request.labels()); !labels) {
    return Fail("spark.kindling.worker.labels", labels.error());
  }
  if (!IsValidId(request.worker_id())) {
    return Fail(ErrorCode::kInvalid, "{} is not a worker id", Quoted(request.worker_id()));
  }
  KINDLING_TRY(Validate(request.address()));
  for (const pb::ProcessReport& process : request.processes()) {
    KINDLING_TRY(Validate(process.booking()));
  }
  return Validate(request.capacity());
}

Result<> Validate(const pb::RegisterApplication& request) {
  const pb::ApplicationDescription& description = request.description();
  if (description.ByteSizeLong() > kLargestDescription) {
    return Fail(ErrorCode::kTooLarge, "its name, executor options and environment exceed 1 MiB");
  }
  if (const Result<> valid = Validate(request.driver_address()); !valid) {
    return Fail("spark.driver.host and spark.driver.port", valid.error());
  }
  if (description.has_max_cores()) {
    KINDLING_TRY(InRange("spark.cores.max", description.max_cores(), 0, INT32_MAX));
  }
  if (!description.default_profile().shape().has_memory_mib()) {
    return Fail(ErrorCode::kInvalid, "spark.executor.memory is missing");
  }
  return Validate(description.default_profile());
}

Result<> Validate(const pb::ResourceProfile& profile) {
  const pb::Shape& shape = profile.shape();
  KINDLING_TRY(InRange("the number of executors", profile.target(), 0, INT32_MAX));
  if (shape.has_cores()) {
    KINDLING_TRY(InRange("spark.executor.cores", shape.cores(), 1, kMostCores));
  }
  if (shape.has_memory_mib()) {
    KINDLING_TRY(InRange("spark.executor.memory in MiB", shape.memory_mib(), 1, kMostMemoryMib));
  }
  std::set<std::string_view> names;
  for (const pb::ResourceAmount& resource : shape.resources()) {
    const std::string field = fmt::format("the amount of {}", Quoted(resource.name()));
    if (!names.insert(resource.name()).second) {
      return Fail(ErrorCode::kInvalid, "{} is given twice", field);
    }
    KINDLING_TRY(InRange(field, resource.amount(), 0, kMostAddresses));
  }
  return {};
}

}  // namespace kindling::master
