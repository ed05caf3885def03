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

# What find_package and the static library need. The command and liboncely.so do without.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libfmt-dev, libssl-dev, libsqlite3-dev")
block(PROPAGATE CPACK_DEBIAN_PACKAGE_RECOMMENDS)
  set(backends ETCD POSTGRESQL ZOOKEEPER MYSQL)
  set(packages "libcurl4-openssl-dev | libcurl-dev" libpq-dev libzookeeper-mt-dev libmariadb-dev)
  foreach(backend package IN ZIP_LISTS backends packages)
    if(ONCELY_WITH_${backend})
      string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", ${package}")
    endif()
  endforeach()
endblock()

include(CPack)
