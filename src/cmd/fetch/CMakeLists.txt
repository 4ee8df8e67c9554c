# libcurl brings some thirty shared libraries, so it is kept out of every other program.
find_package(CURL REQUIRED)
kindling_program(kindling-fetch DESTINATION libexec SOURCES main.cc curl.cc hadoop.cc
                 USES host LIBRARIES CURL::libcurl)
