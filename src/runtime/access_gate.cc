#include "kindling/runtime/access_gate.h"

#include <arpa/inet.h>

#include <algorithm>
#include <optional>

#include "kindling/base/text.h"
#include "kindling/base/units.h"
#include "kindling/runtime/bound_token.h"

namespace kindling::runtime {
namespace {

using Ipv6 = std::array<uint8_t, 16>;

constexpr std::string_view kSetting = "spark.kindling.trustedNetworks";
constexpr std::string_view kWaysIn =
    "A person needs a token from `kindling token create`, in KINDLING_TOKEN or as an HTTP Bearer "
    "token; a browser, a link from `kindling ui`; Spark, the settings from `kindling "
    "client-config`; and a worker, the cluster's keys, which sbin/start-all.sh hands out";
constexpr char kBindingMark = '@';
constexpr int kMappedPrefixBits = 96;

bool IsIpv4(std::string_view host) { return !host.contains(':'); }

std::optional<Ipv6> ParseAddress(std::string_view host) {
  host = host.substr(0, host.find('%'));  // a link-local address carries its interface
  const std::string text = IsIpv4(host) ? fmt::format("::ffff:{}", host) : std::string(host);
  Ipv6 address{};
  if (inet_pton(AF_INET6, text.c_str(), address.data()) != 1) return std::nullopt;
  return address;
}

bool SharePrefix(const Ipv6& a, const Ipv6& b, int bits) {
  for (size_t i = 0; bits > 0; ++i, bits -= 8) {
    if (((a.at(i) ^ b.at(i)) >> std::max(8 - bits, 0)) != 0) return false;
  }
  return true;
}

}  // namespace

Result<AccessGate> AccessGate::Create(uint32_t own_uid,
                                      std::span<const std::string> trusted_networks) {
  AccessGate gate;
  gate.own_uid_ = own_uid;
  for (const std::string_view network : trusted_networks) {
    const size_t slash = network.find('/');
    const std::string_view host = network.substr(0, slash);
    const int skipped = IsIpv4(host) ? kMappedPrefixBits : 0;
    const std::optional<Ipv6> address = ParseAddress(host);
    const Result<int64_t> bits = slash == std::string_view::npos
                                     ? Result<int64_t>(128 - skipped)
                                     : ParseInteger(network.substr(slash + 1), 0, 128 - skipped);
    if (!address || !bits) {
      return Fail(ErrorCode::kInvalid, "{}: {} is not an IP address or a block such as 10.0.0.0/24",
                  kSetting, Quoted(network));
    }
    gate.trusted_.push_back({*address, skipped + static_cast<int>(*bits)});
  }
  return gate;
}

AccessGate AccessGate::WithTokens(TokenCheck tokens) const {
  AccessGate gate = *this;
  gate.tokens_ = std::move(tokens);
  return gate;
}

Result<Principal> AccessGate::AdmitCaller(const Peer& peer, Proof proof) const {
  const auto daemon = [&](Proof how) {
    return Principal{.role = Role::kDaemon, .proof = how, .host = peer.address.host};
  };
  if (peer.proof == Proof::kClusterKey || peer.proof == Proof::kCertificate) {
    return daemon(peer.proof);
  }
  if (peer.on_this_machine && (peer.uid == own_uid_ || peer.uid == 0U)) {
    return daemon(Proof::kLocalUser);
  }
  if (IsTrusted(peer)) return daemon(Proof::kTrustedNetwork);
  if (peer.proof == Proof::kJobSecret || proof == Proof::kJobSecret) {
    return Principal{.name = std::string(kJobSecretName),
                     .role = Role::kSubmitter,
                     .proof = Proof::kJobSecret,
                     .host = peer.address.host};
  }
  if (peer.uid) {
    return Fail(ErrorCode::kDenied,
                "access denied to local user {}, who is not the daemon's user ({}). {}. To trust "
                "everyone on this machine, add {} to {} on the daemon",
                *peer.uid, own_uid_, kWaysIn, peer.address.host, kSetting);
  }
  return Fail(ErrorCode::kDenied,
              "access denied to {}. {}. To trust everyone at that address, add it to {} on the "
              "daemon",
              peer.address.host, kWaysIn, kSetting);
}

Result<Principal> AccessGate::AdmitToken(const Peer& peer, std::string_view token) const {
  if (!tokens_.verify) return Fail(ErrorCode::kDenied, "access denied: this port takes no tokens");
  // Only we say where a token comes from.
  token = token.substr(0, token.find(kBindingMark));
  Result<Principal> principal = tokens_.verify(token);
  if (!principal) {
    if (Result<Principal> bound = tokens_.verify(BoundTo(token, peer))) principal = bound;
  }
  if (principal) principal->host = peer.address.host;
  return principal;
}

Result<> AccessGate::Confirm(const Principal& principal) const {
  if (principal.token_id.empty() || !tokens_.confirm) return {};
  return tokens_.confirm(principal.token_id);
}

bool AccessGate::IsTrusted(const Peer& peer) const {
  const std::optional<Ipv6> address = ParseAddress(peer.address.host);
  return address && std::ranges::any_of(trusted_, [&](const Block& block) {
           return SharePrefix(block.address, *address, block.prefix_bits);
         });
}

Result<> AccessGate::AdmitCallee(const Peer& peer, Proof proof) const {
  if (!peer.on_this_machine || AdmitCaller(peer, proof)) return {};
  return Fail(ErrorCode::kDenied,
              "{} does not belong to this daemon's user ({}): to trust everyone on this machine, "
              "add {} to {}",
              peer.address.ToString(), own_uid_, peer.address.host, kSetting);
}

std::string BoundTo(std::string_view token, const Peer& peer) {
  return fmt::format("{}{}{}", token, kBindingMark,
                     peer.uid ? fmt::format("user {}", *peer.uid) : peer.address.host);
}

Error RoleTooLow(const Principal& principal, Role needed, std::string_view what) {
  const std::string remedy =
      needed == Role::kDaemon
          ? "that takes the cluster key, the daemon's own user or a trusted network"
          : fmt::format("ask an admin for a token made with `--role {}`", NameOf(needed));
  return {ErrorCode::kDenied,
          fmt::format("access denied: {} needs the role {}, and {} has the role {} here: {}", what,
                      NameOf(needed), principal.Describe(), NameOf(principal.role), remedy)};
}

}  // namespace kindling::runtime
