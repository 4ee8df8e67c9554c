#include "master/loopback.h"

#include <arpa/inet.h>

namespace kindling::master {

bool IsLoopback(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return host.starts_with("127.");
  return host == "::1" || host == "localhost";
}

}  // namespace kindling::master
