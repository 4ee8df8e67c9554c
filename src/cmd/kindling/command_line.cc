#include "cmd/kindling/command_line.h"

#include <CLI/CLI.hpp>
#include <limits>

#include "kindling/base/text.h"
#include "kindling/base/version.h"

namespace kindling::cmd {
namespace {

using Command = CommandLine::Command;

template <class T>
T ValueOrThrow(const std::string& option, const Result<T>& result) {
  if (!result) throw CLI::ValidationError(option, result.error().message);
  return *result;
}

// Shows an option's value, and leaves what it needs and excludes to the error messages.
class PlainFormatter : public CLI::Formatter {
 public:
  PlainFormatter() { column_width(24); }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_items_expected_max() == 0 ? "" : " " + option->get_type_name();
  }
};

// Declares the subcommands, which fill in a CommandLine as they are parsed.
class Grammar {
 public:
  explicit Grammar(CommandLine& line) : line_(line) {
    app_.set_help_flag("-h,--help", "Print this help");
    app_.set_version_flag("--version", fmt::format("Kindling {}", Version()), "Print the version");
    app_.require_subcommand(0, 1);
    app_.formatter(std::make_shared<PlainFormatter>());
    AddMaster(app_);
    app_.add_subcommand("submit", "Run a job; takes spark-submit's options");
    AddStatus();
    AddList();
    AddWhy();
    AddLogs();
    AddWaitAndKill();
    AddQueues();
    AddWorkers();
    AddDrain();
    AddEvents();
    AddKeys();
    AddClientConfig();
    AddState();
    AddStepDown();
    AddToken();
    AddSignIn();
    app_.add_subcommand("doctor", "Check a Spark configuration and its hosts");
    app_.footer(R"(Examples:
  kindling submit --deploy-mode cluster --follow job.py
  kindling ls --state active
  kindling logs -f driver-20300131120000-0042

`kindling SUBCOMMAND --help` tells more.)");
  }

  CLI::App& app() { return app_; }

 private:
  CLI::App& Add(CLI::App& parent, const char* name, Command command, const char* help,
                const char* examples) {
    CLI::App& app = *parent.add_subcommand(name, help);
    app.footer(std::string("Examples:") + examples);
    app.preparse_callback([this, command](size_t) { line_.command = command; });
    return app;
  }

  CLI::Option* AddText(CLI::App& app, const char* names, const char* type, std::string& text,
                       const char* help) {
    return app.add_option(names, text, help)->type_name(type);
  }

  void AddMaster(CLI::App& app) {
    AddText(app, "--master", "URL", line_.master, "Default: spark.master, else the local master");
  }

  void AddMasterAndJson(CLI::App& app) {
    app.add_flag_callback("--json", [this] { line_.format = client::Format::kJson; }, "Print JSON");
    AddMaster(app);
  }

  CLI::Option* AddCount(CLI::App& app, const std::string& names, int64_t least, const char* help,
                        const std::function<void(int64_t)>& set) {
    const auto parse = [=](const std::string& text) {
      set(ValueOrThrow(SplitList(names).back(),
                       ParseInteger(text, least, std::numeric_limits<int32_t>::max())));
    };
    return app.add_option_function<std::string>(names, parse, help)->type_name("N");
  }

  void AddTime(CLI::App& app, const char* name, std::optional<Duration>& time, const char* help) {
    const auto parse = [name, &time](const std::string& text) {
      time = ValueOrThrow(name, ParseDuration(text));
    };
    app.add_option_function<std::string>(name, parse, help)->type_name("TIME");
  }

  void AddFollowAndTail(CLI::App& app, const char* follow_help, const char* tail_help) {
    app.add_flag("-f,--follow", line_.follow, follow_help);
    AddCount(app, "-n,--tail", 0, tail_help, [this](int64_t count) { line_.count = count; });
  }

  void AddStates(CLI::App& app, const char* help) {
    app.add_option("-s,--state", line_.states, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("LIST");
  }

  void AddIds(CLI::App& app) {
    app.add_option("ID", line_.ids, "Drivers or applications")->required()->type_name("");
  }

  void AddStatus() {
    CLI::App& app =
        Add(app_, "status", Command::kStatus, "Show the cluster, or one thing in it", R"(
  kindling status
  kindling status driver-20300131120000-0042
  kindling status app-20300131120003-0017/2 --json)");
    AddText(app, "ID", "", line_.id, "A driver, application, executor (APP/N) or worker");
    AddMasterAndJson(app);
  }

  void AddList() {
    CLI::App& app = Add(app_, "ls", Command::kList, "List jobs, newest first", R"(
  kindling ls --state active
  kindling ls drivers --state failed,error --name nightly
  kindling ls drivers --json | jq -r '.drivers[].id')");
    const auto choose = [this](const std::string& kind) {
      if (kind != "drivers" && kind != "apps" && kind != "applications") {
        throw CLI::ValidationError(fmt::format("ls lists drivers or apps, not {}", Quoted(kind)));
      }
      using Kind = client::ListOptions::Kind;
      line_.kind = kind == "drivers" ? Kind::kDrivers : Kind::kApplications;
    };
    app.add_option_function<std::string>("KIND", choose, "drivers or apps (default: both)")
        ->type_name("");
    AddStates(app, "Only these states; 'active' is all that have not ended");
    AddText(app, "--name", "TEXT", line_.name, "Only names that hold this text");
    AddText(app, "--queue", "NAME", line_.queue, "Only this queue's jobs");
    AddText(app, "--worker", "ID", line_.worker, "Only drivers on this worker");
    AddText(app, "--user", "NAME", line_.user, "Only this user's applications");
    AddCount(app, "-n,--limit", 1, "The newest N (default: 20 on a terminal, else all)",
             [this](int64_t count) { line_.count = count; })
        ->excludes(app.add_flag("-a,--all", line_.all, "No limit"));
    AddMasterAndJson(app);
  }

  void AddLogs() {
    using Streams = client::LogOptions::Streams;
    CLI::App& app = Add(app_, "logs", Command::kLogs, "Print a driver's or executor's output", R"(
  kindling logs -f driver-20300131120000-0042
  kindling logs --stderr driver-20300131120000-0042 | grep ERROR
  kindling logs -n 100 app-20300131120003-0017/2)");
    AddText(app, "ID", "", line_.id, "A driver, its application, or an executor (APP/N)")
        ->required();
    AddFollowAndTail(app, "Keep printing until it ends", "Only the last N lines of each stream");
    CLI::Option* only_stdout = app.add_flag_callback(
        "--stdout", [this] { line_.streams = Streams::kStdout; }, "Only its stdout");
    app.add_flag_callback(
           "--stderr", [this] { line_.streams = Streams::kStderr; },
           "Only its stderr, printed on standard output")
        ->excludes(only_stdout);
    AddCount(app, "--attempt", 1, "Of a supervised driver (default: the latest)",
             [this](int64_t number) { line_.attempt = number; });
    AddMaster(app);
  }

  void AddWaitAndKill() {
    CLI::App& wait =
        Add(app_, "wait", Command::kWait, "Wait for jobs, and exit with their code", R"(
  kindling wait driver-20300131120000-0042 && echo done
  kindling wait --timeout 2h "$first" "$second")");
    AddIds(wait);
    AddTime(wait, "--timeout", line_.timeout, "Give up with code 124, as in 90s");
    AddMasterAndJson(wait);

    CLI::App& kill = Add(app_, "kill", Command::kKill, "Kill drivers or applications", R"(
  kindling kill driver-20300131120000-0042
  kindling kill app-20300131120003-0017)");
    AddIds(kill);
    AddMasterAndJson(kill);
  }

  void AddWorkers() {
    CLI::App& app =
        Add(app_, "workers", Command::kWorkers, "List workers, or remove a lost one", R"(
  kindling workers
  kindling workers --state dead,unknown --json)");
    AddStates(app, "Only these states");
    AddMasterAndJson(app);
    CLI::App& remove = Add(app, "remove", Command::kRemoveWorker,
                           "Vouch that a disconnected worker runs nothing any more", R"(
  kindling workers remove worker-20300131080000-10.0.0.7-41233)");
    AddText(remove, "ID", "", line_.id, "Its supervised drivers start elsewhere")->required();
    AddMaster(remove);
  }

  void AddWhy() {
    CLI::App& app = Add(app_, "why", Command::kWhy, "Tell why a job waits", R"(
  kindling why driver-20300131120000-0042
  kindling why app-20300131120003-0017 --workers)");
    AddText(app, "ID", "", line_.id, "A driver or an application")->required();
    app.add_flag("--workers", line_.by_worker, "Also tell what rules out each worker");
    AddMasterAndJson(app);
  }

  void AddQueues() {
    CLI::App& app = Add(app_, "queues", Command::kQueues, "List queues, or reload them", R"(
  kindling queues
  kindling queues reload)");
    AddMasterAndJson(app);
    AddMasterAndJson(Add(app, "reload", Command::kReloadQueues,
                         "Have the master read queues.conf again; a mistake changes nothing",
                         "\n  kindling queues reload"));
  }

  void AddDrain() {
    constexpr const char* kWorker = "A worker's id, or a host for all of its workers";
    CLI::App& drain = Add(app_, "drain", Command::kDrain, "Give a worker no new work", R"(
  kindling drain worker-20300131080000-10.0.0.7-41233
  kindling drain 10.0.0.7 --deadline 30min --wait && echo safe to remove)");
    AddText(drain, "WORKER", "", line_.worker, kWorker)->required();
    AddTime(drain, "--deadline", line_.deadline, "End what still runs there then (default: never)");
    drain.add_flag("--wait", line_.wait, "Return when it is safe to remove");
    AddMasterAndJson(drain);

    CLI::App& undrain = Add(app_, "undrain", Command::kUndrain, "Give a drained worker work again",
                            "\n  kindling undrain 10.0.0.7");
    AddText(undrain, "WORKER", "", line_.worker, kWorker)->required();
    AddMasterAndJson(undrain);
  }

  void AddEvents() {
    CLI::App& app = Add(app_, "events", Command::kEvents, "Print recent changes of state", R"(
  kindling events -f
  kindling events app-20300131120003-0017
  kindling events -f -n 0 --json | jq 'select(.state == "FAILED")')");
    AddText(app, "ID", "", line_.id, "Only its events, and its executors'");
    AddFollowAndTail(app, "Keep printing", "Only the last N past events (default with -f: 10)");
    AddMasterAndJson(app);
  }

  void AddKeys() {
    using Action = KeysRequest::Action;
    constexpr const char* kExamples = R"(
  kindling keys
  kindling keys export | ssh node7 /opt/kindling/bin/kindling keys import
  kindling keys authority >cluster.pem && curl --cacert cluster.pem https://node1:8080/healthz)";
    CLI::App& keys =
        Add(app_, "keys", Command::kKeys, "List or change this machine's keys", kExamples);
    keys.require_subcommand(0, 1);
    const auto add = [&](const char* name, Action action, const char* help) {
      return keys.add_subcommand(name, help)->callback([this, action] {
        line_.keys.action = action;
      });
    };
    add("create", Action::kCreate, "Make a cluster key and a job secret, unless there are some");
    add("export", Action::kExport, "Write them to standard output");
    CLI::App& import = *add("import", Action::kImport, "Store those on standard input");
    import.add_flag("--worker", line_.keys.for_worker,
                    "Follow SPARK_WORKER_OPTS, not SPARK_MASTER_OPTS");
    import.add_flag("--replace", line_.keys.replace, "Put aside the keys of another cluster");
    add("authority", Action::kAuthority, "Print the certificate that verifies the daemons");
    add("stage", Action::kStage, "First step of a rotation: accept new ones too");
    add("promote", Action::kPromote, "Second step: use the new ones");
    add("retire", Action::kRetire, "Last step: accept only those in use");
  }

  void AddClientConfig() {
    CLI::App& app = Add(app_, "client-config", Command::kClientConfig,
                        "Print the settings that another machine needs", R"(
  ssh node1 /opt/kindling/bin/kindling client-config >>conf/spark-defaults.conf)");
    AddText(app, "--master", "URL", line_.master, "The name by which it reaches the masters");
    app.add_flag("--without-secret", line_.without_secret, "It will run no driver in client mode");
  }

  void AddState() {
    constexpr const char* kExample = "\n  kindling state backup /backups/kindling-$(date +%F)";
    CLI::App& state = Add(app_, "state", Command::kBackUp, "Back up the master's state", kExample);
    state.require_subcommand(1);
    CLI::App& app = Add(state, "backup", Command::kBackUp,
                        "Copy the state of this machine's master, running or not", kExample);
    AddText(app, "DESTINATION", "", line_.destination, "A folder that does not exist")->required();
    AddText(app, "--from", "FOLDER", line_.state_folder, "Default: where the master keeps it");
  }

  void AddStepDown() {
    constexpr const char* kExample = "\n  kindling master step-down";
    CLI::App& master =
        Add(app_, "master", Command::kStepDown, "Change the leading master", kExample);
    master.require_subcommand(1);
    AddMaster(Add(master, "step-down", Command::kStepDown, "Hand over to a standby", kExample));
  }

  void AddToken() {
    constexpr const char* kExamples = R"(
  (umask 077; kindling token create alice --role submitter > alice.token)
  KINDLING_TOKEN_FILE=alice.token kindling ls
  kindling token revoke alice)";
    CLI::App& token = Add(app_, "token", Command::kListTokens, "Let people in, by name", kExamples);
    token.require_subcommand(1);
    CLI::App& create = Add(token, "create", Command::kCreateToken, "Print a new token", kExamples);
    AddText(create, "NAME", "", line_.name, "Owns the work that it submits")->required();
    const auto choose = [this](const std::string& name) {
      const auto role = runtime::ParseTokenRole(name);
      if (!role) {
        throw CLI::ValidationError("--role", Quoted(name) + " is not viewer, submitter or admin");
      }
      line_.role = *role;
    };
    create.add_option_function<std::string>("--role", choose, "viewer, submitter or admin")
        ->type_name("ROLE")
        ->required();
    AddTime(create, "--expires", line_.lifetime, "After this long, as in 90d (default: never)");
    AddMasterAndJson(create);
    AddMasterAndJson(Add(token, "ls", Command::kListTokens, "List tokens and browsers' sessions",
                         "\n  kindling token ls"));
    CLI::App& revoke =
        Add(token, "revoke", Command::kRevokeToken, "End a token, or all of one name", kExamples);
    AddText(revoke, "ID_OR_NAME", "", line_.id, "Its work runs on")->required();
    AddMasterAndJson(revoke);
    Add(token, "ticket", Command::kPrintTicket,
        "Print the Spark setting that makes a client-mode application yours",
        "\n  kindling token ticket >> my-spark.conf");
  }

  void AddSignIn() {
    CLI::App& ui = Add(app_, "ui", Command::kSignIn, "Print a link that signs a browser in", R"(
  kindling ui
  kindling ui --url https://gateway.example.com/spark)");
    AddText(ui, "--url", "URL", line_.url,
            "Where the browser finds the UI (default: the master's)");
    AddMaster(ui);
    AddMasterAndJson(Add(app_, "whoami", Command::kWhoAmI, "Tell who the master takes you for",
                         "\n  kindling whoami"));
  }

  CommandLine& line_;
  CLI::App app_{"Runs and inspects Spark jobs on a Kindling cluster.", "kindling"};
};

}  // namespace

Result<CommandLine> CommandLine::Parse(std::span<const std::string> words) {
  CommandLine line;
  Grammar grammar(line);
  CLI::App& app = grammar.app();
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return CommandLine{.text = app.help()};
  } catch (const CLI::CallForVersion& version) {
    return CommandLine{.text = fmt::format("{}\n", version.what())};
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    const std::string name = chosen.empty() ? "" : chosen.front()->get_name();
    if (const auto rest = app.remaining();
        name.empty() && !rest.empty() && !rest.front().starts_with('-')) {
      return Fail(ErrorCode::kInvalid, "there is no subcommand {}; see `kindling --help`",
                  Quoted(rest.front()));
    }
    if (name == "submit" || name == "doctor")
      return Fail(ErrorCode::kInvalid, "put the options after `{}`", name);
    return Fail(ErrorCode::kInvalid, "{}; see `kindling {}{}--help`", error.what(), name,
                name.empty() ? "" : " ");
  }
  if (line.command == Command::kPrintText) line.text = app.help();
  return line;
}

}  // namespace kindling::cmd
