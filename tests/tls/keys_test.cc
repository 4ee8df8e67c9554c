#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "host/temporary_folder.h"
#include "kindling/base/text.h"
#include "kindling/keys/key_file.h"
#include "kindling/keys/rotation.h"
#include "kindling/tls/authority.h"
#include "platform/real_time.h"

namespace kindling::keys {
namespace {

using platform::FailsWith;

Keys Put(const std::string& folder, const Keys& keys) {
  return ChangeKeys(folder, [&](const Keys&) { return keys; }).value();
}

mode_t ModeOf(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return status.st_mode & ACCESSPERMS;
}

// Clusters have these files, and their clients this value.
TEST(KeyFile, TheFirstFormatGivesTheSameAuthorityForEver) {
  const Keys keys = ParseKeys(
                        "kindling-keys 1\ncluster 0123456789ab\nrevision 1\nstaged false\n"
                        "cluster-key 00112233\njob-secret 44556677\nchecksum 408a6671db90\n")
                        .value();
  EXPECT_EQ(keys.job_secrets, std::vector<std::string>{"44556677"});
  EXPECT_EQ(tls::AuthorityPin(keys.cluster_keys.at(0)).value(),
            "p256:BDmB3ouVWxOnnuyQNfI/"
            "2nbeeJZga19jNnyyUsw2MsBI+9iii2P5ogTEjShhPOFAe75IjZdAOSXxpqLrOcqa1aw=");
}

TEST(KeyFile, SurvivesAnEditorButNoChangeOfAValue) {
  const Keys keys = Promote(Stage(NewKeys().value()).value(), "bGluaw==").value();
  const std::string text = FormatKeys(keys);
  EXPECT_EQ(ParseKeys("\xEF\xBB\xBF " + Join(SplitList(text, '\n'), " \r\n\r\n")).value(), keys);
  EXPECT_EQ(ParseKeys(Join(SplitList(text, '\n'), "\r")).value(), keys);
  for (size_t index = 0; index + 1 < text.size(); ++index) {
    EXPECT_FALSE(ParseKeys(text.substr(0, index))) << index;
    std::string changed = text;
    changed[index] = changed[index] == '7' ? '8' : '7';
    EXPECT_EQ(ParseKeys(changed).value_or(keys), keys) << index;
  }
  EXPECT_TRUE(FailsWith(ParseKeys("kindling-keys 2\n"), ErrorCode::kDamaged, "later release"));
  EXPECT_TRUE(FailsWith(ParseKeys(std::string(70000, ' ')), ErrorCode::kDamaged, "64 KiB"));
}

TEST(KeyFile, IsPrivateAndRefusedIfItIsNot) {
  const host::TemporaryFolder root;
  const Keys keys = Put(root / "new/keys", NewKeys().value());
  EXPECT_NE(keys.cluster_keys, keys.job_secrets);
  EXPECT_EQ(ModeOf(root / "new/keys"), 0700U);
  EXPECT_EQ(ModeOf(root / "new/keys/keys"), 0600U);
  chmod((root / "new/keys/keys").c_str(), 0604);
  EXPECT_TRUE(FailsWith(Keyring::Open(root / "new/keys"), ErrorCode::kInvalid, "chmod 600"));
}

TEST(KeyFile, AnotherClustersKeysAreKeptWhenReplaced) {
  const host::TemporaryFolder root;
  const Keys first = Put(root.path(), NewKeys().value());
  Put(root.path(), NewKeys().value());
  EXPECT_EQ(ParseKeys(root.Read("keys." + first.cluster)).value(), first);
}

TEST(KeyFile, TheLockBelongsToTheFoldersOwnerWhoeverMakesIt) {
  const host::TemporaryFolder root;
  const uid_t owner = geteuid() == 0 ? 4321 : geteuid();
  ASSERT_EQ(chown(root.path().c_str(), owner, getegid()), 0);
  Put(root.path(), NewKeys().value());
  struct stat lock{};
  ASSERT_EQ(stat((root / "lock").c_str(), &lock), 0);
  EXPECT_EQ(lock.st_uid, owner);
}

TEST(Keyring, FollowsTheFolderButNeverToNothing) {
  const host::TemporaryFolder root;
  const auto keyring = Keyring::Open(root.path()).value();
  EXPECT_EQ(keyring->Current(), Keys());
  const Keys keys = Put(root.path(), NewKeys().value());
  EXPECT_EQ(keyring->Current(), keys);
  EXPECT_EQ(Keyring::Open(root.path(), "mine").value()->Current().job_secrets,
            std::vector<std::string>{"mine"});
  root.Write("keys", "rubbish", 0600);
  EXPECT_EQ(keyring->Current(), keys);
  unlink((root / "keys").c_str());
  EXPECT_EQ(keyring->Current(), keys);
}

TEST(Rotation, HostsOneStepApartAcceptWhatTheOtherUses) {
  std::vector<Keys> steps = {NewKeys().value()};
  steps.push_back(Stage(steps.back()).value());
  EXPECT_EQ(Stage(steps.back()).value(), steps.back());
  steps.push_back(Promote(steps.back(), "link").value());
  steps.push_back(Retire(steps.back()));
  for (size_t index = 0; index + 1 < steps.size(); ++index) {
    const Keys& behind = steps[index];
    const Keys& ahead = steps[index + 1];
    for (const auto list : {&Keys::cluster_keys, &Keys::job_secrets}) {
      EXPECT_EQ(std::ranges::count(behind.*list, (ahead.*list).front()), 1);
      EXPECT_EQ(std::ranges::count(ahead.*list, (behind.*list).front()), 1);
      EXPECT_EQ(std::ranges::count(steps.back().*list, (steps.front().*list).front()), 0);
    }
    EXPECT_EQ(Adopt(behind, ahead).value(), ahead);
    EXPECT_TRUE(FailsWith(Adopt(ahead, behind), ErrorCode::kInvalid, "revision"));
  }
  EXPECT_TRUE(FailsWith(Adopt(steps[1], Stage(steps[0]).value()), ErrorCode::kInvalid, "apart"));
  EXPECT_TRUE(FailsWith(Adopt(steps[0], NewKeys().value()), ErrorCode::kInUse, "cluster"));
  EXPECT_TRUE(FailsWith(Promote(steps[0], "link"), ErrorCode::kInvalid, "staged"));
}

}  // namespace
}  // namespace kindling::keys
