#include "kindling/worker/job_account.h"

#include <algorithm>

#include "kindling/base/text.h"
#include "kindling/runtime/principal.h"

namespace kindling::worker {
namespace {

using runtime::Account;

// kNotFound if the name has no account that a job may have.
Result<Account> Usable(const WorkerOptions& options, const std::string& name, int64_t least_uid) {
  KINDLING_ASSIGN(Account account, options.find_account(name));
  if (account.uid == 0 || account.gid == 0 || std::ranges::contains(account.groups, 0)) {
    return Fail(ErrorCode::kNotFound, "the user {} is root, or in root's group", Quoted(name));
  }
  if (account.uid >= least_uid) return account;
  return Fail(ErrorCode::kNotFound,
              "the user {} has uid {}, below spark.kindling.worker.runAsMinUid", Quoted(name),
              account.uid);
}

Result<Account> SubmittersOwn(const WorkerOptions& options, const std::string& submitter) {
  if (submitter.empty() || submitter == runtime::kJobSecretName) {
    return Fail(ErrorCode::kNotFound, "this job came with no token that names its submitter");
  }
  return Usable(options, submitter, options.settings.run_as_min_uid);
}

}  // namespace

Result<std::optional<Account>> ChooseAccount(const WorkerOptions& options,
                                             const std::string& submitter) {
  const Settings& settings = options.settings;
  if (settings.run_as_submitter) {
    Result<Account> own = SubmittersOwn(options, submitter);
    // A name service that is down must not turn a job into someone else's.
    if (own || own.error().code != ErrorCode::kNotFound) return own;
    if (settings.run_as.empty()) {
      return Fail(ErrorCode::kDenied,
                  "jobs run as their submitters here, but {}, and spark.kindling.worker.runAs "
                  "names no account for such work",
                  own.error().message);
    }
  }
  if (settings.run_as.empty()) return std::nullopt;
  Result<Account> configured = Usable(options, settings.run_as, 1);
  if (!configured) return Fail("spark.kindling.worker.runAs", configured.error());
  return configured;
}

}  // namespace kindling::worker
