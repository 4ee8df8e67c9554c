// Whose an application is, and what others can do to it. The test's peers are daemons, and so may
// speak for anyone.
#include "kindling/pb/access.pb.h"
#include "kindling/pb/browse.pb.h"
#include "kindling/pb/log.pb.h"
#include "kindling/pb/rpc.pb.h"
#include "master/master_fixture.h"

namespace kindling::master {
namespace {

using namespace std::chrono_literals;
using runtime::Principal;
using runtime::Proof;
using runtime::Role;

Principal Person(std::string name) { return {std::move(name), Role::kSubmitter, Proof::kToken}; }
Principal Job() {
  return {std::string(runtime::kJobSecretName), Role::kSubmitter, Proof::kJobSecret};
}

class OwnershipTest : public testing::Test, public MasterFixture {
 public:
  OwnershipTest()
      : MasterFixture({{"spark.deploy.maxExecutorRetries", "1"}},
                      {{"spark.kindling.queue.team.users", "alice"}}) {
    options.access = {.verify_ticket = [](std::string_view ticket) -> Result<Principal> {
                        if (ticket == "of alice") return Person("alice");
                        if (ticket == "of a viewer") return Principal{"v", Role::kViewer};
                        return Fail(ErrorCode::kDenied, "revoked");
                      },
                      .make_secret = [this] { return fmt::format("secret {}", ++secrets); },
                      .on_audit = [this](const AuditEntry& entry) { audit.push_back(entry); }};
    Restart();
  }

  void Restart() {
    program->Crash();
    Start();
    worker = Join(Offer("w", 8));
  }

  // Returns the driver's connection.
  rpc::RpcEndpointRef Register(const Properties& variables, int port) {
    pb::RegisterApplication request = Registration(port);
    request.mutable_description()->set_user("declared");
    request.mutable_description()->set_max_cores(1);
    for (const auto& [name, value] : variables) {
      pb::KeyValue& variable = *request.mutable_description()->mutable_command()->add_environment();
      variable.set_key(name);
      variable.set_value(value);
    }
    const rpc::RpcEndpointRef connection = Dial().For(Job());
    connection.Send(request);
    Settle();
    return connection;
  }

  static Properties Tags(const std::string& secret) {
    return {{"KINDLING_DRIVER_ID", "driver-0"},
            {"KINDLING_DRIVER_ATTEMPT", "1"},
            {"KINDLING_DRIVER_SECRET", secret}};
  }

  rpc::RpcEndpointRef RunAlicesDriverAndApplication() {
    EXPECT_TRUE(Ask<pb::SubmitDriverResponse>(Submission(), client.For(Person("alice"))));
    return Register(Tags("secret 1"), 4000);
  }

  int secrets = 0;
  std::vector<AuditEntry> audit;
  rpc::RpcEndpointRef worker;
};

TEST_F(OwnershipTest, ADriversApplicationIsItsOwnersAndTheWorkerIsToldWhose) {
  RunAlicesDriverAndApplication();
  const pb::LaunchDriver driver = workers.All<pb::LaunchDriver>().at(0);
  EXPECT_EQ(driver.submitter(), "alice");
  EXPECT_EQ(driver.description().properties().rbegin()->value(), "secret 1");
  const pb::ApplicationRecord record = ApplicationView(0).record();
  EXPECT_EQ(record.driver_id(), "driver-0");
  EXPECT_EQ(record.owner(), "alice");
  EXPECT_EQ(record.user(), "alice");
  const pb::LaunchExecutor executor = workers.All<pb::LaunchExecutor>().at(0);
  EXPECT_EQ(executor.submitter(), "alice");
  EXPECT_EQ(executor.SerializeAsString().find("secret 1"), std::string::npos);
}

TEST_F(OwnershipTest, AnotherJobCannotPassForADriver) {
  ASSERT_TRUE(Ask<pb::SubmitDriverResponse>(Submission(), client.For(Person("alice"))));
  const auto chosen = Submission({{"spark.executorEnv.KINDLING_DRIVER_SECRET", "secret 1"}});
  ASSERT_TRUE(Ask<pb::SubmitDriverResponse>(chosen, client.For(Person("bob"))));
  int number = 0;
  for (const char* secret : {"", "secret 2", "secret 11"}) {
    Register(Tags(secret), 4000 + number);
    const pb::ApplicationRecord record = ApplicationView(number++).record();
    EXPECT_FALSE(record.has_driver_id());
    EXPECT_EQ(record.owner(), runtime::kJobSecretName);
  }
  EXPECT_FALSE(DriverRecord(0).has_application_id());
  ASSERT_EQ(workers.All<pb::LaunchExecutor>().size(), 3U);
  for (const auto& launch : workers.All<pb::LaunchExecutor>()) EXPECT_FALSE(launch.has_submitter());
}

TEST_F(OwnershipTest, OnlyItsDriverAndItsOwnerSteerAnApplication) {
  const rpc::RpcEndpointRef own = RunAlicesDriverAndApplication();
  pb::RequestExecutors wanted;
  pb::KillExecutors unwanted;
  pb::KillApplication kill;
  pb::UnregisterApplication leave;
  pb::ReadLog read;
  wanted.set_application_id("app-0");
  unwanted.set_application_id("app-0");
  kill.set_application_id("app-0");
  leave.set_application_id("app-0");
  read.mutable_id()->set_kind(pb::ProcessId::EXECUTOR);
  read.mutable_id()->set_owner_id("app-0");
  for (const Principal& other : {Job(), Person("bob"), Principal{"alice", Role::kViewer}}) {
    for (const rpc::Message& request : std::vector<rpc::Message>{wanted, unwanted, kill, read}) {
      EXPECT_EQ(Ask<pb::Boolean>(request, client.For(other)).error().code, ErrorCode::kDenied);
    }
    client.For(other).Send(leave);
  }
  EXPECT_EQ(ApplicationView(0).record().state(), pb::APPLICATION_RUNNING);
  EXPECT_EQ(audit.back().action, "unregister");
  EXPECT_EQ(audit.back().outcome, AuditEntry::Outcome::kDenied);

  EXPECT_TRUE(Ask<pb::Boolean>(wanted, own.For({.role = Role::kViewer}))->value());
  EXPECT_TRUE(Ask<pb::Boolean>(wanted, client.For(Person("alice")))->value());
  own.Send(leave);
  Settle();
  EXPECT_EQ(ApplicationView(0).record().state(), pb::APPLICATION_FINISHED);
}

TEST_F(OwnershipTest, AnotherJobCannotTakeOverAnApplicationThatIsOutOfTouch) {
  Inbox silent;
  const std::vector<std::string> all = {sim::kNetworkBlock};
  rpc::RpcEnv driver(peers.runtime(), {.gate = *runtime::AccessGate::Create(0, all)});
  driver.SetupEndpoint("AppClient", silent);
  ASSERT_TRUE(driver.Listen({"", 4000}));
  RunAlicesDriverAndApplication().Disconnect("a broken link");
  Settle();
  Register({}, 4000);
  EXPECT_TRUE(drivers.All<pb::MasterChanged>().empty());
  Register(Tags("secret 1"), 4000);
  EXPECT_EQ(drivers.All<pb::MasterChanged>().size(), 1U);
}

TEST_F(OwnershipTest, ATicketNamesTheOwnerOfAClientModeApplication) {
  Register({{"KINDLING_QUEUE", "team"}}, 4000);
  Register({{"KINDLING_OWNER_SECRET", "guess"}}, 4001);
  Register({{"KINDLING_OWNER_SECRET", "of a viewer"}}, 4002);
  const auto refusals = drivers.All<pb::ApplicationRemoved>();
  ASSERT_EQ(refusals.size(), 3U);
  EXPECT_EQ(refusals[1].message(), "spark.executorEnv.KINDLING_OWNER_SECRET: revoked");

  Register({{"KINDLING_OWNER_SECRET", "of alice"}, {"KINDLING_QUEUE", "team"}}, 4003);
  EXPECT_EQ(ApplicationView(0).record().owner(), "alice");
  const pb::LaunchExecutor launch = workers.All<pb::LaunchExecutor>().at(0);
  EXPECT_EQ(launch.SerializeAsString().find("of alice"), std::string::npos);
  EXPECT_EQ(audit.back().who.name, "alice");
}

TEST_F(OwnershipTest, AnExecutorsLastWordsAreShownOnlyToItsOwner) {
  RunAlicesDriverAndApplication();
  pb::ProcessReport report;
  *report.mutable_id() = workers.All<pb::LaunchExecutor>().at(0).id();
  report.mutable_exit()->set_cause(pb::Exit::EXITED);
  report.mutable_exit()->set_code(1);
  report.mutable_exit()->set_stderr_tail("canary");
  worker.Send(report);
  Settle();
  pb::GetApplication get;
  get.set_application_id("app-0");
  pb::WatchEvents watch;
  watch.set_cursor("0");
  const auto shows = [](const auto& reply) {
    return reply.value().SerializeAsString().contains("canary");
  };
  const rpc::RpcEndpointRef bob = client.For(Person("bob"));
  EXPECT_TRUE(shows(Ask<pb::ApplicationView>(get, client.For(Person("alice")))));
  EXPECT_FALSE(shows(Ask<pb::ApplicationView>(get, bob)));
  EXPECT_TRUE(shows(Ask<pb::ApplicationList>(pb::ListApplications())));
  EXPECT_FALSE(shows(Ask<pb::ApplicationList>(pb::ListApplications(), bob)));
  pb::Browse browse;
  browse.set_subject(pb::Browse::APPLICATIONS);
  EXPECT_TRUE(shows(Ask<pb::BrowsePage>(browse)));
  EXPECT_FALSE(shows(Ask<pb::BrowsePage>(browse, bob)));
  EXPECT_TRUE(shows(Ask<pb::EventList>(watch)));
  EXPECT_FALSE(shows(Ask<pb::EventList>(watch, bob)));
}

TEST_F(OwnershipTest, SignInLinksExpireAndMakeRoomOnlyAmongTheirOwn) {
  const auto hash = [](int number) { return fmt::format("{:012x}{:052}", number, 0); };
  const auto link = [&](int number, const std::string& token_id) {
    pb::CreateSignIn create;
    create.set_sha256(hash(number));
    return Ask<pb::Token>(create, client.For({"alice", Role::kViewer, Proof::kToken, token_id}));
  };
  const auto redeem = [&](int number) {
    pb::RedeemSignIn request;
    request.set_link_sha256(hash(number));
    request.set_session_sha256(hash(1000 + number));
    return Ask<pb::Token>(request).has_value();
  };
  ASSERT_TRUE(link(0, "quiet"));
  for (int number = 1; number <= 17; ++number) ASSERT_TRUE(link(number, "busy"));
  Restart();
  EXPECT_TRUE(redeem(0));
  EXPECT_TRUE(redeem(0));  // as when a standby repeats it
  EXPECT_FALSE(redeem(1));
  EXPECT_TRUE(redeem(2));
  world.RunFor(5min);
  EXPECT_FALSE(redeem(3));
  const Principal session{"alice", Role::kAdmin, Proof::kSession};
  EXPECT_EQ(Ask<pb::Token>(pb::CreateSignIn(), client.For(session)).error().code,
            ErrorCode::kDenied);
}

}  // namespace
}  // namespace kindling::master
