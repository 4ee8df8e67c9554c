#pragma once

#include <string>
#include <string_view>

#include "kindling/base/properties.h"
#include "kindling/base/result.h"

// Java takes a byte order mark for part of the first key, so Spark would drop that setting without
// a word. A job that is handed over gets a clean copy of such a file.
namespace kindling::cmd {

// Whether the file has a byte order mark, is UTF-16, or is a pipe that has been read already.
bool SparkWouldMisread(const std::string& path);

// The path of a properties file in memory, which lasts as long as this process, across exec.
Result<std::string> CopyForSpark(const Properties& properties);

}  // namespace kindling::cmd
