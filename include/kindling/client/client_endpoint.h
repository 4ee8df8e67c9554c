#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kindling/base/address.h"
#include "kindling/base/result.h"
#include "kindling/base/units.h"
#include "kindling/pb/model.pb.h"
#include "kindling/rpc/endpoint.h"
#include "kindling/runtime/handle.h"
#include "kindling/runtime/loop.h"

namespace kindling::client {

struct ClientOptions {
  std::vector<HostPort> masters;
  // How long a request keeps trying after its first failure. Nullopt means for ever.
  std::optional<Duration> patience = std::chrono::minutes(2);
  // A request has been failing for a second, and later, a master serves requests again.
  std::function<void(const Error& cause)> on_outage = [](const auto&) {};
  std::function<void()> on_recovery = [] {};
};

// A command's way to whichever master is serving. Register it with an RpcEnv under any name; it
// belongs to that loop's thread, and dials when first asked.
//
// A request is repeated across lost connections and restarts, so it must be safe to repeat. It
// fails at once on an error that repeating cannot mend, and with kRefused if no master has ever
// been reached and every address has failed. When patience runs out it fails with kUnavailable,
// and its outcome is unknown.
//
// Every callback runs once, never inside the call, unless its handle is dropped first.
class ClientEndpoint : public rpc::RpcEndpoint {
 public:
  explicit ClientEndpoint(ClientOptions options);

  // Yields the driver's id. Every try carries one idempotency key, so at most one driver results.
  runtime::Handle Submit(pb::DriverDescription description,
                         std::function<void(Result<std::string>)> done);

  // `held` is how long the request allows the master to hold back its reply.
  template <rpc::Proto Response>
  runtime::Handle Ask(const rpc::Message& request, std::function<void(Result<Response>)> done,
                      Duration held = {}) {
    return Start({.message = request, .done = Typed(std::move(done)), .held = held});
  }

  // One try, for a caller with its own idea of when to give up.
  template <rpc::Proto Response>
  runtime::Handle AskOnce(const rpc::Message& request, std::function<void(Result<Response>)> done) {
    return Start({.message = request, .done = Typed(std::move(done)), .repeat = false});
  }

  // Applies to requests that are already waiting too.
  void set_patience(std::optional<Duration> patience) { options_.patience = patience; }

  // Starting with the one that answered last.
  std::vector<HostPort> MastersByPreference() const;

  void OnStop() override;

 private:
  using OnReply = std::function<void(Result<rpc::Message>)>;

  // A request goes only to a master that has answered a greeting. So one that hangs delays nobody,
  // and a request that never found a master is known to have had no effect.
  struct Master {
    enum class State : uint8_t { kApart, kGreeting, kAnswered };

    State state = State::kApart;
    rpc::RpcEndpointRef link;
    runtime::Handle greeting;
    Error failure;  // of the latest greeting
  };

  struct Request {
    rpc::Message message;
    OnReply done;
    Duration held{};
    bool repeat = true;
    bool parked = false;  // until a greeting ends
    std::optional<runtime::Instant> failing_since;
    runtime::Handle pending;  // the try in flight, or the pause before the next
  };

  template <rpc::Proto Response>
  static OnReply Typed(std::function<void(Result<Response>)> done) {
    return [done = std::move(done)](const Result<rpc::Message>& reply) {
      if (!reply) return done(Failure(reply.error()));
      if (const auto* body = reply->As<Response>()) return done(*body);
      done(Fail(ErrorCode::kFailed, "unexpected reply of type {}", reply->type()));
    };
  }

  runtime::Handle Start(Request request);
  void Try(uint64_t number);
  void OnOutcome(uint64_t number, size_t master, Result<rpc::Message> outcome);
  void Retry(uint64_t number, const Error& cause);
  void Finish(uint64_t number, Result<rpc::Message> outcome);

  std::optional<size_t> ChooseMaster() const;
  void GreetMasters();
  void OnGreeted(size_t master, const Result<>& outcome);
  Error WhyUnreachable() const;

  ClientOptions options_;
  std::vector<Master> masters_;
  size_t preferred_ = 0;
  bool ever_reached_ = false;
  bool in_outage_ = false;
  bool stopped_ = false;
  uint64_t next_number_ = 0;
  std::map<uint64_t, Request> requests_;
  runtime::Lifetime lifetime_;
};

}  // namespace kindling::client
