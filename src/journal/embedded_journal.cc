#include "journal/stored_header.h"
#include "kindling/journal/journal.h"

namespace kindling::journal {
namespace {

class EmbeddedJournal final : public Journal {
 public:
  EmbeddedJournal(runtime::Runtime runtime, runtime::RecordStore& store)
      : runtime_(runtime), store_(store) {}

  void Open(runtime::RecordVisitor visit, std::function<void(Result<Term>)> done) override {
    Result<pb::JournalHeader> header = Load(visit);
    if (!header) {
      return runtime_.loop.Post(lifetime_.Guard(
          [done = std::move(done), error = header.error()] { done(Failure(error)); }));
    }
    if (!header->has_cluster_id()) header->set_cluster_id(runtime_.random.Token());
    header->set_format(kFormat);
    header->set_epoch(EpochAfter(header->epoch(), runtime_.loop));

    Append({{std::string(kHeaderKey), header->SerializeAsString()}},
           [done = std::move(done), term = Term{header->cluster_id(), header->epoch()}](
               const Result<>& stored) { done(stored.transform([&] { return term; })); });
  }

  void Append(runtime::RecordBatch batch, std::function<void(Result<>)> done) override {
    store_.Commit(std::move(batch), lifetime_.Guard(std::move(done)));
  }

 private:
  Result<pb::JournalHeader> Load(const runtime::RecordVisitor& visit) {
    KINDLING_ASSIGN(pb::JournalHeader header, LoadStore(store_, visit));
    if (!header.has_moved_to()) return header;
    return Fail(ErrorCode::kInUse,
                "this cluster's state has moved to {}. Set spark.deploy.recoveryMode=ZOOKEEPER, or "
                "move the state folder away to start with no state.",
                header.moved_to());
  }

  runtime::Runtime runtime_;
  runtime::RecordStore& store_;
  runtime::Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<Journal> MakeEmbeddedJournal(runtime::Runtime runtime,
                                             runtime::RecordStore& store) {
  return std::make_unique<EmbeddedJournal>(runtime, store);
}

}  // namespace kindling::journal
