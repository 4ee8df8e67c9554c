#include "master/outbox.h"

#include <gtest/gtest.h>

#include "kindling/pb/query.pb.h"
#include "sim/world.h"

namespace kindling::master {
namespace {

struct SlowJournal : journal::Journal {
  void Open(runtime::RecordVisitor /*visit*/,
            std::function<void(Result<journal::Term>)> /*done*/) override {}
  void Append(runtime::RecordBatch /*batch*/, std::function<void(Result<>)> done) override {
    finish = std::move(done);
  }

  std::function<void(Result<>)> finish;
};

TEST(OutboxTest, HeldAnswersOverloadItAndABurstOfLaunchesDoesNot) {
  constexpr int kPastTheLimit = 200'001;
  sim::World world(1);
  metrics::Registry registry;
  Meters meters(registry, world.AddMachine("master").Start("master").runtime().loop);
  SlowJournal journal;
  Outbox outbox(journal, meters, [](const Result<>&) {});
  outbox.RequireCommit();
  outbox.Commit();

  const rpc::Message message = pb::GetCluster();
  for (int count = 0; count < kPastTheLimit; ++count) outbox.Send({}, message);
  EXPECT_FALSE(outbox.overloaded());
  const rpc::CallContext call({}, message.type(), [](const Result<rpc::Message>&) {});
  for (int count = 0; count < kPastTheLimit; ++count) outbox.Answer(call, message);
  EXPECT_TRUE(outbox.overloaded());
  journal.finish({});
  EXPECT_FALSE(outbox.overloaded());
}

}  // namespace
}  // namespace kindling::master
