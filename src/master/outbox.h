#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "kindling/journal/journal.h"
#include "kindling/rpc/endpoint.h"
#include "master/meters.h"

namespace kindling::master {

// The master's only way to a socket. It holds each message until the records staged before it are
// durable, and keeps messages in order. One batch is written while the next gathers.
class Outbox {
 public:
  // `on_stored` follows each commit. After an error, nothing more is written or sent.
  Outbox(journal::Journal& journal, Meters& meters, std::function<void(Result<>)> on_stored);

  void Stage(std::string key, std::optional<std::string> value);
  // Holds what follows until a commit, if need be an empty one, shows that the term is not over.
  void RequireCommit() { commit_required_ = true; }
  Duration doubt() const { return journal_.doubt(); }

  void Send(rpc::RpcEndpointRef to, rpc::Message message);
  void Answer(rpc::CallContext call, Result<rpc::Message> outcome);
  void Disconnect(rpc::RpcEndpointRef peer, std::string reason);

  // Starts to write what is staged, unless a write is under way.
  void Commit();

  // Fails every held answer, and disconnects every peer that a held message was for.
  void Abandon(const Error& cause);

  // Whether the disk is so far behind that new requests should be turned away.
  bool overloaded() const;

 private:
  struct Sending {
    rpc::RpcEndpointRef to;
    rpc::Message message;
  };
  struct Answering {
    rpc::CallContext call;
    Result<rpc::Message> outcome;
  };
  struct Disconnecting {
    rpc::RpcEndpointRef peer;
    std::string reason;
  };
  using Output = std::variant<Sending, Answering, Disconnecting>;

  void Hold(Output output);
  void Release(Output& output);
  void OnWritten(const Result<>& written);

  journal::Journal& journal_;
  Meters& meters_;
  std::function<void(Result<>)> on_stored_;
  runtime::RecordBatch staged_;
  std::unordered_map<std::string, size_t> staged_positions_;  // looked up, never iterated
  size_t staged_bytes_ = 0;
  size_t held_answers_ = 0;
  bool commit_required_ = false;
  bool writing_ = false;  // stays true after a failure
  std::vector<Output> behind_write_;
  std::vector<Output> behind_staged_;
  runtime::Lifetime lifetime_;
};

}  // namespace kindling::master
