# Loading a shared library costs a short-lived command more than its own work does, and a daemon
# megabytes. So the C++ libraries are linked statically. The C library and OpenSSL stay shared, for
# the system's name service and security updates.
set(Boost_USE_STATIC_LIBS ON)
set(Protobuf_USE_STATIC_LIBS ON)
if(NOT KINDLING_SANITIZE)  # sanitizers intercept the shared one
  set(KINDLING_STATIC_RUNTIME -static-libstdc++ -static-libgcc)
endif()

# Libraries that more than one module links. A library with one user is found beside that user.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
unset(Protobuf_LITE_LIBRARY_RELEASE CACHE)  # a build folder may remember the shared one
unset(Protobuf_LITE_LIBRARY_DEBUG CACHE)
find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
