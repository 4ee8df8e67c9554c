#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "kindling/javaser/class_uid.h"
#include "kindling/javaser/data_stream.h"
#include "kindling/javaser/object_reader.h"
#include "kindling/javaser/object_writer.h"

namespace kindling::javaser {
namespace {

using namespace std::string_literals;

std::string Token(uint8_t token) { return {static_cast<char>(token)}; }

std::string Reference(uint32_t index) {
  return Token(0x71) + DataOutput().Write(0x7E0000 + index).bytes();
}

// Up to the place of the superclass. Takes one handle.
std::string Descriptor(std::string_view name, uint16_t byte_fields = 0, uint8_t flags = 0x02) {
  DataOutput out;
  out.Append(Token(0x72)).AppendUtf(name).Write<int64_t>(1).Write(flags).Write(byte_fields);
  for (int i = 0; i < byte_fields; ++i) out.Write('B').AppendUtf("b");
  return out.Append(Token(0x78)).bytes();
}

// Takes two handles, of which the second is the array's.
std::string ArrayHeader(int32_t count, std::string_view type = "[Ljava.lang.Object;") {
  return Token(0x75) + Descriptor(type) + Null().bytes + DataOutput().Write(count).bytes();
}

std::string Repeat(const std::string& bytes, size_t count) {
  std::string all;
  for (size_t i = 0; i < count; ++i) all += bytes;
  return all;
}

std::string ParseError(const std::string& value) {
  const std::string bytes = Stream({.bytes = value});
  const Result<ObjectStream> stream = ObjectStream::Parse(bytes);
  return stream ? "accepted" : stream.error().message;
}

TEST(ModifiedUtf8Test, WritesNulAndSupplementaryCharactersAsJavaDoes) {
  const std::string text = "a\0é€😀"s;
  const std::string java = "a\xC0\x80\xC3\xA9\xE2\x82\xAC\xED\xA0\xBD\xED\xB8\x80";
  EXPECT_EQ(ToModifiedUtf8(text), java);
  EXPECT_EQ(FromModifiedUtf8(java).value(), text);
}

TEST(ModifiedUtf8Test, ReplacesWhatIsNoCharacter) {
  EXPECT_EQ(ToModifiedUtf8("\xFF-\xC3"), "\uFFFD-\uFFFD");
  EXPECT_EQ(ToModifiedUtf8("\xC0\xAF"), "\uFFFD\uFFFD");                      // overlong
  EXPECT_EQ(ToModifiedUtf8("\xF4\x90\x80\x80"), "\uFFFD\uFFFD\uFFFD\uFFFD");  // past U+10FFFF
  EXPECT_EQ(FromModifiedUtf8("\xED\xA0\xBD-\xED\xB8\x80").value(), "\uFFFD-\uFFFD");
}

TEST(ModifiedUtf8Test, RefusesWhatJavaRefuses) {
  for (const char* bytes : {"ab\x80", "ab\xC3", "ab\xE2\x82-", "ab\xF0\x9F\x98\x80"}) {
    EXPECT_EQ(FromModifiedUtf8(bytes).error().message, "malformed modified UTF-8 at byte 2");
  }
}

TEST(ObjectStreamTest, ReadsBackWhatWasWritten) {
  const std::string long_text(70'000, 'x');
  const std::string bytes = Stream(Object(
      {.id = {"Child", 7},
       .fields = {{"text", String("démo")},
                  {"small", Int(-5)},
                  {"long", String(long_text)},
                  {"a$b$$boxed", BoxedInt(9)},
                  {"type", ClassObject({"Other", 8})},
                  {"unit", EnumConstant("Unit", "SECONDS")},
                  {"error", Exception("why")},
                  {"nothing", Null()}}},
      {.id = {"Parent", -7}, .fields = {{"flag", Bool(true)}, {"big", Long(int64_t{1} << 40)}}}));
  const ObjectStream stream = ObjectStream::Parse(bytes).value();
  const Value root = stream.root();
  EXPECT_EQ(root.class_name(), "Child");
  EXPECT_EQ(root["text"].Text(), "démo");
  EXPECT_EQ(root["small"].Integer(), -5);
  EXPECT_EQ(root["long"].Text(), long_text);
  EXPECT_EQ(root["boxed"].Integer(), 9);
  EXPECT_EQ(root["type"].NamedClass(), "Other");
  EXPECT_EQ(root["unit"].class_name(), "Unit");
  EXPECT_EQ(root["error"]["detailMessage"].Text(), "why");
  EXPECT_TRUE(root["nothing"].is_null());
  EXPECT_TRUE(root["flag"].Boolean());
  EXPECT_EQ(root["big"].Integer(), int64_t{1} << 40);
  EXPECT_FALSE(root.Has("oxed"));
  EXPECT_EQ(stream.classes().at(1).uid, -7);
  EXPECT_TRUE(stream.status());
}

TEST(ObjectStreamTest, KeepsTheFirstExtractionError) {
  const std::string bytes = Stream(Object({{"Point", 1}, {{"x", String("one")}}}));
  const ObjectStream stream = ObjectStream::Parse(bytes).value();
  EXPECT_EQ(stream.root()["x"].Integer(), 0);
  EXPECT_EQ(stream.root()["y"]["z"].Text(), "");
  EXPECT_EQ(stream.status().error().message, "x: expected an integer, found 'java.lang.String'");
}

TEST(ObjectStreamTest, SkipsBlockDataAndPrimitiveArrays) {
  const std::string bytes =
      Stream({.bytes = Token(0x73) + Descriptor("Custom", 0, 0x03) + Null().bytes + "\x77\x02xx" +
                       ArrayHeader(2, "[I") + "12345678" + "\x7A\0\0\0\x01x"s +
                       String("last").bytes + Token(0x78)});
  const ObjectStream stream = ObjectStream::Parse(bytes).value();
  ASSERT_EQ(stream.root().CustomObjects().size(), 2);
  EXPECT_EQ(stream.root().CustomObjects().back().Text(), "last");
}

TEST(ObjectStreamTest, NamesEachMalformation) {
  const std::string object = Token(0x73);
  const std::string null = Null().bytes;
  EXPECT_EQ(ObjectStream::Parse("\xAC\xED\x00\x04p"s).error().message, "not a Java object stream");
  EXPECT_EQ(ParseError(""), "the object stream is cut short");
  EXPECT_EQ(ParseError(ArrayHeader(0x7FFFFFFF, "[J")), "the object stream is cut short");
  EXPECT_EQ(ParseError(Token(0x7C) + Long(-1).bytes), "the object stream is cut short");
  EXPECT_EQ(ParseError(null + null), "1 bytes follow the object");
  EXPECT_EQ(ParseError(Token(0x7D)), "unexpected token 0x7D in the object stream");
  EXPECT_EQ(ParseError(Reference(0)), "back-reference 0x7E0000 leads nowhere");
  EXPECT_EQ(ParseError(object + null), "an object has no class");
  EXPECT_EQ(ParseError(object + String("A").bytes),
            "a value stands where a class descriptor belongs");
  EXPECT_EQ(ParseError(object + Descriptor("A") + Reference(0)), "class 'A' is defined by itself");
  EXPECT_EQ(ParseError(object + Descriptor("A", 0, 0x04) + null),
            "only class 'A' itself can read its objects");
  EXPECT_EQ(ParseError(Token(0x7E) + Descriptor("A") + null + null),
            "a type or enum name is not a string");
  EXPECT_EQ(ParseError(ArrayHeader(-1)), "an array has -1 elements");
  EXPECT_EQ(ParseError(ArrayHeader(0, "A")), "'A' is no array class");
}

TEST(ObjectStreamTest, StopsAtEachLimit) {
  const std::string null = Null().bytes;
  EXPECT_EQ(ParseError(Repeat(ArrayHeader(1), 60) + null), "accepted");
  EXPECT_EQ(ParseError(Repeat(ArrayHeader(1), 10'000)), "objects are nested more than 64 deep");
  EXPECT_EQ(ParseError(Token(0x73) + Repeat(Descriptor("A"), 10'000)),
            "objects are nested more than 64 deep");
  EXPECT_EQ(ParseError(ArrayHeader(0x7FFFFFFF) + Repeat(null, kMaxValues)),
            "the object stream has more than 250000 values");
  EXPECT_EQ(ParseError(Descriptor("A", 100) + Descriptor("B", 100) + null),
            "class 'A' has more than 128 fields");
  EXPECT_EQ(ParseError(std::string(kMaxStreamBytes, 'x')),
            "an object stream of 8388612 bytes is over the limit of 8388608");
}

// Back-references can lengthen a chain of superclasses without any nesting in the stream.
TEST(ObjectStreamTest, BoundsSuperclassesThatAreBackReferences) {
  constexpr uint32_t kClasses = 1000;
  std::string value = ArrayHeader(kClasses + 2) + Descriptor("A") + Null().bytes;
  for (uint32_t i = 0; i < kClasses; ++i) value += Descriptor("A") + Reference(2 + i);
  // The data of an Externalizable object is read without a visit to its superclasses.
  const std::string externalizable =
      Descriptor("B", 0, 0x0C) + Reference(2 + kClasses) + Token(0x78);
  value += Token(0x73);
  for (const std::string& object : {Reference(2 + kClasses), externalizable}) {
    EXPECT_EQ(ParseError(value + object), "objects are nested more than 64 deep");
  }
}

TEST(ObjectStreamTest, RepeatedTextCannotAmplifyAStream) {
  const std::string bytes =
      Stream({.bytes = ArrayHeader(10'001) + String(std::string(60'000, 'x')).bytes +
                       Repeat(Reference(2), 10'000)});
  const ObjectStream stream = ObjectStream::Parse(bytes).value();
  size_t extracted = 0;
  for (const Value& item : stream.root().Elements()) extracted += item.Text().size();
  EXPECT_GT(extracted, bytes.size());
  EXPECT_LE(extracted, (2 * bytes.size()) + (1 << 20));
  EXPECT_EQ(stream.status().error().code, ErrorCode::kTooLarge);
}

TEST(ObjectStreamTest, AWalkOfACycleEnds) {
  const std::string bytes = Stream({.bytes = ArrayHeader(1) + Reference(1)});
  const ObjectStream stream = ObjectStream::Parse(bytes).value();
  int steps = 0;
  for (auto level = stream.root().Elements(); !level.empty(); level = level[0].Elements()) {
    ASSERT_LT(++steps, 5000);
  }
  EXPECT_GT(steps, 1);
  EXPECT_EQ(stream.status().error().code, ErrorCode::kTooLarge);
}

// Real class files are compared with the UIDs that JVMs wrote in the tests of sparkwire.
TEST(ClassUidTest, NamesEachMalformation) {
  const std::string start = "\xCA\xFE\xBA\xBE\0\0\0\x34"s;
  const auto error = [](const std::string& file) { return SerialVersionUid(file).error().message; };
  EXPECT_EQ(error("PK\x03\x04"), "not a class file");
  EXPECT_EQ(error(start + "\xFF\xFF"), "the class file is cut short");
  EXPECT_EQ(error(start + "\0\x02\x63"s), "unknown class file constant 99");
  EXPECT_EQ(error(start + "\0\x01"s + std::string(14, '\0')),
            "the class file refers to a missing constant");
}

}  // namespace
}  // namespace kindling::javaser
