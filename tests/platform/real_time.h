#pragma once

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <functional>
#include <optional>

#include "kindling/base/check.h"
#include "kindling/platform/file.h"
#include "kindling/platform/real_runtime.h"

namespace kindling::platform {

// A fixture with the real loop.
class RealTimeTest : public testing::Test {
 protected:
  // The condition may also be one that no task brings about. A minute without it ends the run.
  void RunUntil(const std::function<bool()>& condition) {
    const runtime::Instant deadline = loop.Now() + std::chrono::minutes(1);
    while (!condition()) {
      KINDLING_CHECK(loop.Now() < deadline);
      bool ticked = false;
      const runtime::Handle tick = loop.After(std::chrono::milliseconds(2), [&] { ticked = true; });
      loop.RunUntil([&] { return ticked || condition(); });
    }
  }

  // Gives what must not happen its chance.
  void RunFor(Duration time) {
    RunUntil([end = loop.Now() + time, this] { return loop.Now() >= end; });
  }

  // The value that `start` passes to the callback that it is given.
  template <class T, class Start>
  T Await(Start start) {
    std::optional<T> outcome;
    const auto keep = [&](T value) { outcome.emplace(std::move(value)); };
    runtime::Handle pending;
    if constexpr (std::is_void_v<decltype(start(keep))>) {
      start(keep);
    } else {
      pending = start(keep);
    }
    RunUntil([&] { return outcome.has_value(); });
    return std::move(*outcome);
  }

  RealRuntime real;
  EventLoop& loop = real.loop();
};

// A free port of 127.0.0.1 that the kernel gives to nobody else while this lives. A server that
// names it and sets SO_REUSEADDR can listen on it, and until one does, callers are refused.
class ReservedPort {
 public:
  ReservedPort() {
    const int on = 1;
    setsockopt(socket_.descriptor(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    auto* any = reinterpret_cast<sockaddr*>(&address_);
    socklen_t size = sizeof address_;
    KINDLING_CHECK(bind(socket_.descriptor(), any, size) == 0);
    KINDLING_CHECK(getsockname(socket_.descriptor(), any, &size) == 0);
  }

  uint16_t number() const { return ntohs(address_.sin_port); }

 private:
  File socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), {}};
  sockaddr_in address_{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
};

// For EXPECT_TRUE.
template <class T>
testing::AssertionResult FailsWith(const Result<T>& result, ErrorCode code, std::string_view text) {
  if (result) return testing::AssertionFailure() << "it succeeded";
  if (result.error().code == code && result.error().message.contains(text)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "code " << static_cast<int>(result.error().code) << ": " << result.error().message;
}

template <class T>
testing::AssertionResult Succeeds(const Result<T>& result) {
  if (result) return testing::AssertionSuccess();
  return testing::AssertionFailure() << result.error().message;
}

}  // namespace kindling::platform
