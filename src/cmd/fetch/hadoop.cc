#include "cmd/fetch/hadoop.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "kindling/base/exec_vector.h"
#include "kindling/base/java_files.h"
#include "kindling/base/percent_encoding.h"
#include "kindling/host/java.h"
#include "kindling/platform/file.h"
#include "kindling/platform/memory_file.h"

namespace kindling::cmd {
namespace {

std::string XmlText(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool special = c == '<' || c == '>' || c == '&' || c == '\r';
    escaped += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::string ConfigurationXml(std::span<const std::string> settings) {
  std::string xml = "<configuration>\n";
  for (; settings.size() >= 2; settings = settings.subspan(2)) {
    xml += fmt::format("<property><name>{}</name><value>{}</value></property>\n",
                       XmlText(settings[0]), XmlText(settings[1]));
  }
  return xml + "</configuration>\n";
}

// The shell takes a glob of plain text where Spark takes a URI.
std::string GlobOf(std::string_view uri) {
  size_t path = uri.find(':') + 1;
  if (uri.substr(path).starts_with("//")) path = std::min(uri.size(), uri.find('/', path + 2));
  std::string glob(uri.substr(0, path));
  for (const char c : PercentDecode(uri.substr(path))) {
    if (std::string_view("*?[]{}\\").contains(c)) glob += '\\';
    glob += c;
  }
  return glob;
}

// A password or a signed query. A name alone before the @ is how Azure names a container.
bool HasCredentials(std::string_view uri) {
  const size_t host = uri.find("://") + 3;
  const std::string_view authority = uri.substr(host, uri.find('/', host) - host);
  const size_t at = authority.rfind('@');
  return uri.contains('?') || (at != std::string_view::npos && authority.find(':') < at);
}

}  // namespace

Result<> BecomeHadoopShell(const HadoopFetch& fetch) {
  KINDLING_ASSIGN(const std::string settings_path,
                  platform::InheritedMemoryFile(ConfigurationXml(fetch.settings)));

  // Unlike Spark, the shell insists on this file. An empty one comes last on the class path.
  KINDLING_ASSIGN(const auto site, platform::File::Open("core-site.xml", O_WRONLY | O_CREAT));
  KINDLING_TRY(site.Write(ConfigurationXml({})));
  const std::string class_path = fetch.class_path + ":.";

  std::vector<std::string> shell = {"org.apache.hadoop.fs.FsShell",
                                    "-conf",
                                    settings_path,
                                    "-get",
                                    GlobOf(fetch.uri),
                                    fetch.destination};
  if (HasCredentials(fetch.uri)) {
    if (const int version = host::JavaVersionOf(fetch.java); !ReadsArgumentFiles(version)) {
      return Fail(ErrorCode::kInvalid,
                  "it may hold a secret, which Java {} could take only on its command line. Give "
                  "the worker Java 11 or later, or pass credentials as spark.hadoop.* settings",
                  version);
    }
    KINDLING_ASSIGN(const std::string path, platform::InheritedMemoryFile(ArgumentFileText(shell)));
    shell = {"@" + path};
  }
  shell.insert(shell.begin(),
               {fetch.java, "-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", class_path});
  execv(fetch.java.c_str(), ExecVector(shell).data());
  const int error_number = errno;
  return FailWithErrno("cannot start " + fetch.java, error_number);
}

}  // namespace kindling::cmd
