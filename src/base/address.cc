#include "kindling/base/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>

#include "kindling/base/text.h"
#include "kindling/base/units.h"

namespace kindling {
namespace {

constexpr uint16_t kDefaultMasterPort = 7077;
constexpr size_t kLongestHost = 253;
constexpr size_t kMostMasters = 16;
constexpr std::string_view kScheme = "spark://";

bool IsIpv6(const std::string& text) {
  in6_addr address{};
  return inet_pton(AF_INET6, text.c_str(), &address) == 1;
}

Result<HostPort> ParseMaster(std::string_view text) {
  if (ToLower(text).starts_with(kScheme)) text.remove_prefix(kScheme.size());
  if (text.ends_with('/')) text.remove_suffix(1);
  if (text.contains("://")) {
    return Fail(ErrorCode::kInvalid, "it must start with {}", kScheme);
  }
  HostPort master{.port = kDefaultMasterPort};
  const size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']')) {
    if (text.find(':') != colon && !text.starts_with('[')) {
      return Fail(ErrorCode::kInvalid, "an IPv6 address needs brackets, as in [::1]:7077");
    }
    KINDLING_ASSIGN(const int64_t port, ParseInteger(text.substr(colon + 1), 1, 65535));
    master.port = static_cast<uint16_t>(port);
    text = text.substr(0, colon);
  }
  KINDLING_ASSIGN(master.host, ParseHost(text));
  return master;
}

}  // namespace

std::string HostPort::UrlHost() const {
  return host.contains(':') ? fmt::format("[{}]", host) : host;
}

std::string HostPort::ToString() const { return fmt::format("{}:{}", UrlHost(), port); }

Result<std::string> ParseHost(std::string_view text) {
  std::string host(Trim(text));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const bool is_name = std::ranges::all_of(host, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  });
  if (host.empty() || host.size() > kLongestHost || !(is_name || IsIpv6(host))) {
    return Fail(ErrorCode::kInvalid, "{} is not a host name or IP address (with no port)",
                Quoted(text));
  }
  return host;
}

Result<std::vector<HostPort>> ParseMasterUrl(std::string_view url) {
  const std::string context = fmt::format("bad master URL {}", Quoted(url));
  const std::vector<std::string> items = SplitList(url);
  if (items.empty() || items.size() > kMostMasters) {
    return Fail(ErrorCode::kInvalid, "{}: it must name 1 to {} masters, as in spark://host:7077",
                context, kMostMasters);
  }
  std::vector<HostPort> masters;
  for (const std::string& item : items) {
    Result<HostPort> master = ParseMaster(item);
    if (!master) return Fail(context, master.error());
    if (!std::ranges::contains(masters, *master)) masters.push_back(std::move(*master));
  }
  return masters;
}

}  // namespace kindling
