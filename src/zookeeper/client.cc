#include "kindling/zookeeper/client.h"

#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "zookeeper/session.h"

namespace kindling::zookeeper {
namespace {

using namespace std::chrono_literals;
using Node = runtime::ZooKeeper::Node;
using Operation = runtime::ZooKeeper::Operation;

// The C client reconnects by itself, but to the addresses that it was given at first.
constexpr Duration kLongestDisconnection = 5s;
constexpr Duration kKeyCheck = 1s;
constexpr size_t kOverheadPerOperation = 128;

class Client;

// The way from the C client's threads to the loop's, for as long as the Client lives.
struct Inbox {
  std::mutex mutex;
  platform::EventLoop* loop = nullptr;
  Client* client = nullptr;  // for the loop's thread
  std::atomic<bool> closed = false;
};

// One request. The C client owns it, and reads and writes its buffers, until it completes.
struct Call {
  std::shared_ptr<Inbox> inbox;
  uint64_t number = 0;
  std::vector<Operation> operations;  // none for a Get
  std::string path;
  std::vector<zoo_op_result_t> results;
};

class Client final : public runtime::ZooKeeper {
 public:
  Client(platform::EventLoop& loop, Target target, const ClientOptions& options)
      : loop_(loop),
        target_(std::move(target)),
        servers_(options.url.substr(0, options.url.find('/'))),
        cluster_keys_(options.cluster_keys) {
    inbox_->loop = &loop;
    inbox_->client = this;
    if (cluster_keys_) FollowKeys();
  }

  ~Client() override {
    const std::scoped_lock lock(inbox_->mutex);
    inbox_->closed = true;
  }

  void Get(const std::string& path, std::function<void(Result<Node>)> done) override {
    Start({.path = Absolute(path)}, std::move(done));
  }

  void Commit(std::vector<Operation> operations, std::function<void(Result<>)> done) override {
    size_t bytes = 0;
    for (Operation& operation : operations) {
      operation.path = Absolute(operation.path);
      bytes += kOverheadPerOperation + operation.path.size() + operation.data.size();
    }
    if (bytes > kMostRequestBytes) {
      const Failure failure =
          Fail(ErrorCode::kTooLarge, "a request of {} bytes is too long", bytes);
      return loop_.Post(lifetime_.Guard(std::bind_front(std::move(done), failure)));
    }
    Start({.operations = std::move(operations), .path = target_.root},
          [done = std::move(done)](const Result<Node>& outcome) {
            done(outcome.transform([](const Node&) {}));
          });
  }

  std::string location() const override {
    return fmt::format("ZooKeeper at {} ({})", servers_, target_.root);
  }

 private:
  std::string Absolute(const std::string& path) const { return target_.root + "/" + path; }

  void Start(Call call, std::function<void(Result<Node>)> done) {
    call.inbox = inbox_;
    call.number = next_number_++;
    pending_[call.number] = std::move(done);
    if (session_ && IsStale()) Close();
    if (session_) return Send(std::move(call));
    unsent_.push_back(std::move(call));
    if (unsent_.size() == 1) Open();
  }

  bool IsStale() const {
    return is_unrecoverable(session_.get()) != ZOK ||
           (failing_since_ && loop_.Now() - *failing_since_ > kLongestDisconnection);
  }

  void Close() {
    loop_.Offload([session = std::move(session_)]() mutable { session.reset(); }, [] {});
  }

  // Opening a session is what sets the ACL. A second one does that, so that no request waits.
  void FollowKeys() {
    const auto again = [this] { key_check_ = loop_.After(kKeyCheck, [this] { FollowKeys(); }); };
    target_.cluster_keys = cluster_keys_();
    if (!session_ || target_.cluster_keys == admitted_keys_) return again();
    runtime::Compute(
        loop_,
        [target = target_, inbox = inbox_] {
          return OpenSession(target, inbox->closed).has_value();
        },
        lifetime_.Guard([this, again, keys = target_.cluster_keys](bool opened) {
          if (opened) admitted_keys_ = keys;
          again();
        }));
  }

  void Open() {
    if (cluster_keys_) target_.cluster_keys = cluster_keys_();
    admitted_keys_ = target_.cluster_keys;
    runtime::Compute(
        loop_, [target = target_, inbox = inbox_] { return OpenSession(target, inbox->closed); },
        lifetime_.Guard([this](const Result<Session>& opened) { OnOpened(opened); }));
  }

  void OnOpened(const Result<Session>& opened) {
    failing_since_.reset();
    session_ = opened.value_or(nullptr);
    for (Call& call : std::exchange(unsent_, {})) {
      if (opened) {
        Send(std::move(call));
        continue;
      }
      // Any other code would be taken for the server's word on the request.
      Error cause = opened.error();
      if (cause.code != ErrorCode::kDenied) cause.code = ErrorCode::kUnavailable;
      Deliver(call, Failure(cause));
    }
  }

  void Send(Call request) {
    auto call = std::make_unique<Call>(std::move(request));
    const int code = call->operations.empty()
                         ? zoo_aget(session_.get(), call->path.c_str(), 0, OnGot, call.get())
                         : SendOperations(*call);
    if (code != ZOK) return Deliver(*call, FailureOf(code, call->path));
    std::ignore = call.release();
  }

  int SendOperations(Call& call) {
    std::vector<zoo_op_t> encoded;
    for (const Operation& operation : call.operations) {
      zoo_op_t* op = &encoded.emplace_back();
      const char* path = operation.path.c_str();
      const auto size = static_cast<int>(operation.data.size());
      if (operation.kind == Operation::Kind::kCreate) {
        zoo_create_op_init(op, path, operation.data.data(), size, &ZOO_CREATOR_ALL_ACL,
                           ZOO_PERSISTENT, nullptr, 0);
      } else if (operation.kind == Operation::Kind::kSet) {
        zoo_set_op_init(op, path, operation.data.data(), size, operation.version, nullptr);
      } else {
        zoo_delete_op_init(op, path, -1);
      }
    }
    call.results.resize(encoded.size());
    return zoo_amulti(session_.get(), static_cast<int>(encoded.size()), encoded.data(),
                      call.results.data(), OnCommitted, &call);
  }

  // These three run on any thread.
  static void OnGot(int code, const char* data, int size, const Stat* stat, const void* context) {
    const std::unique_ptr<const Call> call(static_cast<const Call*>(context));
    if (code != ZOK) return Deliver(*call, FailureOf(code, call->path));
    Deliver(*call, Node{size > 0 ? std::string(data, size) : "", stat->version});
  }

  static void OnCommitted(int code, const void* context) {
    const std::unique_ptr<const Call> call(static_cast<const Call*>(context));
    Deliver(*call, code == ZOK ? Result<Node>() : FailureOf(code, call->path));
  }

  static void Deliver(const Call& call, Result<Node> outcome) {
    const std::scoped_lock lock(call.inbox->mutex);
    if (call.inbox->closed) return;
    call.inbox->loop->PostFromAnyThread(
        [inbox = call.inbox, number = call.number, outcome = std::move(outcome)]() mutable {
          if (!inbox->closed) inbox->client->Finish(number, std::move(outcome));
        });
  }

  void Finish(uint64_t number, Result<Node> outcome) {
    const bool failed = !outcome && outcome.error().code == ErrorCode::kUnavailable;
    failing_since_ = failed ? std::optional(failing_since_.value_or(loop_.Now())) : std::nullopt;
    pending_.extract(number).mapped()(std::move(outcome));
  }

  platform::EventLoop& loop_;
  Target target_;
  std::string servers_;  // as they were written
  std::function<std::vector<std::string>()> cluster_keys_;
  std::vector<std::string> admitted_keys_;  // by the ACL, as far as this client has set it
  runtime::Handle key_check_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  Session session_;
  std::optional<runtime::Instant> failing_since_;
  std::vector<Call> unsent_;  // until the session is open
  std::map<uint64_t, std::function<void(Result<Node>)>> pending_;
  uint64_t next_number_ = 0;
  runtime::Lifetime lifetime_;
};

}  // namespace

Result<std::unique_ptr<runtime::ZooKeeper>> MakeClient(platform::EventLoop& loop,
                                                       const ClientOptions& options) {
  KINDLING_ASSIGN(Target target, ParseTarget(options));
  return std::make_unique<Client>(loop, std::move(target), options);
}

}  // namespace kindling::zookeeper
