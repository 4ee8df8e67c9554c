#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "host/temporary_folder.h"
#include "kindling/base/text.h"
#include "kindling/host/local_machine.h"
#include "kindling/shim/process_table.h"

// A real work folder and real shims, with shell scripts for jobs.
namespace kindling::host {

using namespace std::chrono_literals;
using runtime::ProcessExit;
using runtime::ProcessKey;
using Cause = ProcessExit::Cause;
using Names = std::vector<std::string>;

// Leaves a plain child, one that ignores SIGTERM, and an orphan with a session of its own.
inline constexpr const char* kLitter =
    "sleep 300 & echo $! >> pids;"
    "(trap '' TERM; exec sleep 300) & echo $! >> pids;"
    "(setsid sh -c 'trap \"\" TERM; echo $$ >> pids; exec sleep 300' &);"
    "until [ $(wc -l < pids) = 3 ]; do sleep 0.01; done; touch ready;";
inline constexpr const char* kAwaitGo = "until [ -e go ]; do sleep 0.01; done;";

inline ProcessKey Driver(std::string id = "d", uint32_t attempt = 1) {
  return {ProcessKey::Kind::kDriver, std::move(id), attempt};
}

inline ProcessKey Executor(uint32_t number) { return {ProcessKey::Kind::kExecutor, "app", number}; }

// Zero for a process that is gone.
inline pid_t ParentOf(pid_t pid) {
  const auto found = shim::FindProcessTrees([pid](const auto& entry) { return entry.pid == pid; });
  return found.empty() || found[0].dead ? 0 : found[0].parent;
}

class LocalMachineTest : public testing::Test {
 protected:
  LocalMachineTest() {
    options.work_folder = root / "work";
    options.scratch_roots = {root / "scratch"};
    options.libexec_folder = KINDLING_LIBEXEC;
    options.java.environment = {{"JAVA_HOME", root / "jdk"}};
    options.settings.min_free_disk = {};
    options.health_interval = 10ms;
    root.Write("jdk/bin/java", "", 0755);
  }

  void TearDown() override {
    if (!machine) return;
    for (const auto& [key, start] : starts) machine->processes().Stop(key, 0s, "");
    EXPECT_TRUE(Await([&] {
      return std::ranges::all_of(starts, [&](const auto& s) { return exits.contains(s.first); });
    }));
  }

  // Plays a new worker on the same folder.
  std::vector<runtime::AdoptedProcess> Open() {
    machine.reset();
    machine = LocalMachine::Open(real.loop(), real.runtime().random, options).value();
    auto adopted = machine->processes().Adopt(
        {[this](const auto& key, const auto& start) { starts[key] = start; },
         [this](const auto& key, const auto& exit) {
           EXPECT_TRUE(exits.emplace(key, exit).second);
         },
         [this](const std::string& reason) { unfit = reason; }});
    for (const auto& process : adopted) {
      if (process.exit) exits[process.key] = *process.exit;
    }
    return adopted;
  }

  bool Await(const std::function<bool()>& condition) {
    const runtime::Instant deadline = real.loop().Now() + 60s;
    while (!condition() && real.loop().Now() < deadline) {
      bool ticked = false;
      const auto tick = real.loop().After(2ms, [&] { ticked = true; });
      real.loop().RunUntil([&] { return ticked; });
    }
    return condition();
  }

  runtime::ProcessSpec Spec(const std::string& script, const ProcessKey& key = Driver()) {
    if (!machine) Open();
    workspace = machine->folder().Prepare(key, std::nullopt).value();
    return {.key = key,
            .command = {"/bin/sh", "-c", script},
            .environment = {{"PATH", "/usr/bin:/bin"}},
            .note = "note"};
  }

  pid_t Start(const runtime::ProcessSpec& spec) {
    EXPECT_TRUE(machine->processes().Start(spec));
    EXPECT_TRUE(Await([&] { return starts.contains(spec.key); }));
    return starts.at(spec.key).pid;
  }

  ProcessExit AwaitExit(const ProcessKey& key = Driver()) {
    EXPECT_TRUE(Await([&] { return exits.contains(key); }));
    return exits.at(key);
  }

  ProcessExit RunToEnd(const runtime::ProcessSpec& spec) {
    EXPECT_TRUE(machine->processes().Start(spec));
    return AwaitExit(spec.key);
  }

  pid_t StartLitter(const std::string& then) {
    const pid_t pid = Start(Spec(kLitter + then));
    EXPECT_TRUE(Await([&] { return root.Has("work/d/ready"); }));
    return pid;
  }

  void ExpectNoLitter() {
    const Names pids = SplitList(root.Read("work/d/pids"), '\n');
    EXPECT_EQ(pids.size(), 3);
    for (const std::string& pid : pids) EXPECT_EQ(ParentOf(std::stoi(pid)), 0) << pid;
  }

  Result<runtime::LogSlice> ReadLog(std::optional<uint64_t> offset, uint32_t length,
                                    const ProcessKey& key = Driver()) {
    std::optional<Result<runtime::LogSlice>> slice;
    machine->folder().ReadLog({.key = key, .offset = offset, .length = length},
                              [&](auto read) { slice = std::move(read); });
    EXPECT_TRUE(Await([&] { return slice.has_value(); }));
    return slice.value_or(Fail(ErrorCode::kTimeout, "no answer"));
  }

  TemporaryFolder root;
  platform::RealRuntime real;
  MachineOptions options;
  std::unique_ptr<LocalMachine> machine;
  runtime::Workspace workspace;
  std::map<ProcessKey, runtime::ProcessStart> starts;
  std::map<ProcessKey, ProcessExit> exits;
  std::string unfit;
};

}  // namespace kindling::host
