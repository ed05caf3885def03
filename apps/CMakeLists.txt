# The parts that the command, the service and the tests share. They are not installed.
file(GLOB tool_sources CONFIGURE_DEPENDS audit/*.cpp infer/*.cpp kinds/*.cpp tables/*.cpp)
add_library(oncely_tools STATIC EXCLUDE_FROM_ALL ${tool_sources})
oncely_target(oncely_tools)
target_include_directories(oncely_tools PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
find_library(CSV_LIBRARY csv REQUIRED)
find_package(simdjson REQUIRED)
target_link_libraries(oncely_tools PUBLIC oncely fmt::fmt ${CSV_LIBRARY} PRIVATE simdjson::simdjson)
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
# They run once, at start, and optimising CLI11 takes longer than all the rest.
set_source_files_properties(cli/parser.cpp cli/config.cpp PROPERTIES COMPILE_OPTIONS -O0)

option(ONCELY_WITH_SERVER "Build `oncely serve` (Boost, spdlog, prometheus-cpp)" ON)
set_source_files_properties(cli/serve.cpp PROPERTIES
  COMPILE_DEFINITIONS ONCELY_WITH_SERVER=$<BOOL:${ONCELY_WITH_SERVER}>)
if(ONCELY_WITH_SERVER)
  include(server/server.cmake)
endif()
include(sql.cmake)
