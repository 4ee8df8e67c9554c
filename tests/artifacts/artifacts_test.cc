#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "artifacts/sha256.h"
#include "host/temporary_folder.h"
#include "kindling/artifacts/service.h"
#include "kindling/artifacts/stager.h"
#include "kindling/artifacts/uploader.h"
#include "kindling/artifacts/uri.h"
#include "kindling/pb/artifact.pb.h"
#include "kindling/pb/query.pb.h"
#include "platform/real_time.h"

namespace kindling::artifacts {
namespace {

using namespace std::chrono_literals;
using platform::FailsWith;
using platform::Succeeds;
using Names = std::vector<std::string>;
using Phase = UploadProgress::Phase;

constexpr const char* kSha256OfAbc =
    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

std::string Noise(size_t size) {
  runtime::Random random(size);
  std::string bytes;
  while (bytes.size() < size) bytes += random.Token() + std::string(967, '\0');
  return bytes.substr(0, size);
}

std::string HashOf(std::string_view bytes) {
  Sha256 hash;
  hash.Add(bytes);
  return hash.Hex();
}

TEST(ArtifactUriTest, CarriesAnyFileNameButNoPath) {
  const std::string prefix = fmt::format("kindling://{}/", kSha256OfAbc);
  const ArtifactUri uri{kSha256OfAbc, "a b,é#%.jar"};
  EXPECT_EQ(uri.ToString(), prefix + "a%20b%2C%C3%A9%23%25.jar");
  EXPECT_EQ(ArtifactUri::Parse(uri.ToString() + "#alias")->name, uri.name);
  for (const char* name : {"", "..", "%2E%2E", "a/b", "..%2Fb", "a%00"}) {
    EXPECT_TRUE(FailsWith(ArtifactUri::Parse(prefix + name), ErrorCode::kInvalid, "name")) << name;
  }
  EXPECT_TRUE(FailsWith(ArtifactUri::Parse("kindling://../a"), ErrorCode::kInvalid, "SHA-256"));
}

// Answers the collector, or lets the test choose when.
struct FakeMaster : rpc::RpcEndpoint {
  void ReceiveAndReply(const rpc::Message& /*request*/, const rpc::CallContext& call) override {
    ++questions;
    if (hold) {
      held = call;
    } else {
      call.Reply(in_use);
    }
  }

  pb::ArtifactsInUse in_use;
  int questions = 0;
  bool hold = false;
  std::optional<rpc::CallContext> held;
};

class ArtifactsTest : public platform::RealTimeTest {
 protected:
  void SetUp() override {
    StartMaster();
    StartWorker();
  }

  void TearDown() override { StopMaster(); }

  void StartMaster() {
    StopMaster();
    service = MakeService(loop, options).value();
    master_env.emplace(real.runtime(),
                       rpc::RpcOptions{.gate = *runtime::AccessGate::Create(geteuid(), {})});
    master_env->SetupEndpoint("Master", master);
    master_env->SetupEndpoint(kEndpointName, *service);
    ASSERT_TRUE(Succeeds(master_env->Listen(address)));
  }

  void StopMaster() {
    master_env.reset();
    service.reset();
  }

  void StartWorker() {
    stager.reset();
    stager = MakeStager(env, loop, {.cache_folder = root / "cache"}).value();
  }

  Result<Names> Upload(const Names& paths) {
    request.masters = {address};
    request.paths = paths;
    return Await<Result<Names>>([&](auto done) { return UploadFiles(env, request, done); });
  }

  std::string Put(const std::string& bytes) { return Upload({root.Write("up", bytes)}).value()[0]; }

  Result<> Stage(const std::string& uri, const std::string& name) {
    return Await<Result<>>(
        [&](auto done) { return stager->Stage({uri, root / name, address}, done); });
  }

  void Collect(Duration max_age, ByteCount wanted) {
    Await<bool>([&](auto done) { stager->Collect(max_age, wanted, [done] { done(true); }); });
  }

  Names List(const std::string& name) const { return platform::ListFolder(root / name).value(); }

  // With the same size, and whatever the file's permissions.
  void Spoil(const std::string& name) const {
    const std::string path = root / name;
    const auto modified = std::filesystem::last_write_time(path);
    chmod(path.c_str(), 0600);
    ASSERT_TRUE(platform::File::Open(path, O_WRONLY)->Write("!"));
    std::filesystem::last_write_time(path, modified + 1s);  // the clock may not have ticked yet
  }

  host::TemporaryFolder root;
  ServiceOptions options{root / "store", Mebibytes(15), 1h};
  platform::ReservedPort port;  // also while the master is down
  HostPort address{"127.0.0.1", port.number()};
  FakeMaster master;
  std::unique_ptr<Service> service;
  std::optional<rpc::RpcEnv> master_env;
  rpc::RpcEnv env{real.runtime()};
  std::unique_ptr<runtime::FileStager> stager;
  UploadRequest request;
};

TEST_F(ArtifactsTest, FilesOfEverySizeArriveWhole) {
  EXPECT_EQ(Put("abc"), fmt::format("kindling://{}/up", kSha256OfAbc));
  constexpr size_t kChunk = 256 << 10;
  for (const size_t size :
       {size_t{0}, kChunk - 1, kChunk, kChunk + 1, 16 * kChunk, 50 * kChunk + 7}) {
    const std::string bytes = Noise(size);
    ASSERT_TRUE(Succeeds(Stage(Put(bytes), "job/new/file"))) << size;
    EXPECT_TRUE(root.Read("job/new/file") == bytes) << size;
    EXPECT_EQ(List("job/new"), Names{"file"});
  }
}

TEST_F(ArtifactsTest, AnUnchangedFileIsNotSentAgainEvenAfterARestart) {
  std::vector<Phase> outcomes;
  request.on_progress = [&](const UploadProgress& progress) {
    if (progress.phase >= Phase::kStored) outcomes.push_back(progress.phase);
  };
  const Names paths = {root.Write("a.jar", "one"), root.Write("b.jar", "two")};
  const Names first = Upload(paths).value();
  StartMaster();
  root.Write("b.jar", "three");
  const Names second = Upload(paths).value();
  EXPECT_EQ(first[0], second[0]);
  EXPECT_NE(first[1], second[1]);
  EXPECT_EQ(outcomes,
            (std::vector{Phase::kStored, Phase::kStored, Phase::kUnchanged, Phase::kStored}));
}

TEST_F(ArtifactsTest, BadSourcesAreRefusedByName) {
  EXPECT_TRUE(FailsWith(Upload({root / "absent"}), ErrorCode::kNotFound, root / "absent"));
  EXPECT_TRUE(FailsWith(Upload({root.path()}), ErrorCode::kInvalid, "a folder"));
  mkfifo((root / "pipe").c_str(), 0600);
  EXPECT_TRUE(FailsWith(Upload({root / "pipe"}), ErrorCode::kInvalid, "not a regular file"));
  EXPECT_TRUE(FailsWith(Upload({root.Write("big", Noise((15 << 20) + 1))}), ErrorCode::kTooLarge,
                        "spark.kindling.artifacts.maxSize"));
  request.on_progress = [&](const UploadProgress&) { root.Write("moving", "ABC"); };
  EXPECT_TRUE(FailsWith(Upload({root.Write("moving", "abc")}), ErrorCode::kInvalid, "changed"));
  EXPECT_EQ(List("store"), Names());
}

TEST_F(ArtifactsTest, AStreamOfUnknownSizeStopsAtTheLimit) {
  const auto upload = service->store().Begin(kSha256OfAbc, std::nullopt).value();
  const auto append = [&](auto done) { upload->Append(Noise(8 << 20), done); };
  EXPECT_TRUE(Succeeds(Await<Result<>>(append)));
  EXPECT_TRUE(FailsWith(Await<Result<>>(append), ErrorCode::kTooLarge, "15 MiB"));
  EXPECT_TRUE(FailsWith(Await<Result<>>([&](auto done) { upload->Finish(done); }),
                        ErrorCode::kTooLarge, "15 MiB"));
  EXPECT_EQ(List("store"), Names());
}

TEST_F(ArtifactsTest, ChunksThatBreakTheProtocolAreRefused) {
  const rpc::RpcEndpointRef endpoint = env.Dial(address, kEndpointName);
  const auto write = [&](const std::string& sha256, int64_t size, int64_t offset) {
    pb::WriteArtifact chunk;
    chunk.set_sha256(sha256);
    chunk.set_size(size);
    chunk.set_offset(offset);
    chunk.set_data("ab");
    return Await<Result<pb::ArtifactWritten>>(
        [&](auto done) { return endpoint.Ask<pb::ArtifactWritten>(chunk, done); });
  };
  EXPECT_TRUE(FailsWith(write("../escape", 2, 0), ErrorCode::kInvalid, "not a SHA-256"));
  EXPECT_TRUE(FailsWith(write(kSha256OfAbc, -1, 0), ErrorCode::kInvalid, "do not continue"));
  EXPECT_TRUE(FailsWith(write(kSha256OfAbc, 2, 0), ErrorCode::kInvalid, "have the SHA-256"));
  EXPECT_TRUE(Succeeds(write(kSha256OfAbc, 9, 0)));
  EXPECT_TRUE(FailsWith(write(kSha256OfAbc, 9, 3), ErrorCode::kInvalid, "do not continue"));
  EXPECT_TRUE(FailsWith(write(kSha256OfAbc, 9, 2), ErrorCode::kUnavailable, "abandoned"));
  RunUntil([&] { return List("store").empty(); });
}

TEST_F(ArtifactsTest, AnAbandonedUploadLeavesNothing) {
  runtime::Handle upload;
  bool dropped = false;
  request = {.masters = {address}, .paths = {root.Write("up", Noise(12 << 20))}};
  request.on_progress = [&](const UploadProgress& progress) {
    if (progress.phase != Phase::kSending) return;
    EXPECT_EQ(List("store").size(), 1U);
    upload.Cancel();
    dropped = true;
  };
  upload = UploadFiles(env, request, [](const auto&) { ADD_FAILURE(); });
  RunUntil([&] { return dropped && List("store").empty(); });

  root.Write("store/.partial-of-a-killed-master", "half");
  StartMaster();
  EXPECT_EQ(List("store"), Names());
}

TEST_F(ArtifactsTest, AnUploadRidesOutARestartButNotAnAbsence) {
  bool stopped = false;
  int retries = 0;
  request.on_progress = [&](const UploadProgress& progress) {
    if (progress.phase == Phase::kSending && !std::exchange(stopped, true)) {
      loop.Post([&] { StopMaster(); });
    }
  };
  request.on_retry = [&](const Error&) {
    if (++retries == 3) StartMaster();
  };
  const std::string bytes = Noise(12 << 20);
  Put(bytes);
  EXPECT_EQ(retries, 3);
  EXPECT_TRUE(root.Read("store/" + HashOf(bytes)) == bytes);

  StopMaster();
  request.patience = 50ms;
  EXPECT_TRUE(FailsWith(Upload({root / "up"}), ErrorCode::kRefused, address.ToString()));
}

TEST_F(ArtifactsTest, CollectsOnlyWhatIsUnusedAndWasNotJustSubmitted) {
  options.ttl = 40ms;
  master.hold = true;
  StartMaster();
  for (const char* bytes : {"unused", "running", "racing"}) Put(bytes);
  master.in_use.add_sha256(HashOf("running"));
  RunFor(2 * options.ttl);
  RunUntil([&] { return master.held.has_value(); });
  std::exchange(master.held, {})->Fail({ErrorCode::kUnavailable, "the state is being rebuilt"});
  RunUntil([&] { return master.held.has_value(); });
  EXPECT_EQ(List("store").size(), 3U);

  // A submission passes its check after the master has listed, and the answer is slow.
  EXPECT_TRUE(Succeeds(service->store().Find(HashOf("racing"))));
  RunFor(2 * options.ttl);
  std::exchange(master.held, {})->Reply(master.in_use);
  RunUntil([&] { return !root.Has("store/" + HashOf("unused")); });
  EXPECT_TRUE(FailsWith(service->store().Find(HashOf("unused")), ErrorCode::kNotFound, "again"));
  EXPECT_TRUE(Succeeds(service->store().Find(HashOf("running"))));
  EXPECT_TRUE(Succeeds(service->store().Find(HashOf("racing"))));
}

TEST_F(ArtifactsTest, ASpoiltOrDeletedUploadIsNeverServedAndIsSentAgain) {
  const std::string uri = Put("abc");
  const std::string stored = fmt::format("store/{}", kSha256OfAbc);
  Spoil(stored);
  EXPECT_TRUE(FailsWith(Stage(uri, "job/file"), ErrorCode::kNotFound, "upload it again"));
  Put("abc");
  std::filesystem::remove(root / stored);
  Put("abc");
  EXPECT_EQ(root.Read(stored), "abc");
}

TEST_F(ArtifactsTest, AJobCannotSpoilAFileForAnother) {
  const std::string uri = Put("abc");
  ASSERT_TRUE(Succeeds(Stage(uri, "first/file")));
  Spoil("first/file");
  StopMaster();  // so the rest comes from the cache
  StartWorker();
  ASSERT_TRUE(Succeeds(Stage(uri, "second/file")));
  EXPECT_EQ(root.Read("second/file"), "abc");

  Spoil(fmt::format("cache/{}", kSha256OfAbc));
  EXPECT_TRUE(FailsWith(Stage(uri, "second/file"), ErrorCode::kUnavailable, uri));
  EXPECT_EQ(List("second"), Names());
  StartMaster();
  ASSERT_TRUE(Succeeds(Stage(uri, "third/file")));
  EXPECT_EQ(root.Read("third/file"), "abc");
}

TEST_F(ArtifactsTest, JobsShareADownloadThatOutlivesItsFirstJob) {
  const std::string bytes = Noise(12 << 20);
  const std::string uri = Put(bytes);
  int staged = 0;
  std::vector<runtime::Handle> jobs;
  for (const char* name : {"a/file", "b/file", "c/file"}) {
    jobs.push_back(stager->Stage({uri, root / name, address}, [&](const Result<>& outcome) {
      EXPECT_TRUE(Succeeds(outcome));
      ++staged;
    }));
  }
  loop.RunUntil([&] { return !List("cache").empty(); });
  jobs[0].Cancel();
  RunUntil([&] { return staged == 2 || List("cache").size() > 1; });
  EXPECT_EQ(List("cache"), Names{HashOf(bytes)});
  EXPECT_EQ(List("a"), Names());
  EXPECT_TRUE(root.Read("b/file") == bytes && root.Read("c/file") == bytes);
}

TEST_F(ArtifactsTest, AnAbandonedDownloadLeavesNothing) {
  runtime::Handle job = stager->Stage({Put(Noise(12 << 20)), root / "job/file", address},
                                      [](const auto&) { ADD_FAILURE(); });
  loop.RunUntil([&] { return !List("cache").empty(); });
  job.Cancel();
  RunUntil([&] { return List("cache").empty(); });
  EXPECT_EQ(List("job"), Names());
}

TEST_F(ArtifactsTest, TheCacheDropsTheLeastRecentlyUsedFirst) {
  for (const char* bytes : {"old", "two", "new", "old"}) ASSERT_TRUE(Stage(Put(bytes), "job/file"));
  Collect(1h, {0});
  EXPECT_EQ(List("cache").size(), 3U);
  Collect(1h, {4});
  EXPECT_EQ(List("cache"), Names{HashOf("old")});
  Collect(0s, {0});
  EXPECT_EQ(List("cache"), Names());
}

TEST_F(ArtifactsTest, CopiesALocalFileOrNamesWhatIsWrongWithIt) {
  root.Write("my é.jar", "abc");
  for (const char* scheme : {"file:", "file://"}) {
    root.Write("job/file", "from an earlier attempt");
    ASSERT_TRUE(Succeeds(Stage(scheme + root / "my%20%C3%A9.jar", "job/file")));
    EXPECT_EQ(root.Read("job/file"), "abc");
  }
  EXPECT_TRUE(FailsWith(Stage("file:" + root / "gone", "job/file"), ErrorCode::kNotFound, "gone"));
  EXPECT_TRUE(FailsWith(Stage("file:/dev/zero", "job/file"), ErrorCode::kInvalid, "not a regular"));
  EXPECT_EQ(List("job"), Names());
}

}  // namespace
}  // namespace kindling::artifacts
