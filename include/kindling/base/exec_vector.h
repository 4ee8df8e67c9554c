#pragma once

#include <string>
#include <vector>

namespace kindling {

// Arguments or variables as exec takes them. The result points into `words`.
inline std::vector<char*> ExecVector(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace kindling
