#include "cmd/kindling/submit.h"

#include <pwd.h>
#include <unistd.h>

#include <csignal>

#include "cmd/kindling/driver_secret.h"
#include "cmd/kindling/job_files.h"
#include "cmd/kindling/local_spark.h"
#include "cmd/kindling/own_token.h"
#include "cmd/kindling/private_handover.h"
#include "cmd/kindling/properties_copy.h"
#include "cmd/kindling/secure_runtime.h"
#include "cmd/kindling/upload.h"
#include "kindling/access/secrets.h"
#include "kindling/base/percent_encoding.h"
#include "kindling/base/text.h"
#include "kindling/base/version.h"
#include "kindling/client/access_commands.h"
#include "kindling/client/commands.h"
#include "kindling/client/session.h"
#include "kindling/client/submit_arguments.h"
#include "kindling/host/spark_home.h"
#include "kindling/redact/redactor.h"
#include "kindling/view/documents.h"

namespace kindling::cmd {
namespace {

using client::Colour;
using client::Format;
using client::SubmitArguments;
using client::SubmitPlan;
using Action = SubmitArguments::Action;

// One run that talks to the master itself.
struct Submission {
  const SubmitArguments& arguments;
  const SubmitPlan& plan;
  client::Session& session;
  Terminal& terminal;
  bool as_spark;
  std::string spark_home;

  Format format() const { return arguments.Find("--json") ? Format::kJson : Format::kText; }
};

Result<Properties> ReadDefaults(const SubmitArguments& arguments,
                                const Surroundings& surroundings) {
  const std::optional<std::string> file = arguments.Find("--properties-file");
  if (!file) return surroundings.ReadDefaults();
  KINDLING_ASSIGN(Properties properties, LoadProperties(*file));
  if (arguments.Find("--load-spark-defaults")) {
    KINDLING_ASSIGN(Properties defaults, surroundings.ReadDefaults());
    properties.merge(defaults);
  }
  return properties;
}

// What Spark would read by itself, and does not once it is given a file. With no configuration
// folder known, that is in the installation which PATH leads to.
Properties WithSparksOwn(Properties defaults, const SubmitArguments& arguments,
                         const Surroundings& surroundings) {
  if (arguments.Find("--properties-file") || !surroundings.DefaultsPath().empty()) return defaults;
  if (const auto home = host::FindSparkHome(surroundings.environment())) {
    defaults.merge(LoadProperties(*home + "/conf/spark-defaults.conf").value_or(Properties()));
  }
  return defaults;
}

// What a driver that runs here shows its master: the job secret, and a ticket for its owner.
Result<Properties> Credentials(const SubmitArguments& arguments, const SubmitPlan& plan,
                               const client::SubmitContext& context, const Properties& cluster) {
  KINDLING_ASSIGN(const std::string token, OwnToken(context.environment));
  const std::string master = ValueOr(plan.properties, client::kMasterKey);
  if (master.empty()) return Properties();
  KINDLING_ASSIGN(Properties settings, DriverSecretSettings(master, arguments, context, cluster));
  if (!token.empty()) settings[client::kTicketKey] = access::TicketOf(token);
  return settings;
}

Failure HandOver(const SubmitArguments& arguments, const SubmitPlan& plan,
                 const client::SubmitContext& context, const Properties& cluster,
                 Surroundings surroundings) {
  std::vector<std::string> words = *plan.handover;
  if (!arguments.variables.empty() || arguments.Find("--json") || arguments.Find("--dry-run")) {
    return Fail(ErrorCode::kInvalid,
                "--env, --json and --dry-run need --deploy-mode cluster and a spark:// master");
  }
  if (const std::optional<std::string> version = arguments.Find("--spark-version")) {
    Properties settings = arguments.properties;
    settings.insert(context.defaults.begin(), context.defaults.end());
    KINDLING_ASSIGN(const std::string home,
                    FindLocalSpark(*version, surroundings.environment(), settings));
    surroundings.SetSparkHome(home);
  }
  const std::string file =
      arguments.Find("--properties-file").value_or(surroundings.DefaultsPath());
  const bool reads_both = arguments.Find("--load-spark-defaults").has_value();
  if (arguments.IsForLauncher()) return surroundings.RunSparkSubmit(words);
  KINDLING_ASSIGN(Properties settings, Credentials(arguments, plan, context, cluster));
  const bool authenticates = !settings.empty();
  settings.merge(WithSparksOwn(context.defaults, arguments, surroundings));
  KINDLING_ASSIGN(const bool has_secrets,
                  MoveSecretsToFile(words, settings, surroundings.environment()));
  if (authenticates || has_secrets || SparkWouldMisread(file) ||
      (reads_both && SparkWouldMisread(surroundings.DefaultsPath()))) {
    KINDLING_ASSIGN(const std::string copy, CopyForSpark(settings));
    words.insert(words.end() - std::ssize(arguments.rest), {"--properties-file", copy});
  }
  return surroundings.RunSparkSubmit(words);
}

void Fill(google::protobuf::RepeatedPtrField<pb::KeyValue>& pairs, const Properties& values) {
  for (const auto& [key, value] : values) {
    pb::KeyValue& pair = *pairs.Add();
    pair.set_key(key);
    pair.set_value(value);
  }
}

// Only names, as values may be secrets.
void TellNames(Terminal& terminal, std::string_view what, const Properties& values) {
  std::vector<std::string> names;
  for (const auto& [name, value] : values) names.push_back(name);
  terminal.Note(fmt::format("{}: {}", what, Join(names, ", ")), Colour::kDim);
}

// For queues that admit only some users. Unlike SPARK_USER, this does not reach the job.
Properties WithUser(Properties variables, const Properties& own) {
  const passwd* entry = getpwuid(geteuid());  // NOLINT(concurrency-mt-unsafe): its only caller
  variables.emplace("USER", entry != nullptr ? entry->pw_name : ValueOr(own, "USER"));
  return variables;
}

Result<std::vector<std::string>> UrisOf(const Submission& submission, const JobFiles& files) {
  if (!submission.arguments.Find("--dry-run")) {
    return Upload(submission.session, submission.terminal, files.paths());
  }
  std::vector<std::string> uris;  // only their names matter
  for (const std::string& path : files.paths()) {
    uris.push_back("local:/" + PercentEncodePath(path.substr(path.rfind('/') + 1)));
  }
  return uris;
}

// Uploads the job's files on the way, unless it is a dry run.
Result<pb::DriverDescription> Describe(const Submission& submission) {
  const SubmitArguments& arguments = submission.arguments;
  const std::string& application = arguments.rest.front();
  Properties properties = submission.plan.properties;
  // Stock Spark uploads nothing, so its users name files that only the workers have.
  KINDLING_ASSIGN(const JobFiles files,
                  JobFiles::Find(application, properties,
                                 submission.as_spark ? JobFiles::Missing::kIsOnTheWorkers
                                                     : JobFiles::Missing::kIsAnError));
  for (const std::string& warning : files.warnings()) submission.terminal.Warn(warning);
  std::string main_class(application.ends_with(".py") ? ""
                                                      : arguments.Find("--class").value_or(""));
  if (main_class.empty()) {
    KINDLING_ASSIGN(main_class, files.MainClass());
  }
  KINDLING_ASSIGN(const std::vector<std::string> uris, UrisOf(submission, files));
  files.RewriteLists(uris, properties);

  pb::DriverDescription description;
  description.set_app_resource(files.Application(uris));
  if (!main_class.empty()) description.set_main_class(main_class);
  description.mutable_arguments()->Add(arguments.rest.begin() + 1, arguments.rest.end());
  Fill(*description.mutable_properties(), properties);
  Fill(*description.mutable_environment(), submission.plan.environment);
  description.set_client_spark_version(SparkVersionIn(submission.spark_home));
  if (arguments.Find("--verbose")) {
    submission.terminal.Note(
        fmt::format("Application: {} {}", redact::Redactor::MaskUrls(description.app_resource()),
                    main_class),
        Colour::kDim);
    TellNames(submission.terminal, "Settings", properties);
    TellNames(submission.terminal, "Variables", submission.plan.environment);
  }
  return description;
}

Result<std::string> Send(const Submission& submission, pb::DriverDescription description) {
  constexpr std::string_view kDoubt = "The job may have been accepted: see `kindling ls`.";
  client::Session& session = submission.session;
  submission.terminal.SetPartingNote(kDoubt);
  Result<std::string> id = session.Await<std::string>(
      [&](auto done) { return session.client().Submit(std::move(description), done); });
  submission.terminal.SetPartingNote({});
  if (!id && id.error().code == ErrorCode::kUnavailable) {
    return Fail(id.error().code, "{}. {}", id.error().message, kDoubt);
  }
  return id;
}

Result<> Announce(const Submission& submission, const std::string& id) {
  Terminal& terminal = submission.terminal;
  terminal.ReleaseNotes(submission.as_spark ? "Driver successfully submitted as " + id
                                            : "Submitted " + id);
  if (submission.format() == Format::kJson) {
    if (submission.plan.wait) return {};  // the driver's document follows
    pb::SubmitDriverResponse response;
    response.set_driver_id(id);
    response.set_message("Driver successfully submitted as " + id);
    return terminal.Print(view::ToJson(response));
  }
  if (submission.as_spark || submission.arguments.Find("--follow")) return {};
  if (!terminal.traits(Terminal::Stream::kOut).terminal) return terminal.Print(id + '\n');
  if (!submission.plan.wait) {
    terminal.Note(fmt::format("Follow it with: kindling logs -f {}", id), Colour::kDim);
  }
  return {};
}

Result<int> SubmitToCluster(const Submission& submission) {
  Terminal& terminal = submission.terminal;
  std::signal(SIGPIPE, SIG_IGN);  // the exit code is the job's, whoever reads the output
  // Airflow takes the first thing that looks like an id, which a file's or a host's name may.
  if (submission.as_spark) terminal.HoldNotes();
  for (const std::string& warning : submission.plan.warnings) terminal.Warn(warning);
  terminal.SetPartingNote("Nothing was submitted.");
  KINDLING_ASSIGN(pb::DriverDescription description, Describe(submission));
  KINDLING_ASSIGN(const std::string id, Send(submission, std::move(description)));
  // Failing now would invite a second submission of a job that runs.
  if (const Result<> told = Announce(submission, id); !told) terminal.Warn(told.error().message);

  if (submission.arguments.Find("--follow")) return client::FollowDriver(submission.session, id);
  if (!submission.plan.wait) return 0;
  return client::Wait(submission.session, {.ids = {id}, .format = submission.format()});
}

Result<int> Perform(const Submission& submission) {
  client::Session& session = submission.session;
  if (const auto id = submission.arguments.Find("--kill")) {
    return client::Kill(session, {*id}, submission.format());
  }
  if (const auto id = submission.arguments.Find("--status")) {
    if (submission.as_spark || id->empty()) return client::ShowSparkStatus(session, *id);
    return client::ShowStatus(session, *id, submission.format());
  }
  if (!submission.arguments.Find("--dry-run")) return SubmitToCluster(submission);
  for (const std::string& warning : submission.plan.warnings) submission.terminal.Warn(warning);
  KINDLING_ASSIGN(pb::DriverDescription description, Describe(submission));
  return client::ShowDryRun(session, std::move(description), submission.format());
}

}  // namespace

Result<int> RunSubmit(const std::string& program, std::span<const std::string> words,
                      const Surroundings& surroundings, Terminal& terminal) {
  const bool as_spark = program.starts_with("spark");
  KINDLING_ASSIGN(const SubmitArguments arguments, SubmitArguments::Parse(words));
  if (words.empty() || arguments.action == Action::kHelp) {
    const auto stream = words.empty() ? Terminal::Stream::kErr : Terminal::Stream::kOut;
    KINDLING_TRY(terminal.Write(stream, client::SubmitHelp(program)));
    return words.empty() ? 1 : 0;
  }
  if (arguments.action == Action::kVersion) {
    if (as_spark) return surroundings.RunSparkSubmit(words);  // tools want Spark's version
    KINDLING_TRY(terminal.Print(fmt::format("Kindling {}\n", Version())));
    return 0;
  }

  client::SubmitContext context{.environment = surroundings.environment(),
                                .local_master_in_client_mode = !as_spark};
  KINDLING_ASSIGN(context.defaults, ReadDefaults(arguments, surroundings));
  // A job with a file of its own must run even for a user who may not read the daemons'.
  const Properties cluster =
      arguments.Find("--properties-file")
          ? ClusterSettings(context.defaults, surroundings.ReadDefaults().value_or(Properties()))
          : context.defaults;
  context.local_master = surroundings.LocalMasterUrl(cluster);
  KINDLING_ASSIGN(SubmitPlan plan, client::PlanSubmission(arguments, context));
  if (plan.handover) return HandOver(arguments, plan, context, cluster, surroundings);
  KINDLING_ASSIGN(const std::string token, OwnToken(context.environment));

  MaskOwnCommandLine(plan.properties);
  plan.environment = WithUser(std::move(plan.environment), context.environment);
  KINDLING_ASSIGN(const auto masters, ParseMasterUrl(ValueOr(plan.properties, client::kMasterKey)));
  KINDLING_ASSIGN(const auto secure,
                  OpenRuntime(cluster, arguments.properties, context.environment));
  client::Session session(secure->runtime(), masters, terminal, token);
  return Perform(
      {arguments, plan, session, terminal, as_spark, ValueOr(context.environment, "SPARK_HOME")});
}

}  // namespace kindling::cmd
