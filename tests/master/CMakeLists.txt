find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
kindling_test(master USES master sim LIBRARIES Boost::json)
