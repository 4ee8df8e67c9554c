#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kindling/base/properties.h"
#include "kindling/base/units.h"
#include "kindling/runtime/account.h"
#include "kindling/runtime/process_host.h"

namespace kindling::runtime {

// A driver or executor as stock Spark would start it.
struct JvmLaunch {
  ProcessKey key;
  std::string java;
  std::string workers_java;                   // differs if the job chose its own
  std::vector<std::string> job_class_path;    // comes first
  std::vector<std::string> spark_class_path;  // the worker's
  std::vector<std::string> options;
  ByteCount heap;
  Properties environment;
  std::string folder;
  std::optional<Account> account;  // absent: the worker's own
};

struct JvmPlan {
  std::vector<std::string> class_path;  // finds the same classes and files as the launch's
  std::vector<std::string> options;     // go before the launch's
};

// Decides how JVMs start. This one changes nothing; src/jvm has the one that makes them quick.
// Belongs to the loop's thread, and never fails.
class JvmPlanner {
 public:
  virtual ~JvmPlanner() = default;

  virtual JvmPlan Plan(const JvmLaunch& launch) {
    JvmPlan plan{.class_path = launch.job_class_path};
    plan.class_path.append_range(launch.spark_class_path);
    return plan;
  }

  // For every process that is over, whether or not it was planned or started.
  virtual void OnEnded(const ProcessKey& /*key*/) {}
};

}  // namespace kindling::runtime
