#include "master/bookings.h"

#include <algorithm>

#include "kindling/base/check.h"

namespace kindling::master {
namespace {

template <class List>
auto* Named(List& resources, const std::string& name) {
  const auto found = std::find_if(resources.begin(), resources.end(),
                                  [&](const auto& resource) { return resource.name() == name; });
  return found == resources.end() ? nullptr : &*found;
}

}  // namespace

void Add(pb::Capacity& total, const pb::Capacity& booking) {
  total.set_cores(total.cores() + booking.cores());
  total.set_memory_mib(total.memory_mib() + booking.memory_mib());
  for (const pb::ResourceAddresses& resource : booking.resources()) {
    pb::ResourceAddresses* sum = Named(*total.mutable_resources(), resource.name());
    (sum != nullptr ? sum : total.add_resources())->MergeFrom(resource);
  }
}

pb::Capacity Remainder(const pb::Capacity& capacity, const pb::Capacity& used) {
  pb::Capacity free;
  free.set_cores(std::max(capacity.cores() - used.cores(), 0));
  free.set_memory_mib(std::max<int64_t>(capacity.memory_mib() - used.memory_mib(), 0));
  for (const pb::ResourceAddresses& resource : capacity.resources()) {
    const pb::ResourceAddresses* taken = Named(used.resources(), resource.name());
    pb::ResourceAddresses& left = *free.add_resources();
    left.set_name(resource.name());
    for (const std::string& address : resource.addresses()) {
      if (taken == nullptr || !std::ranges::contains(taken->addresses(), address)) {
        left.add_addresses(address);
      }
    }
  }
  return free;
}

pb::Capacity Book(const pb::Capacity& free, const pb::Shape& shape) {
  KINDLING_CHECK(AmountsOf(free).Covers(AmountsOf(shape)));
  pb::Capacity booking;
  booking.set_cores(shape.cores());
  booking.set_memory_mib(shape.memory_mib());
  for (const pb::ResourceAmount& wanted : shape.resources()) {
    if (wanted.amount() == 0) continue;
    const auto& addresses = Named(free.resources(), wanted.name())->addresses();
    pb::ResourceAddresses& taken = *booking.add_resources();
    taken.set_name(wanted.name());
    taken.mutable_addresses()->Add(addresses.begin(), addresses.begin() + wanted.amount());
  }
  return booking;
}

scheduler::Resources AmountsOf(const pb::Capacity& capacity) {
  scheduler::Resources amounts{capacity.cores(), capacity.memory_mib()};
  for (const pb::ResourceAddresses& resource : capacity.resources()) {
    if (resource.addresses_size() > 0) amounts.custom[resource.name()] = resource.addresses_size();
  }
  return amounts;
}

scheduler::Resources AmountsOf(const pb::Shape& shape) {
  scheduler::Resources amounts{shape.has_cores() ? shape.cores() : 1, shape.memory_mib()};
  for (const pb::ResourceAmount& resource : shape.resources()) {
    if (resource.amount() > 0) amounts.custom[resource.name()] = resource.amount();
  }
  return amounts;
}

pb::Shape ShapeOf(const scheduler::Resources& amounts) {
  pb::Shape shape;
  if (amounts.cores > 0) shape.set_cores(static_cast<int32_t>(amounts.cores));
  if (amounts.memory_mib > 0) shape.set_memory_mib(amounts.memory_mib);
  for (const auto& [name, amount] : amounts.custom) {
    pb::ResourceAmount& resource = *shape.add_resources();
    resource.set_name(name);
    resource.set_amount(static_cast<int32_t>(amount));
  }
  return shape;
}

}  // namespace kindling::master
