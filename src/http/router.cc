#include "http/router.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "kindling/base/text.h"

namespace kindling::http {
namespace {

using Segments = std::vector<std::string>;

std::optional<Segments> Capture(const Segments& pattern, const Segments& path) {
  const bool open_ended = !pattern.empty() && pattern.back() == "*";
  const size_t fixed = pattern.size() - (open_ended ? 1 : 0);
  if (open_ended ? path.size() < fixed : path.size() != fixed) return std::nullopt;
  Segments captures;
  for (size_t i = 0; i < fixed; ++i) {
    if (pattern[i].starts_with('{')) {
      captures.push_back(path[i]);
    } else if (pattern[i] != path[i]) {
      return std::nullopt;
    }
  }
  return captures;
}

}  // namespace

runtime::Role RoleFor(Route::Access access) {
  switch (access) {
    case Route::Access::kOpen:
      return runtime::Role::kNone;
    case Route::Access::kViewer:
      return runtime::Role::kViewer;
    case Route::Access::kSubmitter:
      return runtime::Role::kSubmitter;
    case Route::Access::kAdmin:
      return runtime::Role::kAdmin;
    case Route::Access::kDaemon:
    case Route::Access::kUndeclared:
      break;
  }
  return runtime::Role::kDaemon;
}

Router::Router(std::vector<Route> routes) : routes_(std::move(routes)) {
  for (const Route& route : routes_) segments_.push_back(SplitList(route.pattern, '/'));
}

Router::Match Router::Find(const Request& request) const {
  Match match;
  for (size_t index = 0; index < routes_.size(); ++index) {
    const Route& route = routes_[index];
    auto captures = Capture(segments_[index], request.path);
    if (!captures) continue;
    if (route.method == request.method || (route.method == "GET" && request.method == "HEAD")) {
      return {.route = &route, .captures = std::move(*captures)};
    }
    if (!std::ranges::contains(match.other_methods, route.method)) {
      match.other_methods.push_back(route.method);
    }
  }
  return match;
}

Result<> CheckParameters(const Route& route, const Request& request) {
  if (!route.parameters) return {};
  for (const Field& field : request.query) {
    if (std::ranges::contains(*route.parameters, field.name)) continue;
    return Fail(ErrorCode::kInvalid, "unknown parameter {}: this path takes {}", Quoted(field.name),
                route.parameters->empty() ? "none" : Join(*route.parameters, ", "));
  }
  return {};
}

}  // namespace kindling::http
