#include <gtest/gtest.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "http/caller.h"
#include "kindling/http/server.h"
#include "kindling/monitoring/history.h"
#include "kindling/monitoring/vitals.h"
#include "master/master_fixture.h"
#include "monitoring/spark_gauges.h"
#include "monitoring/usage_series.h"

namespace kindling::monitoring {
namespace {

using namespace std::chrono_literals;
using master::MasterFixture;

constexpr int64_t kStartMs = 1'800'000'000'000;  // on the hour

// -1 if the series is absent.
double ValueOf(const metrics::Registry& registry, const std::string& series) {
  const std::string text = registry.Render();
  const size_t found = text.find("\n" + series + " ");
  return found == std::string::npos ? -1 : std::stod(text.substr(found + series.size() + 2));
}

std::string At(const std::string& document, std::string_view pointer) {
  return boost::json::serialize(boost::json::parse(document).at_pointer(pointer));
}

size_t SizeAt(const std::string& document, std::string_view pointer) {
  return boost::json::parse(document).at_pointer(pointer).as_array().size();
}

pb::Usage Sample(Duration time, double cores, const std::map<std::string, double>& users = {}) {
  pb::Usage usage;
  usage.set_time_ms(kStartMs + ToMillis(time));
  usage.mutable_used()->set_cores(cores);
  for (const auto& [name, held] : users) {
    pb::Usage::Share& share = *usage.add_users();
    share.set_name(name);
    share.mutable_held()->set_cores(held);
  }
  return usage;
}

TEST(RegistryTest, WritesEachFamilyOnceWithCumulativeBucketsAndEscapedLabels) {
  metrics::Registry registry;
  registry.AddCounter({"kindling_a_total", "A."}, {{"name", "q\"\\"}}).Add(2);
  registry.AddCounter({"kindling_a_total", "A."}, {{"name", "q\"\\"}}).Add(12'345'678'901);
  runtime::Handle gauges = registry.OnScrape([](metrics::Scrape& scrape) {
    scrape.AddGauge({"kindling_b", "B."}, 0.5, {{"x", "1"}, {"y", "2"}});
    scrape.AddGauge({"kindling_c", "C."}, 1);
    scrape.AddGauge({"kindling_b", "B."}, 3, {{"x", "3"}, {"y", "4"}});
  });
  EXPECT_EQ(registry.Render(), R"(# HELP kindling_a_total A.
# TYPE kindling_a_total counter
kindling_a_total{name="q\"\\"} 12345678903
# HELP kindling_b B.
# TYPE kindling_b gauge
kindling_b{x="1",y="2"} 0.5
kindling_b{x="3",y="4"} 3
# HELP kindling_c C.
# TYPE kindling_c gauge
kindling_c 1
)");
  gauges.Cancel();
  EXPECT_EQ(ValueOf(registry, "kindling_c"), -1);

  auto& times = registry.AddHistogram({"t", "T."}, metrics::Histogram::Range::kShort);
  for (const Duration time : {-1000ms, 250ms, 251ms, 60'000ms}) times.Observe(time);
  EXPECT_EQ(ValueOf(registry, R"(t_bucket{le="0.0001"})"), 1);
  EXPECT_EQ(ValueOf(registry, R"(t_bucket{le="0.25"})"), 2);
  EXPECT_EQ(ValueOf(registry, R"(t_bucket{le="10"})"), 3);
  EXPECT_EQ(ValueOf(registry, R"(t_bucket{le="+Inf"})"), 4);
  EXPECT_EQ(ValueOf(registry, "t_count"), 4);
  EXPECT_DOUBLE_EQ(ValueOf(registry, "t_sum"), 60.501);
}

TEST(VitalsTest, AStalledLoopShowsAsLag) {
  sim::World world;
  sim::Program& program = world.AddMachine("alpha").Start("daemon");
  metrics::Registry registry;
  const Vitals vitals(program, registry);
  world.RunFor(1s);
  program.Pause();
  world.RunFor(3s);
  program.Resume();
  world.RunFor(1s);
  EXPECT_NEAR(ValueOf(registry, "kindling_loop_lag_seconds_sum"), 2.875, 0.13);
}

TEST(MasterMetricsTest, FollowADriverFromItsWaitToItsFailure) {
  MasterFixture cluster;
  const auto value = [&](const char* series) { return ValueOf(*cluster.options.metrics, series); };
  ASSERT_TRUE(cluster.Ask<pb::SubmitDriverResponse>(cluster.Submission()));
  cluster.world.RunFor(20s);
  EXPECT_EQ(value(R"(kindling_waiting{kind="driver"})"), 1);
  EXPECT_EQ(value("kindling_wanted_cores"), 1);
  EXPECT_NEAR(value(R"(kindling_longest_wait_seconds{kind="driver"})"), 20, 0.1);

  pb::RegisterWorker offer = cluster.Offer("worker", 4);
  const rpc::RpcEndpointRef session = cluster.Join(offer);
  cluster.world.RunFor(2s);
  pb::ProcessReport report;
  *report.mutable_id() = cluster.workers.All<pb::LaunchDriver>().at(0).id();
  report.set_pid(100);
  session.Send(report);
  cluster.Settle();
  EXPECT_NEAR(value(R"(kindling_waiting_time_seconds_sum{kind="driver"})"), 20, 0.1);
  EXPECT_NEAR(value(R"(kindling_launch_latency_seconds_sum{kind="driver"})"), 2, 0.1);
  EXPECT_EQ(value(R"(kindling_longest_wait_seconds{kind="driver"})"), 0);
  EXPECT_EQ(value("kindling_used_cores"), 1);
  EXPECT_EQ(value(R"(kindling_queue_used_cores{queue="default"})"), 1);
  EXPECT_GT(value("kindling_commit_latency_seconds_count"), 0);

  // The next term is told again that it runs, which is no launch.
  cluster.program->Crash();
  EXPECT_EQ(value("kindling_cores"), -1);
  cluster.Start();
  *offer.add_processes() = report;
  const rpc::RpcEndpointRef again = cluster.Join(offer);
  report.mutable_exit()->set_cause(pb::Exit::EXITED);
  report.mutable_exit()->set_code(137);
  report.mutable_exit()->set_out_of_memory(true);
  for (int repeat = 0; repeat < 2; ++repeat) again.Send(report);
  cluster.Settle();
  EXPECT_EQ(value(R"(kindling_launch_latency_seconds_count{kind="driver"})"), 1);
  EXPECT_EQ(value(R"(kindling_exits_total{kind="driver",outcome="out_of_memory"})"), 1);
  EXPECT_EQ(value(R"(kindling_completions_total{kind="driver",state="failed"})"), 1);
  EXPECT_EQ(value(R"(kindling_submissions_total{kind="driver"})"), 1);
  EXPECT_EQ(value("kindling_terms_total"), 2);
}

TEST(MasterMetricsTest, TheNumberOfSeriesDoesNotGrowWithWorkersJobsOrUsers) {
  MasterFixture cluster;
  auto grow = [&, size = 0](int wanted) mutable {
    for (; size < wanted; ++size) {
      pb::RegisterWorker offer = cluster.Offer(fmt::format("worker-{}", size), 1);
      pb::ResourceAddresses& resource = *offer.mutable_capacity()->add_resources();
      resource.set_name(fmt::format("device{}", size));
      resource.add_addresses("0");
      cluster.Join(offer);
      pb::RegisterApplication registration = cluster.Registration(4000 + size);
      registration.mutable_description()->set_user(fmt::format("user-{}", size));
      cluster.Dial().Send(registration);
    }
    cluster.world.RunFor(1s);
    return std::ranges::count(cluster.options.metrics->Render(), '\n');
  };
  const auto lines = grow(20);
  EXPECT_EQ(grow(40), lines);
  EXPECT_EQ(ValueOf(*cluster.options.metrics, R"(kindling_workers{state="alive"})"), 40);
}

TEST(HistoryTest, SamplesTheLeaderAndInventsNothingWhileThereIsNone) {
  MasterFixture cluster;
  cluster.Join(cluster.Offer("worker", 4));
  pb::RegisterApplication registration = cluster.Registration(4000);
  registration.mutable_description()->set_user("<alice>");
  cluster.Dial().Send(registration);
  cluster.Settle();

  sim::Program& program = cluster.machine.Start("recorder");
  History history(program, cluster.client, "");
  http::Server server(
      program.runtime(), {runtime::AccessGate::Create(sim::kDefaultUid, {}).value()},
      {{history.route()},
       [](const auto&, const Error& error) { return http::Response{.body = error.message}; }});
  ASSERT_TRUE(server.Listen({"", 8080}));
  cluster.world.RunFor(29s);
  http::Caller caller(program, {"master", 8080});
  const std::string document = caller.Call("GET /api/v1/history").body;
  EXPECT_EQ(At(document, "/cores_used"), "[4,4,4,4,4,4]");
  EXPECT_EQ(At(document, "/users/0/name"), R"("<alice>")");
  EXPECT_EQ(At(document, "/queues/0/memory_mib/5"), "512");
  EXPECT_EQ(caller.Call("GET /api/v1/history?span=25h").body,
            "span: 25 h is not from 60 s to 24 h");

  cluster.program->Crash();
  cluster.world.RunFor(20s);
  EXPECT_EQ(caller.Call("GET /api/v1/history?span=2m").body, document);
}

TEST(UsageSeriesTest, StepsAreMeansAndThoseWithoutASampleAreNull) {
  UsageSeries series;
  EXPECT_EQ(At(series.ToJson(1h, kStartMs), "/cores_used"), "[]");
  for (const int second : {0, 5, 20}) series.Add(Sample(second * 1s, second));
  EXPECT_EQ(At(series.ToJson(24h, kStartMs + 21'000), "/cores_used"), "[0,5,null,null,20]");

  series.Add(Sample(2h, 1));
  const std::string day = series.ToJson(24h, kStartMs + ToMillis(2h));
  EXPECT_EQ(At(day, "/step_ms"), "60000");
  EXPECT_TRUE(day.contains(R"("cores_used":[8.33,null,)")) << day;
  EXPECT_EQ(At(day, "/cores_used/120"), "1");

  series.Add(Sample(1min, 7));  // the clock was set back
  EXPECT_EQ(At(series.ToJson(24h, kStartMs + ToMillis(3h)), "/cores_used/1"), "7");
  EXPECT_EQ(SizeAt(series.ToJson(24h, kStartMs + ToMillis(3h)), "/time_ms"), 2);
}

TEST(UsageSeriesTest, StaysSmallOverDaysOfEverNewUsersAndLosesNoneOfTheirCores) {
  UsageSeries series;
  Duration now{};
  for (int sample = 0; now < 30h; ++sample, now += 10min) {
    std::map<std::string, double> users = {{"steady", 50}};
    for (int i = 0; i < 20; ++i) users[fmt::format("{}-{}{}", sample, i, http::Filler(300))] = 1;
    series.Add(Sample(now, 70, users));
  }
  EXPECT_LT(series.Serialize().size(), 151 * 1000);  // 145 minutes and 6 samples
  for (const Duration span : {Duration(1h), Duration(7h), Duration(24h)}) {
    const boost::json::value document =
        boost::json::parse(series.ToJson(span, kStartMs + ToMillis(now)));
    EXPECT_LE(document.at("time_ms").as_array().size(), 301);
    const boost::json::array& users = document.at("users").as_array();
    ASSERT_EQ(users.size(), 9);
    EXPECT_EQ(users.front().at("name"), "steady");
    EXPECT_TRUE(users.back().at("name").is_null());
    double cores = 0;
    for (const auto& user : users) cores += user.at("cores").as_array().back().to_number<double>();
    EXPECT_EQ(cores, 70);
  }
}

TEST(UsageSeriesTest, ReadsWhatItStoredAndRefusesTheRest) {
  UsageSeries series;
  for (const int second : {0, 5, 70}) series.Add(Sample(second * 1s, second, {{"alice", 2}}));
  const std::string stored = series.Serialize();
  const int64_t now_ms = kStartMs + 71'000;
  EXPECT_EQ(UsageSeries::Parse(stored).value().ToJson(1h, now_ms), series.ToJson(1h, now_ms));
  for (const std::string& bad :
       {std::string(), stored.substr(0, stored.size() - 1), stored + stored, stored + "\x08\x02"}) {
    EXPECT_FALSE(UsageSeries::Parse(bad));
  }
}

TEST(SparkGaugesTest, AnyApplicationNameGivesValidAndDistinctSeries) {
  pb::ApplicationGauges applications;
  for (const char* name : {"é \"x\"\n", "e.-x--", "_..x.."}) {
    pb::ApplicationGauges::Entry& entry = *applications.add_entries();
    entry.set_name(name);
    entry.set_start_time_ms(7);
  }
  const std::string text = AsSparkPrometheus(GaugesOf(applications));
  EXPECT_TRUE(text.starts_with("metrics_application____x___7_cores_Number{type=\"gauges\"} 0\n"));
  EXPECT_EQ(std::ranges::count(text, '\n'), 8);
  EXPECT_EQ(At(AsSparkJson(GaugesOf(applications)), "/gauges/application.é \"x\"\n.7.status/value"),
            R"("WAITING")");
}

}  // namespace
}  // namespace kindling::monitoring
