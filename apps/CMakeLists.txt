# The parts that the command, the service and the tests share. They are not installed.
file(GLOB tool_sources CONFIGURE_DEPENDS audit/*.cpp infer/*.cpp kinds/*.cpp tables/*.cpp
  zones/*.cpp)
add_library(oncely_tools STATIC EXCLUDE_FROM_ALL ${tool_sources})
oncely_target(oncely_tools)
target_include_directories(oncely_tools PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
find_library(CSV_LIBRARY csv REQUIRED)
find_package(simdjson REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
find_package(absl REQUIRED)
target_link_libraries(oncely_tools PUBLIC oncely fmt::fmt ${CSV_LIBRARY}
  PRIVATE simdjson::simdjson absl::time OpenSSL::Crypto)
# Abseil's time zones take nine shared libraries, which every run of the command would have to load.
# Its archives are linked instead where they exist, as they do on Debian.
get_directory_property(abseil_parts IMPORTED_TARGETS)
list(FILTER abseil_parts INCLUDE REGEX "^absl::")
foreach(part IN LISTS abseil_parts)
  get_target_property(library ${part} IMPORTED_LOCATION_NONE)
  string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive ${library})
  if(EXISTS ${archive})
    set_target_properties(${part} PROPERTIES IMPORTED_LOCATION_NONE ${archive})
  endif()
endforeach()
if(APPLE)
  target_link_libraries(oncely_tools PRIVATE iconv)
endif()
if(NOT ONCELY_BUILD_CLI)
  return()
endif()

find_package(CLI11 2.1 REQUIRED)
find_package(tomlplusplus 3 REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(oncely_cli ${cli_sources})
oncely_target(oncely_cli)
set_target_properties(oncely_cli PROPERTIES OUTPUT_NAME oncely)
target_link_libraries(oncely_cli PRIVATE oncely_tools CLI11::CLI11 tomlplusplus::tomlplusplus)

option(ONCELY_WITH_SERVER "Build `oncely serve` (Boost, spdlog, prometheus-cpp)" ON)
set_source_files_properties(cli/serve.cpp PROPERTIES
  COMPILE_DEFINITIONS ONCELY_WITH_SERVER=$<BOOL:${ONCELY_WITH_SERVER}>)
if(ONCELY_WITH_SERVER)
  include(server/server.cmake)
endif()
include(sql.cmake)
