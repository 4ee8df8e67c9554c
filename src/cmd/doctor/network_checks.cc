#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <memory>
#include <set>

#include "cmd/doctor/checks.h"
#include "kindling/base/text.h"
#include "kindling/platform/host_name.h"

namespace kindling::doctor {
namespace {

using enum Verdict;
using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

constexpr timeval kConnectPatience = {.tv_sec = 5};

// An empty host means every interface.
Result<Addresses> Resolve(const HostPort& address) {
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(address.host.empty() ? nullptr : address.host.c_str(),
                                std::to_string(address.port).c_str(), &hints, &found);
  if (error != 0)
    return Fail(ErrorCode::kNotFound, "It does not resolve: {}.", gai_strerror(error));
  return Addresses(found, freeaddrinfo);
}

std::string NumberOf(const addrinfo& address) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address.ai_addr, address.ai_addrlen, text.data(), text.size(), nullptr, 0,
              NI_NUMERICHOST);
  return text.data();
}

// Debian maps a machine's own name to loopback, and Kindling sees through that.
bool LeadsOnlyHere(const std::string& host, const addrinfo& address) {
  const std::string number = NumberOf(address);
  return (number.starts_with("127.") || number == "::1") && !platform::IsOwnNameOnLoopback(host);
}

// The errno of bind or connect, or 0.
int Attempt(const addrinfo& address, int (*operation)(int, const sockaddr*, socklen_t)) {
  const platform::File socket(::socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
  const int on = 1;
  setsockopt(socket.descriptor(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(socket.descriptor(), SOL_SOCKET, SO_SNDTIMEO, &kConnectPatience, sizeof(timeval));
  if (operation(socket.descriptor(), address.ai_addr, address.ai_addrlen) == 0) return 0;
  return errno == EINPROGRESS ? ETIMEDOUT : errno;
}

std::set<std::string> SocketsListeningOn(uint16_t port) {
  constexpr size_t kLocal = 1, kState = 3, kInode = 9;
  std::set<std::string> sockets;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream lines(table);
    for (std::string line; std::getline(lines, line);) {
      const std::vector<std::string> fields = SplitList(line, ' ');
      if (fields.size() > kInode && fields[kState] == "0A" &&
          fields[kLocal].ends_with(fmt::format(":{:04X}", port))) {
        sockets.insert(fmt::format("socket:[{}]", fields[kInode]));
      }
    }
  }
  return sockets;
}

// The id of a process that listens there. Empty for another user's.
std::string ListenerOn(uint16_t port) {
  const std::set<std::string> sockets = SocketsListeningOn(port);
  const std::vector<std::string> none;
  for (const std::string& pid : platform::ListFolder("/proc").value_or(none)) {
    if (pid.front() < '0' || pid.front() > '9') continue;
    for (const std::string& descriptor :
         platform::ListFolder("/proc/" + pid + "/fd").value_or(none)) {
      std::array<char, 64> target{};
      const std::string link = fmt::format("/proc/{}/fd/{}", pid, descriptor);
      if (readlink(link.c_str(), target.data(), target.size() - 1) > 0 &&
          sockets.contains(target.data())) {
        return pid;
      }
    }
  }
  return {};
}

std::string FirstLineOf(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

struct Port {
  HostPort address;
  std::string purpose;
  std::string setting;
  bool moves_on = false;
};

Finding JudgeBusyPort(const Port& port, const std::string& subject) {
  const std::string pid = ListenerOn(port.address.port);
  const std::string name = pid.empty() ? "" : FirstLineOf("/proc/" + pid + "/comm");
  const std::string words = pid.empty() ? "" : FirstLineOf("/proc/" + pid + "/cmdline");
  if (name == "kindling-master" || name == "kindling-worker") {
    return {kOk, "ports", subject, fmt::format("{} is running on it.", name)};
  }
  if (words.contains("org.apache.spark.deploy.master.Master") ||
      words.contains("org.apache.spark.deploy.worker.Worker")) {
    return {kWarning, "ports", subject, "Spark's own daemon is running on it.",
            "Stop it with Spark's sbin/stop-all.sh before you start Kindling."};
  }
  const std::string holder =
      pid.empty() ? "another user's process" : fmt::format("{} (process {})", name, pid);
  if (port.moves_on) return {kOk, "ports", subject, holder + " has it, so the next is tried."};
  return {kError, "ports", subject, fmt::format("It is in use by {}.", holder),
          fmt::format("Stop that, or set {}.", port.setting)};
}

Finding JudgePort(const Port& port) {
  const std::string subject = fmt::format("{} ({})", port.address.port, port.purpose);
  const std::string remedy = fmt::format(
      "Correct {}. Behind NAT, set spark.kindling.bindAddress to an address of this machine.",
      port.setting);
  const Result<Addresses> found = Resolve(port.address);
  if (!found) {
    return {kError, "ports", subject, port.address.host + ": " + found.error().message, remedy};
  }
  const int error = Attempt(**found, bind);
  if (error == 0) return {kOk, "ports", subject, "It is free."};
  if (error == EADDRINUSE) return JudgeBusyPort(port, subject);
  return {kError, "ports", subject,
          FailWithErrno("Cannot listen on " + NumberOf(**found), error).error().message, remedy};
}

std::vector<Port> PortsOf(const Patient& patient) {
  const cmd::DaemonConfig& config = patient.config;
  const Settings& settings = config.settings;
  std::vector<Port> ports;
  if (patient.role == cmd::Role::kMaster) {
    ports = {{config.rpc_bind, "master", "SPARK_MASTER_HOST or SPARK_MASTER_PORT"},
             {config.web_ui_bind, "master's UI", "SPARK_MASTER_WEBUI_PORT"}};
    const std::string& host =
        settings.rest_host.empty() ? config.rpc_bind.host : settings.rest_host;
    if (settings.rest_enabled) {
      ports.push_back(
          {{host, static_cast<uint16_t>(settings.rest_port)}, "REST", "spark.master.rest.port"});
    }
    return ports;
  }
  for (int64_t instance = 0; instance < patient.instances; ++instance) {
    HostPort address = config.rpc_bind;
    if (address.port != 0) address.port = static_cast<uint16_t>(address.port + instance);
    ports.push_back({address, "worker", "SPARK_LOCAL_IP or SPARK_WORKER_PORT"});
  }
  ports.push_back({config.web_ui_bind, "worker's UI", "SPARK_WORKER_WEBUI_PORT",
                   settings.port_max_retries > 0});
  if (settings.shuffle_enabled) {
    ports.push_back({{config.rpc_bind.host, static_cast<uint16_t>(settings.shuffle_port)},
                     "shuffle service",
                     "spark.shuffle.service.port"});
  }
  return ports;
}

Finding JudgeOwnName(const Patient& patient) {
  const std::string& host = patient.config.host;
  const bool is_master = patient.role == cmd::Role::kMaster;
  const std::string subject = fmt::format("{} (this {})", host, is_master ? "master" : "worker");
  const std::string remedy =
      fmt::format("Set {} to a name or address by which the other hosts reach this one.",
                  is_master ? "SPARK_MASTER_HOST" : "SPARK_LOCAL_IP or SPARK_LOCAL_HOSTNAME");
  const Result<Addresses> found = Resolve({host, 0});
  if (!found) return {kError, "names", subject, found.error().message, remedy};
  if (patient.machines > 1 && LeadsOnlyHere(host, **found)) {
    return {kError, "names", subject, "Other machines cannot reach a loopback address.", remedy};
  }
  return {kOk, "names", subject, fmt::format("It is {}.", NumberOf(**found))};
}

// A refusal shows that the way is open, and only that no master runs yet.
Finding JudgeMaster(const HostPort& master) {
  const std::string subject = master.ToString() + " (the master)";
  const Result<Addresses> found = Resolve(master);
  if (!found) {
    return {kError, "names", subject, found.error().message,
            "Add it to DNS or /etc/hosts, or correct SPARK_MASTER_HOST or conf/masters."};
  }
  const int error = Attempt(**found, connect);
  if (error == 0) return {kOk, "names", subject, "It answers."};
  if (error == ECONNREFUSED) return {kOk, "names", subject, "It is reachable, and not running."};
  return {kWarning, "names", subject,
          FailWithErrno("Cannot connect to " + NumberOf(**found), error).error().message,
          "Let this port through the firewalls between the two machines."};
}

}  // namespace

void CheckSecurity(const Patient& patient, Findings& findings) {
  constexpr const char* kSubject = "keys, certificates and trusted networks";
  const Result<> tried = cmd::TryKeysAndCertificates(patient.config);
  if (tried) return findings.push_back({kOk, "security", kSubject});
  findings.push_back({kError, "security", kSubject, tried.error().message,
                      "Correct that: the daemons do not start with it. See docs/keys.md."});
}

void CheckPorts(const Patient& patient, Findings& findings) {
  std::set<uint16_t> taken;
  for (const Port& port : PortsOf(patient)) {
    Finding finding = JudgePort(port);
    if (port.address.port == 0 && finding.verdict == kOk) continue;
    if (port.address.port != 0 && !taken.insert(port.address.port).second && !port.moves_on) {
      finding = {kError, "ports", finding.subject, "The daemon has another use for it.",
                 fmt::format("Set {}.", port.setting)};
    }
    findings.push_back(std::move(finding));
  }
}

void CheckNames(const Patient& patient, Findings& findings) {
  findings.push_back(JudgeOwnName(patient));
  if (patient.role == cmd::Role::kMaster) return;
  const Result<std::vector<HostPort>> masters = ParseMasterUrl(patient.master_url);
  if (!masters) {
    return findings.push_back({kError, "names", patient.master_url, masters.error().message,
                               "Correct SPARK_MASTER_HOST or conf/masters."});
  }
  for (const HostPort& master : *masters) findings.push_back(JudgeMaster(master));
  if (!ValueOr(patient.config.environment, "SPARK_LOCAL_IP").empty()) return;
  if (const auto own = Resolve({platform::OwnName(), 0}); !own) {
    findings.push_back({kError, "names", platform::OwnName() + " (the host name)",
                        own.error().message + " Spark's JVMs look it up as they start.",
                        "Add it to /etc/hosts, or set SPARK_LOCAL_IP."});
  }
}

}  // namespace kindling::doctor
