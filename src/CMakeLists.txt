find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
find_package(SQLite3 3.24 REQUIRED)

function(oncely_library target file_name)
  add_library(${target} STATIC ${ARGN})
  oncely_target(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name} POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE $<$<NOT:$<BOOL:${APPLE}>>:-fno-semantic-interposition>)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endfunction()

# What needs no registry. It may use libcrypto and threads, and no other library.
file(GLOB ids_sources CONFIGURE_DEPENDS diagnostics/*.cpp wide/*.cpp
  layout/*.cpp time/*.cpp text/hex.cpp text/strings.cpp os/platform_*.cpp
  os/aes.cpp os/entropy.cpp os/fast_clock.cpp os/fork.cpp os/random_pool.cpp)
oncely_library(oncely_ids oncely-ids ${ids_sources})
add_library(oncely::ids ALIAS oncely_ids)
set_target_properties(oncely_ids PROPERTIES EXPORT_NAME ids)
target_link_libraries(oncely_ids PRIVATE Threads::Threads OpenSSL::Crypto)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/capi/[^/]*$")
list(REMOVE_ITEM sources ${ids_sources})
# liboncely.so is the name of the C library.
oncely_library(oncely oncely++ ${sources})
add_library(oncely::oncely ALIAS oncely)
target_link_libraries(oncely PUBLIC oncely_ids)
target_link_libraries(oncely PRIVATE
  Threads::Threads fmt::fmt OpenSSL::Crypto SQLite::SQLite3 ${CMAKE_DL_LIBS}
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The loop of a `fill` takes half as long again if it happens to cross a cache line.
set_source_files_properties(snowflake/snowflake.cpp snowflake/pool.cpp tickets/tickets.cpp
  PROPERTIES COMPILE_OPTIONS -falign-loops=32)

include(registry/backends.cmake)
