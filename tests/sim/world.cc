#include "sim/world.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <ranges>
#include <utility>

#include "kindling/base/check.h"
#include "kindling/base/log.h"

namespace kindling::sim {

World::World(uint64_t seed) : seed_(seed), random_(seed) {
  log::SetSink([this](log::Level /*level*/, std::string_view text) { Log(text); });
}

World::~World() {
  CrashEverything();
  log::SetSink(nullptr);
}

void World::CrashEverything() {
  after_step_ = nullptr;
  for (const auto& machine : std::views::reverse(machines_)) machine->CrashPrograms();
  events_.Clear();
}

Machine& World::AddMachine(std::string name, ClockOptions clock) {
  KINDLING_CHECK(FindMachine(name) == nullptr);
  const size_t number = machines_.size() + 1;
  std::string address = fmt::format("10.0.{}.{}", number / 256, number % 256);
  return *machines_.emplace_back(
      std::make_unique<Machine>(*this, std::move(name), std::move(address), clock));
}

Machine* World::FindMachine(std::string_view host) {
  for (const auto& machine : machines_) {
    if (machine->name() == host || machine->address() == host) return machine.get();
  }
  return nullptr;
}

void World::RunFor(Duration duration) {
  static_cast<void>(RunUntil([] { return false; }, duration));
}

bool World::RunUntil(const std::function<bool()>& condition, Duration limit) {
  const Duration end = now_ + limit;
  while (!condition()) {
    if (!Step(end)) {
      now_ = end;
      return condition();
    }
  }
  return true;
}

runtime::Handle World::After(Duration delay, runtime::Task task) {
  return Schedule(delay, nullptr, std::move(task));
}

Duration World::Between(Duration least, Duration most) {
  if (most <= least) return least;
  return least + Duration(random_.Below(static_cast<uint64_t>((most - least).count()) + 1));
}

bool World::Chance(double probability) {
  constexpr uint64_t kScale = 1'000'000;
  return probability > 0 && static_cast<double>(random_.Below(kScale)) < probability * kScale;
}

void World::Trace(std::string_view bytes) { Mix(std::hash<std::string_view>()(bytes)); }

bool World::Logged(std::string_view fragment) const {
  return std::ranges::any_of(log_,
                             [&](const std::string& line) { return line.contains(fragment); });
}

bool World::EchoesLog() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): a simulation has one thread
  static const bool echo = std::getenv("KINDLING_SIM_LOG") != nullptr;
  return echo;
}

runtime::Handle World::Schedule(Duration delay, Program* owner, runtime::Task task) {
  const Duration time = now_ + std::clamp(delay, Duration(0), Duration::max() - now_);
  const EventQueue::Id id = events_.Add(time, owner, std::move(task));
  return runtime::Handle([this, id] { events_.Take(id); });
}

bool World::Step(Duration limit) {
  KINDLING_CHECK(!stepping_);
  const std::optional<EventQueue::Due> due = events_.PopDue(limit);
  if (!due) return false;
  now_ = std::max(now_, due->time);
  Program* const owner = due->owner;
  if (owner != nullptr && owner->paused()) {
    owner->held_.push_back(due->id);
    return true;
  }
  ++steps_;
  Mix(static_cast<uint64_t>(now_.count()));
  stepping_ = true;
  running_ = owner;
  events_.Take(due->id)();
  running_ = nullptr;
  if (owner != nullptr && !owner->alive()) owner->DestroyObjects();
  stepping_ = false;
  if (after_step_) after_step_();
  return true;
}

void World::Mix(uint64_t value) { trace_ = runtime::Random(trace_ ^ value).Next(); }

void World::Log(std::string_view text) {
  const std::string source =
      running_ != nullptr ? running_->machine().name() + "/" + running_->name() : "world";
  log_.push_back(
      fmt::format("{:.6f} {}: {}", std::chrono::duration<double>(now_).count(), source, text));
  if (EchoesLog()) fmt::print(stderr, "{}\n", log_.back());
}

}  // namespace kindling::sim
