#include "javaser/graph.h"

#include <utility>

#include "javaser/stream_format.h"
#include "kindling/base/text.h"
#include "kindling/javaser/data_stream.h"
#include "kindling/javaser/object_reader.h"

namespace kindling::javaser {
namespace {

using Kind = Node::Kind;

// Zero for a type that is not primitive.
size_t PrimitiveSize(char type) {
  constexpr std::string_view kTypes = "BZCSFIDJ";
  const size_t index = kTypes.find(type);
  return index == std::string_view::npos ? 0 : size_t{1} << (index / 2);
}

bool IsReference(char type) { return type == 'L' || type == '['; }

// A class's writeObject should write its fields first. Nothing in a stream marks one that does not.
bool OmitsItsFields(const ClassDescriptor& type) {
  return type.id.name == "scala.collection.mutable.ListBuffer";  // Scala 2.12
}

Failure TooDeep() {
  return Fail(ErrorCode::kTooLarge, "objects are nested more than {} deep", kMaxDepth);
}

// Recursive, like the grammar. CountValue bounds the depth.
class Parser {
 public:
  Parser(std::string_view bytes, Graph& graph) : input_(bytes), graph_(graph) {}

  Result<> Parse() {
    if (input_.Take(kStreamHeader.size()) != kStreamHeader) {
      return Fail(ErrorCode::kInvalid, "not a Java object stream");
    }
    Result<const Node*> root = ReadValue(0);
    // Zeros read past the end cause errors of their own, which would mislead.
    if (input_.truncated()) return Fail(ErrorCode::kInvalid, "the object stream is cut short");
    KINDLING_ASSIGN(graph_.root, std::move(root));
    if (!input_.rest().empty()) {
      return Fail(ErrorCode::kInvalid, "{} bytes follow the object", input_.rest().size());
    }
    return {};
  }

 private:
  Result<> CountValue(size_t depth) {
    if (depth > kMaxDepth) return TooDeep();
    if (++graph_.values > kMaxValues) {
      return Fail(ErrorCode::kTooLarge, "the object stream has more than {} values", kMaxValues);
    }
    return {};
  }

  Node& AddReferable(Node node) {
    Node& added = graph_.nodes.emplace_back(std::move(node));
    handles_.push_back(&added);
    return added;
  }

  Result<const Node*> ReadValue(size_t depth) {
    KINDLING_TRY(CountValue(depth));
    switch (const auto token = input_.Read<uint8_t>()) {
      case kNullToken:
        return nullptr;
      case kReferenceToken:
        return ReadReference();
      case kStringToken:
        return &AddReferable({.kind = Kind::kString, .text = input_.TakeUtf()});
      case kLongStringToken:
        return &AddReferable({.kind = Kind::kString, .text = input_.Take(input_.Read<uint64_t>())});
      case kDescriptorToken:
        return ReadDescriptor(depth);
      case kObjectToken:
      case kArrayToken:
      case kEnumToken:
      case kClassToken:
        return ReadInstance(token, depth);
      default:
        return Fail(ErrorCode::kInvalid, "unexpected token 0x{:02X} in the object stream", token);
    }
  }

  Result<const Node*> ReadReference() {
    const auto handle = input_.Read<uint32_t>();
    if (handle < kFirstHandle || handle - kFirstHandle >= handles_.size()) {
      return Fail(ErrorCode::kInvalid, "back-reference 0x{:X} leads nowhere", handle);
    }
    return handles_[handle - kFirstHandle];
  }

  Result<const Node*> ReadString(size_t depth) {
    KINDLING_ASSIGN(const Node* node, ReadValue(depth));
    if (node == nullptr || node->kind != Kind::kString) {
      return Fail(ErrorCode::kInvalid, "a type or enum name is not a string");
    }
    return node;
  }

  // Null for Java's null.
  Result<const ClassDescriptor*> ReadClass(size_t depth) {
    KINDLING_ASSIGN(const Node* node, ReadValue(depth));
    if (node == nullptr) return nullptr;
    if (node->kind != Kind::kDescriptor) {
      return Fail(ErrorCode::kInvalid, "a value stands where a class descriptor belongs");
    }
    if (!node->type->complete) {
      return Fail(ErrorCode::kInvalid, "class {} is defined by itself",
                  Quoted(node->type->id.name));
    }
    return node->type;
  }

  Result<const Node*> ReadDescriptor(size_t depth) {
    ClassDescriptor& type = graph_.classes.emplace_back();
    const Node& node = AddReferable({.kind = Kind::kDescriptor, .type = &type});
    type.id.name = input_.TakeUtf();
    type.id.uid = input_.Read<int64_t>();
    type.flags = input_.Read<uint8_t>();
    for (auto left = input_.Read<uint16_t>(); left > 0; --left) {
      KINDLING_ASSIGN(const FieldDescriptor field, ReadFieldDescriptor(depth + 1));
      type.fields.push_back(field);
    }
    std::vector<const Node*> annotations;
    KINDLING_TRY(ReadCustomData(annotations, depth + 1));
    KINDLING_ASSIGN(type.super, ReadClass(depth + 1));
    if (type.super != nullptr) {
      type.superclasses = type.super->superclasses + 1;
      type.inherited_fields = type.super->inherited_fields + type.super->fields.size();
    }
    if (type.superclasses > kMaxDepth) return TooDeep();  // back-references need no nesting
    if (type.inherited_fields + type.fields.size() > kMaxFields) {
      return Fail(ErrorCode::kTooLarge, "class {} has more than {} fields", Quoted(type.id.name),
                  kMaxFields);
    }
    type.complete = true;
    return &node;
  }

  Result<FieldDescriptor> ReadFieldDescriptor(size_t depth) {
    KINDLING_TRY(CountValue(depth));
    const FieldDescriptor field{.type = input_.Read<char>(), .name = input_.TakeUtf()};
    if (IsReference(field.type)) {
      KINDLING_TRY(ReadString(depth));
    } else if (PrimitiveSize(field.type) == 0) {
      return Fail(ErrorCode::kInvalid, "field {} has an unknown type", Quoted(field.name));
    }
    return field;
  }

  Result<const Node*> ReadInstance(uint8_t token, size_t depth) {
    KINDLING_ASSIGN(const ClassDescriptor* type, ReadClass(depth + 1));
    if (type == nullptr) return Fail(ErrorCode::kInvalid, "an object has no class");
    Node& node = AddReferable({.type = type});
    if (token == kObjectToken) {
      KINDLING_TRY(ReadClassData(*type, node, depth));
    } else if (token == kArrayToken) {
      KINDLING_TRY(ReadElements(node, depth + 1));
    } else if (token == kEnumToken) {
      node.kind = Kind::kEnum;
      KINDLING_TRY(ReadString(depth + 1));
    } else {
      node.kind = Kind::kClass;
    }
    return &node;
  }

  // A class without fields takes no bytes, so each one counts as a value, and as a level.
  Result<> ReadClassData(const ClassDescriptor& type, Node& object, size_t depth) {
    KINDLING_TRY(CountValue(depth));
    if ((type.flags & kExternalizableFlag) != 0) {
      if ((type.flags & kBlockDataFlag) == 0 || type.inherited_fields + type.fields.size() > 0) {
        return Fail(ErrorCode::kInvalid, "only class {} itself can read its objects",
                    Quoted(type.id.name));
      }
      return ReadCustomData(object.custom, depth + 1);
    }
    if (type.super != nullptr) {
      KINDLING_TRY(ReadClassData(*type.super, object, depth + 1));
    }
    if (OmitsItsFields(type)) {
      object.members.resize(object.members.size() + type.fields.size());
      return ReadCustomData(object.custom, depth + 1);
    }
    for (const FieldDescriptor& field : type.fields) {
      KINDLING_ASSIGN(const Node* value, ReadField(field.type, depth + 1));
      object.members.push_back(value);
    }
    if ((type.flags & kCustomDataFlag) == 0) return {};
    return ReadCustomData(object.custom, depth + 1);
  }

  Result<const Node*> ReadField(char type, size_t depth) {
    if (IsReference(type)) return ReadValue(depth);
    KINDLING_TRY(CountValue(depth));
    Node& node =
        graph_.nodes.emplace_back(Node{.kind = Kind::kInteger, .number = ReadNumber(type)});
    if (type == 'Z') node.kind = Kind::kBoolean;
    if (type == 'F' || type == 'D') node.kind = Kind::kFloat;
    return &node;
  }

  int64_t ReadNumber(char type) {
    switch (PrimitiveSize(type)) {
      case 1:
        return input_.Read<int8_t>();
      case 2:
        return type == 'C' ? input_.Read<uint16_t>() : input_.Read<int16_t>();
      case 4:
        return input_.Read<int32_t>();
      default:
        return input_.Read<int64_t>();
    }
  }

  Result<> ReadElements(Node& array, size_t depth) {
    const std::string_view name = array.type->id.name;
    const char type = name.size() >= 2 && name[0] == '[' ? name[1] : '\0';
    const auto count = input_.Read<int32_t>();
    if (count < 0) return Fail(ErrorCode::kInvalid, "an array has {} elements", count);
    if (PrimitiveSize(type) > 0) {
      array.kind = Kind::kPrimitiveArray;
      input_.Take(count * PrimitiveSize(type));
      return {};
    }
    if (!IsReference(type)) return Fail(ErrorCode::kInvalid, "{} is no array class", Quoted(name));
    array.kind = Kind::kArray;
    for (int32_t i = 0; i < count; ++i) {
      KINDLING_ASSIGN(const Node* element, ReadValue(depth));
      array.members.push_back(element);
    }
    return {};
  }

  bool SkipToken(uint8_t token) {
    const bool found = input_.rest().starts_with(static_cast<char>(token));
    if (found) input_.Take(1);
    return found;
  }

  Result<> ReadCustomData(std::vector<const Node*>& objects, size_t depth) {
    while (!SkipToken(kEndToken)) {
      if (SkipToken(kBlockToken)) {
        input_.Take(input_.Read<uint8_t>());
      } else if (SkipToken(kLongBlockToken)) {
        input_.Take(input_.Read<uint32_t>());
      } else {
        KINDLING_ASSIGN(const Node* object, ReadValue(depth));
        objects.push_back(object);
      }
    }
    return {};
  }

  DataInput input_;
  Graph& graph_;
  std::vector<const Node*> handles_;
};

}  // namespace

Result<std::shared_ptr<Graph>> ParseGraph(std::string_view bytes) {
  if (bytes.size() > kMaxStreamBytes) {
    return Fail(ErrorCode::kTooLarge, "an object stream of {} bytes is over the limit of {}",
                bytes.size(), kMaxStreamBytes);
  }
  auto graph = std::make_shared<Graph>();
  KINDLING_TRY(Parser(bytes, *graph).Parse());
  return graph;
}

}  // namespace kindling::javaser
