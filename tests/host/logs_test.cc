#include <sys/resource.h>

#include "host/local_machine_fixture.h"
#include "kindling/shim/log_segments.h"

namespace kindling::host {
namespace {

std::string Numbers(int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) text += std::to_string(i) + "\n";
  return text;
}

TEST_F(LocalMachineTest, AJobWhoseOutputIsRefusedRunsOnAndTheGapIsNoted) {
  const pid_t pid = Start(Spec(std::string(kAwaitGo) + "head -c 3000000 /dev/zero; touch ready;" +
                               "until [ -e room ]; do sleep 0.01; done; echo after; exit 5"));
  const rlimit full{10'000, RLIM_INFINITY};
  ASSERT_EQ(prlimit(ParentOf(pid), RLIMIT_FSIZE, &full, nullptr), 0);
  root.Write("work/d/go", "");
  ASSERT_TRUE(Await([&] { return root.Has("work/d/ready"); }));
  const rlimit roomy{RLIM_INFINITY, RLIM_INFINITY};
  ASSERT_EQ(prlimit(ParentOf(pid), RLIMIT_FSIZE, &roomy, nullptr), 0);
  root.Write("work/d/room", "");
  EXPECT_EQ(AwaitExit().code, 5);
  const std::string log = root.Read("work/d/stdout");
  const size_t note = log.find("[kindling: ");
  ASSERT_NE(note, std::string::npos);
  EXPECT_EQ(std::ranges::count(log, '\0') + std::stol(log.substr(note + 11, 12)), 3'000'000);
  EXPECT_TRUE(log.ends_with("after\n"));
}

class RotationTest : public LocalMachineTest, public testing::WithParamInterface<bool> {};

TEST_P(RotationTest, AFollowerGetsEveryByteAcrossRotationsAndAttempts) {
  options.settings.rolling_max_size = Kibibytes(8);
  options.settings.rolling_max_retained_files = -1;
  options.settings.rolling_compression = GetParam();
  RunToEnd(Spec("seq 5000"));
  Start(Spec("for i in $(seq 0 44); do seq $((5001 + i * 1000)) $((6000 + i * 1000)); done",
             Driver("d", 2)));
  const std::string expected = Numbers(50'000);
  std::string followed;
  EXPECT_TRUE(Await([&] {
    const runtime::LogSlice slice = ReadLog(followed.size(), 30'000).value();
    EXPECT_EQ(slice.offset, followed.size());
    followed += slice.data;
    return followed.size() >= expected.size();
  }));
  EXPECT_TRUE(followed == expected);
  AwaitExit(Driver("d", 2));
  const auto segments = shim::ListLogSegments(root / "work/d", "stdout");
  ASSERT_GT(segments.size(), 30);
  EXPECT_EQ(segments.back().compressed(), GetParam());
  for (const auto& segment : segments) EXPECT_LE(segment.end - segment.start, 8192);
  EXPECT_TRUE(ReadLog(std::nullopt, 20'000).value().data ==
              expected.substr(expected.size() - 20'000));
}

TEST_P(RotationTest, OffsetsHoldWhenOldFilesAreDropped) {
  options.settings.rolling_max_size = Kibibytes(8);
  options.settings.rolling_compression = GetParam();
  const std::string expected = Numbers(50'000);
  for (const size_t retained : {0, 2}) {
    options.settings.rolling_max_retained_files = static_cast<int64_t>(retained);
    Open();
    const ProcessKey key = Driver(fmt::format("keeps{}", retained));
    RunToEnd(Spec("seq 50000", key));
    const runtime::LogSlice slice = ReadLog(0, 1 << 20, key).value();
    EXPECT_EQ(slice.size, expected.size());
    EXPECT_TRUE(slice.data == expected.substr(slice.offset));
    EXPECT_GT(slice.data.size(), retained * 8000);
    EXPECT_LE(slice.data.size(), (retained + 1) * 8192);
    EXPECT_EQ(ReadLog(1 << 30, 10, key).value().offset, expected.size());
  }
}

INSTANTIATE_TEST_SUITE_P(PlainAndCompressed, RotationTest, testing::Bool());

TEST_F(LocalMachineTest, RotatesByTime) {
  options.settings.rolling_strategy = "time";
  options.settings.rolling_interval = 1s;
  // The shim notes the time after a write, so only its next write shows that it has done so.
  RunToEnd(
      Spec("echo one; until [ -s stdout ]; do sleep 0.01; done;"
           "echo next >&2; until grep -qs next stderr; do sleep 0.01; done;"
           "sleep 1.2; echo two"));
  EXPECT_EQ(root.Read("work/d/stdout"), "two\n");
  EXPECT_EQ(ReadLog(0, 100).value().data, "one\ntwo\n");
}

TEST_F(LocalMachineTest, ReadsNoLogThroughALinkOrOfAnUnknownProcess) {
  root.Write("private", "secret");
  RunToEnd(Spec("ln -sf ../../private stdout"));
  EXPECT_FALSE(ReadLog(0, 100));
  EXPECT_EQ(ReadLog(0, 100, Driver("unknown")).error().code, ErrorCode::kNotFound);
}

TEST_F(LocalMachineTest, ALinkOrFifoLeftInALogsPlaceNeitherLeadsAwayNorHoldsUpTheNextAttempt) {
  root.Write("private", "secret");
  RunToEnd(Spec("rm stdout stderr; ln -s ../../private stdout; mkfifo stderr given"));
  auto spec = Spec("cat given", Driver("d", 2));
  spec.files["given"] = "text";
  EXPECT_EQ(RunToEnd(spec).code, 0);
  EXPECT_EQ(ReadLog(0, 100).value().data, "text");
  EXPECT_EQ(root.Read("private"), "secret");
}

}  // namespace
}  // namespace kindling::host
