# cmake -S examples/cpp -B DIR -DCMAKE_PREFIX_PATH=INSTALLATION && cmake --build DIR
cmake_minimum_required(VERSION 4.4)
project(KindlingExamples CXX)

if(NOT TARGET Kindling::rpc)  # it is, inside Kindling's own build
  find_package(Kindling 0.1 REQUIRED)
endif()

add_executable(actor_pair actor_pair.cc)
target_link_libraries(actor_pair PRIVATE Kindling::rpc Kindling::platform)

add_executable(submit_and_wait submit_and_wait.cc)
target_link_libraries(submit_and_wait PRIVATE Kindling::client Kindling::platform Kindling::tls)
