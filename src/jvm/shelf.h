#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>

#include "host/layout.h"
#include "jvm/recipe.h"
#include "kindling/base/result.h"

// The files of the archives. A store is a folder with one shelf for each recipe. Every file is
// replaced in one step, so only those who build need the store's lock. These functions block.
namespace kindling::jvm {

// Makes the folder if it is missing, checks that jobs cannot write to it, and resolves its links.
Result<std::string> OpenStore(const std::string& folder);

class Shelf {
 public:
  static constexpr std::string_view kPrefix = "v1-";  // the format's version

  explicit Shelf(std::string folder) : folder_(std::move(folder)) {}
  static Shelf For(const std::string& store, const Recipe& recipe);

  const std::string& folder() const { return folder_; }
  std::string archive() const { return fmt::format("{}/{}", folder_, host::kClassArchiveName); }
  std::string class_list() const { return folder_ + "/classes.txt"; }
  std::string seal() const { return folder_ + "/seal"; }    // what the archive was when built
  std::string pause() const { return folder_ + "/pause"; }  // no build for an hour from its time
  std::string used() const { return folder_ + "/used"; }    // its time is that of the last use
  std::string drafts() const { return folder_ + "/drafts"; }
  std::string views() const { return folder_ + "/views"; }
  std::string link(size_t index) const;

  // Makes the folder and its link jars, or mends them.
  Result<> Furnish(const Recipe& recipe) const;

  // The recipe's class path with a link jar in the place of each folder. For building, the links
  // lead nowhere. For running they are hard links of the same jars, which the JVM accepts, in a
  // "view": a folder where they lead to this recipe's folders. That is made if it is missing.
  Result<Words> ClassPathToBuild(const Recipe& recipe) const;
  Result<Words> ClassPathToRun(const Recipe& recipe) const;

 private:
  std::string folder_;
};

// What changes when a file is written or replaced. Empty if there is none.
std::string StampOf(const std::string& path);

// With this mode, whatever the umask is.
Result<> ReplaceFile(const std::string& path, std::string_view bytes, mode_t mode);

// Sets the file's time to now, and makes it if it is missing. A failure does not matter.
void Touch(const std::string& path);

}  // namespace kindling::jvm
