find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
kindling_test(monitoring USES monitoring master sim LIBRARIES Boost::json)
