#include "cmd/kindling/surroundings.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "cmd/daemon/conf_folder.h"
#include "kindling/base/exec_vector.h"
#include "kindling/base/text.h"
#include "kindling/client/submit_arguments.h"
#include "kindling/platform/file.h"

namespace kindling::cmd {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSelf = "/proc/self/exe";
// Set for Spark's spark-submit, so that a wrapper script of that name cannot lead back here
// forever.
constexpr const char* kHandedOver = "KINDLING_HANDED_OVER";

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

Failure Execute(std::vector<std::string> command, std::span<const std::string> arguments,
                const Properties& environment) {
  command.append_range(arguments);
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back(name + '=' += value);
  execvpe(command.front().c_str(), ExecVector(command).data(), ExecVector(variables).data());
  const int cause = errno;
  return FailWithErrno(fmt::format("cannot run {}", command.front()), cause);
}

bool IsAnotherProgram(const std::string& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && !fs::equivalent(path, kSelf, ignored);
}

}  // namespace

Result<Surroundings> Surroundings::Load(std::span<const std::string> command_line,
                                        Properties environment) {
  KINDLING_ASSIGN(const std::string installation, platform::InstallationFolder());
  std::string conf = ValueOr(environment, "SPARK_CONF_DIR");
  if (conf.empty()) conf = FindConfFolder(installation, environment);
  if (!conf.empty()) environment["SPARK_CONF_DIR"] = conf;

  const bool loaded = !ValueOr(environment, "SPARK_ENV_LOADED").empty();
  if (!loaded && !conf.empty() && Exists(conf + "/spark-env.sh")) {
    constexpr const char* kScript =
        R"(kindling_command=("$@"); set --; source "$0" >&2 </dev/null || exit; )"
        R"(exec -a "${kindling_command[1]}" "${kindling_command[0]}" "${kindling_command[@]:2}")";
    std::error_code ignored;
    return Execute({"bash", "-c", kScript, installation + "/sbin/spark-config.sh",
                    fs::read_symlink(kSelf, ignored)},
                   command_line, environment);
  }
  if (ValueOr(environment, "SPARK_HOME").empty() && Exists(installation + "/jars")) {
    environment["SPARK_HOME"] = installation;
  }
  Surroundings surroundings;
  surroundings.environment_ = std::move(environment);
  return surroundings;
}

std::string Surroundings::DefaultsPath() const {
  const std::string conf = ValueOr(environment_, "SPARK_CONF_DIR");
  return conf.empty() ? conf : conf + "/spark-defaults.conf";
}

Result<Properties> Surroundings::ReadDefaults() const {
  return Exists(DefaultsPath()) ? LoadProperties(DefaultsPath()) : Properties();
}

std::string Surroundings::LocalMasterUrl(const Properties& defaults) const {
  HostPort master{.host = "127.0.0.1"};
  for (const std::string& given :
       {ValueOr(defaults, "spark.kindling.bindAddress"), ValueOr(environment_, "SPARK_MASTER_HOST"),
        ValueOr(environment_, "SPARK_MASTER_IP"), ValueOr(environment_, "SPARK_LOCAL_IP")}) {
    const std::string host = ParseHost(given).value_or("0.0.0.0");
    if (host == "0.0.0.0" || host == "::") continue;
    master.host = host;
    break;
  }
  const std::string port(Trim(ValueOr(environment_, "SPARK_MASTER_PORT")));
  const bool is_port = !port.empty() && !port.starts_with("tcp://");  // Kubernetes sets that form
  return fmt::format("spark://{}:{}", master.UrlHost(), is_port ? port : "7077");
}

Result<std::vector<HostPort>> Surroundings::ChooseMasters(const std::string& url) const {
  if (!url.empty()) return ParseMasterUrl(url);
  KINDLING_ASSIGN(const Properties defaults, ReadDefaults());
  const std::string named = ValueOr(defaults, client::kMasterKey, ValueOr(environment_, "MASTER"));
  return ParseMasterUrl(client::IsStandaloneUrl(named) ? named : LocalMasterUrl(defaults));
}

Failure RunDoctor(std::span<const std::string> arguments, const Properties& environment) {
  const Result<std::string> installation = platform::InstallationFolder();
  if (!installation) return Failure(installation.error());
  return Execute({*installation + "/libexec/kindling-doctor"}, arguments, environment);
}

Failure Surroundings::RunSparkSubmit(std::span<const std::string> arguments) const {
  const std::string home = ValueOr(environment_, "SPARK_HOME");
  const std::vector<std::string> folders =
      home.empty() ? SplitList(ValueOr(environment_, "PATH"), ':') : std::vector{home + "/bin"};
  Properties environment = environment_;
  const bool came_back = !environment.emplace(kHandedOver, "1").second;
  for (const std::string& folder : folders) {
    if (!came_back && IsAnotherProgram(folder + "/spark-submit")) {
      return Execute({folder + "/spark-submit"}, arguments, environment);
    }
    if (IsAnotherProgram(folder + "/spark-class")) {
      environment["PYTHONHASHSEED"] = "0";  // all else that Spark's spark-submit does
      return Execute({folder + "/spark-class", "org.apache.spark.deploy.SparkSubmit"}, arguments,
                     environment);
    }
  }
  return Fail(ErrorCode::kNotFound,
              "this job needs Spark's own spark-submit, which is not in {}; set SPARK_HOME, or use "
              "--deploy-mode cluster with a spark:// master",
              home.empty() ? "PATH" : folders.front());
}

}  // namespace kindling::cmd
