find_package(spdlog REQUIRED)  # used header-only, by log.cc alone
kindling_module(base)
target_compile_definitions(kindling_base PUBLIC
                           $<TARGET_PROPERTY:fmt::fmt,INTERFACE_COMPILE_DEFINITIONS>)
set_source_files_properties(version.cc PROPERTIES
                            COMPILE_DEFINITIONS KINDLING_VERSION="${PROJECT_VERSION}")
set_source_files_properties(static_fmt.cc PROPERTIES COMPILE_OPTIONS -fkeep-inline-functions)
