#include "worker/driver_files.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>

#include "kindling/base/percent_encoding.h"
#include "kindling/base/text.h"

namespace kindling::worker {
namespace {

constexpr std::string_view kArchives = "spark.archives";
constexpr std::array<std::string_view, 4> kFileLists = {"spark.files", "spark.submit.pyFiles",
                                                        "spark.jars", kArchives};
// SparkSubmit's name for an application that is on Spark's own class path.
constexpr std::string_view kNoResource = "spark-internal";

struct Location {
  std::string scheme;  // lower case
  std::string uri;     // without the alias
  std::string path;    // decoded
  std::string alias;   // as written

  std::string name() const { return path.substr(path.rfind('/') + 1); }
};

std::string FileUri(std::string_view path) { return "file:" + PercentEncodePath(path); }

// As Spark's Utils.resolveURI: text without a scheme is a path, and is taken literally.
Result<Location> ParseLocation(std::string_view text) {
  Location location;
  if (const size_t hash = text.rfind('#'); hash != std::string_view::npos) {
    location.alias = text.substr(hash + 1);
    text = text.substr(0, hash);
  }
  if (text.starts_with('/')) {
    return Location{"file", FileUri(text), std::string(text), location.alias};
  }
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos || text.substr(colon + 1, 1) != "/") {
    return Fail(ErrorCode::kInvalid, "{} is neither a URI nor an absolute path", Quoted(text));
  }
  location.scheme = ToLower(text.substr(0, colon));
  location.uri = location.scheme + std::string(text.substr(colon));
  std::string_view path = text.substr(colon + 1);
  path = path.substr(0, path.find('?'));
  if (path.starts_with("//")) path.remove_prefix(std::min(path.size(), path.find('/', 2)));
  while (path.ends_with('/')) path.remove_suffix(1);
  location.path = PercentDecode(path);
  if (location.scheme == "file") location.uri = FileUri(location.path);
  return location;
}

bool IsPlainName(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

// Whether the worker keeps a file of its own under this name in a working folder.
bool IsReserved(std::string_view name) {
  return name == "stdout" || name == "stderr" || name.starts_with("stdout--") ||
         name.starts_with("stderr--") || name.starts_with(".kindling");
}

class Planner {
 public:
  explicit Planner(std::string folder) : folder_(std::move(folder)) {}

  Result<DriverFiles> Plan(const pb::DriverDescription& description) && {
    for (const pb::KeyValue& property : description.properties()) {
      files_.properties.insert_or_assign(property.key(), property.value());
    }
    for (const std::string& archive : SplitList(ValueOr(files_.properties, kArchives))) {
      // Names for unpacking are taken first, as only a copy can move out of the way.
      if (const auto location = ParseLocation(archive)) taken_.insert(GivenName(*location));
    }
    KINDLING_TRY(PlanApplication(description.app_resource()));
    for (const std::string_view key : kFileLists) {
      const auto list = files_.properties.find(key);
      if (list == files_.properties.end()) continue;
      std::vector<std::string> items = SplitList(list->second);
      for (std::string& item : items) {
        if (auto planned = PlanItem(key, item); !planned) return Fail(key, planned.error());
      }
      list->second = Join(items, ",");
    }
    return std::move(files_);
  }

 private:
  static std::string GivenName(const Location& location) {
    return location.alias.empty() ? location.name() : PercentDecode(location.alias);
  }

  Result<> PlanApplication(const std::string& resource) {
    if (resource.empty() || resource == kNoResource) {
      files_.application = kNoResource;
      return {};
    }
    KINDLING_ASSIGN(const Location location, ParseLocation(resource));
    KINDLING_ASSIGN(files_.application, Localize(location, location.name()));
    if (location.path.ends_with(".jar")) ListAmongJars(location);
    return {};
  }

  // spark-submit does this, and REST requests written by hand forget to. Executors would then lack
  // the application's classes.
  void ListAmongJars(const Location& application) {
    std::string& list = files_.properties["spark.jars"];
    std::vector<std::string> jars = SplitList(list);
    const auto is_namesake = [&](const std::string& jar) {
      const auto location = ParseLocation(jar);
      return location && location->name() == application.name();
    };
    if (std::ranges::any_of(jars, is_namesake)) return;
    jars.push_back(application.uri);
    list = Join(jars, ",");
  }

  Result<> PlanItem(std::string_view key, std::string& item) {
    KINDLING_ASSIGN(const Location location, ParseLocation(item));
    const bool is_glob = location.scheme == "file" && location.path.contains('*');
    const bool is_ours = location.scheme == "kindling" || (location.scheme == "file" && !is_glob);
    if (!is_ours && key != kArchives) return {};
    if (key != kArchives) {
      // Outside YARN, SparkContext fails on a file's alias, so the copy itself takes that name.
      KINDLING_ASSIGN(const std::string path, Localize(location, GivenName(location)));
      item = FileUri(path);
      return {};
    }
    KINDLING_ASSIGN(const std::string path, Localize(location, location.name()));
    if (is_ours) item = FileUri(path) + (location.alias.empty() ? "" : "#" + location.alias);
    const std::string name = GivenName(location);
    if (!IsPlainName(name) || IsReserved(name) ||
        files_.archives.emplace(folder_ + "/" + name, path).first->second != path) {
      return Fail(ErrorCode::kInvalid, "no archive can be unpacked as {}; give it another #name",
                  Quoted(name));
    }
    return {};
  }

  // The path that the file will have here. It keeps its name, which jobs and Spark go by.
  Result<std::string> Localize(const Location& location, const std::string& name) {
    if (location.scheme == "local") return location.path;
    const auto copy = std::ranges::find_if(files_.copies, [&](const FileCopy& earlier) {
      return earlier.uri == location.uri && earlier.destination.ends_with('/' + name);
    });
    if (copy != files_.copies.end()) return copy->destination;
    if (!IsPlainName(name)) {
      return Fail(ErrorCode::kInvalid, "{} does not end in a file name", Quoted(location.uri));
    }
    const bool free = !IsReserved(name) && taken_.insert(name).second;
    std::string path =
        free ? fmt::format("{}/{}", folder_, name)
             : fmt::format("{}/.kindling-file-{}/{}", folder_, files_.copies.size(), name);
    files_.copies.push_back({location.uri, path});
    return path;
  }

  std::string folder_;
  std::set<std::string> taken_;
  DriverFiles files_;
};

}  // namespace

Result<DriverFiles> PlanDriverFiles(const pb::DriverDescription& description,
                                    const std::string& folder) {
  return Planner(folder).Plan(description);
}

}  // namespace kindling::worker
