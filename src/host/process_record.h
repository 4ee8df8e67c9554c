#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "kindling/base/result.h"
#include "kindling/base/units.h"
#include "kindling/platform/file.h"
#include "kindling/shim/protocol.h"

namespace kindling::host {

// What is on disk for one process, from before its shim starts until it is forgotten: a file of
// fixed layout and the shim's two FIFOs. All its space is taken at creation, and nothing is synced.
class ProcessRecord {
 public:
  struct Origin {
    std::string boot_id;
    std::string tag;  // in the environment of the process and its descendants
    std::string note;
    bool leased = false;
  };

  struct Contents {
    shim::Status status;
    Origin origin;
    std::string verdict;
    shim::Usage usage;
  };

  // The ends to hand to the shim.
  struct ShimFiles {
    platform::File record;
    platform::File events;
    platform::File orders;
  };

  explicit ProcessRecord(std::string path) : path_(std::move(path)) {}

  Result<ShimFiles> Create(const Origin& origin) const;
  // kDamaged if it was never written whole.
  Result<Contents> Read() const;
  void Remove() const;

  // The reading end of the events FIFO, which does not block.
  Result<platform::File> OpenEvents() const;

  // Keeps the verdict, unless there is one, and tells the shim, if there is one.
  Result<> OrderStop(Duration grace, std::string_view verdict) const;

 private:
  std::string events_path() const { return path_ + ",events"; }
  std::string orders_path() const { return path_ + ",orders"; }

  std::string path_;
};

// Reads all that an events FIFO holds. False once the shim is gone.
bool DrainEvents(const platform::File& events);

}  // namespace kindling::host
