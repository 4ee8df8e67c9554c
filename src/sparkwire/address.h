#pragma once

#include <cstdint>
#include <string_view>

#include "kindling/base/address.h"
#include "kindling/base/result.h"

namespace kindling::sparkwire {

// An address as Spark holds it, where an IPv6 host has brackets.
Result<HostPort> FromSparkAddress(std::string_view host, int64_t port);

}  // namespace kindling::sparkwire
