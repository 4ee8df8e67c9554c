#include "tls/key_watch.h"

#include <algorithm>

namespace kindling::tls {
namespace {

constexpr Duration kInterval = std::chrono::seconds(1);

}  // namespace

runtime::Handle KeyWatch::WhenRetired(std::string cluster_key, runtime::Task task) {
  if (watchers_.empty()) timer_ = loop_.After(kInterval, [this] { Look(); });
  const uint64_t number = next_number_++;
  watchers_[number] = {std::move(cluster_key), std::move(task)};
  return runtime::Handle(lifetime_.Guard([this, number] { watchers_.erase(number); }));
}

void KeyWatch::Look() {
  if (watchers_.empty()) return;
  timer_ = loop_.After(kInterval, [this] { Look(); });
  const std::vector<std::string> accepted = keys_.Current().cluster_keys;
  if (std::exchange(generation_, keys_.generation()) == keys_.generation()) return;
  std::vector<uint64_t> retired;
  for (const auto& [number, watcher] : watchers_) {
    if (!std::ranges::contains(accepted, watcher.cluster_key)) retired.push_back(number);
  }
  for (const uint64_t number : retired) {
    if (const auto watcher = watchers_.extract(number)) watcher.mapped().task();
  }
}

}  // namespace kindling::tls
