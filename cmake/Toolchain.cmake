# Compiler and linker settings shared by every target.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Kindling needs GCC 16, and ${CMAKE_CXX_COMPILER} is "
          "${CMAKE_CXX_COMPILER_VERSION}. Name another in CC and CXX, and configure with --fresh.")
endif()

# Clang, which builds the fuzzers, would otherwise take the distribution's older standard library.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc
                  COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET libgcc PARENT_PATH gcc_folder)
  string(APPEND CMAKE_CXX_FLAGS " \"--gcc-install-dir=${gcc_folder}\"")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # there are none, and ccache cannot cache what is scanned
set(CMAKE_LINKER_TYPE MOLD)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Relative paths let every checkout on a machine share one compiler cache. The compiler is known by
# its version, as its file may be a wrapper that outlives an upgrade.
set(CMAKE_CXX_COMPILER_LAUNCHER
    env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1
    "CCACHE_COMPILERCHECK=string:${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION}" ccache)

add_compile_options(-ffunction-sections -fdata-sections -fstack-protector-strong)
add_link_options(-Wl,--gc-sections -Wl,--as-needed -Wl,-z,relro -Wl,-z,now)

set(KINDLING_WARNINGS -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual
    -Wno-missing-field-initializers)

set(KINDLING_SANITIZE "" CACHE STRING "Value for -fsanitize=, or empty")
if(KINDLING_SANITIZE)
  set(KINDLING_SANITIZER_FLAGS -fsanitize=${KINDLING_SANITIZE} -fno-sanitize-recover=all)
endif()
