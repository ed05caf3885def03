# tests/aarch64/build names this file in CMAKE_PROJECT_oncely_INCLUDE. To save time, it optimises
# only the code that differs between processors: the clock, the atomics and the vector routines.

include(${PROJECT_SOURCE_DIR}/cmake/precompiling.cmake)

function(oncely_aarch64_programs)
  target_compile_options(oncely_ids PRIVATE -O2)
  set_source_files_properties(
    src/snowflake/minter.cpp src/snowflake/snowflake.cpp src/tickets/tickets.cpp
    TARGET_DIRECTORY oncely PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
  # On the host, the system tests build these two against the installed package.
  add_executable(forker tests/programs/forker.cpp)
  target_link_libraries(forker PRIVATE oncely::oncely)
  add_executable(c_user tests/programs/c_user.c)
  target_link_libraries(c_user PRIVATE oncely::c)
endfunction()

enable_language(C)
cmake_language(DEFER CALL oncely_aarch64_programs)
