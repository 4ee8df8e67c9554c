#pragma once

#include <string>
#include <string_view>

#include "kindling/base/units.h"

namespace kindling::cmd {

// "2030-01-31T07:18:18.042Z", as every log in JSON has it.
std::string Timestamp(WallTime now);

// From now on each line of the log is a JSON object, with the members of Spark's structured logs.
// `logger` names the program, and is a constant. Call it while no other thread logs.
void LogAsJson(std::string_view logger);

}  // namespace kindling::cmd
