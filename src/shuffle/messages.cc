#include "shuffle/messages.h"

#include <algorithm>

#include "kindling/base/ids.h"
#include "kindling/base/text.h"
#include "shuffle/encoding.h"

namespace kindling::shuffle {
namespace {

using javaser::DataInput;

// BlockTransferMessage.Type in Spark.
enum MessageType : uint8_t {
  kOpenBlocks = 0,
  kRegisterExecutor = 2,
  kStreamHandle = 3,
  kRemoveBlocks = 7,
  kBlocksRemoved = 8,
  kFetchShuffleBlocks = 9,
  kGetLocalDirsForExecutors = 10,
  kLocalDirsForExecutors = 11,
  kPushBlockStream = 12,
  kFinalizeShuffleMerge = 13,
  kFetchShuffleBlockChunks = 15,
  kDiagnoseCorruption = 16,
  kCorruptionCause = 17,
  kRemoveShuffleMerge = 19,
};

// The executor under whose name merged blocks are kept.
constexpr std::string_view kMerger = "shuffle-push-merger";

Failure Malformed() {
  return Fail(ErrorCode::kInvalid, "the message is malformed, or lists more than {} items",
              kMaxItems);
}

Result<> CheckId(std::string_view id) {
  if (id == kMerger) return NoPushBasedShuffle();
  if (IsValidId(id)) return {};
  return Fail(ErrorCode::kInvalid, "{} cannot be the id of an application or executor", Quoted(id));
}

Result<ExecutorId> TakeExecutorId(DataInput& input) {
  const std::string_view application = TakeString(input);
  const std::string_view executor = TakeString(input);
  if (input.truncated()) return Malformed();
  KINDLING_TRY(CheckId(application));
  KINDLING_TRY(CheckId(executor));
  return ExecutorId{std::string(application), std::string(executor)};
}

Result<Call> TakeRegisterExecutor(DataInput& input) {
  RegisterExecutor call;
  KINDLING_ASSIGN(call.from, TakeExecutorId(input));
  call.folders = TakeStrings(input);
  call.subfolders = input.Read<int32_t>();
  TakeString(input);  // the shuffle manager's class: those that use a service lay files out alike
  return call;
}

Result<Call> TakeOpenBlocks(DataInput& input) {
  OpenBlocks call;
  KINDLING_ASSIGN(call.from, TakeExecutorId(input));
  call.blocks.resize(TakeCount(input, sizeof(uint32_t)));
  for (Block& block : call.blocks) {
    const std::string_view name = TakeString(input);
    if (input.truncated()) return Malformed();
    if (name.starts_with("shuffleChunk_")) return NoPushBasedShuffle();
    const auto parsed = ParseBlockName(name);
    if (!parsed) return Fail(ErrorCode::kInvalid, "{} is no shuffle or RDD block", Quoted(name));
    block = *parsed;
  }
  return call;
}

// Each map task has a list of reducers: single ones, or in a batch the two ends of a range.
Result<Call> TakeFetchShuffleBlocks(DataInput& input) {
  OpenBlocks call;
  KINDLING_ASSIGN(call.from, TakeExecutorId(input));
  const auto shuffle = input.Read<int32_t>();
  const size_t map_count = TakeCount(input, sizeof(int64_t));
  DataInput maps(input.Take(map_count * sizeof(int64_t)));
  if (TakeCount(input, sizeof(uint32_t)) != map_count || input.rest().empty()) return Malformed();
  const bool batched = input.rest().back() != 0;
  for (size_t i = 0; i < map_count; ++i) {
    Block block{.id = shuffle, .part = maps.Read<int64_t>()};
    const size_t numbers = TakeCount(input, sizeof(uint32_t));
    if (batched && numbers % 2 != 0) return Malformed();
    const size_t blocks = batched ? numbers / 2 : numbers;
    if (call.blocks.size() + blocks > kMaxItems) return Malformed();
    for (size_t j = 0; j < blocks; ++j) {
      block.first = input.Read<uint32_t>();
      block.end = batched ? input.Read<uint32_t>() : block.first + 1;
      call.blocks.push_back(block);
    }
  }
  input.Take(1);
  return call;
}

Result<Call> TakeRemoveBlocks(DataInput& input) {
  KINDLING_ASSIGN(ExecutorId from, TakeExecutorId(input));
  return RemoveBlocks{std::move(from), TakeStrings(input)};
}

Result<Call> TakeGetLocalDirs(DataInput& input) {
  GetLocalDirs call{std::string(TakeString(input)), TakeStrings(input)};
  if (input.truncated()) return Malformed();
  KINDLING_TRY(CheckId(call.application));
  for (const std::string& executor : call.executors) {
    KINDLING_TRY(CheckId(executor));
  }
  std::ranges::sort(call.executors);
  call.executors.erase(std::ranges::unique(call.executors).begin(), call.executors.end());
  return call;
}

Result<Call> TakeDiagnoseCorruption(DataInput& input) {
  DiagnoseCorruption call;
  KINDLING_ASSIGN(call.from, TakeExecutorId(input));
  call.block.id = input.Read<int32_t>();
  call.block.part = input.Read<int64_t>();
  call.block.first = input.Read<uint32_t>();
  call.block.end = call.block.first + 1;
  call.readers_checksum = input.Read<uint64_t>();
  call.algorithm = TakeString(input);
  return call;
}

Result<Call> TakeCall(DataInput& input) {
  switch (const auto type = input.Read<uint8_t>()) {
    case kRegisterExecutor:
      return TakeRegisterExecutor(input);
    case kOpenBlocks:
      return TakeOpenBlocks(input);
    case kFetchShuffleBlocks:
      return TakeFetchShuffleBlocks(input);
    case kRemoveBlocks:
      return TakeRemoveBlocks(input);
    case kGetLocalDirsForExecutors:
      return TakeGetLocalDirs(input);
    case kDiagnoseCorruption:
      return TakeDiagnoseCorruption(input);
    case kPushBlockStream:
    case kFinalizeShuffleMerge:
    case kFetchShuffleBlockChunks:
    case kRemoveShuffleMerge:
      return NoPushBasedShuffle();
    default:
      return Fail(ErrorCode::kInvalid, "this is a shuffle service, which has no message of type {}",
                  type);
  }
}

std::string Begin(MessageType type) { return {static_cast<char>(type)}; }

}  // namespace

Result<Call> DecodeCall(std::string_view message) {
  DataInput input(message);
  Result<Call> call = TakeCall(input);
  if (call && !IsSpent(input)) return Malformed();
  return call;
}

const std::string& ApplicationOf(const Call& call) {
  return std::visit(
      [](const auto& message) -> const std::string& {
        if constexpr (requires { message.from; }) {
          return message.from.application;
        } else {
          return message.application;
        }
      },
      call);
}

Failure NoPushBasedShuffle() {
  return Fail(ErrorCode::kInvalid,
              "push-based shuffle works only on YARN; set spark.shuffle.push.enabled=false");
}

std::string EncodeStreamHandle(uint64_t stream, uint32_t chunks) {
  std::string out = Begin(kStreamHandle);
  Put(out, stream);
  Put(out, chunks);
  return out;
}

std::string EncodeBlocksRemoved(uint32_t count) {
  std::string out = Begin(kBlocksRemoved);
  Put(out, count);
  return out;
}

std::string EncodeLocalDirs(const FoldersByExecutor& folders) {
  std::string out = Begin(kLocalDirsForExecutors);
  Put(out, static_cast<uint32_t>(folders.size()));
  for (const auto& [executor, paths] : folders) PutString(out, executor);
  Put(out, static_cast<uint32_t>(folders.size()));
  std::vector<std::string> all;
  for (const auto& [executor, paths] : folders) {
    Put(out, static_cast<uint32_t>(paths.size()));
    all.append_range(paths);
  }
  PutStrings(out, all);
  return out;
}

std::string EncodeCorruptionCause(Cause cause) {
  return Begin(kCorruptionCause) + static_cast<char>(cause);
}

}  // namespace kindling::shuffle
