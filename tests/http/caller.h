#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "kindling/base/check.h"
#include "kindling/base/text.h"
#include "sim/world.h"

namespace kindling::http {

inline std::string Filler(size_t size) { return std::string(size, 'x'); }

struct Answer {
  int status = 0;  // zero if no whole answer came
  std::string head;
  std::string body;

  bool Has(std::string_view header_line) const { return head.contains(header_line); }
};

// One simulated client connection. It reads answers by itself, to be a check on the server.
class Caller {
 public:
  Caller(sim::Program& program, const HostPort& server) : world_(program.world()) {
    const runtime::Handle dial =
        program.Connect(server, [this](auto stream) { stream_ = std::move(stream.value()); });
    KINDLING_CHECK(world_.RunUntil([this] { return stream_ != nullptr; }));
    stream_->Start({.on_data = [this](std::string_view bytes) { received_ += bytes; },
                    .on_closed = [this](const Error& /*cause*/) { closed_ = true; }});
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;

  void Send(std::string bytes) { stream_->Write(std::move(bytes)); }

  // `start` is "GET /path", and `headers` whole lines.
  void Request(std::string_view start, std::string_view body = {}, std::string_view headers = {}) {
    const bool has_host = headers.contains("Host:");
    Send(fmt::format("{} HTTP/1.1\r\n{}{}Content-Length: {}\r\n\r\n{}", start,
                     has_host ? "" : "Host: alias.example\r\n", headers, body.size(), body));
  }

  Answer Call(std::string_view start, std::string_view body = {}, std::string_view headers = {}) {
    Request(start, body, headers);
    return Next();
  }

  // Runs the world until the next answer is whole, or the connection is closed.
  Answer Next() {
    std::optional<Answer> answer;
    size_t seen = 0;
    EXPECT_TRUE(world_.RunUntil([&] {
      if (std::exchange(seen, received_.size()) != received_.size()) answer = TakeAnswer();
      return answer || closed_;
    }));
    return answer.value_or(Answer());
  }

  bool Receives(std::string_view text) {
    return world_.RunUntil([&] { return received_.contains(text); });
  }
  bool ClosesWithin(Duration limit) {
    return world_.RunUntil([this] { return closed_; }, limit);
  }

  const std::string& received() const { return received_; }
  runtime::Stream& stream() { return *stream_; }

 private:
  std::optional<Answer> TakeAnswer() {
    size_t at = received_.find("\r\n\r\n");
    if (at == std::string::npos) return std::nullopt;
    at += 4;
    Answer answer{.status = std::stoi(received_.substr(9, 3)), .head = received_.substr(0, at)};
    if (const size_t header = answer.head.find("Content-Length: "); header != std::string::npos) {
      const size_t length = std::stoul(answer.head.substr(header + 16));
      if (received_.size() < at + length) return std::nullopt;
      answer.body = received_.substr(at, length);
      at += length;
    } else if (answer.Has("Transfer-Encoding: chunked")) {
      if (received_.find("\r\n0\r\n\r\n", at - 2) == std::string::npos) return std::nullopt;
      for (size_t length = 1; length > 0; at += length + 2) {
        length = std::stoul(received_.substr(at, 16), nullptr, 16);
        at = received_.find("\r\n", at) + 2;
        answer.body += received_.substr(at, length);
      }
    }
    received_.erase(0, at);
    return answer;
  }

  sim::World& world_;
  std::unique_ptr<runtime::Stream> stream_;
  std::string received_;
  bool closed_ = false;
};

}  // namespace kindling::http
