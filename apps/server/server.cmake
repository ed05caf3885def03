find_package(Boost 1.74 REQUIRED CONFIG)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog REQUIRED)
find_package(prometheus-cpp REQUIRED)

# The page's files become string literals.
file(GLOB page_files CONFIGURE_DEPENDS server/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(lookups "")
foreach(path IN LISTS page_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} content)
  string(APPEND lookups "  if (name == \"${name}\") return R\"asset(${content})asset\";\n")
endforeach()
file(CONFIGURE OUTPUT assets.cpp @ONLY CONTENT [[
#include "server/assets.hpp"
std::string oncely::server::asset(std::string_view name) {
@lookups@  return {};
}
]])

file(GLOB server_sources CONFIGURE_DEPENDS server/*.cpp)
add_library(oncely_server STATIC ${server_sources} ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
oncely_target(oncely_server)
target_include_directories(oncely_server PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(oncely_server PRIVATE
  oncely_tools Boost::headers OpenSSL::SSL spdlog::spdlog prometheus-cpp::core Threads::Threads)
# Boost 1.74's coroutine support does not compile as C++20 without <utility>, and is not used.
target_compile_definitions(oncely_server PRIVATE BOOST_ASIO_DISABLE_CO_AWAIT)
# With libc++, it would also use std::result_of, which C++20 has removed.
target_compile_definitions(oncely_server PRIVATE BOOST_ASIO_HAS_STD_INVOKE_RESULT)
target_link_libraries(oncely_cli PRIVATE oncely_server)
