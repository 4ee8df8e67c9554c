#include "kindling/proxy/proxy.h"

#include <gtest/gtest.h>

#include <deque>
#include <set>

#include "http/caller.h"
#include "kindling/http/server.h"
#include "kindling/proxy/page_service.h"
#include "master/master_fixture.h"
#include "proxy/page_rewriter.h"

namespace kindling::proxy {
namespace {

using namespace std::chrono_literals;
using http::Answer;
using runtime::Role;

constexpr uint16_t kUiPort = 4040;
constexpr std::string_view kAsPage = "Accept: text/html,*/*\r\n";
constexpr std::string_view kChallenge = "GET /api/v1/applications HTTP/1.1\r\n";

std::string Ok(std::string_view body, std::string_view headers = {}) {
  return fmt::format("HTTP/1.1 200 OK\r\n{}Content-Length: {}\r\n\r\n{}", headers, body.size(),
                     body);
}

std::string HeaderOf(const Answer& answer, const std::string& name) {
  const size_t found = answer.head.find("\r\n" + name + ": ");
  if (found == std::string::npos) return "(absent)";
  const size_t start = found + name.size() + 4;
  return answer.head.substr(start, answer.head.find('\r', start) - start);
}

// A server that sends what the test says, and keeps what it is sent.
class ScriptedUi {
 public:
  ScriptedUi(sim::Program& program, uint16_t port) {
    const auto on_accept = [this](std::unique_ptr<runtime::Stream> accepted) {
      runtime::Stream& stream = *streams.emplace_back(std::move(accepted));
      stream.Start({.on_data = [this, &stream](std::string_view bytes) { Serve(stream, bytes); },
                    .on_closed = [this](const Error& /*cause*/) { ++closed; }});
    };
    listener_ = program.Listen({"", port}, on_accept).value();
  }

  std::string listing = Ok(R"([ { "id" : "app-0", "name" : "job" } ])");
  std::string response = Ok("page");
  bool hangs_up = false;
  std::vector<std::string> requests;  // but for the challenges
  std::deque<std::unique_ptr<runtime::Stream>> streams;
  int closed = 0;

 private:
  void Serve(runtime::Stream& stream, std::string_view bytes) {
    if (bytes.starts_with(kChallenge)) return stream.Write(listing);
    requests.emplace_back(bytes);
    stream.Write(response);
    if (hangs_up) stream.Close();
  }

  std::unique_ptr<runtime::Listener> listener_;
};

http::Response Refusal(const http::Request& /*request*/, const Error& error) {
  return {.body = error.message};
}

// The tokens "kdl_viewer" and "kdl_admin" have those roles, and any other is a submitter's.
class ProxyTest : public testing::Test {
 protected:
  ProxyTest() {
    const auto verify = [this](std::string_view token) { return PrincipalOf(token.substr(4)); };
    const auto confirm = [this](const std::string& id) -> Result<> {
      if (revoked_.contains(id)) return Fail(ErrorCode::kDenied, "revoked");
      return {};
    };
    gate_ = runtime::AccessGate::Create(sim::kDefaultUid, {})->WithTokens({verify, confirm});
    Serve(8080, {*gate_, env_.Dial(cluster_.options.address, "Master"), cluster_.options.address});
  }

  static runtime::Principal PrincipalOf(std::string_view name) {
    const Role role = runtime::ParseTokenRole(name).value_or(Role::kSubmitter);
    return {std::string(name), role, runtime::Proof::kToken, std::string(name)};
  }

  void Serve(uint16_t port, ProxyOptions options) {
    http::Site site{Routes(front_.runtime(), registry_, std::move(options)), Refusal};
    auto& server = servers_.emplace_back(front_.runtime(), http::ServerOptions{*gate_}, site);
    ASSERT_TRUE(server.Listen({"", port}));
  }

  // As alice, from the machine "peers".
  void Register(const std::string& ui_url = "http://public.example:4040") {
    pb::RegisterApplication request = cluster_.Registration(4000 + applications_++);
    request.mutable_description()->set_ui_url(ui_url);
    cluster_.Dial().For(PrincipalOf("alice")).Send(request);
    cluster_.Settle();
  }

  static std::string As(std::string_view name) {
    return fmt::format("Authorization: Bearer kdl_{}\r\n", name);
  }

  Answer Call(std::string_view start, const std::string& headers = As("alice"),
              std::string_view body = {}) {
    return http::Caller(browser_, {"master", 8080})
        .Call(start, body, "Host: localhost\r\n" + headers);
  }

  // "/ticket/SECRET/proxy/ID/"
  std::string Enter(const std::string& id = "app-0") {
    const Answer entry = Call("GET /proxy/" + id + "/", As("alice") + std::string(kAsPage));
    EXPECT_EQ(entry.status, 302) << entry.body;
    return HeaderOf(entry, "Location").substr(std::string_view("../..").size());
  }

  master::MasterFixture cluster_;
  sim::World& world_ = cluster_.world;
  sim::Program& front_ = cluster_.machine.Start("front");
  sim::Program& browser_ = cluster_.machine.Start("browser", 2000);
  sim::Program& job_ = world_.FindMachine("peers")->Start("job");
  ScriptedUi ui_{job_, kUiPort};
  std::set<std::string> revoked_;
  std::optional<runtime::AccessGate> gate_;
  metrics::Registry registry_;
  rpc::RpcEnv env_{front_.runtime()};
  std::deque<http::Server> servers_;
  int applications_ = 0;
};

TEST_F(ProxyTest, AJobSeesNoCredentialsAndSetsNoHeadersOfItsOwn) {
  Register();
  ui_.response = Ok("page",
                    "Set-Cookie: kindling_session=x\r\nContent-Security-Policy: default-src *\r\n"
                    "Clear-Site-Data: \"*\"\r\nRefresh: 0; url=/\r\nContent-Type: text/plain\r\n");
  const Answer answer = Call("GET /proxy/app-0/a%20b/?x=%0D%0A",
                             As("alice") + "Cookie: other=hush\r\nX-Forwarded-User: hush\r\n");
  EXPECT_EQ(answer.body, "page");
  EXPECT_EQ(ui_.requests, std::vector<std::string>{
                              "GET /a%20b/?x=%0D%0A HTTP/1.1\r\nHost: 10.0.0.2:4040\r\n"
                              "Origin: null\r\nSec-Fetch-Site: cross-site\r\n"
                              "X-Forwarded-Context: /proxy/app-0\r\nConnection: close\r\n\r\n"});
  for (const char* header : {"kindling_session", "default-src", "Clear-Site", "url=/"}) {
    EXPECT_FALSE(answer.Has(header)) << header;
  }
  EXPECT_TRUE(answer.Has("Content-Security-Policy: sandbox allow-scripts"));
  EXPECT_FALSE(answer.Has("allow-same-origin") || answer.Has("Access-Control"));

  for (const char* type : {"multipart/x-mixed-replace", "text/plain,multipart/mixed"}) {
    ui_.response = Ok("", fmt::format("Content-Type: {}\r\n", type));
    EXPECT_EQ(HeaderOf(Call("GET /proxy/app-0/"), "Content-Type"), "application/octet-stream");
  }
}

TEST_F(ProxyTest, OnlyThoseWhoMayReadItsLogsOpenAnApplicationsUi) {
  Register();
  for (const std::string& headers : {As("bob"), As("viewer"), std::string()}) {
    for (const std::string_view accept : {kAsPage, std::string_view()}) {
      const int status = Call("GET /proxy/app-0/", headers + std::string(accept)).status;
      EXPECT_TRUE(status == 401 || status == 403) << headers << status;
    }
  }
  EXPECT_TRUE(ui_.streams.empty());
  EXPECT_EQ(Call("GET /proxy/app-0/", As("admin")).body, "page");
}

TEST_F(ProxyTest, ATicketOpensOneApplicationUntilItExpiresOrItsTokenIsRevoked) {
  Register();
  Register();
  const std::string entry = Enter();
  const std::string from_sandbox = "Origin: null\r\nSec-Fetch-Site: cross-site\r\n";
  const Answer answer = Call("GET " + entry + "api", from_sandbox);
  EXPECT_EQ(answer.body, "page");
  EXPECT_TRUE(answer.Has("Access-Control-Allow-Origin: *") && answer.Has("sandbox"));
  EXPECT_FALSE(ui_.requests.at(0).contains(entry.substr(8, 32)));
  EXPECT_EQ(Call("OPTIONS " + entry, from_sandbox).status, 200);
  EXPECT_EQ(Call("GET " + entry.substr(0, 40) + "/proxy/app-1/", from_sandbox).status, 403);
  EXPECT_EQ(Call("GET /ticket/" + std::string(32, '0') + "/proxy/app-0/", "").status, 403);
  EXPECT_EQ(Enter(), entry);

  revoked_ = {"alice"};
  EXPECT_EQ(Call("GET " + entry, "").status, 403);
  revoked_.clear();

  // An open page goes on working, and the next one is sent through the gate again.
  world_.RunFor(16min);
  EXPECT_EQ(Call("GET " + entry, "").status, 200);
  EXPECT_EQ(HeaderOf(Call("GET " + entry + "jobs/?id=1", std::string(kAsPage)), "Location"),
            "../../../../../proxy/app-0/jobs/?id=1");
  EXPECT_NE(Enter(), entry);
  world_.RunFor(15min);
  EXPECT_EQ(Call("GET " + entry, "").status, 403);
}

TEST_F(ProxyTest, AKillNeedsATicketOrAPost) {
  Register();
  for (const char* path : {"jobs/job/kill/", "jobs/job/%6bill", "jobs/job/kill;x",
                           "jobs%2Fjob%2Fkill", "jobs/job/%256bill", "jobs/job/kill/x/.."}) {
    for (const std::string_view accept : {kAsPage, std::string_view()}) {
      const std::string start = fmt::format("GET /proxy/app-0/{}?id=0", path);
      EXPECT_GE(Call(start, As("alice") + std::string(accept)).status, 400) << path;
    }
  }
  const Answer stale = Call("GET /ticket/x/proxy/app-0/jobs/job/kill/?id=0", std::string(kAsPage));
  EXPECT_FALSE(HeaderOf(stale, "Location").contains("kill"));
  EXPECT_TRUE(ui_.streams.empty());

  EXPECT_EQ(Call("GET " + Enter() + "jobs/job/kill/?id=0", "").status, 200);
  EXPECT_EQ(Call("POST /proxy/app-0/jobs/job/kill/", As("alice"), "id=0").status, 200);
  EXPECT_TRUE(ui_.requests.at(1).ends_with("Content-Length: 4\r\n\r\nid=0"));
  EXPECT_EQ(Call("POST /proxy/app-0/x", As("alice"), http::Filler(70'000)).status, 413);

  Serve(8081, {*gate_, env_.Dial(cluster_.options.address, "Master"), {"master"}, false});
  http::Caller caller(browser_, {"master", 8081});
  EXPECT_TRUE(caller.Call("POST /proxy/app-0/stages/stage/kill", "", As("alice"))
                  .body.contains("spark.ui.killEnabled"));
  EXPECT_EQ(ui_.requests.size(), 2);
}

TEST_F(ProxyTest, AJobCannotNameAnotherMachine) {
  const ScriptedUi elsewhere(world_.AddMachine("elsewhere").Start("service"), 5000);
  const ScriptedUi beside_master(cluster_.machine.Start("service"), 5000);
  for (const char* host : {"elsewhere", "10.0.0.3", "master", "127.0.0.1", "localhost"}) {
    Register(fmt::format("http://{}:5000", host));
    const Answer answer = Call(fmt::format("GET /proxy/app-{}/", applications_ - 1));
    EXPECT_EQ(answer.status, 502);
    EXPECT_TRUE(answer.body.contains("nothing at 10.0.0.2:5000 answers")) << answer.body;
  }
  for (const char* url :
       {"https://peers:4040", "http://peers", "http://peers:4040/x", "file:///"}) {
    Register(url);
    EXPECT_EQ(Call(fmt::format("GET /proxy/app-{}/", applications_ - 1)).status, 400) << url;
  }
  EXPECT_TRUE(elsewhere.streams.empty() && beside_master.streams.empty() && ui_.streams.empty());
}

TEST_F(ProxyTest, AServerThatIsNotThisApplicationsUiGetsNoRequestOfTheCallers) {
  Register();
  std::set<std::string> refusals;
  for (const std::string& listing :
       {Ok(R"([{"id": "app-7"}])"), Ok(R"([{"id": "app-0"}, {"id": "app-7"}])"), Ok("[[]]"),
        Ok(R"({"id": "app-0"})"), Ok(std::string(200'000, '[')), std::string("SSH-2.0\r\n\r\n"),
        std::string(),
        std::string("HTTP/1.1 403 No\r\nContent-Length: 16\r\n\r\n[{\"id\":\"app-0\"}]")}) {
    ui_.listing = listing;
    const Answer answer = Call("GET /proxy/app-0/secret");
    EXPECT_EQ(answer.status, 502);
    refusals.insert(answer.body);
  }
  EXPECT_EQ(refusals.size(), 1);
  EXPECT_TRUE(ui_.requests.empty());
}

// Even one that trusts the master's address, and would pass the challenge.
TEST_F(ProxyTest, OurOwnServersRefuseWhatTheProxySends) {
  int served = 0;
  const auto list = [&](http::Exchange& call) {
    ++served;
    call.Reply({.body = R"([{"id": "app-0"}])"});
  };
  const std::vector<std::string> trusted = {sim::kNetworkBlock};
  http::Server daemon(job_.runtime(), {runtime::AccessGate::Create(0, trusted).value()},
                      {{{.method = "GET", .pattern = "/*", .handler = list}}, Refusal});
  ASSERT_TRUE(daemon.Listen({"", 8081}));
  Register("http://peers:8081");
  EXPECT_EQ(Call("GET /proxy/app-0/log").status, 502);
  EXPECT_EQ(served, 0);
  EXPECT_EQ(http::Caller(front_, {"peers", 8081}).Call("GET /log").status, 200);
}

TEST_F(ProxyTest, RedirectsStayAmongTheApplicationsPages) {
  Register();
  const auto follow = [this](std::string_view location) {
    ui_.response =
        fmt::format("HTTP/1.1 302 F\r\nLocation: {}\r\nContent-Length: 0\r\n\r\n", location);
    return HeaderOf(Call("GET /proxy/app-0/"), "Location");
  };
  for (const char* own : {"http://10.0.0.2:4040/jobs/?a=/..", "/jobs/?a=/..",
                          "https://front.example/spark/proxy/app-0/jobs/?a=/.."}) {
    EXPECT_EQ(follow(own), "../../proxy/app-0/jobs/?a=/..");
  }
  for (const char* foreign : {"http://other.example/", "//other.example/", "/../app-1/",
                              "/%2e%2E/x", "/.\t./x", "/..\\..\\api", "../x", "javascript:x"}) {
    EXPECT_EQ(follow(foreign), "(absent)") << foreign;
  }
}

TEST_F(ProxyTest, ALargeAnswerIsReadNoFasterThanTheCallerReads) {
  Register();
  constexpr size_t kSize = 6 << 20;
  ui_.response = Ok(http::Filler(kSize));
  http::Caller slow(browser_, {"master", 8080});
  slow.stream().PauseReads();
  slow.Request("GET /proxy/app-0/", {}, As("alice"));
  world_.RunFor(30s);
  EXPECT_GT(ui_.streams.at(0)->queued_bytes(), kSize - (2 << 20));
  slow.stream().ResumeReads();
  world_.RunFor(30s);
  EXPECT_EQ(slow.Next().body.size(), kSize);
}

TEST_F(ProxyTest, ABrokenAnswerIsNeverTakenForAWholeOne) {
  Register();
  ui_.response = "";
  EXPECT_EQ(Call("GET /proxy/app-0/").status, 504);
  ui_.response = "HTTP/1.1 200 OK\r\nX: " + http::Filler(40'000);
  EXPECT_TRUE(Call("GET /proxy/app-0/").body.contains("limit of 32 KiB"));
  ui_.hangs_up = true;
  for (const char* response :
       {"nonsense\r\n\r\n", "HTTP/1.1 101 Switching\r\n\r\n", "HTTP/1.1 2"}) {
    ui_.response = response;
    EXPECT_EQ(Call("GET /proxy/app-0/").status, 502) << response;
  }
  ui_.response = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort";
  const std::string entry = Enter();
  EXPECT_EQ(Call("GET " + entry, "").status, 0);
  EXPECT_TRUE(world_.Logged("Broke off") && !world_.Logged(entry.substr(8, 32)));
  ui_.response = "HTTP/1.0 200 OK\r\n\r\nto the end";
  EXPECT_EQ(Call("GET /proxy/app-0/").body, "to the end");
  ui_.response = "HTTP/1.1 304 Not Modified\r\n\r\n";
  EXPECT_FALSE(Call("GET /proxy/app-0/").Has("chunked"));
}

TEST_F(ProxyTest, OneSilentUiHoldsFewConnectionsAndOnlyWhileItsCallersWait) {
  Register();
  ui_.response = "";
  std::deque<http::Caller> waiting;
  for (int i = 0; i < 64; ++i) {
    waiting.emplace_back(browser_, HostPort{"master", 8080})
        .Request("GET /proxy/app-0/", {}, As("alice"));
  }
  world_.RunFor(1s);
  EXPECT_EQ(Call("GET /proxy/app-0/").status, 503);
  waiting.clear();
  EXPECT_TRUE(world_.RunUntil([&] { return ui_.closed == 64; }, 10s));
  ui_.response = Ok("page");
  EXPECT_EQ(Call("GET /proxy/app-0/").body, "page");
}

TEST_F(ProxyTest, AWorkersPagesComeOverItsSessionWithTheCallersRights) {
  constexpr size_t kSize = 1 << 20;
  const auto large = [](http::Exchange& call) { call.Reply({.body = http::Filler(kSize)}); };
  const auto late = [](http::Exchange& call) {
    call.Await(call.loop().After(45s, [&call] { call.Reply({.body = call.request().target}); }));
  };
  using Access = http::Route::Access;
  const auto pages = MakePageService(
      {{{.method = "GET", .pattern = "/", .handler = late, .access = Access::kViewer},
        {.method = "GET", .pattern = "/log", .handler = large, .access = Access::kSubmitter}},
       Refusal});
  cluster_.peers.SetupEndpoint("Pages", *pages);
  const rpc::RpcEndpointRef session = cluster_.Join(cluster_.Offer("worker-0", 4));

  for (int i = 0; i < 70; ++i) EXPECT_EQ(Call("GET /proxy/worker-0/log").status, 403);
  EXPECT_EQ(Call("GET /proxy/worker-0/log", As("admin")).body.size(), kSize);
  EXPECT_EQ(HeaderOf(Call("GET /proxy/worker-0"), "Location"), "../proxy/worker-0/");
  EXPECT_EQ(HeaderOf(Call("GET /proxy/worker-0/logPage/?driverId=d"), "Location"),
            "../../../logPage/?driverId=d");
  EXPECT_EQ(Call("POST /proxy/worker-0/").status, 400);
  EXPECT_EQ(Call("GET /proxy/worker-0/?a=b", As("viewer")).body, "/?a=b");
  session.Disconnect("the test says so");
  cluster_.Settle();
  EXPECT_TRUE(Call("GET /proxy/worker-0/").body.contains("not connected"));
  cluster_.peers.StopEndpoint("Pages");
  cluster_.Settle();
}

TEST(PageRewriterTest, GivesTheSamePageHoweverItIsCut) {
  const std::string filler(700, 'x');
  const std::string page =
      "<html><head><link href=\"/proxy/app-1/static/a.css\"/><script>setUIRoot('/proxy/app-1')" +
      filler +
      "<a href=\"https://front.example/spark/proxy/app-1/jobs/\"><td>/proxy/app-1/</td>"
      "<a href=\"/proxy/app-10/\"><a href=\"/x?y=/proxy/app-1/\"><head>" +
      filler;
  const std::string rest = "<link href=\"B/static/a.css\"/><script>setUIRoot('B')" + filler +
                           "<a href=\"B/jobs/\"><td>/proxy/app-1/</td>"
                           "<a href=\"/proxy/app-10/\"><a href=\"/x?y=/proxy/app-1/\"><head>" +
                           filler;
  for (size_t size = 1; size <= page.size(); size += 1 + (size / 16)) {
    PageRewriter rewriter("app-1", "R", "B");
    std::string out;
    for (size_t at = 0; at < page.size(); at += size) out += rewriter.Feed(page.substr(at, size));
    out += rewriter.Finish();
    ASSERT_TRUE(out.starts_with(R"(<html><head><script data-root="R" data-base="B">)")) << size;
    ASSERT_EQ(out.substr(out.find("</script>") + 9), rest) << size;
  }
}

}  // namespace
}  // namespace kindling::proxy
