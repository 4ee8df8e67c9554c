// The jars of a Spark installation, and the UIDs that we compute from them.

#include "kindling/sparkwire/installation.h"

#include <gtest/gtest.h>
#include <unistd.h>
#include <zip.h>

#include <cstdio>
#include <cstdlib>

#include "kindling/sparkwire/jar.h"
#include "sparkwire/captures.h"

namespace kindling::sparkwire {
namespace {

// The SPARK_HOME that scripts/setup.sh provides for a major version.
std::string SparkHome(char major) {
  const std::string command = fmt::format(
      "bash -c '. ../scripts/environment.sh && printf %s \"$KINDLING_TEST_SPARK_{}\"'", major);
  // NOLINTNEXTLINE(bugprone-command-processor): the script is the one place that knows
  const std::unique_ptr<FILE, decltype(&pclose)> output(popen(command.c_str(), "r"), pclose);
  std::string home(4096, '\0');
  home.resize(std::fread(home.data(), 1, home.size(), output.get()));
  return home;
}

TEST(InstallationTest, ComputesTheUidsThatSparkWrites) {
  for (const std::string version : {"3.5.5", "4.1.2"}) {
    const Result<pb::SparkInstallation> found = ReadInstallation(SparkHome(version[0]));
    ASSERT_TRUE(found) << found.error().message << "; run scripts/setup.sh test";
    EXPECT_EQ(found->version(), version);
    EXPECT_EQ(found->scala_version(), version == "3.5.5" ? "2.12" : "2.13");
    EXPECT_EQ(found->class_uids_size(),
              CapturedInstallation(version).class_uids_size() + std::ssize(classes::kOfQuestions));
    const auto on_the_wire = UidsOnTheWire(version);
    for (const auto& entry : found->class_uids()) {
      if (std::ranges::contains(classes::kOfQuestions, entry.name())) continue;  // in no capture
      EXPECT_EQ(entry.uid(), on_the_wire.at(entry.name())) << entry.name();
    }
  }
}

void WriteJar(const std::string& path, const std::map<std::string, std::string>& entries) {
  zip_t* jar = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, content] : entries) {
    zip_file_add(jar, name.c_str(), zip_source_buffer(jar, content.data(), content.size(), 0), 0);
  }
  ASSERT_EQ(zip_close(jar), 0);
}

TEST(JarTest, ReadsWantedEntriesAndNoticesDamage) {
  const std::string path = fmt::format("{}jar-test-{}.jar", testing::TempDir(), getpid());
  WriteJar(path, {{"a", "first"}, {"b", "second"}, {"c", "third"}});
  const std::string plain = ReadFile(path);
  const auto read = [&](const std::string& bytes, const JarEntryNames& wanted) {
    std::ofstream(path, std::ios::binary) << bytes;
    return ReadJar(path, wanted);
  };
  const JarEntries second = {{"b", "second"}};
  EXPECT_EQ(read(plain, {"b", "z"}).value(), second);
  EXPECT_EQ(read(plain, {"z"}).value(), JarEntries());
  const std::string commented = plain.substr(0, plain.size() - 2) + std::string("\2\0hi", 4);
  EXPECT_EQ(read(commented, {"b"}).value(), second);
  EXPECT_EQ(read("", {"b"}).error().message, path + " is empty");
  for (size_t i = 0; i < plain.size(); ++i) {
    std::string damaged = plain;
    damaged[i] ^= 0x41;
    const Result<JarEntries> entries = read(damaged, {"b"});
    EXPECT_TRUE(!entries || entries->empty() || *entries == second) << "byte " << i;
  }
  std::filesystem::remove(path);
}

TEST(InstallationTest, NamesWhatIsWrongWithAHome) {
  std::string home = testing::TempDir() + "spark-XXXXXX";
  ASSERT_NE(mkdtemp(home.data()), nullptr);
  const std::string jars = home + "/jars";
  const std::string core = jars + "/spark-core_2.13-9.0.0.jar";
  const auto expect_error = [&](const std::string& text) {
    EXPECT_EQ(ReadInstallation(home).error().message, "not a usable Spark installation: " + text);
  };
  expect_error(jars + ": No such file or directory");
  std::filesystem::create_directory(jars);
  expect_error(jars + " has no spark-core_*.jar");
  std::ofstream(core) << "half a download";
  expect_error(core + ": Not a zip archive");

  std::filesystem::remove(core);
  std::map<std::string, std::string> entries = {
      {"spark-version-info.properties", "version=9.0.0\r\n"}};
  WriteJar(core, entries);
  expect_error(core + " has no org/apache/spark/deploy/ApplicationDescription.class");
  entries["org/apache/spark/deploy/ApplicationDescription.class"] = "text";
  WriteJar(core, entries);
  expect_error(core + ": org.apache.spark.deploy.ApplicationDescription: not a class file");
  std::ofstream(jars + "/spark-core_2.13-9.0.1.jar") << "";
  expect_error(jars + " mixes releases: spark-core_2.13-9.0.0.jar and spark-core_2.13-9.0.1.jar");
  std::filesystem::remove_all(home);
}

}  // namespace
}  // namespace kindling::sparkwire
