#include "worker/java_homes.h"

#include <chrono>
#include <utility>

namespace kindling::worker {
namespace {

constexpr Duration kAnswerLife = std::chrono::seconds(1);

}  // namespace

JavaHomes::JavaHomes(runtime::Loop& loop, std::function<void(const std::string&)> look,
                     std::function<void(const std::string& home)> on_answer)
    : loop_(loop), look_(std::move(look)), on_answer_(std::move(on_answer)) {}

bool JavaHomes::HasJustAnswered(const std::string& home) {
  std::erase_if(answers_, [now = loop_.Now()](const auto& entry) {
    return entry.second && now - *entry.second > kAnswerLife;
  });
  const auto [entry, is_new] = answers_.try_emplace(home);
  if (is_new) {
    loop_.Offload([look = look_, home] { look(home + "/bin/java"); }, lifetime_.Guard([this, home] {
      answers_[home] = loop_.Now();
      on_answer_(home);
    }));
  }
  return entry->second.has_value();
}

}  // namespace kindling::worker
