#include "api/master_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <string>
#include <utility>

#include "api/handler.h"
#include "api/spark_json.h"
#include "kindling/base/text.h"
#include "kindling/pb/query.pb.h"
#include "kindling/view/states.h"

namespace kindling::api {
namespace {

using view::JsonWriter;

// Small enough that neither making nor rendering a page keeps scheduling waiting.
constexpr uint32_t kPageSize = 250;
constexpr size_t kSliceSize = size_t{48} << 10;

// java.util.Date's toString. Neighbours in a list mostly share a second.
class DateFormatter {
 public:
  std::string_view Format(int64_t time_ms) {
    if (const std::time_t second = time_ms / 1000; std::exchange(second_, second) != second) {
      std::tm local{};
      localtime_r(&second, &local);
      size_ = std::strftime(text_.data(), text_.size(), "%a %b %d %T %Z %Y", &local);
    }
    return {text_.data(), size_};
  }

 private:
  std::time_t second_ = -1;
  std::array<char, 64> text_{};
  size_t size_ = 0;
};

// A list that is made before its turn, indented as a member of the document.
JsonWriter BeginLaterList() {
  JsonWriter json(JsonWriter::Layout::kSpark);
  json.BeginObject().Key("").Take();
  return std::move(json.BeginArray());
}

int64_t Percent(int64_t used, int64_t all) { return all == 0 ? 100 : 100 * used / all; }

// Writes the document, or one member of it, a page at a time and as fast as the caller reads.
//
// Each kind of entity is listed in one pass, so one whose state changes meanwhile appears exactly
// once. What belongs to a later member waits in memory, bounded by the retention settings.
class MasterDocument {
 public:
  MasterDocument(const Context& context, http::Exchange& call) : context_(context), call_(call) {
    if (!call.request().captures.empty()) only_ = call.request().captures[0];
  }

  void Start() {
    pb::GetCluster request;
    request.set_leader_optional(true);
    Ask<pb::ClusterSummary>(call_, context_.master, request, [this](const auto& cluster) {
      cluster_ = cluster;
      json_.BeginObject();
      if (Member("url")) json_.String(cluster_.url());
      if (only_ == "clusterutilization") return FinishWithUtilization();
      ListWorkers();
    });
  }

 private:
  bool Wants(std::string_view name) const { return only_.empty() || only_ == name; }

  // Writes the key, if the member is wanted.
  bool Member(std::string_view name) {
    if (!Wants(name)) return false;
    json_.Key(name);
    found_ = true;
    return true;
  }

  // Gives `on_page` every page of the list, and then calls `next`.
  template <class List, class Request, class OnPage>
  void Walk(Request request, OnPage on_page, void (MasterDocument::*next)()) {
    if (cluster_.standby() && !cluster_.has_leader_url()) return (this->*next)();
    request.mutable_page()->set_limit(kPageSize);
    Ask<List>(call_, context_.master, request, [=, this](const List& list) {
      on_page(list);
      if (list.next_cursor().empty()) return (this->*next)();
      Request rest = request;
      rest.mutable_page()->set_cursor(list.next_cursor());
      if (json_.size() < kSliceSize) return Walk<List>(rest, on_page, next);
      call_.BeginStream({.content_type = kSparkJson});
      call_.Write(json_.Take());
      call_.WhenWritable([=, this] { Walk<List>(rest, on_page, next); });
    });
  }

  void ListWorkers() {
    if (Member("workers")) json_.BeginArray();
    if (!Wants("workers") && !Wants("resources") && !Wants("resourcesused")) return WriteTotals();
    const auto on_page = [this](const pb::WorkerList& list) {
      for (const pb::WorkerView& worker : list.workers()) {
        if (Wants("workers")) WriteWorker(worker);
        if (worker.record().state() != pb::WORKER_ALIVE) continue;
        WriteResources(resources_, worker.record().capacity());
        WriteUsedResources(resources_used_, worker.record().capacity(), worker.used());
      }
    };
    Walk<pb::WorkerList>(pb::ListWorkers(), on_page, &MasterDocument::WriteTotals);
  }

  void WriteTotals() {
    if (Wants("workers")) json_.EndArray();
    if (Member("aliveworkers")) json_.Integer(cluster_.alive_workers());
    if (Member("cores")) json_.Integer(cluster_.cores());
    if (Member("coresused")) json_.Integer(cluster_.cores_used());
    if (Member("memory")) json_.Integer(cluster_.memory_mib());
    if (Member("memoryused")) json_.Integer(cluster_.memory_used_mib());
    if (Member("resources")) json_.Raw(resources_.EndArray().Take());
    if (Member("resourcesused")) json_.Raw(resources_used_.EndArray().Take());
    ListApplications();
  }

  void ListApplications() {
    if (Member("activeapps")) json_.BeginArray();
    if (!Wants("activeapps") && !Wants("completedapps")) return ListDrivers();
    const auto on_page = [this](const pb::ApplicationList& list) {
      for (const pb::ApplicationView& application : list.applications()) {
        const bool ended = view::HasEnded(application.record().state());
        if (!Wants(ended ? "completedapps" : "activeapps")) continue;
        WriteApplication(ended ? completed_applications_ : json_, application);
      }
    };
    Walk<pb::ApplicationList>(pb::ListApplications(), on_page, &MasterDocument::ListDrivers);
  }

  void ListDrivers() {
    if (Wants("activeapps")) json_.EndArray();
    if (Member("completedapps")) json_.Raw(completed_applications_.EndArray().Take());
    if (Member("activedrivers")) json_.BeginArray();
    if (!Wants("activedrivers") && !Wants("completeddrivers")) return Finish();
    const auto on_page = [this](const pb::DriverList& list) {
      for (const pb::DriverView& driver : list.drivers()) {
        const bool ended = view::HasEnded(driver.record().state());
        if (!Wants(ended ? "completeddrivers" : "activedrivers")) continue;
        WriteDriver(ended ? completed_drivers_ : json_, driver);
      }
    };
    pb::ListDrivers request;
    request.set_brief(true);
    Walk<pb::DriverList>(request, on_page, &MasterDocument::Finish);
  }

  void Finish() {
    if (Wants("activedrivers")) json_.EndArray();
    if (Member("completeddrivers")) json_.Raw(completed_drivers_.EndArray().Take());
    if (Member("status")) json_.String(cluster_.standby() ? "STANDBY" : "ALIVE");
    if (!found_) return call_.Fail({ErrorCode::kNotFound, "/json has no member " + Quoted(only_)});
    Send();
  }

  void FinishWithUtilization() {
    json_.Key("waitingDrivers").Integer(static_cast<int64_t>(cluster_.waiting_drivers()));
    json_.Key("cores").Integer(cluster_.cores());
    json_.Key("coresused").Integer(cluster_.cores_used());
    json_.Key("coresutilization").Integer(Percent(cluster_.cores_used(), cluster_.cores()));
    json_.Key("memory").Integer(cluster_.memory_mib());
    json_.Key("memoryused").Integer(cluster_.memory_used_mib());
    json_.Key("memoryutilization")
        .Integer(Percent(cluster_.memory_used_mib(), cluster_.memory_mib()));
    Send();
  }

  void Send() {
    std::string rest = json_.EndObject().Take();
    if (!call_.is_streaming()) {
      return call_.Reply({.content_type = kSparkJson, .body = std::move(rest)});
    }
    call_.Write(rest);
    call_.EndStream();
  }

  void WriteWorker(const pb::WorkerView& worker) {
    const pb::WorkerRecord& record = worker.record();
    const pb::Capacity& all = record.capacity();
    const pb::Capacity& used = worker.used();
    json_.BeginObject();
    json_.Key("id").String(record.id());
    json_.Key("host").String(record.address().host());
    json_.Key("port").Integer(record.address().port());
    json_.Key("webuiaddress").String(record.web_ui_url());
    json_.Key("cores").Integer(all.cores());
    json_.Key("coresused").Integer(used.cores());
    json_.Key("coresfree").Integer(all.cores() - used.cores());
    json_.Key("memory").Integer(all.memory_mib());
    json_.Key("memoryused").Integer(used.memory_mib());
    json_.Key("memoryfree").Integer(all.memory_mib() - used.memory_mib());
    WriteResources(json_.Key("resources"), all);
    WriteUsedResources(json_.Key("resourcesused"), all, used);
    WriteFreeResources(json_.Key("resourcesfree"), all, used);
    json_.Key("state").String(view::StateName(record.state()));
    json_.Key("lastheartbeat").Integer(worker.last_heartbeat_ms());
    json_.EndObject();
  }

  void WriteApplication(JsonWriter& json, const pb::ApplicationView& application) {
    const pb::ApplicationRecord& record = application.record();
    const pb::Shape& shape =
        record.profiles().empty() ? pb::Shape::default_instance() : record.profiles(0).shape();
    const int64_t end_ms =
        record.has_end_time_ms() ? record.end_time_ms() : ToMillis(call_.loop().WallNow());
    json.BeginObject();
    json.Key("id").String(record.id());
    json.Key("starttime").Integer(record.start_time_ms());
    json.Key("name").String(record.name());
    json.Key("cores").Integer(application.cores_granted());
    json.Key("user").String(record.user());
    json.Key("memoryperexecutor").Integer(shape.memory_mib());
    json.Key("memoryperslave").Integer(shape.memory_mib());
    WriteResourceAmounts(json.Key("resourcesperexecutor"), shape);
    WriteResourceAmounts(json.Key("resourcesperslave"), shape);
    json.Key("submitdate").String(dates_.Format(record.start_time_ms()));
    json.Key("state").String(view::StateName(record.state()));
    json.Key("duration").Integer(std::max<int64_t>(0, end_ms - record.start_time_ms()));
    json.EndObject();
  }

  void WriteDriver(JsonWriter& json, const pb::DriverView& driver) {
    const pb::DriverRecord& record = driver.record();
    json.BeginObject();
    json.Key("id").String(record.id());
    json.Key("starttime").String(fmt::format_int(record.submit_time_ms()).c_str());
    json.Key("state").String(view::StateName(record.state()));
    json.Key("cores").Integer(record.shape().cores());
    json.Key("memory").Integer(record.shape().memory_mib());
    WriteResources(json.Key("resources"), driver.attempts().empty()
                                              ? pb::Capacity::default_instance()
                                              : driver.attempts().rbegin()->booking());
    json.Key("submitdate").String(dates_.Format(record.submit_time_ms()));
    json.Key("worker").String(record.worker_id().empty() ? "None"
                                                         : std::string_view(record.worker_id()));
    json.Key("mainclass").String(record.main_class());
    json.EndObject();
  }

  const Context& context_;
  http::Exchange& call_;
  std::string only_;  // the member that was asked for, if not all
  bool found_ = false;
  pb::ClusterSummary cluster_;
  DateFormatter dates_;
  JsonWriter json_{JsonWriter::Layout::kSpark};
  JsonWriter resources_ = BeginLaterList();
  JsonWriter resources_used_ = BeginLaterList();
  JsonWriter completed_applications_ = BeginLaterList();
  JsonWriter completed_drivers_ = BeginLaterList();
};

}  // namespace

Routes MasterJsonRoutes(const Context& context) {
  const auto serve = [&context](http::Exchange& call) {
    call.Own<MasterDocument>(context, call).Start();
  };
  return {{"GET", "/json", serve}, {"GET", "/json/{field}", serve}};
}

}  // namespace kindling::api
