file(GLOB c_sources CONFIGURE_DEPENDS *.cpp)
add_library(oncely_c SHARED ${c_sources})
add_library(oncely::c ALIAS oncely_c)
oncely_target(oncely_c)
target_include_directories(oncely_c PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(oncely_c PRIVATE oncely)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A keeper's thread may be running when a plug-in's host calls dlclose. `nodelete` keeps the library
# loaded, and macOS never unloads one that has thread-local variables.
if(APPLE)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.txt)
  file(CONFIGURE OUTPUT ${exports} CONTENT "_oncely_*\n")
  target_link_options(oncely_c PRIVATE LINKER:-exported_symbols_list,${exports})
else()
  target_link_options(oncely_c PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
endif()
# The interface only grows, so the SOVERSION does not follow the release.
set_target_properties(oncely_c PROPERTIES
  OUTPUT_NAME oncely EXPORT_NAME c SOVERSION 1 VERSION 1.${PROJECT_VERSION}
  LINK_DEPENDS ${exports} INTERFACE_COMPILE_FEATURES "")

if(ONCELY_INSTALL)
  install(TARGETS oncely_c EXPORT oncely-c-targets)
else()
  set_target_properties(oncely_c PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
