#include "kindling/scheduler/resources.h"

#include <algorithm>

#include "kindling/base/check.h"
#include "kindling/base/text.h"
#include "kindling/base/units.h"

namespace kindling::scheduler {
namespace {

int64_t AmountOf(const Resources& resources, const std::string& name) {
  const auto found = resources.custom.find(name);
  return found == resources.custom.end() ? 0 : found->second;
}

double Fraction(int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

}  // namespace

bool Resources::Covers(const Resources& need) const {
  return cores >= need.cores && memory_mib >= need.memory_mib &&
         std::ranges::all_of(need.custom, [this](const auto& wanted) {
           return AmountOf(*this, wanted.first) >= wanted.second;
         });
}

Resources& Resources::operator+=(const Resources& other) {
  cores += other.cores;
  memory_mib += other.memory_mib;
  for (const auto& [name, amount] : other.custom) custom[name] += amount;
  return *this;
}

Resources& Resources::operator-=(const Resources& other) {
  KINDLING_CHECK(Covers(other));
  cores -= other.cores;
  memory_mib -= other.memory_mib;
  for (const auto& [name, amount] : other.custom) {
    custom[name] -= amount;
    if (custom[name] == 0) custom.erase(name);
  }
  return *this;
}

double Resources::DominantShareOf(const Resources& total) const {
  double share = std::max(Fraction(cores, total.cores), Fraction(memory_mib, total.memory_mib));
  for (const auto& [name, amount] : custom) {
    int64_t whole = AmountOf(total, name);
    // Spark keeps the case of a resource's name, and the file of queues does not.
    if (whole == 0 && !total.custom.empty()) whole = AmountOf(total, ToLower(name));
    share = std::max(share, Fraction(amount, whole));
  }
  return share;
}

std::string Resources::ToString() const {
  std::string text =
      fmt::format("{} core{}, {}", cores, cores == 1 ? "" : "s", FormatSize(Mebibytes(memory_mib)));
  for (const auto& [name, amount] : custom) {
    if (amount > 0) text += fmt::format(", {} {}", amount, Printable(name));
  }
  return text;
}

}  // namespace kindling::scheduler
