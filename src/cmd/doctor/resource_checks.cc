#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "cmd/doctor/checks.h"
#include "cmd/worker/offer.h"
#include "kindling/base/text.h"
#include "kindling/host/capacity.h"
#include "kindling/host/controllers.h"
#include "kindling/platform/state_store.h"

namespace kindling::doctor {
namespace {

using enum Verdict;

struct Folder {
  enum class Use : uint8_t { kSmallFiles, kJobs, kState };

  std::string path;
  std::string setting;
  Use use = Use::kSmallFiles;
};

// A daemon creates the rest.
std::string NearestExisting(std::string path) {
  while (access(path.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)) {
    const size_t slash = path.rfind('/');
    if (slash == std::string::npos) return ".";
    path.resize(std::max<size_t>(slash, 1));
  }
  return path;
}

Finding JudgeFolder(const Folder& folder, const Settings& settings) {
  const std::string subject = fmt::format("{} ({})", folder.path, folder.setting);
  const std::string elsewhere = fmt::format("set {} to another folder.", folder.setting);
  const std::string existing = NearestExisting(folder.path);
  struct statfs disk{};
  if (access((existing + "/.").c_str(), W_OK | X_OK) != 0 || statfs(existing.c_str(), &disk) != 0) {
    return {kError, "disk", subject,
            FailWithErrno("Cannot write in " + existing, errno).error().message,
            "Give it to this user, or " + elsewhere};
  }
  const ByteCount free{static_cast<int64_t>(disk.f_bavail) * disk.f_bsize};
  const std::string room = fmt::format("{} MiB are free", free.mebibytes());
  if (folder.use == Folder::Use::kJobs && free < settings.min_free_disk) {
    return {kError, "disk", subject,
            fmt::format("Only {}, and below spark.kindling.worker.minFreeDisk ({}) a worker takes "
                        "no work.",
                        room, FormatSize(settings.min_free_disk)),
            "Free some space, or " + elsewhere};
  }
  if (free.mebibytes() < 100) {
    return {kWarning, "disk", subject, "Only " + room + ".", "Free some space, or " + elsewhere};
  }
  if (folder.use == Folder::Use::kState && disk.f_type == TMPFS_MAGIC) {
    return {kWarning, "disk", subject, "It is in memory, so a reboot loses the master's state.",
            "To keep it, " + elsewhere};
  }
  if (folder.use == Folder::Use::kState && disk.f_type == NFS_SUPER_MAGIC) {
    return {kWarning, "disk", subject, "It is on NFS, which the embedded store is not made for.",
            "Use ZOOKEEPER for a second master, and " + elsewhere};
  }
  return {kOk, "disk", subject, room + "."};
}

}  // namespace

void CheckCapacity(const Patient& worker, Findings& findings) {
  const Result<pb::Capacity> offer = cmd::FindCapacity(worker.config);
  if (!offer) {
    return findings.push_back({kError, "capacity", "the worker's offer", offer.error().message,
                               "Correct that: the worker does not start with it."});
  }
  const int64_t offered = offer->memory_mib() * worker.instances;
  const int64_t present = host::DetectMemory().value + 1024;  // which it leaves to the system
  const std::string subject =
      fmt::format("{} cores and {} MiB", offer->cores() * worker.instances, offered);
  if (offered <= present) return findings.push_back({kOk, "capacity", subject});
  findings.push_back({kWarning, "capacity", subject,
                      fmt::format("The machine has only about {} MiB.", present),
                      "Lower SPARK_WORKER_MEMORY, which each worker of the machine offers."});
}

void CheckControlGroups(const Patient& worker, Findings& findings) {
  constexpr const char* kRemedy =
      "Give the worker a control group of its own (docs/worker.md), or set "
      "spark.kindling.worker.cgroups=false.";
  const Settings& settings = worker.config.settings;
  if (!settings.cgroups_enabled && !settings.memory_limits_enabled) return;
  Result<host::Controllers> found = host::FindControllers();
  if (!settings.cgroups_enabled) {
    found = Fail(ErrorCode::kDenied, "spark.kindling.worker.cgroups is false");
  }
  const bool lacks_memory = settings.memory_limits_enabled && !(found && found->memory);
  if (found && found->cpu && !lacks_memory) {
    return findings.push_back({kOk, "cgroups", found->memory ? "cpu and memory" : "cpu"});
  }
  findings.push_back(
      {kWarning, "cgroups", lacks_memory ? "memory" : "cpu",
       fmt::format("Jobs would run {}: {}.",
                   lacks_memory ? "without memory limits" : "as under Spark, with no CPU weights",
                   found ? "that controller is missing" : found.error().message),
       lacks_memory ? "Give the worker a control group with that controller (docs/worker.md)."
                    : kRemedy});
}

void CheckLimits(Findings& findings) {
  struct Limit {
    __rlimit_resource resource;
    rlim_t rlimit::* bound;
    rlim_t enough;
    const char* name;
    const char* in_limits_conf;
  };
  constexpr auto kLimits = std::to_array<Limit>({
      // Daemons and JVMs raise this one to its hard limit themselves.
      {RLIMIT_NOFILE, &rlimit::rlim_max, 16384, "open files", "nofile"},
      {RLIMIT_NPROC, &rlimit::rlim_cur, 4096, "processes and threads", "nproc"},
      {RLIMIT_AS, &rlimit::rlim_cur, RLIM_INFINITY, "bytes of address space", "as"},
      {RLIMIT_FSIZE, &rlimit::rlim_cur, RLIM_INFINITY, "bytes in a file", "fsize"},
  });
  const auto describe = [](rlim_t value) {
    return value == RLIM_INFINITY ? "unlimited" : std::to_string(value);
  };
  for (const Limit& limit : kLimits) {
    rlimit current{};
    getrlimit(limit.resource, &current);
    const std::string text = fmt::format("The limit is {}", describe(current.*limit.bound));
    if (current.*limit.bound < limit.enough) {
      findings.push_back(
          {kWarning, "limits", limit.name, text + ", which busy daemons and jobs may reach.",
           fmt::format("Raise {} to {} in /etc/security/limits.conf, or in the daemon's unit.",
                       limit.in_limits_conf, describe(limit.enough))});
    } else if (limit.enough != RLIM_INFINITY) {
      findings.push_back({kOk, "limits", limit.name, text + "."});
    }
  }
}

void CheckFolders(const Patient& patient, Findings& findings) {
  using enum Folder::Use;
  const cmd::DaemonConfig& config = patient.config;
  const auto named = [&](const char* variable, Folder::Use use) {
    return Folder{ValueOr(config.environment, variable), variable, use};
  };
  std::vector<Folder> folders = {named("SPARK_LOG_DIR", kSmallFiles),
                                 named("SPARK_PID_DIR", kSmallFiles)};
  if (patient.role == cmd::Role::kWorker) {
    folders.push_back(named("SPARK_WORKER_DIR", kJobs));
    for (const std::string& root : cmd::ScratchRoots(config)) {
      folders.push_back({root, "SPARK_LOCAL_DIRS", kJobs});
    }
  } else if (const auto state =
                 platform::StateFolder(config.settings, config.environment, config.rpc_bind.port)) {
    const bool is_kept = config.settings.recovery_mode != "NONE";
    folders.push_back({*state, "spark.deploy.recoveryDirectory", is_kept ? kState : kSmallFiles});
  } else {
    findings.push_back({kError, "disk", "the master's state", state.error().message,
                        "Set spark.deploy.recoveryDirectory."});
  }
  for (const Folder& folder : folders) findings.push_back(JudgeFolder(folder, config.settings));
}

}  // namespace kindling::doctor
