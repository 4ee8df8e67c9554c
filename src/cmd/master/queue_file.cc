#include "cmd/master/queue_file.h"

#include <sys/stat.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "kindling/base/log.h"
#include "kindling/base/own_properties.h"
#include "kindling/pb/sharing.pb.h"

namespace kindling::cmd {

Result<std::shared_ptr<master::QueueFile>> OpenQueueFile(const DaemonConfig& config) {
  const std::string& named = config.settings.queue_file;
  std::string path = named.empty() ? "queues.conf" : named;
  if (!path.starts_with('/')) path = fmt::format("{}/{}", config.conf_folder, path);
  auto file = std::make_shared<master::QueueFile>();
  file->read = [path, may_be_absent = named.empty()]() -> Result<Properties> {
    struct stat facts{};
    if (may_be_absent && lstat(path.c_str(), &facts) != 0 && errno == ENOENT) return Properties();
    return LoadOwnProperties(path);
  };
  const Result<> loaded = file->Reload();
  if (loaded) return file;
  const bool names_the_file = loaded.error().message.contains(path);
  return names_the_file ? Failure(loaded.error()) : Fail(path, loaded.error());
}

runtime::Handle ReloadQueuesOnHangUp(platform::EventLoop& loop, rpc::RpcEndpointRef master) {
  return loop.OnSignal(
      SIGHUP, [master = std::move(master), request = std::make_shared<runtime::Handle>()] {
        *request = master.Ask<pb::QueueList>(pb::ReloadQueues(), [](const auto& reply) {
          // The master itself logs what it made of the file.
          if (reply || reply.error().code == ErrorCode::kInvalid) return;
          log::Error("SIGHUP did not reload the queues: {}", reply.error().message);
        });
      });
}

}  // namespace kindling::cmd
