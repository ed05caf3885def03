# Precompiles the common headers of the larger targets. In a build without optimisation, parsing
# them takes about a third of the compiler's time. The sanitizers' presets, and the tests' build of
# release 0.1.0, name this file in CMAKE_PROJECT_INCLUDE. The other builds do without it, so they
# still find a missing #include.

function(oncely_precompile_headers)
  foreach(target oncely_ids oncely oncely_tools oncely_cli oncely_server unit_tests fuzz)
    if(NOT TARGET ${target})
      continue()
    endif()
    target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <chrono>
      <condition_variable> <functional> <map> <memory> <mutex> <optional> <set> <span> <string>
      <thread> <variant> <vector>)
  endforeach()
  if(TARGET unit_tests)
    target_precompile_headers(unit_tests PRIVATE <gtest/gtest.h> <rapidcheck.h>)
  endif()
endfunction()

# The targets exist only once the whole project has been read.
cmake_language(DEFER CALL oncely_precompile_headers)
