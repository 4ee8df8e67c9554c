# Writes OUTPUT, which implements kindling/ui/files.h with the text files in FOLDER. In each,
# @FOLDER@ becomes the path that they are served under, and @PRELOADS@ a link to every module, so
# that a browser asks for all at once instead of one import after another.
cmake_minimum_required(VERSION 4.4)

file(GLOB names RELATIVE "${FOLDER}" "${FOLDER}/*.html" "${FOLDER}/*.css" "${FOLDER}/*.js"
     "${FOLDER}/*.svg")
foreach(name IN LISTS names)
  file(SHA256 "${FOLDER}/${name}" digest)
  string(SHA256 version "${version}${name}${digest}")
  if(name MATCHES "\\.js$" AND NOT name MATCHES "^(theme|worker_main)\\.js$")
    string(APPEND preloads "<link rel=\"modulepreload\" href=\"@FOLDER@/${name}\">")
  endif()
endforeach()
string(SUBSTRING "${version}" 0 12 version)

foreach(name IN LISTS names)
  file(READ "${FOLDER}/${name}" text)
  string(REPLACE "@PRELOADS@" "${preloads}" text "${text}")
  string(REPLACE "@FOLDER@" "ui/${version}" text "${text}")
  string(APPEND entries "  if (name == \"${name}\") return R\"embedded(${text})embedded\"sv;\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"kindling/ui/files.h\"

namespace kindling::ui {

using namespace std::string_view_literals;

std::string_view FilesVersion() { return \"${version}\"; }

std::optional<std::string_view> FindFile(std::string_view name) {
${entries}  return std::nullopt;
}

}  // namespace kindling::ui
")
