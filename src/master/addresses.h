#pragma once

#include <string>

#include "kindling/base/address.h"
#include "kindling/pb/model.pb.h"

// Addresses as messages and records hold them.
namespace kindling::master {

pb::Address ToAddress(const HostPort& address);
HostPort ToHostPort(const pb::Address& address);

// By its spelling alone, as the master resolves no names.
bool IsLoopback(const std::string& host);

}  // namespace kindling::master
