#include "master/tokens.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "kindling/base/text.h"
#include "kindling/rpc/caller.h"

namespace kindling::master {
namespace {

using namespace std::chrono_literals;
using runtime::Role;

constexpr const char* kEndpoint = "Tokens";
constexpr size_t kIdLength = 12;
constexpr size_t kLongestTokenName = 64;
// All of them are one record, which must fit a ZooKeeper request.
constexpr ptrdiff_t kMostTokens = 1000;
constexpr ptrdiff_t kMostSignIns = 1000;
constexpr ptrdiff_t kMostSignInsOfOneToken = 16;
constexpr Duration kLinkLifetime = 5min;
constexpr Duration kLongestLifetime = std::chrono::days(3650);

bool IsNamed(const pb::Token& token) { return token.kind() == pb::Token::TOKEN; }

Result<> CheckName(const std::string& name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("._@-").contains(static_cast<char>(c));
  };
  if (!name.empty() && name.size() <= kLongestTokenName && name.front() != '-' &&
      std::ranges::all_of(name, is_allowed)) {
    return {};
  }
  return Fail(ErrorCode::kInvalid,
              "{} cannot name a token: use 1 to {} ASCII letters, digits and . _ @ -, and do not "
              "begin with -",
              Quoted(name), kLongestTokenName);
}

Result<> CheckHash(const std::string& sha256) {
  if (sha256.size() == 64 && sha256.find_first_not_of("0123456789abcdef") == std::string::npos) {
    return {};
  }
  return Fail(ErrorCode::kInvalid, "a secret's hash must be 64 hexadecimal digits");
}

pb::Token WithoutHashes(pb::Token token) {
  token.clear_sha256();
  token.clear_ticket_sha256();
  return token;
}

// Workers have no use for sessions or tickets.
pb::TokenList ForWorkers(pb::TokenList list) {
  auto& tokens = *list.mutable_tokens();
  tokens.erase(std::remove_if(tokens.begin(), tokens.end(), std::not_fn(IsNamed)), tokens.end());
  for (pb::Token& token : tokens) token.clear_ticket_sha256();
  return list;
}

template <class Tokens>
std::vector<std::string> NamedIds(const Tokens& tokens) {
  std::vector<std::string> ids;
  for (const pb::Token& token : tokens) {
    if (IsNamed(token)) ids.push_back(token.id());
  }
  return ids;
}

}  // namespace

Tokens::Tokens(Turn& turn, const Fleet& fleet)
    : turn_(turn), fleet_(fleet), for_workers_(ForWorkers(Stamped())) {
  turn_.options().access.on_tokens(Stamped());
}

bool Tokens::Serve(const rpc::Message& request, const rpc::CallContext& call) {
  const runtime::Principal& caller = call.caller();
  const auto answer = [&](Result<rpc::Message> outcome) {
    turn_.ConfirmTerm();
    turn_.Answer(call, std::move(outcome));
  };
  return request.Match(
      [&](const pb::CreateToken& create) { answer(Create(create, caller)); },
      [&](const pb::RevokeToken& revoke) { answer(Revoke(revoke.id_or_name())); },
      [&](const pb::CreateSignIn& link) { answer(CreateLink(link.sha256(), caller)); },
      // Strangers cause these, so a bad one must cost no write.
      [&](const pb::RedeemSignIn& redeem) { turn_.Answer(call, Redeem(redeem)); },
      [&](const pb::SignOut&) { answer(SignOut(caller)); },
      [&](const pb::GetCaller&) { turn_.Answer(call, rpc::Message(rpc::ToCaller(caller))); },
      [&](const pb::ListTokens&) {
        pb::TokenList list;
        for (pb::Token& token : Current()) {
          if (token.kind() != pb::Token::LINK) *list.add_tokens() = WithoutHashes(std::move(token));
        }
        answer(rpc::Message(std::move(list)));
      });
}

void Tokens::OnWorker(const rpc::RpcEndpointRef& worker) {
  turn_.Send(worker.Sibling(kEndpoint), for_workers_);
}

void Tokens::OnStandby(const rpc::RpcEndpointRef& standby) {
  std::erase_if(standbys_, [](const auto& entry) { return !entry.second.is_open(); });
  const auto [entry, is_new] = standbys_.emplace(standby.connection(), standby.Sibling(kEndpoint));
  if (is_new) turn_.Send(entry->second, Stamped());
}

Result<rpc::Message> Tokens::Create(const pb::CreateToken& request,
                                    const runtime::Principal& caller) {
  KINDLING_TRY(CheckName(request.name()));
  KINDLING_TRY(CheckHash(request.ticket_sha256()));
  const Role role = rpc::ToRole(request.role());
  if (role < Role::kViewer || role > Role::kAdmin) {
    return Fail(ErrorCode::kInvalid, "a token's role is viewer, submitter or admin");
  }
  pb::Token token;
  if (request.has_lifetime_ms()) {
    if (request.lifetime_ms() <= 0 || request.lifetime_ms() > ToMillis(kLongestLifetime)) {
      return Fail(ErrorCode::kInvalid, "a token's lifetime must be over 0, and at most {}",
                  FormatDuration(kLongestLifetime));
    }
    token.set_expiry_time_ms(turn_.now_ms() + request.lifetime_ms());
  }
  token.set_kind(pb::Token::TOKEN);
  token.set_name(request.name());
  token.set_role(request.role());
  token.set_sha256(request.sha256());
  token.set_ticket_sha256(request.ticket_sha256());
  token.set_created_by(caller.Describe());
  return Add(Current(), std::move(token));
}

Result<rpc::Message> Tokens::Revoke(const std::string& id_or_name) {
  List kept;
  pb::TokenList revoked;
  for (pb::Token& token : Current()) {
    const bool is_meant =
        token.id() == id_or_name || token.parent_id() == id_or_name || token.name() == id_or_name;
    if (!is_meant || id_or_name.empty()) {
      kept.push_back(std::move(token));
    } else if (token.kind() != pb::Token::LINK) {
      *revoked.add_tokens() = WithoutHashes(std::move(token));
    }
  }
  if (revoked.tokens().empty()) {
    return Fail(ErrorCode::kNotFound, "no token has the id or name {}: see `kindling token ls`",
                Quoted(id_or_name));
  }
  Store(kept);
  return revoked;
}

Result<rpc::Message> Tokens::CreateLink(const std::string& sha256,
                                        const runtime::Principal& caller) {
  // A session that could make links would never end.
  if (caller.proof != runtime::Proof::kToken && caller.role != Role::kDaemon) {
    return Fail(ErrorCode::kDenied,
                "{} cannot sign a browser in: set KINDLING_TOKEN to a token from `kindling token "
                "create`",
                caller.Describe());
  }
  pb::Token link;
  link.set_kind(pb::Token::LINK);
  if (!caller.name.empty()) link.set_name(caller.name);
  if (!caller.token_id.empty()) link.set_parent_id(caller.token_id);
  link.set_role(static_cast<uint32_t>(std::min(caller.role, Role::kAdmin)));
  link.set_sha256(sha256);
  link.set_created_by(caller.Describe());
  link.set_expiry_time_ms(turn_.now_ms() + ToMillis(kLinkLifetime));
  return Add(Current(), std::move(link));
}

Result<rpc::Message> Tokens::Redeem(const pb::RedeemSignIn& request) {
  const auto& stored = turn_.state().tokens().tokens();
  const auto found = std::ranges::find_if(stored, [&](const pb::Token& token) {
    const bool is_link = token.kind() == pb::Token::LINK && token.sha256() == request.link_sha256();
    const bool is_repeat =
        token.kind() == pb::Token::SESSION && token.sha256() == request.session_sha256();
    return (is_link || is_repeat) && token.expiry_time_ms() > turn_.now_ms();
  });
  if (found == stored.end()) {
    return Fail(ErrorCode::kDenied,
                "this sign-in link has been used, or has expired: run `kindling ui` for another");
  }
  pb::Token session = *found;
  List tokens = Current();
  if (found->kind() == pb::Token::LINK) {
    std::erase_if(tokens, [&](const pb::Token& token) { return token.id() == session.id(); });
  }
  session.set_kind(pb::Token::SESSION);
  session.set_sha256(request.session_sha256());
  session.set_expiry_time_ms(turn_.now_ms() + ToMillis(turn_.settings().session_lifetime));
  return Add(std::move(tokens), std::move(session));
}

rpc::Message Tokens::SignOut(const runtime::Principal& caller) {
  return BooleanReply(caller.proof == runtime::Proof::kSession && Revoke(caller.token_id));
}

Tokens::List Tokens::Current() const {
  List tokens;
  for (const pb::Token& token : turn_.state().tokens().tokens()) {
    if (IsNamed(token) || token.expiry_time_ms() > turn_.now_ms()) tokens.push_back(token);
  }
  return tokens;
}

Result<rpc::Message> Tokens::Add(List tokens, pb::Token token) {
  KINDLING_TRY(CheckHash(token.sha256()));
  token.set_id(token.sha256().substr(0, kIdLength));
  token.set_create_time_ms(turn_.now_ms());
  for (const pb::Token& other : tokens) {
    if (other.id() == token.id()) {
      if (other.sha256() == token.sha256()) return WithoutHashes(other);
      return Fail(ErrorCode::kInUse, "another token has the id {}; try again", token.id());
    }
    if (other.id() == token.parent_id() && other.has_expiry_time_ms()) {
      token.set_expiry_time_ms(std::min(token.expiry_time_ms(), other.expiry_time_ms()));
    }
  }
  if (IsNamed(token)) {
    if (std::ranges::count_if(tokens, IsNamed) >= kMostTokens) {
      return Fail(ErrorCode::kTooLarge, "there are {} tokens, which is the limit: revoke some",
                  kMostTokens);
    }
  } else {
    const auto make_room = [&tokens](const auto& is_counted, ptrdiff_t limit) {
      if (std::ranges::count_if(tokens, is_counted) < limit) return;
      tokens.erase(std::ranges::find_if(tokens, is_counted));
    };
    const auto is_sibling = [&token](const pb::Token& other) {
      return other.kind() == token.kind() && other.parent_id() == token.parent_id();
    };
    make_room(is_sibling, kMostSignInsOfOneToken);
    make_room(std::not_fn(IsNamed), kMostSignIns);
  }
  tokens.push_back(token);
  Store(tokens);
  return WithoutHashes(std::move(token));
}

void Tokens::Store(const List& tokens) {
  const pb::TokenList& before = turn_.state().tokens();
  const bool concerns_workers = NamedIds(before.tokens()) != NamedIds(tokens);
  pb::TokenList list;
  list.mutable_tokens()->Add(tokens.begin(), tokens.end());
  *list.mutable_term() = turn_.term();
  list.set_serial(before.serial() + 1);
  turn_.Record(list);

  turn_.WhenStored([list, tell = turn_.options().access.on_tokens] { tell(list); });
  for (const auto& [connection, standby] : standbys_) turn_.Send(standby, list);
  if (!concerns_workers) return;
  for_workers_ = ForWorkers(std::move(list));
  for (const auto& [id, worker] : turn_.state().workers()) {
    if (fleet_.link(id).connected()) OnWorker(fleet_.link(id).ref);
  }
}

pb::TokenList Tokens::Stamped() const {
  pb::TokenList list = turn_.state().tokens();
  *list.mutable_term() = turn_.term();
  return list;
}

}  // namespace kindling::master
