# Cross-compiles for macOS with zig. tests/system/test_macos.py makes the folder ONCELY_TEST_CROSS,
# with a script for each of zig's tools, and with the headers of Debian's third-party libraries.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(cross $ENV{ONCELY_TEST_CROSS})
set(CMAKE_CXX_COMPILER ${cross}/bin/c++)
set(CMAKE_AR ${cross}/bin/ar)
set(CMAKE_RANLIB ${cross}/bin/ranlib)
set(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-22)
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES
  ${cross}/include ${cross}/include/mariadb ${cross}/include/postgresql)

set(CMAKE_FIND_ROOT_PATH ${cross})
set(CMAKE_PREFIX_PATH /)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_PROJECT_TOP_LEVEL_INCLUDES ${CMAKE_CURRENT_LIST_DIR}/headers_only.cmake)

# The third-party libraries are not here for macOS, so their functions stay undefined.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-undefined dynamic_lookup")
set(CMAKE_SHARED_LINKER_FLAGS_INIT "-undefined dynamic_lookup")
