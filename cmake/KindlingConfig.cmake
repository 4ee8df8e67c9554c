# Read by find_package(Kindling).
include(CMakeFindDependencyMacro)
find_dependency(OpenSSL)
find_dependency(Protobuf)
find_dependency(Threads)
find_dependency(ZLIB)
find_dependency(fmt)
include("${CMAKE_CURRENT_LIST_DIR}/KindlingTargets.cmake")
