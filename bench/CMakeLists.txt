find_package(benchmark REQUIRED)

file(GLOB micro_sources CONFIGURE_DEPENDS micro/*.cpp)
add_executable(bench_micro ${micro_sources})
oncely_target(bench_micro)
target_link_libraries(bench_micro PRIVATE oncely_tools benchmark::benchmark_main ${CMAKE_DL_LIBS})

add_executable(bench_fleet fleet/fleet.cpp)
oncely_target(bench_fleet)
target_link_libraries(bench_fleet PRIVATE oncely Threads::Threads)

if(NOT ONCELY_PORTABLE_OS)
  add_executable(bench_bare_server bare_server.cpp)
  oncely_target(bench_bare_server)
endif()

# Boost.UUID and libuuid are timed for comparison. Each is left out of the run if it is missing.
set(ONCELY_BOOST_UUID_INCLUDE "" CACHE PATH "A folder that holds boost/ of release 1.91 or later")
if(ONCELY_BOOST_UUID_INCLUDE)
  set_property(SOURCE micro/wide_peers.cpp APPEND PROPERTY COMPILE_DEFINITIONS ONCELY_BOOST_UUID)
  set_property(SOURCE micro/wide_peers.cpp APPEND PROPERTY
    COMPILE_OPTIONS -isystem${ONCELY_BOOST_UUID_INCLUDE})
endif()
find_library(ONCELY_LIBUUID uuid)
find_path(ONCELY_LIBUUID_INCLUDE uuid/uuid.h)
if(ONCELY_LIBUUID AND ONCELY_LIBUUID_INCLUDE)
  set_property(SOURCE micro/wide_peers.cpp APPEND PROPERTY COMPILE_DEFINITIONS ONCELY_LIBUUID)
  target_include_directories(bench_micro SYSTEM PRIVATE ${ONCELY_LIBUUID_INCLUDE})
  target_link_libraries(bench_micro PRIVATE ${ONCELY_LIBUUID})
endif()
