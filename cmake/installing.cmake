include(CMakePackageConfigHelpers)

set(oncely_config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/oncely)

# Each library has its own export set, so that a user of oncely::ids or oncely::c loads no target
# that needs a registry's client library.
install(TARGETS oncely_ids EXPORT oncely-ids-targets)
install(TARGETS oncely EXPORT oncely-targets)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(ONCELY_BUILD_CLI)
  install(TARGETS oncely_cli)
endif()

install(EXPORT oncely-ids-targets NAMESPACE oncely:: DESTINATION ${oncely_config_dir})
install(EXPORT oncely-c-targets NAMESPACE oncely:: DESTINATION ${oncely_config_dir})
install(EXPORT oncely-targets NAMESPACE oncely:: DESTINATION ${oncely_config_dir})
get_property(oncely_packages TARGET oncely PROPERTY ONCELY_PACKAGES)
get_property(oncely_libraries TARGET oncely PROPERTY ONCELY_LIBRARIES)
configure_package_config_file(cmake/oncely-config.cmake.in oncely-config.cmake
  INSTALL_DESTINATION ${oncely_config_dir})
# Every later release keeps the interface of every earlier one.
write_basic_package_version_file(oncely-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/oncely-config.cmake
  ${PROJECT_BINARY_DIR}/oncely-config-version.cmake
  DESTINATION ${oncely_config_dir})
