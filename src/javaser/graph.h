#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "kindling/base/result.h"
#include "kindling/javaser/class_uid.h"

// What the stream parser builds and Value walks. All text is borrowed from the stream.
namespace kindling::javaser {

struct FieldDescriptor {
  char type = 0;  // a JVM type letter
  std::string_view name;
};

struct ClassDescriptor {
  ClassId id;
  uint8_t flags = 0;
  std::vector<FieldDescriptor> fields;
  const ClassDescriptor* super = nullptr;
  size_t superclasses = 0;  // at most kMaxDepth, as each look-up of a field walks them all
  size_t inherited_fields = 0;
  // False while it is being read. Nothing may use it then, so superclasses cannot form a cycle.
  bool complete = false;
};

// Java's null is a null pointer to this.
struct Node {
  enum class Kind : uint8_t {
    kBoolean,
    kInteger,
    kFloat,
    kString,
    kObject,
    kArray,
    kPrimitiveArray,
    kEnum,
    kClass,
    kDescriptor,
  };

  Kind kind = Kind::kObject;
  const ClassDescriptor* type = nullptr;
  int64_t number = 0;
  std::string_view text;
  std::vector<const Node*> members;  // elements, or fields from the topmost superclass down
  std::vector<const Node*> custom;
};

struct Graph {
  std::deque<ClassDescriptor> classes;
  std::deque<Node> nodes;
  const Node* root = nullptr;
  size_t values = 0;

  size_t text_budget = 0;
  size_t element_budget = 0;
  Result<> status;
};

Result<std::shared_ptr<Graph>> ParseGraph(std::string_view bytes);

}  // namespace kindling::javaser
