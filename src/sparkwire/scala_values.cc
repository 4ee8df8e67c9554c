#include "sparkwire/scala_values.h"

#include <cstdint>
#include <string>
#include <string_view>

#include "sparkwire/spark_classes.h"

namespace kindling::sparkwire {
namespace {

using javaser::Value;
using Entries = std::vector<std::pair<Value, Value>>;

// Scala 2.13 writes nearly every collection as this, followed by the items.
constexpr std::string_view kDefaultProxy = "generic.DefaultSerializationProxy";

// Scala 2.13 writes a singleton as a proxy that names its class.
std::string_view ClassOf(const Value& value) {
  return value.class_name() == classes::kModuleProxy ? value["moduleClass"].NamedClass()
                                                     : value.class_name();
}

// The class's name within scala.collection, or nothing.
std::string_view CollectionClassOf(const Value& value) {
  constexpr std::string_view kPackage = "scala.collection.";
  const std::string_view name = ClassOf(value);
  return name.starts_with(kPackage) ? name.substr(kPackage.size()) : "";
}

// A collection that did not know its size ends with a marker.
std::vector<Value> WrittenItems(const Value& collection) {
  std::vector<Value> items = collection.CustomObjects();
  if (!items.empty() && CollectionClassOf(items.back()).ends_with("SerializeEnd$")) {
    items.pop_back();
  }
  return items;
}

std::vector<Value> FirstItems(std::vector<Value> items, const Value& count) {
  const int64_t size = count.Integer();
  if (size < 0 || std::cmp_greater(size, items.size())) {
    count.Reject("a size within the collection's array");
    return {};
  }
  items.erase(items.begin() + size, items.end());
  return items;
}

// Scala 2.12's Vector is a tree of arrays. Spark filters the ones that it sends, and a filtered one
// is packed from index 0 with no pending update.
std::vector<Value> VectorItems(const Value& vector) {
  constexpr int64_t kMaxLevels = 6;
  if (vector["endIndex"].Integer() == 0) return {};
  const int64_t levels = vector["depth"].Integer();
  if (levels < 1 || levels > kMaxLevels || vector["startIndex"].Integer() != 0 ||
      vector["dirty"].Boolean()) {
    vector.Reject("a packed Vector");
    return {};
  }
  std::vector<Value> items = {vector[fmt::format("display{}", levels - 1)]};
  for (int64_t level = 0; level < levels; ++level) {
    for (const Value& branch : std::exchange(items, {})) {
      if (branch.is_null()) continue;
      const std::vector<Value> children = branch.Elements();
      items.append_range(children);
    }
  }
  return FirstItems(std::move(items), vector["endIndex"]);
}

Entries SmallMapEntries(const Value& map) {
  Entries entries;
  for (const char digit : {'1', '2', '3', '4'}) {
    const std::string key = fmt::format("key{}", digit);
    if (map.Has(key)) entries.emplace_back(map[key], map[fmt::format("value{}", digit)]);
  }
  return entries;
}

Entries AlternatingEntries(const Value& map) {
  const std::vector<Value> items = map.CustomObjects();
  if (items.size() % 2 != 0) map.Reject("a value for every key");
  Entries entries;
  for (size_t i = 0; i + 1 < items.size(); i += 2) entries.emplace_back(items[i], items[i + 1]);
  return entries;
}

Entries TupleEntries(const Value& map) {
  Entries entries;
  for (const Value& tuple : WrittenItems(map)) entries.emplace_back(tuple["_1"], tuple["_2"]);
  return entries;
}

}  // namespace

std::optional<Value> OptionValue(const Value& option) {
  const std::string_view type = ClassOf(option);
  if (type == classes::kSome) return option["value"];
  if (type != classes::kNone) option.Reject("a Scala Option");
  return std::nullopt;
}

std::vector<Value> SeqItems(const Value& seq) {
  const std::string_view type = CollectionClassOf(seq);
  if (type == kDefaultProxy || type == "immutable.List$SerializationProxy" ||
      type == "mutable.ListBuffer") {
    return WrittenItems(seq);
  }
  if (type == "immutable.ArraySeq$ofRef") return seq["unsafeArray"].Elements();
  if (type == "mutable.ArraySeq" || type == "mutable.WrappedArray$ofRef") {
    return seq["array"].Elements();
  }
  if (type == "mutable.ArrayBuffer") return FirstItems(seq["array"].Elements(), seq["size0"]);
  if (type == "immutable.Vector") return VectorItems(seq);
  if (type != "immutable.Nil$") seq.Reject("a Scala Seq");
  return {};
}

Entries MapEntries(const Value& map) {
  const Value plain =
      CollectionClassOf(map) == "immutable.Map$WithDefault" ? map["underlying"] : map;
  const std::string_view type = CollectionClassOf(plain);
  if (type == kDefaultProxy) return TupleEntries(plain);
  if (type.starts_with("immutable.Map$Map")) return SmallMapEntries(plain);
  if (type == "immutable.HashMap$SerializationProxy" || type == "mutable.HashMap") {
    return AlternatingEntries(plain);
  }
  if (type != "immutable.Map$EmptyMap$") plain.Reject("a Scala Map");
  return {};
}

}  // namespace kindling::sparkwire
