#include "cmd/kindling/job_files.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "kindling/artifacts/uri.h"
#include "kindling/base/percent_encoding.h"
#include "kindling/base/text.h"
#include "kindling/client/submit_arguments.h"
#include "kindling/sparkwire/jar.h"

namespace kindling::cmd {
namespace {

constexpr std::array kLists = {
    std::pair("spark.jars", "--jars"), std::pair("spark.files", "--files"),
    std::pair("spark.submit.pyFiles", "--py-files"), std::pair("spark.archives", "--archives")};

constexpr const char* kManifest = "META-INF/MANIFEST.MF";

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// In lower case, or empty for a bare path.
std::string SchemeOf(std::string_view text) {
  const std::string_view scheme = text.substr(0, text.find(":/"));
  const bool is_scheme = scheme.size() < text.size() && !scheme.contains('/');
  return is_scheme ? ToLower(scheme) : std::string();
}

// A name that exists is never a pattern. A list in a file or in quotes has no shell to expand "~".
std::vector<std::string> Expand(const std::string& pattern) {
  if (Exists(pattern)) return {pattern};
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), GLOB_TILDE_CHECK, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

}  // namespace

Result<JobFiles> JobFiles::Find(const std::string& application, const Properties& properties,
                                Missing missing) {
  JobFiles files;
  if (application == "spark-internal") {  // the main class is one of Spark's own
    files.application_.text = application;
  } else {
    KINDLING_ASSIGN(const std::vector<Item> items, files.Resolve(application, missing));
    if (items.size() != 1) {
      return Fail(ErrorCode::kInvalid, "{} matches {} files, but there is only one application",
                  Quoted(application), items.size());
    }
    files.application_ = items.front();
  }
  for (const auto& [key, flag] : kLists) {
    for (const std::string& text : SplitList(ValueOr(properties, key))) {
      const Result<std::vector<Item>> items = files.Resolve(text, missing);
      if (!items) return Fail(flag, items.error());
      std::ranges::copy(*items, std::back_inserter(files.lists_[key]));
    }
  }
  return files;
}

Result<std::vector<JobFiles::Item>> JobFiles::Resolve(const std::string& text, Missing missing) {
  const std::string scheme = SchemeOf(text);
  if (!scheme.empty() && scheme != "file") return std::vector{Item{.text = text}};
  const size_t hash = Exists(text) ? text.size() : std::min(text.rfind('#'), text.size());
  const std::string pattern =
      scheme.empty() ? text.substr(0, hash) : artifacts::PathOfFileUri(text.substr(0, hash));
  const std::string alias = text.substr(hash);

  const std::vector<std::string> matches = Expand(pattern);
  if (matches.empty()) {
    const bool is_absolute = pattern.starts_with('/');
    if (is_absolute && (!scheme.empty() || missing == Missing::kIsOnTheWorkers)) {
      warnings_.push_back(
          fmt::format("{} is not on this machine, so the worker must have it", Quoted(pattern)));
      return std::vector{Item{.text = text}};
    }
    return Fail(ErrorCode::kNotFound, "there is no file {}{}", Quoted(pattern),
                is_absolute ? "; for one that the workers have, write local:PATH" : "");
  }
  if (matches.size() > 1 && !alias.empty()) {
    return Fail(ErrorCode::kInvalid, "{} matches {} files, which cannot share one #name",
                Quoted(text), matches.size());
  }
  std::vector<Item> items;
  for (const std::string& path : matches) {
    // Spark reads the result as a URI, and the name in a bare path is not encoded yet.
    const bool is_bare = scheme.empty() && !alias.empty();
    KINDLING_ASSIGN(items.emplace_back(),
                    AddUpload(path, is_bare ? '#' + PercentEncodePath(alias.substr(1)) : alias));
  }
  return items;
}

Result<JobFiles::Item> JobFiles::AddUpload(const std::string& path, std::string suffix) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0 || access(path.c_str(), R_OK) != 0) {
    const int cause = errno;
    return FailWithErrno(fmt::format("cannot read {}", Quoted(path)), cause);
  }
  if (!S_ISREG(facts.st_mode)) {
    return Fail(
        ErrorCode::kInvalid, "{} is {}", Quoted(path),
        S_ISDIR(facts.st_mode) ? "a folder; pack it into a zip file" : "not a regular file");
  }
  const auto index = static_cast<size_t>(std::ranges::find(paths_, path) - paths_.begin());
  if (index == paths_.size()) paths_.push_back(path);
  return Item{.upload = index, .text = std::move(suffix)};
}

Result<std::string> JobFiles::MainClass() const {
  if (!application_.upload) return "";
  const std::string& path = paths_[*application_.upload];
  if (path.ends_with(".py")) return "";
  const auto entries = sparkwire::ReadJar(path, {kManifest});
  if (!entries)
    return Fail("the application is neither a .py file nor a sound jar", entries.error());
  std::string main_class = client::MainClassOfManifest(ValueOr(*entries, kManifest));
  if (main_class.empty()) {
    return Fail(ErrorCode::kInvalid, "the manifest of {} names no Main-Class; give --class",
                Quoted(path));
  }
  return main_class;
}

std::string JobFiles::Application(const std::vector<std::string>& uris) const {
  return application_.Name(uris);
}

void JobFiles::RewriteLists(const std::vector<std::string>& uris, Properties& properties) const {
  for (const auto& [key, items] : lists_) {
    std::vector<std::string> names;
    for (const Item& item : items) {
      std::string name = item.Name(uris);
      if (!std::ranges::contains(names, name)) names.push_back(std::move(name));
    }
    properties[key] = Join(names, ",");
  }
}

std::string JobFiles::Item::Name(const std::vector<std::string>& uris) const {
  return upload ? uris.at(*upload) + text : text;
}

}  // namespace kindling::cmd
