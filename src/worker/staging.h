#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kindling/base/address.h"
#include "kindling/runtime/file_stager.h"
#include "kindling/runtime/loop.h"
#include "worker/driver_files.h"

namespace kindling::worker {

// The copying of one driver's files, a few at a time. Destroying it abandons the rest, and is
// allowed inside `done`.
//
// An uploaded file is tried until it arrives, because the master may be away for any length of
// time. Another source that cannot be reached gets three tries.
class Staging {
 public:
  // `master` is read at each try, and must outlive this. `files` has at least one copy.
  Staging(runtime::Loop& loop, runtime::FileStager& stager, const HostPort& master,
          const DriverFiles& files, std::optional<runtime::Account> account,
          std::function<void(Result<>)> done);

  // Begins again what is coming from another master than the current one, which may be hung.
  void FollowMaster();

  // The file that holds it up, as in "is fetching job.jar".
  std::string Describe() const;

 private:
  struct Transfer {
    FileCopy copy;
    int failures = 0;
    std::string last_failure;
    bool arrived = false;
    std::optional<HostPort> source;  // while an uploaded file is on its way
    runtime::Handle pending;
  };

  void Try(Transfer& transfer);
  void OnOutcome(Transfer& transfer, Result<> outcome);

  runtime::Loop& loop_;
  runtime::FileStager& stager_;
  const HostPort& master_;
  Properties properties_;
  std::optional<runtime::Account> account_;
  std::function<void(Result<>)> done_;
  std::vector<Transfer> transfers_;
  size_t begun_ = 0;
  size_t finished_ = 0;
};

}  // namespace kindling::worker
