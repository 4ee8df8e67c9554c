#pragma once

#include <cstddef>
#include <string>

#include "jvm/recipe.h"
#include "jvm/shelf.h"
#include "kindling/base/result.h"

// The record of what an archive was when it was built, by which damage shows. These functions
// block.
namespace kindling::jvm {

struct Seal {
  size_t lines = 0;      // how many lines of the class list the archive was built from
  std::string checksum;  // of the archive, and the link jars whose times it holds
  std::string stamp;     // changes with any write to the archive, and costs no reading
};

// Of the archive as it is now, which is read whole. The checksum is empty if there is none.
Seal SealFor(const Shelf& shelf, const Recipe& recipe, size_t lines);

// Empty if it is missing or damaged.
Seal ReadSeal(const Shelf& shelf);
Result<> WriteSeal(const Shelf& shelf, const Seal& seal);

// Whether the archive is the very file that was sealed, and has not been written to since.
bool IsUntouched(const Shelf& shelf);

}  // namespace kindling::jvm
