cmake_minimum_required(VERSION 4.4)
project(Kindling VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(proto)
kindling_add_subdirectories(src)
include(cmake/Install.cmake)
include(cmake/Library.cmake)
include(cmake/Packages.cmake)

option(KINDLING_TESTS "Build the tests" ON)
if(KINDLING_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  kindling_add_subdirectories(tests)
  add_subdirectory(bench)
  add_subdirectory(examples/cpp EXCLUDE_FROM_ALL)  # for the linter; a test builds them as users do
endif()
