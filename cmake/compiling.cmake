find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

string(COMPARE NOTEQUAL "${CMAKE_SYSTEM_NAME}" Linux oncely_off_linux)
option(ONCELY_PORTABLE_OS "Use POSIX calls in place of Linux's own" ${oncely_off_linux})
if(oncely_off_linux AND NOT ONCELY_PORTABLE_OS)
  message(FATAL_ERROR "${CMAKE_SYSTEM_NAME} lacks Linux's calls. Set -DONCELY_PORTABLE_OS=ON.")
endif()

# Gives one of Oncely's targets the warning flags and private headers. Users do not inherit them.
function(oncely_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE ONCELY_PORTABLE_OS=$<BOOL:${ONCELY_PORTABLE_OS}>)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wold-style-cast -Wnon-virtual-dtor
    $<$<BOOL:${ONCELY_WERROR}>:-Werror>
    # g++ 12 reports these inside std::string and std::optional (its bugs 105329 and 80635).
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>
    # clang reports this inside libstdc++ 12's stable_sort and stable_partition.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endfunction()
