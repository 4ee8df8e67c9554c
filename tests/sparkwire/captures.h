#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "kindling/javaser/object_reader.h"
#include "kindling/sparkwire/spark_protocol.h"
#include "sparkwire/frame.h"
#include "sparkwire/spark_classes.h"

// The frames in data/spark-wire, and the installations that fit them.
namespace kindling::sparkwire {

inline constexpr std::array kVersions = {"3.3.2", "3.4.1", "3.5.5", "4.0.1", "4.1.2"};

inline std::string ReadFile(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  EXPECT_TRUE(file) << path;
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

inline std::string Capture(const std::string& version, const std::string& name) {
  return ReadFile(fmt::format("data/spark-wire/{}/{}.bin", version, name));
}

inline std::vector<std::string> CaptureNames(const std::string& version) {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator("data/spark-wire/" + version)) {
    if (file.path().extension() == ".bin") names.push_back(file.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

inline bool HoldsAnObject(const std::string& name) {
  return !name.starts_with("auth-") && !name.starts_with("shuffle-") && name != "RpcFailure-frame";
}

// Exactly one frame, taken apart.
struct Opened {
  explicit Opened(const std::string& bytes) {
    FrameDecoder decoder;
    decoder.Feed(bytes);
    frame = decoder.Next().value().value();
    EXPECT_EQ(EncodeFrame(frame), bytes);
    if (frame.type == Frame::Type::kFailure) return;
    envelope.content = frame.body;
    if (frame.type != Frame::Type::kResponse) envelope = ParseEnvelope(frame.body).value();
    stream = javaser::ObjectStream::Parse(envelope.content).value();
  }
  Opened(const Opened&) = delete;
  Opened& operator=(const Opened&) = delete;
  ~Opened() {
    if (stream && !stream->status()) ADD_FAILURE() << stream->status().error().message;
  }

  javaser::Value root() const { return stream.value().root(); }
  javaser::Value operator[](std::string_view field) const { return root()[field]; }

  Frame frame;
  Envelope envelope;
  std::optional<javaser::ObjectStream> stream;
};

inline std::map<std::string, int64_t> UidsOnTheWire(const std::string& version) {
  std::map<std::string, int64_t> uids;
  for (const std::string& name : CaptureNames(version)) {
    if (!HoldsAnObject(name)) continue;
    const Opened opened(Capture(version, name));
    for (const javaser::ClassId& id : opened.stream->classes()) uids.emplace(id.name, id.uid);
  }
  return uids;
}

// An installation as its captures show it, so that releases which are not installed are tested too.
inline pb::SparkInstallation CapturedInstallation(const std::string& version) {
  pb::SparkInstallation installation;
  installation.set_version(version);
  installation.set_scala_version(version < "4" ? "2.12" : "2.13");
  for (const auto& [name, uid] : UidsOnTheWire(version)) {
    if (!std::ranges::contains(classes::kOfInstallation, name)) continue;
    auto& entry = *installation.add_class_uids();
    entry.set_name(name);
    entry.set_uid(uid);
  }
  return installation;
}

inline SparkProtocol ProtocolWith(const std::vector<std::string>& versions) {
  SparkProtocol protocol;
  for (const std::string& version : versions) {
    protocol.AddInstallation(CapturedInstallation(version));
  }
  return protocol;
}

inline rpc::Packet Decode(rpc::Codec& codec, const std::string& bytes) {
  codec.Feed(bytes);
  Result<std::optional<rpc::Packet>> packet = codec.Next();
  if (!packet) ADD_FAILURE() << packet.error().message;
  return packet.value().value();
}

}  // namespace kindling::sparkwire
