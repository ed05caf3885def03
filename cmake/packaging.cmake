# `cpack` in the build folder makes a Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Oncely maintainers")
set(CPACK_PACKAGE_DESCRIPTION
  "Snowflake IDs on leased nodes, tickets, UUIDs, ULIDs and KSUIDs.
This package has the command, the C and C++ libraries and their headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian-layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# Only find_package and the static library need the -dev packages, and only its own registry needs a
# client that is loaded on first use. Only the name of a time zone needs tzdata.
get_property(client_packages TARGET oncely PROPERTY ONCELY_DEBIAN)
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS
  libfmt-dev libssl-dev libsqlite3-dev tzdata ${client_packages})

include(CPack)
