# `cpack` in the build folder makes the tarball and the Debian packages, in packages/.
set(CPACK_PACKAGE_NAME kindling)
set(CPACK_PACKAGE_VENDOR Kindling)
set(CPACK_PACKAGE_CONTACT "Kindling <kindling@localhost>" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Cluster manager for Apache Spark")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_FILE_NAME "kindling-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PROJECT_CONFIG_FILE "${PROJECT_SOURCE_DIR}/packaging/generators.cmake")

set(CPACK_COMPONENTS_ALL Unspecified dev)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME kindling)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_UNSPECIFIED_DESCRIPTION
    "A master, a worker and a submit command that take the place of Spark's\nstandalone ones. Spark itself is installed separately.")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_DEPENDS "adduser")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_RECOMMENDS
    "ca-certificates, default-jre-headless | java17-runtime-headless, openssh-client, procps, python3")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_CONTROL_EXTRA "${PROJECT_SOURCE_DIR}/packaging/debian/conffiles"
                                                   "${PROJECT_SOURCE_DIR}/packaging/debian/postinst")

set(CPACK_DEBIAN_DEV_PACKAGE_NAME libkindling-dev)
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_DESCRIPTION "Static libraries and headers of Kindling's RPC layer and client.")
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS
    "libfmt-dev, libprotobuf-dev, libsqlite3-dev, libssl-dev, zlib1g-dev")
include(CPack)
