#include "host/spare_fifos.h"

#include <fmt/core.h>

#include <cstdio>

namespace kindling::host {
namespace {

constexpr size_t kMostSpares = 64;

}  // namespace

void SpareFifos::Keep(const std::string& path) {
  if (count_ == kMostSpares) return;
  if (std::rename(path.c_str(), fmt::format("{}/{}", folder_, count_).c_str()) == 0) ++count_;
}

void SpareFifos::Take(const std::string& path) {
  if (count_ > 0) std::rename(fmt::format("{}/{}", folder_, --count_).c_str(), path.c_str());
}

}  // namespace kindling::host
