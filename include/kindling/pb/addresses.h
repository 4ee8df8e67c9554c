#pragma once

#include <cstdint>
#include <string>

#include "kindling/base/address.h"
#include "kindling/pb/model.pb.h"

// Addresses as messages and records hold them.
namespace kindling {

inline HostPort ToHostPort(const pb::Address& address) {
  return {address.host(), static_cast<uint16_t>(address.port())};
}

inline pb::Address ToAddress(const HostPort& address) {
  pb::Address converted;
  converted.set_host(address.host);
  converted.set_port(address.port);
  return converted;
}

// "host:port", or empty if there is no host.
inline std::string AddressText(const pb::Address& address) {
  return address.host().empty() ? "" : ToHostPort(address).ToString();
}

}  // namespace kindling
