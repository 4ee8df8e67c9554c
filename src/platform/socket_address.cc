#include "platform/socket_address.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "kindling/base/text.h"

namespace kindling::platform {
namespace {

Result<std::vector<SocketAddress>> LookUp(const HostPort& address, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int status = getaddrinfo(address.host.c_str(), nullptr, &hints, &list); status != 0) {
    const int error_number = errno;
    const std::string what = "cannot resolve " + Quoted(address.host);
    if (status == EAI_SYSTEM) return FailWithErrno(what, error_number);
    return Fail(ErrorCode::kUnavailable, "{}: {}", what, gai_strerror(status));
  }
  std::vector<SocketAddress> found;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    SocketAddress next(entry->ai_addr);
    next.set_port(address.port);
    if (!std::ranges::contains(found, next)) found.push_back(next);
  }
  freeaddrinfo(list);
  return found;
}

std::optional<SocketAddress> EndOf(int socket, decltype(getsockname) query) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  if (query(socket, address, &size) != 0) return std::nullopt;
  return SocketAddress(address);
}

}  // namespace

SocketAddress::SocketAddress(const sockaddr* address) {
  std::memcpy(&storage_, address,
              address->sa_family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in));
  if (family() == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&storage_.v6.sin6_addr)) {
    storage_.v4 = sockaddr_in{.sin_family = AF_INET,
                              .sin_port = storage_.v6.sin6_port,
                              .sin_addr = {storage_.v6.sin6_addr.s6_addr32[3]}};
  }
}

std::optional<SocketAddress> SocketAddress::FromNumeric(const HostPort& address) {
  const auto found = LookUp(address, AI_NUMERICHOST);
  return found ? std::optional(found->front()) : std::nullopt;
}

Result<std::vector<SocketAddress>> SocketAddress::Resolve(const HostPort& address) {
  return LookUp(address, 0);
}

std::optional<SocketAddress> SocketAddress::LocalEnd(int socket) {
  return EndOf(socket, getsockname);
}

std::optional<SocketAddress> SocketAddress::RemoteEnd(int socket) {
  return EndOf(socket, getpeername);
}

socklen_t SocketAddress::size() const {
  return family() == AF_INET6 ? sizeof storage_.v6 : sizeof storage_.v4;
}

std::span<const std::byte> SocketAddress::ip() const {
  if (family() == AF_INET6) return std::as_bytes(std::span(&storage_.v6.sin6_addr, 1));
  return std::as_bytes(std::span(&storage_.v4.sin_addr, 1));
}

uint32_t SocketAddress::interface() const {
  return family() == AF_INET6 ? storage_.v6.sin6_scope_id : 0;
}

// The port has the same place in both families.
uint16_t SocketAddress::port() const { return ntohs(storage_.v4.sin_port); }
void SocketAddress::set_port(uint16_t port) { storage_.v4.sin_port = htons(port); }

bool SocketAddress::is_loopback() const {
  if (family() == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&storage_.v6.sin6_addr);
  return ip().front() == std::byte{IN_LOOPBACKNET};
}

bool SocketAddress::is_link_local() const {
  if (family() == AF_INET6) return IN6_IS_ADDR_LINKLOCAL(&storage_.v6.sin6_addr);
  return ip()[0] == std::byte{169} && ip()[1] == std::byte{254};
}

HostPort SocketAddress::ToHostPort() const {
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(get(), size(), host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return {host.data(), port()};
}

bool SocketAddress::operator==(const SocketAddress& other) const {
  return port() == other.port() && std::ranges::equal(ip(), other.ip());
}

}  // namespace kindling::platform
