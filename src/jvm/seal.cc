#include "jvm/seal.h"

#include <zlib.h>

#include <limits>
#include <utility>

#include "host/files.h"
#include "kindling/base/text.h"
#include "kindling/platform/file.h"
#include "kindling/platform/file_stamp.h"

namespace kindling::jvm {
namespace {

std::string Checksum(const Shelf& shelf, const Recipe& recipe) {
  const auto file = platform::File::OpenRegular(shelf.archive());
  if (!file) return {};
  uLong sum = 0;
  for (int64_t offset = 0;;) {
    const std::string bytes = file->ReadAt(offset, size_t{1} << 20).value_or("");
    if (bytes.empty()) break;
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    offset += std::ssize(bytes);
  }
  std::string text = std::to_string(sum);
  for (size_t index = 0, count = recipe.Folders().size(); index < count; ++index) {
    text += " " + StampOf(shelf.link(index));
  }
  return ShortHash(text);
}

}  // namespace

Seal SealFor(const Shelf& shelf, const Recipe& recipe, size_t lines) {
  // First, so that a write during the reading shows.
  std::string stamp = platform::ChangeStampOf(shelf.archive());
  return {lines, Checksum(shelf, recipe), std::move(stamp)};
}

Seal ReadSeal(const Shelf& shelf) {
  Words words = SplitList(host::ReadWholeFile(shelf.seal()).value_or(""), ' ');
  words.resize(3);
  const auto lines = ParseInteger(words[0], 0, std::numeric_limits<int64_t>::max());
  return lines ? Seal{static_cast<size_t>(*lines), words[1], words[2]} : Seal();
}

Result<> WriteSeal(const Shelf& shelf, const Seal& seal) {
  return ReplaceFile(shelf.seal(), fmt::format("{} {} {}", seal.lines, seal.checksum, seal.stamp),
                     0600);
}

bool IsUntouched(const Shelf& shelf) {
  const std::string stamp = ReadSeal(shelf).stamp;
  return !stamp.empty() && stamp == platform::ChangeStampOf(shelf.archive());
}

}  // namespace kindling::jvm
