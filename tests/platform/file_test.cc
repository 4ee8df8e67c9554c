#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <array>

#include "host/temporary_folder.h"
#include "kindling/platform/file_replacement.h"
#include "kindling/platform/file_stamp.h"

namespace kindling::platform {
namespace {

TEST(FileReplacementTest, ADraftThatACrashLeftIsWrittenOver) {
  const host::TemporaryFolder folder;
  const std::string path = folder.Write("file", "old");
  ASSERT_TRUE(ReplaceUnsynced(path, "new", folder.Write("draft", "longer than the new")));
  EXPECT_EQ(folder.Read("file"), "new");
  EXPECT_FALSE(folder.Has("draft"));
}

TEST(FileReplacementTest, AFailureNamesTheDraftAndKeepsTheFile) {
  const host::TemporaryFolder folder;
  const Result<> outcome = ReplaceUnsynced(folder.Write("file", "old"), "new", folder / "no/draft");
  ASSERT_FALSE(outcome);
  EXPECT_NE(outcome.error().message.find("no/draft"), std::string::npos);
  EXPECT_EQ(folder.Read("file"), "old");
}

TEST(FileStampTest, HasTheFormThatSealsStore) {
  const host::TemporaryFolder folder;
  EXPECT_EQ(ChangeStampOf(folder / "file"), "");
  const std::string path = folder.Write("file", "bytes");
  const std::array<timespec, 2> long_ago{};
  ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), long_ago.data(), 0), 0);
  struct stat status{};
  ASSERT_EQ(stat(path.c_str(), &status), 0);
  EXPECT_EQ(ChangeStampOf(path), fmt::format("{}-5-{}.{}", status.st_ino, status.st_ctim.tv_sec,
                                             status.st_ctim.tv_nsec));
}

}  // namespace
}  // namespace kindling::platform
