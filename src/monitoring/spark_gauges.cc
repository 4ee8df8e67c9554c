#include "monitoring/spark_gauges.h"

#include <fmt/core.h>

#include <cctype>
#include <iterator>

#include "kindling/view/json_writer.h"
#include "kindling/view/states.h"

namespace kindling::monitoring {
namespace {

// One underscore for each character that is no ASCII letter or digit.
std::string PrometheusName(std::string_view key) {
  std::string name = "metrics_";
  for (const char character : key) {
    const auto byte = static_cast<unsigned char>(character);
    if ((byte & 0xC0) == 0x80) continue;  // the rest of a UTF-8 character
    name += byte < 0x80 && std::isalnum(byte) != 0 ? character : '_';
  }
  return name;
}

}  // namespace

SparkGauges GaugesOf(const pb::ClusterSummary& cluster) {
  // A standby of Spark's knows of nothing, and dashboards add up the masters.
  const auto unless_standby = [&](uint64_t count) {
    return cluster.standby() ? 0 : static_cast<int64_t>(count);
  };
  return {{"master.aliveWorkers", unless_standby(cluster.alive_workers())},
          {"master.apps", unless_standby(cluster.active_applications())},
          {"master.waitingApps", unless_standby(cluster.waiting_applications())},
          {"master.workers", unless_standby(cluster.workers())}};
}

SparkGauges GaugesOf(const pb::ApplicationGauges& applications) {
  SparkGauges gauges;
  for (const pb::ApplicationGauges::Entry& entry : applications.entries()) {
    const std::string source =
        fmt::format("application.{}.{}", entry.name(), entry.start_time_ms());
    gauges.emplace(source + ".cores", entry.cores());
    gauges.emplace(source + ".runtime_ms", entry.runtime_ms());
    gauges.emplace(source + ".status", std::string(view::StateName(entry.state())));
  }
  return gauges;
}

SparkGauges GaugesOf(const pb::WorkerStatus& worker) {
  const pb::Capacity& used = worker.used();
  return {{"worker.coresFree", int64_t{worker.capacity().cores() - used.cores()}},
          {"worker.coresUsed", int64_t{used.cores()}},
          {"worker.executors", int64_t{worker.executors_size()}},
          {"worker.memFree_MB", worker.capacity().memory_mib() - used.memory_mib()},
          {"worker.memUsed_MB", used.memory_mib()}};
}

std::string AsSparkJson(const SparkGauges& gauges) {
  view::JsonWriter json;
  json.BeginObject().Key("version").String("4.0.0");  // of Dropwizard's format
  json.Key("gauges").BeginObject();
  for (const auto& [key, value] : gauges) {
    json.Key(key).BeginObject().Key("value");
    if (const auto* number = std::get_if<int64_t>(&value)) {
      json.Integer(*number);
    } else {
      json.String(std::get<std::string>(value));
    }
    json.EndObject();
  }
  json.EndObject();
  for (const char* kind : {"counters", "histograms", "meters", "timers"}) {
    json.Key(kind).BeginObject().EndObject();
  }
  return json.EndObject().Take();
}

std::string AsSparkPrometheus(const SparkGauges& gauges) {
  std::map<std::string, int64_t> by_name;  // two keys can give one name, which may appear once
  for (const auto& [key, value] : gauges) {
    if (const auto* number = std::get_if<int64_t>(&value)) by_name[PrometheusName(key)] = *number;
  }
  std::string text;
  for (const auto& [name, value] : by_name) {
    fmt::format_to(std::back_inserter(text),
                   "{0}_Number{{type=\"gauges\"}} {1}\n{0}_Value{{type=\"gauges\"}} {1}\n", name,
                   value);
  }
  return text;
}

}  // namespace kindling::monitoring
