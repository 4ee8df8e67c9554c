#include "kindling/view/json_writer.h"

#include <gtest/gtest.h>

#include <string>

namespace kindling::view {
namespace {

// Longer texts are scanned a word at a time, and a lone byte is not.
TEST(JsonWriterTest, EveryByteIsWrittenTheSameWhereverItStands) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string alone(1, static_cast<char>(byte));
    const std::string quoted = JsonWriter().String(alone).Take();
    const std::string written = quoted.substr(1, quoted.size() - 2);
    for (size_t before = 0; before < 18; ++before) {
      for (size_t after = 0; after < 10; ++after) {
        const auto padded = [&](const std::string& middle) {
          return std::string(before, 'a') + middle + std::string(after, '~');
        };
        ASSERT_EQ(JsonWriter().String(padded(alone)).Take(), '"' + padded(written) + '"');
      }
    }
  }
}

TEST(JsonWriterTest, SparksLayoutIndentsAtAnyDepth) {
  JsonWriter json(JsonWriter::Layout::kSpark);
  for (size_t depth = 1; depth <= 12; ++depth) {
    EXPECT_EQ(json.BeginObject().Key("k").Take(), "{\n" + std::string(2 * depth, ' ') + "\"k\" : ");
  }
}

}  // namespace
}  // namespace kindling::view
