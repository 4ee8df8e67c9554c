#include "master/upload_claims.h"

#include <iterator>
#include <vector>

#include "kindling/base/text.h"

namespace kindling::master {
namespace {

constexpr ptrdiff_t kMostClaimsOfOneOwner = 100'000;
constexpr Duration kSweepInterval = std::chrono::minutes(1);

}  // namespace

bool UploadClaims::Serve(const rpc::Message& request, const rpc::CallContext& call) {
  const auto answer = [&](const Result<>& outcome) {
    turn_.Answer(call, outcome.transform([] { return BooleanReply(true); }));
  };
  return request.Match(
      [&](const pb::UploadClaim& claim) { answer(Add(claim)); },
      [&](const pb::CheckUpload& check) { answer(Check(call.caller(), check.sha256())); });
}

// A file is kept for the TTL after each use. A claim is kept for twice that, and renewed after one.
Result<> UploadClaims::Check(const runtime::Principal& caller, const std::string& sha256) {
  if (caller.role >= runtime::Role::kAdmin) return {};
  const pb::UploadClaim* claim = turn_.state().FindUploadClaim(caller.name, sha256);
  if (claim == nullptr) {
    return Fail(ErrorCode::kNotFound, "{} has not uploaded a file with the SHA-256 {}: upload it",
                caller.Describe(), Quoted(sha256));
  }
  if (turn_.now_ms() - claim->time_ms() < ToMillis(turn_.settings().artifact_ttl)) return {};
  return Add(*claim);
}

Result<> UploadClaims::Add(pb::UploadClaim claim) {
  const auto& by_owner = turn_.state().upload_claims();
  const auto own = by_owner.find(claim.owner());
  const bool is_full = own != by_owner.end() && std::ssize(own->second) >= kMostClaimsOfOneOwner &&
                       !own->second.contains(claim.sha256());
  claim.set_time_ms(turn_.now_ms());
  if (!is_full) turn_.Record(claim);
  ForgetOld();
  if (!is_full) return {};
  return Fail(ErrorCode::kTooLarge, "{} has {} recent uploads, which is the limit",
              Quoted(claim.owner()), kMostClaimsOfOneOwner);
}

void UploadClaims::ForgetOld() {
  if (turn_.now_ms() < next_sweep_ms_) return;
  next_sweep_ms_ = turn_.now_ms() + ToMillis(kSweepInterval);
  const int64_t cutoff_ms = turn_.now_ms() - 2 * ToMillis(turn_.settings().artifact_ttl);
  std::vector<pb::UploadClaim> old;
  for (const auto& [owner, claims] : turn_.state().upload_claims()) {
    for (const auto& [sha256, claim] : claims) {
      if (claim.time_ms() < cutoff_ms && !turn_.state().artifacts().contains(sha256)) {
        old.push_back(claim);
      }
    }
  }
  for (const pb::UploadClaim& claim : old) turn_.Erase(claim);
}

}  // namespace kindling::master
