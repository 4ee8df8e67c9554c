#include "worker/staging.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "kindling/base/transient.h"

namespace kindling::worker {
namespace {

using namespace std::chrono_literals;

constexpr size_t kParallelTransfers = 4;
constexpr int kTriesOfOtherSources = 3;

}  // namespace

Staging::Staging(runtime::Loop& loop, runtime::FileStager& stager, const HostPort& master,
                 const DriverFiles& files, std::optional<runtime::Account> account,
                 std::function<void(Result<>)> done)
    : loop_(loop),
      stager_(stager),
      master_(master),
      properties_(files.properties),
      account_(std::move(account)),
      done_(std::move(done)) {
  for (const FileCopy& copy : files.copies) transfers_.push_back({copy});
  while (begun_ < std::min(transfers_.size(), kParallelTransfers)) Try(transfers_[begun_++]);
}

void Staging::FollowMaster() {
  for (Transfer& transfer : transfers_) {
    if (transfer.source && *transfer.source != master_) Try(transfer);
  }
}

std::string Staging::Describe() const {
  const Transfer& transfer = *std::ranges::find(transfers_, false, &Transfer::arrived);
  const std::string& path = transfer.copy.destination;
  const std::string text = "is fetching " + path.substr(path.rfind('/') + 1);
  return transfer.failures == 0 ? text : text + ". The last try failed: " + transfer.last_failure;
}

void Staging::Try(Transfer& transfer) {
  if (transfer.copy.uri.starts_with("kindling:")) transfer.source = master_;
  transfer.pending = stager_.Stage(
      {transfer.copy.uri, transfer.copy.destination, master_, properties_, account_},
      [this, &transfer](Result<> outcome) { OnOutcome(transfer, std::move(outcome)); });
}

void Staging::OnOutcome(Transfer& transfer, Result<> outcome) {
  transfer.arrived = outcome.has_value();
  if (outcome) transfer.source.reset();
  if (outcome && ++finished_ < transfers_.size()) {
    if (begun_ < transfers_.size()) Try(transfers_[begun_++]);
    return;
  }
  if (!outcome && IsTransient(outcome.error())) {
    transfer.last_failure = outcome.error().message;
    const bool uploaded = transfer.source.has_value();
    if (++transfer.failures < kTriesOfOtherSources || uploaded) {
      const Duration delay = uploaded ? 20ms * (1 << std::min(transfer.failures, 7)) : 1000ms;
      transfer.pending = loop_.After(delay, [this, &transfer] { Try(transfer); });
      return;
    }
  }
  std::exchange(done_, nullptr)(std::move(outcome));
}

}  // namespace kindling::worker
