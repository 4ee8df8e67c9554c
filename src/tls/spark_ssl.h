#pragma once

#include <string>
#include <string_view>

#include "kindling/base/properties.h"

namespace kindling::tls {

// The options under spark.ssl.SPACE, which inherit from those under spark.ssl. A view: what it is
// given must outlive it.
class SparkSsl {
 public:
  static constexpr std::string_view kRpc = "rpc";

  struct Option {
    std::string key;    // for messages
    std::string value;  // empty if it is not set
  };

  SparkSsl(std::string_view space, const Properties& properties, const Properties& environment)
      : space_(space), properties_(properties), environment_(environment) {}

  Option Find(std::string_view name) const;

 private:
  std::string_view space_;
  const Properties& properties_;
  const Properties& environment_;
};

}  // namespace kindling::tls
