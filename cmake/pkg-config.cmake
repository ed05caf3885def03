# Writes oncely.pc for C, and oncely++.pc for the static C++ library. Each file's paths are relative
# to the file itself, so an installed tree can be moved.
function(oncely_pkg_config name description libraries)
  set(folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH to_headers
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(JOIN ARGN " " requires)
  file(CONFIGURE OUTPUT ${name}.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@to_headers@

Name: @name@
Description: @description@
Version: @PROJECT_VERSION@
Requires: @requires@
Cflags: -I${includedir}
Libs: -L${libdir} @libraries@
]])
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${folder})
endfunction()

oncely_pkg_config(oncely "${PROJECT_DESCRIPTION}, for C" -loncely)

get_property(client_flags TARGET oncely PROPERTY ONCELY_LINK_FLAGS)
get_property(client_modules TARGET oncely PROPERTY ONCELY_PKG_CONFIG)
if(CMAKE_DL_LIBS)
  string(APPEND client_flags " -l${CMAKE_DL_LIBS}")
endif()
oncely_pkg_config(oncely++ "${PROJECT_DESCRIPTION}, for C++20"
  "-loncely++ -loncely-ids -pthread${client_flags}" fmt libcrypto sqlite3 ${client_modules})
