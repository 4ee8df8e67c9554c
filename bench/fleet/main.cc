// kindling-fleet PORT SPARK_HOME: a load generator for the master at 127.0.0.1:PORT.
//
// It reads orders from standard input, a line each, and ends with it. When an order has been
// carried out it prints "done", and reads the next. An order that the input's end cuts short fails.
//
//   join N     N more workers of 16 cores register
//   replace N  N idle workers leave, and N new ones register
//   run A E    A applications each get E executors
//   finish     they end, and the master has stored every exit
//   rejoin     workers lose the master, and all have registered again
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "fleet/applications.h"
#include "fleet/workers.h"
#include "kindling/base/log.h"
#include "kindling/base/text.h"
#include "kindling/platform/real_runtime.h"
#include "kindling/rpc/env.h"
#include "kindling/sparkwire/installation.h"

namespace kindling::bench {
namespace {

constexpr int64_t kLargestNumber = 1'000'000;

class Fleet {
 public:
  Fleet(const HostPort& master, const pb::SparkInstallation& spark)
      : workers_(master, spark), applications_(master, spark.version()) {
    env_.SetupEndpoint("Worker", workers_);
    env_.SetupEndpoint("AppClient", applications_);
  }

  Result<> Serve() {
    std::string unread;
    bool ended = false;
    const runtime::Handle input = runtime_.loop().WatchReadable(STDIN_FILENO, [&] {
      std::array<char, 256> buffer{};
      const ssize_t size = read(STDIN_FILENO, buffer.data(), buffer.size());
      if (size > 0) unread.append(buffer.data(), static_cast<size_t>(size));
      ended |= size == 0;
    });
    while (true) {
      runtime_.loop().RunUntil([&] { return ended || unread.contains('\n'); });
      if (unread.empty()) return {};
      const std::string order = unread.substr(0, unread.find('\n'));
      unread.erase(0, order.size() + 1);
      KINDLING_ASSIGN(const Goal goal, Begin(order));
      runtime_.loop().RunUntil([&] { return ended || workers_.failure() || goal(); });
      if (workers_.failure()) return Fail(order, *workers_.failure());
      if (!goal()) return Fail(ErrorCode::kFailed, "the input ended during {}", Quoted(order));
      std::puts("done");
      std::fflush(stdout);
    }
  }

 private:
  using Goal = std::function<bool()>;

  Result<Goal> Begin(const std::string& order) {
    const std::vector<std::string> words = SplitList(order, ' ');
    const auto is = [&](std::string_view verb, size_t numbers) {
      return words.size() == 1 + numbers && words.front() == verb;
    };
    if (is("join", 1)) {
      KINDLING_ASSIGN(const int64_t count, ParseInteger(words[1], 0, kLargestNumber));
      workers_.Add(count);
      return [this] { return workers_.all_registered(); };
    }
    if (is("replace", 1)) {
      KINDLING_ASSIGN(const int64_t count,
                      ParseInteger(words[1], 0, static_cast<int64_t>(workers_.size())));
      workers_.Replace(count);
      return [this] { return workers_.all_registered(); };
    }
    if (is("run", 2)) {
      KINDLING_ASSIGN(const int64_t count, ParseInteger(words[1], 0, kLargestNumber));
      KINDLING_ASSIGN(const int64_t executors, ParseInteger(words[2], 1, kLargestNumber));
      applications_.Register(count, static_cast<int32_t>(executors));
      return [this, goal = workers_.running() + count * executors] {
        return workers_.running() >= goal;
      };
    }
    if (is("finish", 0)) {
      applications_.UnregisterAll();
      return [this] { return workers_.running() + workers_.unstored_exits() == 0; };
    }
    if (is("rejoin", 0)) {
      return [this, goal = workers_.registrations() + workers_.size()] {
        return workers_.registrations() >= goal && workers_.all_registered();
      };
    }
    return Fail(ErrorCode::kInvalid, "there is no order {}", Quoted(order));
  }

  platform::RealRuntime runtime_;
  Workers workers_;
  Applications applications_;
  rpc::RpcEnv env_{runtime_.runtime()};
};

Result<> Run(const std::string& port, const std::string& spark_home) {
  KINDLING_ASSIGN(const int64_t number, ParseInteger(port, 1, 65535));
  KINDLING_ASSIGN(const pb::SparkInstallation spark, sparkwire::ReadInstallation(spark_home));
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  return Fleet({"127.0.0.1", static_cast<uint16_t>(number)}, spark).Serve();
}

}  // namespace
}  // namespace kindling::bench

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("Usage: kindling-fleet PORT SPARK_HOME\n", stderr);
    return 2;
  }
  const kindling::Result<> outcome = kindling::bench::Run(argv[1], argv[2]);
  if (!outcome) kindling::log::Error("{}", outcome.error().message);
  return outcome ? 0 : 1;
}
