#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "kindling/runtime/process_host.h"

namespace kindling::host {

// An empty file in each working folder that a worker made. Nothing without it is ever cleaned up,
// and its time is when the folder was last in use.
inline constexpr std::string_view kMarkerName = ".kindling-work";

// The paths in a work folder: Spark's DRIVER_ID/ and APP_ID/EXECUTOR_ID/, and the worker's own.
class Layout {
 public:
  explicit Layout(std::string root) : root_(std::move(root)) {}

  const std::string& root() const { return root_; }
  std::string state() const { return root_ + "/.kindling"; }
  std::string identity() const { return state() + "/identity"; }
  std::string term() const { return state() + "/term"; }
  std::string masters() const { return state() + "/masters"; }
  std::string lease() const { return state() + "/lease"; }
  std::string records() const { return state() + "/processes"; }
  std::string scratch_lists() const { return state() + "/scratch"; }
  std::string trash() const { return state() + "/trash"; }
  std::string shuffle() const { return state() + "/shuffle"; }
  std::string cache() const { return state() + "/cache"; }
  // Outside state(), which the jobs of other users cannot enter.
  std::string class_archives() const { return root_ + "/.kindling-archives"; }

  std::string WorkingFolder(const runtime::ProcessKey& key) const;

 private:
  std::string root_;
};

inline constexpr std::string_view kClassArchiveName = "classes.jsa";

std::string MarkerIn(const std::string& working_folder);

// A process as a file name: "driver,ID,1" or "executor,ID,0".
std::string FileNameOf(const runtime::ProcessKey& key);
std::optional<runtime::ProcessKey> KeyOfFileName(std::string_view name);

}  // namespace kindling::host
