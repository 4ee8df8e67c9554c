# The component "dev": what find_package(Kindling) gives other programs.
include(CMakePackageConfigHelpers)

# The four that programs name, and all that those use.
set(pending rpc platform client tls)
set(exported "")
while(pending)
  list(POP_FRONT pending name)
  if(NOT name IN_LIST exported)
    list(APPEND exported ${name})
    get_target_property(uses kindling_${name} LINK_LIBRARIES)
    list(FILTER uses INCLUDE REGEX "^kindling_")
    list(TRANSFORM uses REPLACE "^kindling_" "")
    list(APPEND pending ${uses})
  endif()
endwhile()

foreach(name IN LISTS exported)
  add_library(Kindling::${name} ALIAS kindling_${name})
  set_target_properties(kindling_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(kindling_${name} INTERFACE cxx_std_23)
  install(TARGETS kindling_${name} EXPORT Kindling DESTINATION lib COMPONENT dev
          INCLUDES DESTINATION include)
  if(IS_DIRECTORY "${PROJECT_SOURCE_DIR}/include/kindling/${name}")
    install(DIRECTORY include/kindling/${name} DESTINATION include/kindling COMPONENT dev)
  endif()
endforeach()
install(DIRECTORY "${PROJECT_BINARY_DIR}/proto/kindling/pb" DESTINATION include/kindling
        COMPONENT dev FILES_MATCHING PATTERN "*.h")

write_basic_package_version_file(KindlingConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT Kindling NAMESPACE Kindling:: FILE KindlingTargets.cmake
        DESTINATION lib/cmake/Kindling COMPONENT dev)
install(FILES cmake/KindlingConfig.cmake "${PROJECT_BINARY_DIR}/KindlingConfigVersion.cmake"
        DESTINATION lib/cmake/Kindling COMPONENT dev)
