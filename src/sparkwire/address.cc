#include "sparkwire/address.h"

#include <string>
#include <utility>

namespace kindling::sparkwire {

Result<HostPort> FromSparkAddress(std::string_view host, int64_t port) {
  constexpr size_t kMaxHostBytes = 255;
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.size() > kMaxHostBytes) {
    return Fail(ErrorCode::kInvalid, "a host name has {} bytes", host.size());
  }
  if (!std::in_range<uint16_t>(port)) return Fail(ErrorCode::kInvalid, "{} is not a port", port);
  return HostPort{.host = std::string(host), .port = static_cast<uint16_t>(port)};
}

}  // namespace kindling::sparkwire
