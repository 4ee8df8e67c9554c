#include "sim/cluster/workload.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include "kindling/base/check.h"
#include "sim/cluster/spark_driver.h"

namespace kindling::sim {
namespace {

using namespace std::chrono_literals;

size_t NumberAfter(std::string_view prefix, const Process& process) {
  const auto found = std::ranges::find_if(
      process.spec.command, [&](const std::string& word) { return word.starts_with(prefix); });
  KINDLING_CHECK(found != process.spec.command.end());
  return std::stoul(found->substr(prefix.size()));
}

// The spark.executorEnv.* properties that the worker tagged a driver with.
Properties ExecutorEnvironment(const Process& driver) {
  Properties environment;
  for (const char* name : {"KINDLING_DRIVER_ID", "KINDLING_DRIVER_ATTEMPT"}) {
    environment[name] = driver.spec.environment.at(name);
  }
  return environment;
}

void ExitAfter(Duration delay, Process& process, int code, std::string stderr_tail = {}) {
  auto exit = [&process, code, tail = std::move(stderr_tail)] {
    process.table->Exit(process, code, tail);
  };
  process.program->After(delay, std::move(exit)).Detach();
}

void ExitWithDriver(Process& executor) {
  if (!executor.application->driver->alive()) return executor.table->Exit(executor, 1);
  executor.program->After(3s, [&executor] { ExitWithDriver(executor); }).Detach();
}

}  // namespace

Job& Workload::Add(JobPlan plan, Duration now) {
  return jobs_.emplace_back(
      Job{.number = jobs_.size(), .plan = std::move(plan), .submitted_at = now});
}

void Workload::StartInClientMode(Job& job, Machine& machine) {
  job.client_mode = true;
  Program& program = machine.Start(fmt::format("driver-of-job-{}", job.number));
  StartSparkDriver(program, job, job.applications.emplace_back(), masters_, {},
                   [&program](int /*exit_code*/) { program.Crash(); });
}

void Workload::GiveBody(Process& process) {
  Job& job = jobs_.at(NumberAfter("--job=", process));
  process.job = &job;
  process.ignores_sigterm = job.plan.ignores_sigterm;
  process.descendants_linger = job.plan.descendants_linger;
  if (process.spec.key.kind == runtime::ProcessKey::Kind::kDriver) return RunDriver(job, process);
  RunExecutor(job, process);
}

void Workload::RunDriver(Job& job, Process& process) {
  job.runs.push_back(&process);
  if (job.plan.application) {
    Application& application = job.applications.emplace_back();
    process.application = &application;
    return StartSparkDriver(*process.program, job, application, masters_,
                            ExecutorEnvironment(process),
                            [&process](int code) { process.table->Exit(process, code); });
  }
  const std::vector<int>& codes = job.plan.exit_codes;
  ExitAfter(job.plan.run_time, process, codes[std::min(job.runs.size(), codes.size()) - 1]);
}

void Workload::RunExecutor(Job& job, Process& process) {
  const ApplicationPlan& plan = job.plan.application.value();
  Application& application = job.applications.at(NumberAfter("--context=", process));
  application.executors.push_back(&process);
  process.application = &application;
  if (std::ranges::contains(plan.broken_machines, process.table->machine().name())) {
    return ExitAfter(Duration(0), process, 1, kBrokenExecutorStderr);
  }
  if (!plan.executors_outlive_driver)
    process.program->Post([&process] { ExitWithDriver(process); });
}

pb::DriverDescription Describe(const Job& job) {
  Properties properties = job.plan.properties;
  properties["spark.app.name"] = fmt::format("job-{}", job.number);
  properties["spark.driver.cores"] = std::to_string(job.plan.cores);
  properties["spark.driver.memory"] = fmt::format("{}m", job.plan.memory_mib);
  if (job.plan.supervise) properties["spark.driver.supervise"] = "true";
  if (job.plan.keep_on_disconnect) properties["spark.kindling.driver.onDisconnect"] = "keep";

  pb::DriverDescription description;
  description.set_app_resource("file:/jobs/job.jar");
  description.set_main_class("example.Job");
  description.add_arguments(JobArgument(job));
  for (const auto& [key, value] : properties) {
    pb::KeyValue& property = *description.add_properties();
    property.set_key(key);
    property.set_value(value);
  }
  return description;
}

}  // namespace kindling::sim
