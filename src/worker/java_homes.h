#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "kindling/runtime/handle.h"
#include "kindling/runtime/loop.h"

namespace kindling::worker {

// A job chooses its JAVA_HOME, which may lie on a mount that hangs. So another thread looks there
// first, and only a folder that has just answered is left to the loop's thread, to which this
// belongs. A folder that hangs takes one thread, however many jobs name it.
class JavaHomes {
 public:
  // `look` runs on other threads, and is given the path of a `java`.
  JavaHomes(runtime::Loop& loop, std::function<void(const std::string&)> look,
            std::function<void(const std::string& home)> on_answer);

  // If not, `on_answer` follows when it has.
  bool HasJustAnswered(const std::string& home);

 private:
  runtime::Loop& loop_;
  std::function<void(const std::string&)> look_;
  std::function<void(const std::string&)> on_answer_;
  std::map<std::string, std::optional<runtime::Instant>> answers_;  // nullopt while it is awaited
  runtime::Lifetime lifetime_;
};

}  // namespace kindling::worker
