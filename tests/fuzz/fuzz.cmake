# One libFuzzer program holds every NAME_fuzz.cpp of this folder. scripts/fuzz runs them.
option(ONCELY_FUZZ "Build the fuzzers (clang, with a sanitizer)" OFF)

file(GLOB fuzz_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
if(ONCELY_FUZZ)
  add_executable(fuzz EXCLUDE_FROM_ALL ${fuzz_sources})
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  foreach(target fuzz oncely_ids oncely oncely_tools)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
else()
  # For the linter, which needs to know how the files are compiled.
  add_library(fuzz OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
endif()
oncely_target(fuzz)
target_link_libraries(fuzz PRIVATE oncely_tools)
# The service's own parsers. They need nothing else of the service.
foreach(parser accept_header http_syntax resp_parser)
  target_sources(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/apps/server/${parser}.cpp)
endforeach()
target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/apps)
