#include "api/spark_json.h"

#include <algorithm>
#include <string>

namespace kindling::api {
namespace {

bool Holds(const pb::Capacity& capacity, const std::string& name, const std::string& address) {
  return std::ranges::any_of(capacity.resources(), [&](const pb::ResourceAddresses& resource) {
    return resource.name() == name && std::ranges::contains(resource.addresses(), address);
  });
}

template <class Filter>
void WriteAddresses(view::JsonWriter& json, const pb::Capacity& all, const Filter& is_wanted) {
  json.BeginObject();
  for (const pb::ResourceAddresses& resource : all.resources()) {
    json.Key(resource.name()).BeginObject();
    json.Key("name").String(resource.name());
    json.Key("addresses").BeginArray();
    for (const std::string& address : resource.addresses()) {
      if (is_wanted(resource.name(), address)) json.String(address);
    }
    json.EndArray().EndObject();
  }
  json.EndObject();
}

}  // namespace

void WriteResources(view::JsonWriter& json, const pb::Capacity& all) {
  WriteAddresses(json, all, [](const auto&... /*unit*/) { return true; });
}

void WriteUsedResources(view::JsonWriter& json, const pb::Capacity& all, const pb::Capacity& used) {
  WriteAddresses(json, all, [&](const auto&... unit) { return Holds(used, unit...); });
}

void WriteFreeResources(view::JsonWriter& json, const pb::Capacity& all, const pb::Capacity& used) {
  WriteAddresses(json, all, [&](const auto&... unit) { return !Holds(used, unit...); });
}

void WriteResourceAmounts(view::JsonWriter& json, const pb::Shape& shape) {
  json.BeginArray();
  for (const pb::ResourceAmount& resource : shape.resources()) {
    json.BeginObject();
    json.Key("name").String(resource.name());
    json.Key("amount").Integer(resource.amount());
    json.EndObject();
  }
  json.EndArray();
}

}  // namespace kindling::api
