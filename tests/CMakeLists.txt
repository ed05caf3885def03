find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

function(oncely_test_program name)
  add_executable(${name} ${ARGN})
  oncely_target(${name})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE oncely_tools Threads::Threads)
endfunction()

# Optimising the tests' own code takes far longer than running it.
function(oncely_gtest_program name)
  oncely_test_program(${name} ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE GTest::gtest_main)
endfunction()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
oncely_gtest_program(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE rapidcheck)
add_test(NAME unit COMMAND unit_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# Run by the system tests, which start the servers.
oncely_gtest_program(registry_contract programs/registry_contract.cpp)
oncely_test_program(registry_probe programs/registry_probe.cpp)
oncely_test_program(worker programs/worker.cpp)

# System tests build these against the installed package. Here they only get flags for the linter.
add_library(installed_users OBJECT EXCLUDE_FROM_ALL programs/forker.cpp programs/ids_only/main.cpp
  programs/formatter.cpp)
oncely_target(installed_users)
target_link_libraries(installed_users PRIVATE oncely)
target_sources(installed_users PRIVATE programs/first_release_names.cpp)

file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.cpp)
oncely_test_program(oncely_sim ${sim_sources})
target_compile_options(oncely_sim PRIVATE -O2)
target_link_options(oncely_sim PRIVATE
  LINKER:--wrap=clock_gettime,--wrap=nanosleep,--wrap=getrandom,--wrap=getentropy) # see sim/console.cpp

include(fuzz/fuzz.cmake)
include(drill/drill.cmake)
