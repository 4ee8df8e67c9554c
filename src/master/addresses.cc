#include "master/addresses.h"

#include <arpa/inet.h>

namespace kindling::master {

pb::Address ToAddress(const HostPort& address) {
  pb::Address converted;
  converted.set_host(address.host);
  converted.set_port(address.port);
  return converted;
}

HostPort ToHostPort(const pb::Address& address) {
  return {address.host(), static_cast<uint16_t>(address.port())};
}

bool IsLoopback(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return host.starts_with("127.");
  return host == "::1" || host == "localhost";
}

}  // namespace kindling::master
