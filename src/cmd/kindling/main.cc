// The `kindling` program. Under a name that ends in "-submit", it is `kindling submit`.
#include <fcntl.h>
#include <unistd.h>

#include "cmd/daemon/config.h"
#include "cmd/daemon/heap.h"
#include "cmd/kindling/client_config.h"
#include "cmd/kindling/command_line.h"
#include "cmd/kindling/own_token.h"
#include "cmd/kindling/secure_runtime.h"
#include "cmd/kindling/submit.h"
#include "cmd/kindling/surroundings.h"
#include "cmd/kindling/terminal.h"
#include "kindling/access/secrets.h"
#include "kindling/base/log.h"
#include "kindling/client/access_commands.h"
#include "kindling/client/session.h"
#include "kindling/platform/state_store.h"

namespace kindling::cmd {
namespace {

using Command = CommandLine::Command;

constexpr int kUsageExitCode = 2;
constexpr size_t kRowsOnATerminal = 20;
constexpr size_t kEventsBeforeFollowing = 10;
constexpr Duration kReaderCheckInterval = std::chrono::milliseconds(250);

Result<std::string> OwnStateFolder(const Properties& environment) {
  KINDLING_ASSIGN(const DaemonConfig config, ReadOwnMasterConfig(environment));
  if (config.settings.recovery_mode == "ZOOKEEPER") {
    return Fail(ErrorCode::kInvalid, "this cluster's state is in ZooKeeper: back up its snapshots");
  }
  return platform::StateFolder(config.settings, environment, config.rpc_bind.port);
}

Result<int> BackUp(const CommandLine& line, const Properties& environment, Terminal& terminal) {
  KINDLING_ASSIGN(const std::string folder,
                  line.state_folder.empty() ? OwnStateFolder(environment) : line.state_folder);
  KINDLING_ASSIGN(const auto summary, platform::BackUpState(folder, line.destination));
  terminal.Note(fmt::format("Copied {} to {} (records: {}, uploaded files: {}, size: {})", folder,
                            line.destination, summary.records, summary.artifacts,
                            FormatSize({summary.bytes})));
  return 0;
}

// Ends `kindling events -f | head -1` even if nothing more is ever printed.
void KeepCheckingReader(runtime::Loop& loop, runtime::Handle& timer) {
  timer = loop.After(kReaderCheckInterval, [&loop, &timer] {
    Terminal::CheckReader();
    KeepCheckingReader(loop, timer);
  });
}

Result<int> PrintTicket(const std::string& token, Terminal& terminal) {
  if (token.empty()) return Fail(ErrorCode::kInvalid, "set KINDLING_TOKEN or KINDLING_TOKEN_FILE");
  KINDLING_TRY(terminal.Print(fmt::format("{} {}\n", client::kTicketKey, access::TicketOf(token))));
  return 0;
}

Result<int> PerformAccess(const CommandLine& line, client::Session& session) {
  switch (line.command) {
    case Command::kCreateToken:
      return client::CreateToken(session, {line.name, line.role, line.lifetime, line.format});
    case Command::kListTokens:
      return client::ListTokens(session, line.format);
    case Command::kRevokeToken:
      return client::RevokeToken(session, line.id, line.format);
    case Command::kSignIn:
      return client::PrintSignInLink(session, line.url);
    case Command::kWhoAmI:
      return client::ShowCaller(session, line.format);
    default:
      return Fail(ErrorCode::kFailed, "this subcommand does not use the master");
  }
}

Result<int> Perform(CommandLine line, client::Session& session) {
  switch (line.command) {
    case Command::kStatus:
      return client::ShowStatus(session, line.id, line.format);
    case Command::kList:
      if (!line.count && !line.all && line.format == client::Format::kText &&
          session.console().traits(Terminal::Stream::kOut).terminal) {
        line.count = kRowsOnATerminal;
      }
      return client::ListJobs(session, {.kind = line.kind,
                                        .states = line.states,
                                        .name = line.name,
                                        .queue = line.queue,
                                        .worker = line.worker,
                                        .user = line.user,
                                        .limit = line.count,
                                        .format = line.format});
    case Command::kWorkers:
      return client::ListWorkers(session, line.states, line.format);
    case Command::kRemoveWorker:
      return client::RemoveWorker(session, line.id);
    case Command::kWhy:
      return client::ShowWhy(session, {line.id, line.by_worker, line.format});
    case Command::kQueues:
      return client::ListQueues(session, line.format);
    case Command::kReloadQueues:
      return client::ReloadQueues(session, line.format);
    case Command::kDrain:
      return client::Drain(session, {line.worker, line.deadline, line.wait, line.format});
    case Command::kUndrain:
      return client::Undrain(session, line.worker, line.format);
    case Command::kLogs:
      return client::ShowLogs(session, {.id = line.id,
                                        .streams = line.streams,
                                        .follow = line.follow,
                                        .attempt = line.attempt,
                                        .tail = line.count});
    case Command::kWait:
      return client::Wait(session,
                          {.ids = line.ids, .timeout = line.timeout, .format = line.format});
    case Command::kKill:
      return client::Kill(session, line.ids, line.format);
    case Command::kEvents:
      if (line.follow && !line.count) line.count = kEventsBeforeFollowing;
      return client::ShowEvents(
          session,
          {.id = line.id, .follow = line.follow, .tail = line.count, .format = line.format});
    case Command::kStepDown:
      return client::StepDown(session);
    default:
      return PerformAccess(line, session);
  }
}

Result<int> Run(const std::vector<std::string>& words, const Properties& environment,
                Terminal& terminal) {
  const std::string program = words.front().substr(words.front().rfind('/') + 1);
  const std::span arguments = std::span(words).subspan(1);
  const bool is_link = program.ends_with("-submit");
  if (is_link || (!arguments.empty() && arguments.front() == "submit")) {
    KINDLING_ASSIGN(const Surroundings surroundings, Surroundings::Load(words, environment));
    return RunSubmit(is_link ? program : "kindling submit", arguments.subspan(is_link ? 0 : 1),
                     surroundings, terminal);
  }
  if (!arguments.empty() && arguments.front() == "doctor") {
    return RunDoctor(arguments.subspan(1), environment);
  }

  const Result<CommandLine> line = CommandLine::Parse(arguments);
  if (!line) {
    terminal.Complain(line.error());
    return kUsageExitCode;
  }
  if (line->command == Command::kPrintText) {
    return terminal.Print(line->text).transform([] { return 0; });
  }
  KINDLING_ASSIGN(const Surroundings surroundings, Surroundings::Load(words, environment));
  if (line->command == Command::kBackUp) return BackUp(*line, surroundings.environment(), terminal);
  if (line->command == Command::kClientConfig) {
    return PrintClientConfig({line->master, line->without_secret}, surroundings, terminal);
  }
  KINDLING_ASSIGN(const Properties defaults, surroundings.ReadDefaults());
  if (line->command == Command::kKeys) {
    return RunKeys(line->keys, defaults, surroundings.environment(), terminal);
  }

  KINDLING_ASSIGN(const std::string token, OwnToken(surroundings.environment()));
  if (line->command == Command::kPrintTicket) return PrintTicket(token, terminal);
  KINDLING_ASSIGN(auto masters, surroundings.ChooseMasters(line->master));
  KINDLING_ASSIGN(const auto secure, OpenRuntime(defaults, {}, surroundings.environment()));
  client::Session session(secure->runtime(), std::move(masters), terminal, token);
  runtime::Handle reader_check;
  if (line->follow) KeepCheckingReader(secure->loop(), reader_check);
  return Perform(*line, session);
}

// Else a socket could take the number of a closed standard stream, and receive our output.
void ReserveStandardStreams() {
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace
}  // namespace kindling::cmd

int main(int argc, char** argv) {
  using namespace kindling;
  cmd::ReserveStandardStreams();
  cmd::KeepFreedBuffers();
  log::SetLevel(log::Level::kOff);  // whatever matters comes back as an error
  const Properties environment = cmd::ReadEnvironment();
  cmd::Terminal terminal(environment);
  const Result<int> code = cmd::Run({argv, argv + argc}, environment, terminal);
  if (!code) terminal.Complain(code.error());
  return code.value_or(1);
}
