#include "sim/cluster/spark_driver.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "kindling/pb/addresses.h"
#include "kindling/pb/application.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "kindling/rpc/env.h"
#include "sim/cluster/open_env.h"

namespace kindling::sim {
namespace {

using namespace std::chrono_literals;

constexpr int kRegistrationTries = 3;
constexpr Duration kRegistrationInterval = 20s;
constexpr Duration kPollInterval = 2s;

class AppClient final : public rpc::RpcEndpoint {
 public:
  AppClient(const Job& job, Application& application, std::vector<HostPort> masters,
            Properties executor_environment, std::function<void(int)> exit)
      : job_(job),
        plan_(job.plan.application.value()),
        application_(application),
        addresses_(std::move(masters)),
        masters_(addresses_.size()),
        executor_environment_(std::move(executor_environment)),
        exit_(std::move(exit)) {}

  void OnStart() override {
    address_ = {plan_.announced_host.value_or(application_.driver->machine().name()),
                env().Listen({}).value()};
    Register(1);
  }

  void Receive(const rpc::Message& message, const rpc::RpcEndpointRef& sender) override {
    message.Match(
        [&](const pb::RegisteredApplication& registered) {
          if (application_.id) return;
          application_.id = registered.application_id();
          master_ = sender;
          AwaitExecutor([this] { Grow(); });
        },
        [&](const pb::MasterChanged& /*changed*/) {
          ++application_.master_changes;
          master_ = sender;
          pb::MasterChangeAcknowledged acknowledged;
          if (application_.id) acknowledged.set_application_id(*application_.id);
          master_.Send(acknowledged);
        },
        [&](const pb::ApplicationRemoved& removed) {
          if (application_.completed) return;
          application_.removed = removed.message();
          exit_(1);
        });
  }

 private:
  void Register(int attempt) {
    if (attempt > kRegistrationTries) return exit_(1);
    pb::RegisterApplication request;
    *request.mutable_description() = Describe();
    *request.mutable_driver_address() = ToAddress(address_);
    request.set_spark_version(kSparkVersion);
    for (size_t i = 0; i < addresses_.size(); ++i) {
      if (!masters_[i].is_open()) masters_[i] = Dial(addresses_[i], "Master");
      *request.mutable_master_address() = ToAddress(addresses_[i]);
      masters_[i].Send(request);
    }
    next_ = env().loop().After(kRegistrationInterval, [this, attempt] { Register(attempt + 1); });
  }

  pb::ApplicationDescription Describe() const {
    pb::ApplicationDescription description;
    description.set_name(JobArgument(job_));
    description.set_user("spark");
    *description.mutable_default_profile() = Profile(1);
    pb::Command& command = *description.mutable_command();
    command.set_main_class("org.apache.spark.executor.CoarseGrainedExecutorBackend");
    command.add_arguments("--driver-url");
    command.add_arguments("spark://CoarseGrainedScheduler@" + address_.ToString());
    for (const char* argument : {"--executor-id", "{{EXECUTOR_ID}}", "--hostname", "{{HOSTNAME}}",
                                 "--cores", "{{CORES}}", "--app-id", "{{APP_ID}}"}) {
      command.add_arguments(argument);
    }
    command.add_arguments(JobArgument(job_));
    command.add_arguments(fmt::format("--context={}", job_.applications.size() - 1));
    for (const auto& [key, value] : executor_environment_) {
      pb::KeyValue& variable = *command.add_environment();
      variable.set_key(key);
      variable.set_value(value);
    }
    return description;
  }

  pb::ResourceProfile Profile(int target) const {
    pb::ResourceProfile profile;
    profile.set_id(0);
    profile.mutable_shape()->set_cores(plan_.executor_cores);
    profile.mutable_shape()->set_memory_mib(plan_.executor_memory_mib);
    profile.set_target(target);
    return profile;
  }

  // Waits for an executor that it has not given back, works for half the run time, and goes on.
  void AwaitExecutor(runtime::Task then) {
    const auto found = std::ranges::find_if(application_.executors, [&](const Process* executor) {
      return executor->live() && !executor->exit &&
             !std::ranges::contains(application_.given_back, executor->spec.key.number);
    });
    if (found == application_.executors.end()) {
      next_ = env().loop().After(kPollInterval, [this, then] { AwaitExecutor(then); });
      return;
    }
    in_use_ = (*found)->spec.key.number;
    next_ = env().loop().After(job_.plan.run_time / 2, std::move(then));
  }

  void Grow() {
    pb::RequestExecutors request;
    request.set_application_id(application_.id.value());
    *request.add_profiles() = Profile(plan_.executors);
    Insist(request, [this] { GiveBack(); });
  }

  void GiveBack() {
    application_.given_back.push_back(in_use_);
    pb::KillExecutors request;
    request.set_application_id(application_.id.value());
    request.add_executor_ids(in_use_);
    Insist(request, [this] { AwaitExecutor([this] { Finish(); }); });
  }

  // Asks until a master answers, as Spark's ExecutorAllocationManager does.
  void Insist(const rpc::Message& request, const runtime::Task& then) {
    next_ = master_.Ask<pb::Boolean>(request, [this, request, then](Result<pb::Boolean> reply) {
      if (reply) return then();
      next_ = env().loop().After(kPollInterval, [this, request, then] { Insist(request, then); });
    });
  }

  void Finish() {
    application_.completed = true;
    pb::UnregisterApplication goodbye;
    goodbye.set_application_id(application_.id.value());
    master_.Send(goodbye);
    next_ = env().loop().After(300ms, [this] { exit_(0); });
  }

  const Job& job_;
  const ApplicationPlan& plan_;
  Application& application_;
  std::vector<HostPort> addresses_;
  std::vector<rpc::RpcEndpointRef> masters_;
  Properties executor_environment_;
  std::function<void(int)> exit_;
  HostPort address_;
  rpc::RpcEndpointRef master_;
  uint32_t in_use_ = 0;
  runtime::Handle next_;
};

}  // namespace

void StartSparkDriver(Program& program, const Job& job, Application& application,
                      std::vector<HostPort> masters, Properties executor_environment,
                      std::function<void(int)> exit) {
  application.driver = &program;
  auto& client = program.Make<AppClient>(job, application, std::move(masters),
                                         std::move(executor_environment), std::move(exit));
  OpenEnv(program).SetupEndpoint("AppClient", client);
}

std::string JobArgument(const Job& job) { return fmt::format("--job={}", job.number); }

}  // namespace kindling::sim
