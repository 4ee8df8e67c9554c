// Requests against real files, with no socket between.
#include "shuffle/session.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <random>

#include "kindling/base/text.h"
#include "shuffle/executor_folder.h"

namespace kindling::shuffle {
namespace {

testing::AssertionResult Fails(const Answer& answer, std::string_view text) {
  if (answer.failed && answer.body.contains(text)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << (answer.failed ? "" : "success: ") << Quoted(answer.body);
}

class SessionTest : public testing::Test {
 protected:
  SessionTest() {
    log::SetLevel(log::Level::kOff);
    KINDLING_CHECK(platform::CreateFolders(root / executor.folder));
    Restart();
    KINDLING_CHECK(store->registry.Grant("app", {root / "given"}));
    KINDLING_CHECK(!Ask(executor.Registration("app", "0")).failed);
  }

  void Restart(BlockCache::Limits limits = {.index_bytes = 1 << 20, .open_files = 100}) {
    store.emplace(root / "registry", limits);
    KINDLING_CHECK(store->registry.Open());
    session.emplace(*store, std::nullopt);
  }

  Result<std::string> Exchange(std::string_view bytes) {
    session->Feed(bytes);
    std::string answers;
    for (bool more = true; more;) {
      Output output;
      KINDLING_ASSIGN(more, session->Step(output));
      if (output.file.length > 0) {
        KINDLING_TRY(output.Absorb(output.file.length));
      }
      answers += output.bytes;
    }
    return answers;
  }

  Answer Ask(const std::string& request) {
    const std::string bytes = Exchange(request).value();
    javaser::DataInput input(bytes);
    Answer answer = TakeAnswer(input);
    EXPECT_TRUE(IsSpent(input));
    return answer;
  }

  Answer Fetch(const std::string& block, const std::string& from = "0") {
    const Answer handle = Ask(Rpc(0, "app", from, Strings{block}));
    return handle.failed ? handle : Ask(Chunk(StreamOf(handle), 0));
  }

  Answer Register(const std::string& folder) {
    return Ask(Rpc(2, "app", "1", Strings{folder}, 64, "sort"));
  }

  host::TemporaryFolder root;
  ExecutorFolder executor{root, "given/blockmgr"};
  std::optional<Store> store;
  std::optional<Session> session;
};

class CaptureTest : public SessionTest, public testing::WithParamInterface<const char*> {
 protected:
  // With this test's folder in the place of the recorded one.
  std::string Decode(const std::string& hex) const {
    std::string bytes;
    for (size_t i = 0; i < hex.size(); i += 2) {
      bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
    }
    const std::string recorded = "/tmp/kindling-test-XXXXXX";
    for (size_t at = 0; (at = bytes.find(recorded, at)) != std::string::npos; ++at) {
      bytes.replace(at, recorded.size(), root.path());
    }
    return bytes;
  }

  // Streams have other numbers here, so a fetch is made anew, and only its block is compared.
  void Replay(const std::string& request, const std::string& recorded) {
    javaser::DataInput input(recorded);
    const Answer stock = TakeAnswer(input);
    RequestDecoder decoder;
    decoder.Feed(request);
    const Request parsed = decoder.Next().value().value();
    if (parsed.kind == Request::Kind::kCall) return ReplayCall(request, parsed, recorded, stock);
    if (stock.failed) return;  // the merged chunk, whose stream was refused
    std::string header;
    PutBlockHeader(header, parsed, std::ssize(stock.body));
    EXPECT_EQ(header + stock.body, recorded);
    const auto fetch = parsed.kind == Request::Kind::kChunk ? Chunk : Streamed;
    const auto chunk = static_cast<int32_t>(parsed.chunk);
    EXPECT_EQ(fetch(parsed.id, chunk), request);
    EXPECT_EQ(Ask(fetch(streams.at(parsed.id), chunk)).body, stock.body);
    ++seen[parsed.kind == Request::Kind::kChunk ? "chunk" : "stream"];
  }

  void ReplayCall(const std::string& request, const Request& parsed, const std::string& recorded,
                  const Answer& stock) {
    const int type = static_cast<uint8_t>(parsed.body.front());
    ++seen[std::to_string(type)];
    if (type == 2) {
      const std::string application = ApplicationOf(DecodeCall(parsed.body).value());
      ASSERT_TRUE(store->registry.Grant(application, {root / "a", root / "b"}));
    }
    if (type == 15) {
      EXPECT_TRUE(Fails(Ask(request), "works only on YARN"));
    } else if (type == 0 || type == 9) {
      const Answer handle = Ask(request);
      ASSERT_FALSE(handle.failed) << handle.body;
      EXPECT_EQ(handle.body.substr(9), stock.body.substr(9));
      streams[StreamOf(stock)] = StreamOf(handle);
    } else {
      EXPECT_EQ(Exchange(request).value(), recorded) << type;
    }
  }

  std::map<uint64_t, uint64_t> streams;
  std::map<std::string, int> seen;
};

TEST_P(CaptureTest, EveryRequestOfARealJobGetsStockSparksAnswer) {
  const std::string path = fmt::format("data/shuffle/{}.txt", GetParam());
  for (const std::string& line : SplitList(host::ReadWholeFile(path).value(), '\n')) {
    const Strings words = SplitList(line, ' ');
    if (words[0] == "file") root.Write(words[1], Decode(words[2]));
    if (words[0] == "exchange") Replay(Decode(words[1]), Decode(words[2]));
  }
  for (const char* kind : {"0", "2", "7", "9", "10", "15", "16", "chunk", "stream"}) {
    EXPECT_GT(seen[kind], 0) << kind;
  }
  EXPECT_EQ(store->totals.removed_files.value(), 5);
}

INSTANTIATE_TEST_SUITE_P(Releases, CaptureTest, testing::Values("3.5.5", "4.1.2"));

TEST_F(SessionTest, RandomFetchesGiveTheRightBytesThroughAnyCacheAndAnyCuts) {
  std::mt19937 random(7);
  std::vector<Strings> outputs(12, Strings(6));
  for (int map = 0; map < std::ssize(outputs); ++map) {
    for (std::string& block : outputs[map]) {
      block.assign(random() % 3 == 0 ? random() % 40'000 : random() % 3,
                   static_cast<char>(random()));
    }
    executor.WriteOutput(map, outputs[map]);
  }
  for (const BlockCache::Limits limits : {BlockCache::Limits{0, 0}, {1500, 2}, {1 << 20, 100}}) {
    Restart(limits);
    for (uint64_t stream = 1; stream <= 150; ++stream) {
      const auto map = static_cast<int64_t>(random() % outputs.size());
      const auto first = static_cast<int32_t>(random() % 6);
      const auto end = first + 1 + static_cast<int32_t>(random() % (6 - first));
      const std::string requests =
          Rpc(9, "app", "0", 0, std::vector{map}, 1, std::vector{first, end}, true) +
          (random() % 2 == 0 ? Chunk : Streamed)(stream, 0);
      const size_t cut = random() % requests.size();
      std::string answers = Exchange(requests.substr(0, cut)).value();
      answers += Exchange(requests.substr(cut)).value();
      javaser::DataInput input(answers);
      EXPECT_EQ(StreamOf(TakeAnswer(input)), stream);
      const Strings& blocks = outputs[map];
      ASSERT_EQ(TakeAnswer(input).body, Join({blocks.begin() + first, blocks.begin() + end}, ""));
      EXPECT_LE(store->cache.usage().index_bytes, limits.index_bytes);
      EXPECT_LE(store->cache.usage().open_files, limits.open_files);
      if (random() % 20 == 0) store->cache.Age(1);
    }
  }
}

TEST_F(SessionTest, AnIndexIsReadOnceUntilItsOutputIsWrittenAgainOrGoesUnused) {
  executor.WriteOutput(0, {"one", "two"});
  EXPECT_EQ(Fetch("shuffle_0_0_0").body, "one");
  store->cache.Age(1);
  EXPECT_EQ(store->cache.usage().open_files, 0);
  EXPECT_EQ(Fetch("shuffle_0_0_1").body, "two");
  EXPECT_EQ(store->cache.usage().index_reads, 1);

  executor.WriteOutput(0, {"first", "second"});
  store->cache.Age(1);
  EXPECT_EQ(Fetch("shuffle_0_0_1").body, "second");
  store->cache.Age(1);
  store->cache.Age(1);
  EXPECT_EQ(store->cache.usage().index_bytes, 0);
}

TEST_F(SessionTest, AHugeIndexIsReadInPlaceAndAHugeBlockMustBeStreamed) {
  std::vector<int64_t> offsets(140'000);
  offsets.insert(offsets.end(), {4, int64_t{3} << 30});
  executor.WriteNumbers("shuffle_0_0_0.index", offsets);
  ASSERT_EQ(truncate(executor.Write("shuffle_0_0_0.data", "last").c_str(), offsets.back()), 0);
  EXPECT_EQ(Fetch("shuffle_0_0_139999").body, "last");
  EXPECT_EQ(store->cache.usage().index_bytes, 0);
  EXPECT_TRUE(Fails(Fetch("shuffle_0_0_140000"), "maxRemoteBlockSizeFetchToMem"));

  session->Feed(Streamed(StreamOf(Ask(Rpc(0, "app", "0", Strings{"shuffle_0_0_140000"}))), 0));
  Output output;
  ASSERT_TRUE(session->Step(output));
  EXPECT_EQ(output.file.length, offsets.back() - 4);
}

TEST_F(SessionTest, ADamagedOutputFailsItsOwnFetchOnly) {
  const std::vector<std::pair<std::vector<int64_t>, std::string>> damages = {
      {{}, "lists only 0 reducers"},     {{0, 3}, "lists only 1 reducers"},
      {{0, 3, 7}, "has 6 bytes"},        {{0, 5, 3}, "do not rise"},
      {{0, -1, 6}, "do not rise"},       {{1, 3, 6}, "do not rise"},
      {{0, 3, INT64_MAX}, "has 6 bytes"}};
  executor.WriteOutput(0, {"one", "two"});
  executor.WriteOutput(1, {"ein", "zwei"});
  for (const auto& [offsets, text] : damages) {
    executor.WriteNumbers("shuffle_0_0_0.index", offsets);
    const uint64_t stream = StreamOf(
        Ask(Rpc(0, "app", "0", Strings{"shuffle_0_0_1", "shuffle_0_0_1", "shuffle_0_1_1"})));
    EXPECT_TRUE(Fails(Ask(Chunk(stream, 0)), text));
    EXPECT_TRUE(Fails(Ask(Streamed(stream, 1)), "cannot serve shuffle_0_0_1 of app/0"));
    EXPECT_EQ(Ask(Chunk(stream, 2)).body, "zwei");
  }
  EXPECT_TRUE(Fails(Fetch("shuffle_0_9_0"), "No such file"));
  EXPECT_TRUE(Fails(Fetch("shuffle_0_1_1_1"), "names no reducer"));

  executor.WriteOutput(0, {"one", "two"});
  EXPECT_EQ(Fetch("shuffle_0_0_1").body, "two");
  executor.Write("shuffle_0_0_0.data", "one");  // while it is open
  EXPECT_TRUE(Fails(Fetch("shuffle_0_0_1"), "is cut short"));
}

TEST_F(SessionTest, OnlyFoldersBeneathTheApplicationsOwnCanBeRegistered) {
  ASSERT_TRUE(platform::CreateFolders(root / "other"));
  ASSERT_TRUE(store->registry.Grant("other", {root / "other"}));
  for (const std::string& folder :
       {root / "other", root / "given/../other", root / "given2", root.path(), std::string("given"),
        std::string(), root / std::string("given/\0", 7),
        root / "given/" + std::string(5000, 'x')}) {
    EXPECT_TRUE(Fails(Register(folder), "is not in a folder that this worker gave")) << folder;
  }
  EXPECT_TRUE(Fails(Ask(Rpc(2, "app", "1", Strings{root / "given", root / "other"}, 64, "")),
                    "is not in a folder"));
  EXPECT_TRUE(Fails(Ask(executor.Registration("nobody", "1")), "no worker here has started"));
  EXPECT_TRUE(Fails(Ask(executor.Registration("../app", "1")), "cannot be the id"));
  EXPECT_TRUE(Fails(Ask(executor.Registration("app", "../1")), "cannot be the id"));
  EXPECT_TRUE(Fails(Ask(Rpc(2, "app", "1", Strings{}, 64, "")), "needs 1 to 256 folders"));
  EXPECT_TRUE(Fails(Ask(Rpc(2, "app", "1", Strings{root / "given"}, 0, "")), "subfolders"));
  EXPECT_TRUE(Fails(Fetch("rdd_0_0", "1"), "Executor is not registered (appId=app, execId=1)"));
}

TEST_F(SessionTest, AScratchRootMayBeALinkAndBeSpelledEitherWay) {
  ASSERT_EQ(symlink(root.path().c_str(), (root / "link").c_str()), 0);
  ASSERT_TRUE(store->registry.Grant("app", {root / "link/given"}));
  executor.Write("rdd_1_2", "cached");
  for (const char* spelling : {"link/given/blockmgr", "/given/./blockmgr/"}) {
    ASSERT_FALSE(Register(root / spelling).failed);
    EXPECT_EQ(Fetch("rdd_1_2", "1").body, "cached");
  }
}

TEST_F(SessionTest, NoLinkLeadsOutOfTheGrantedFolder) {
  const ExecutorFolder outside{root, "outside/blockmgr"};
  const std::string secret = outside.Write("rdd_1_2", "secret");
  const std::string removal = Rpc(7, "app", "0", Strings{"rdd_1_2"});
  std::string link = executor.Write("rdd_1_2", "own");
  // The file, its subfolder, the executor's folder, and the granted folder itself.
  for (std::string target = secret; target != root.path(); target.resize(target.rfind('/'))) {
    host::RemoveTree(link);
    ASSERT_EQ(symlink(target.c_str(), link.c_str()), 0);
    EXPECT_TRUE(Fails(Fetch("rdd_1_2"), "behind a link")) << link;
    Ask(removal);
    outside.Write("temp_local_1", "");
    store->registry.Find({"app", "0"}).value()->RemoveUnserved();
    EXPECT_TRUE(outside.Has("rdd_1_2") && outside.Has("temp_local_1")) << link;
    link.resize(link.rfind('/'));
  }
}

TEST_F(SessionTest, OnlyTheUsersOwnShuffleAndRddFilesAreReadOrRemoved) {
  const Strings others = {"broadcast_0",  "temp_shuffle_1", "shuffle_0_0_0.data.tmp",
                          "rdd_1_2.data", "../../x",        "rdd_1_2/../x",
                          "rdd_-1_2",     "shuffle_0_0"};
  for (const std::string& name : others) {
    if (!name.contains('/')) executor.Write(name, "");
    EXPECT_TRUE(Fails(Fetch(name), "is no shuffle or RDD block"));
  }
  EXPECT_EQ(Ask(Rpc(7, "app", "0", others)).body, Message(8, 0));
  EXPECT_TRUE(executor.Has("broadcast_0"));

  const std::string path = executor.Write("rdd_1_2", "cached");
  const ExecutorFiles strangers("", geteuid() + 1, 64, {{"", root / "given", "blockmgr"}});
  EXPECT_EQ(strangers.Open("rdd_1_2").error().code, ErrorCode::kDenied);
  EXPECT_FALSE(strangers.Remove("rdd_1_2"));
  ASSERT_EQ(unlink(path.c_str()) + mkfifo(path.c_str(), 0600), 0);
  EXPECT_TRUE(Fails(Fetch("rdd_1_2"), "is no file"));
}

TEST_F(SessionTest, AnAuthenticatedClientActsOnlyForItsApplication) {
  session.emplace(*store, "other");
  for (const std::string& request :
       {executor.Registration("app", "1"), Rpc(0, "app", "0", Strings{"rdd_1_2"}),
        Rpc(7, "app", "0", Strings{}), Rpc(10, "app", Strings{"0"}),
        Rpc(16, "app", "0", 0, int64_t{0}, 0, int64_t{0}, "CRC32")}) {
    EXPECT_TRUE(Fails(Ask(request), "a client of 'other' may not act for app"));
  }
}

TEST_F(SessionTest, ARemovedShuffleIsGoneAtOnceWithItsChecksums) {
  executor.WriteOutput(0, {"one"});
  executor.Write("shuffle_0_0_0.checksum.CRC32", "");
  EXPECT_EQ(Fetch("shuffle_0_0_0").body, "one");
  const Strings names = {"shuffle_0_0_0.index", "shuffle_0_0_0.data", "rdd_9_9"};
  EXPECT_EQ(Ask(Rpc(7, "app", "0", names)).body, Message(8, 2));
  EXPECT_TRUE(Fails(Fetch("shuffle_0_0_0"), "No such file"));
  EXPECT_FALSE(executor.Has("shuffle_0_0_0.checksum.CRC32"));
}

TEST_F(SessionTest, DiagnosisTellsTheDiskFromTheNetwork) {
  const auto diagnose = [&](int reducer, int64_t by_reader, const std::string& algorithm) {
    const Answer answer = Ask(Rpc(16, "app", "0", 0, int64_t{0}, reducer, by_reader, algorithm));
    return static_cast<Cause>(answer.body.at(1));
  };
  executor.WriteOutput(0, {"123456789", "123456780", std::string(600'000, '\0')});
  // Each algorithm's standard check value.
  for (const auto& [algorithm, sum] : std::map<std::string, int64_t>{
           {"ADLER32", 0x091E01DE}, {"CRC32", 0xCBF43926}, {"CRC32C", 0xE3069283}}) {
    EXPECT_EQ(diagnose(0, sum, algorithm), Cause::kUnknown);
    executor.WriteNumbers("shuffle_0_0_0.checksum." + algorithm, {sum, sum});
    EXPECT_EQ(diagnose(0, sum, algorithm), Cause::kChecksumsAgree);
    EXPECT_EQ(diagnose(0, 1, algorithm), Cause::kNetwork);
    EXPECT_EQ(diagnose(1, sum, algorithm), Cause::kDisk);
    EXPECT_EQ(diagnose(2, sum, algorithm), Cause::kUnknown);
  }
  const int64_t of_zeros = (600'000 % 65521 << 16) + 1;
  executor.WriteNumbers("shuffle_0_0_0.checksum.ADLER32", {0, 0, of_zeros});
  EXPECT_EQ(diagnose(2, of_zeros, "ADLER32"), Cause::kChecksumsAgree);
  EXPECT_EQ(diagnose(0, 0, "../MD5"), Cause::kUnsupportedAlgorithm);
}

TEST_F(SessionTest, PushBasedShuffleIsRefusedAndTheConnectionGoesOn) {
  const std::string upload =
      Frame(10, uint64_t{1}, Message(12, "app"), int64_t{100}) + std::string(100, 'x');
  for (const std::string& request :
       {upload, Frame(11, uint64_t{1}, "app", 0, 0, 0), Rpc(13, "app"), Rpc(15, "app"),
        Rpc(19, "app"), Rpc(0, "app", "0", Strings{"shuffleChunk_0_0_0_0"}),
        Rpc(10, "app", Strings{"shuffle-push-merger"})}) {
    EXPECT_TRUE(Fails(Ask(request), "set spark.shuffle.push.enabled=false"));
  }
  EXPECT_EQ(Exchange(Frame(9, "one way")), "");
  EXPECT_TRUE(Fails(Ask(Rpc(1)), "has no message of type 1"));
}

TEST_F(SessionTest, ABadMessageFailsAloneAndBadFramingEndsTheConnection) {
  const std::string whole =
      Message(9, "app", "0", 0, std::vector<int64_t>{0}, 1, std::vector{0}, false);
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(Ask(Frame(3, uint64_t{1}, whole.substr(0, size))).failed) << size;
  }
  EXPECT_TRUE(Fails(Ask(Frame(3, uint64_t{1}, whole + "x")), "malformed"));
  EXPECT_TRUE(Fails(Ask(Rpc(7, "app", "0", -1)), "malformed"));

  const uint64_t stream = StreamOf(Ask(Rpc(0, "app", "0", Strings{"rdd_0_0", "rdd_0_1"})));
  EXPECT_TRUE(Fails(Ask(Chunk(stream, 1)), "chunk 0 of stream 1 is due"));
  EXPECT_TRUE(Fails(Ask(Chunk(stream + 1, 0)), "is not open"));
  EXPECT_TRUE(Fails(Ask(Frame(6, "/jars/job.jar")), "is not open"));

  for (const std::string& bytes : {std::string("GET / HTTP/1.1\r\n"), std::string(8, '\0'),
                                   Frame(4, uint64_t{1}, ""), Frame(0, 1)}) {
    session.emplace(*store, std::nullopt);
    EXPECT_FALSE(Exchange(bytes)) << Quoted(bytes);
  }
}

TEST_F(SessionTest, RegistrationsKeepTheirStoredFormUntilTheyAreRevoked) {
  const std::string record = "registry/app/executor,0";
  const std::string fields =
      Message(0, geteuid(), 64, 1, root / "given/blockmgr", root / "given", "blockmgr").substr(1);
  EXPECT_EQ(root.Read(record), "kindling-shuffle-executor 1\n" + fields);
  executor.Write("rdd_1_2", "cached");
  Restart();
  EXPECT_EQ(Fetch("rdd_1_2").body, "cached");

  for (const std::string& damaged : {std::string(), "kindling-shuffle-executor 2\n" + fields,
                                     "kindling-shuffle-executor 1\n" + fields.substr(0, 20)}) {
    root.Write(record, damaged);
    Restart();
    EXPECT_TRUE(Fails(Fetch("rdd_1_2"), "is damaged, or from a later release"));
  }
  ASSERT_FALSE(Ask(executor.Registration("app", "0")).failed);
  EXPECT_EQ(Fetch("rdd_1_2").body, "cached");
  store->registry.Revoke("app");
  EXPECT_TRUE(Fails(Fetch("rdd_1_2"), "is not registered"));
  store->registry.Purge();
  EXPECT_EQ(platform::ListFolder(root / "registry"), Strings{".neighbours"});
}

}  // namespace
}  // namespace kindling::shuffle
