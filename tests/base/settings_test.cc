#include "kindling/base/settings.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "kindling/base/log.h"
#include "kindling/base/setting_review.h"

namespace kindling {
namespace {

using namespace std::chrono_literals;

class SettingsTest : public testing::Test {
 protected:
  SettingsTest() {
    log::SetSink([this](log::Level, std::string_view line) { warnings.emplace_back(line); });
  }
  ~SettingsTest() override { log::SetSink(nullptr); }

  static std::string Refusal(const Properties& properties) {
    const Result<Settings> settings = Settings::From(properties);
    return settings ? "(accepted)" : settings.error().message;
  }

 public:
  std::vector<std::string> warnings;
};

TEST_F(SettingsTest, DefaultsAreDurableAndClosed) {
  const Settings settings = Settings::From({}).value();
  EXPECT_EQ(settings.recovery_mode, "FILESYSTEM");
  EXPECT_TRUE(settings.trusted_networks.empty());
  EXPECT_EQ(settings.worker_timeout, 60s);
  EXPECT_TRUE(warnings.empty());
}

TEST_F(SettingsTest, ValuesMeanWhatTheyPlainlySay) {
  const Settings settings =
      Settings::From({{"spark.deploy.recoverymode", "none "},
                      {"spark.worker.timeout", "90s"},
                      {"spark.deploy.spreadOut", "FALSE"},
                      {"spark.master.ui.port", ""},
                      {"spark.worker.resource.gpu.amount", "2"},
                      {"spark.worker.resource.gpu.discoveryScript", "/find"},
                      {"spark.executor.logs.rolling.strategy", "time"},
                      {"spark.executor.logs.rolling.time.interval", "hourly"}})
          .value();
  EXPECT_EQ(settings.recovery_mode, "NONE");
  EXPECT_EQ(settings.worker_timeout, 90s);
  EXPECT_FALSE(settings.spread_out_apps);
  EXPECT_FALSE(settings.master_ui_port);
  ASSERT_EQ(settings.worker_resources.size(), 1);
  EXPECT_EQ(settings.worker_resources[0].amount, 2);
  EXPECT_EQ(settings.worker_resources[0].discovery_script, "/find");
  EXPECT_EQ(settings.rolling_interval, 1h);
  EXPECT_EQ(settings.rolling_max_retained_files, -1);
  EXPECT_TRUE(warnings.empty());
}

TEST_F(SettingsTest, BadValuesAreRefusedByName) {
  EXPECT_EQ(Refusal({{"spark.deploy.defaultCores", "0"}}),
            "spark.deploy.defaultCores: '0' is not a whole number from 1 to 2147483647");
  EXPECT_EQ(
      Refusal({{"spark.deploy.recoveryMode", "CUSTOM"}}),
      "spark.deploy.recoveryMode: 'CUSTOM' is not one of FILESYSTEM, ROCKSDB, ZOOKEEPER, NONE");
  EXPECT_EQ(Refusal({{"spark.deploy.driverIdPattern", "d-%s"}}),
            "spark.deploy.driverIdPattern: 'd-%s' leaves out the number, so ids would repeat");
  EXPECT_EQ(Refusal({{"spark.worker.timeout", "5"}, {"spark.worker.Timeout", "6"}}),
            "spark.worker.timeout is set twice, in different letter case");
  EXPECT_EQ(Refusal({{"spark.worker.resource.gpu.discoveryScript", "/find"}}),
            "spark.worker.resource.gpu.amount is missing");
}

TEST_F(SettingsTest, SecurityThatCannotBeHonouredStopsTheDaemon) {
  EXPECT_TRUE(Refusal({{"spark.ui.filters", "a.B"}}).starts_with("spark.ui.filters cannot be"));
  EXPECT_EQ(Refusal({{"spark.acls.enable", "false"}}), "(accepted)");
}

TEST_F(SettingsTest, UnknownKeysOfOursGetTheNearestName) {
  ASSERT_TRUE(Settings::From({{"spark.worker.timout", "5"}, {"spark.sql.anything", "1"}}));
  EXPECT_EQ(warnings, std::vector<std::string>{"Unknown setting 'spark.worker.timout' is ignored; "
                                               "the nearest is spark.worker.timeout"});
}

TEST_F(SettingsTest, AValueThatSparkReadsOtherwiseIsPointedOut) {
  for (const auto& [key, doubtful, plain] :
       {std::tuple("spark.worker.driverTerminateTimeout", "10000", "10000ms"),
        std::tuple("spark.executor.logs.rolling.maxRetainedFiles", "0", "-1")}) {
    SCOPED_TRACE(key);
    warnings.clear();
    ASSERT_TRUE(Settings::From({{key, plain}}));
    EXPECT_EQ(ReviewSetting(key, plain).fate, SettingReview::Fate::kHonoured);
    ASSERT_TRUE(Settings::From({{key, doubtful}}));
    const SettingReview review = ReviewSetting(key, doubtful);
    EXPECT_EQ(review.fate, SettingReview::Fate::kChanged);
    EXPECT_EQ(warnings, std::vector{fmt::format("{} is {}. {}", key, doubtful, review.text)});
  }
}

TEST_F(SettingsTest, TheManualIsGeneratedFromTheRegistry) {
  constexpr const char* kPage = "../docs/configuration.md";
  if (std::getenv("KINDLING_UPDATE_DOCS") != nullptr) std::ofstream(kPage) << Settings::Reference();
  std::ostringstream page;
  page << std::ifstream(kPage).rdbuf();
  EXPECT_EQ(page.str(), Settings::Reference()) << "run this test with KINDLING_UPDATE_DOCS=1";
}

}  // namespace
}  // namespace kindling
