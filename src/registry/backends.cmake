# The back ends that need a client library, and that an option can leave out. The installed CMake
# package, the pkg-config file and the Debian package take their dependencies from the same rows.

option(ONCELY_LOAD_CLIENTS "Load a registry's client library when it is first used" ON)
option(ONCELY_FIND_HOST_CERTIFICATES "Tell bundled clients where the host's certificates are" OFF)
set_property(SOURCE os/certificates.cpp APPEND PROPERTY
  COMPILE_DEFINITIONS ONCELY_FIND_HOST_CERTIFICATES=$<BOOL:${ONCELY_FIND_HOST_CERTIFICATES}>)

include(${PROJECT_SOURCE_DIR}/cmake/oncely-clients.cmake)
if(ONCELY_INSTALL)
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/oncely-clients.cmake
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/oncely)
endif()

function(oncely_leave_out files)
  get_target_property(sources oncely SOURCES)
  list(FILTER sources EXCLUDE REGEX "/registry/(${files})[^/]*$")
  set_property(TARGET oncely PROPERTY SOURCES ${sources})
endfunction()

# Gives the name by which the dynamic loader knows the library at `path`. It is empty for a static
# library, and for one in a folder that the loader may not search.
function(oncely_loadable_name result path)
  set(${result} "" PARENT_SCOPE)
  cmake_path(GET path PARENT_PATH folder)
  if(folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES AND folder MATCHES "^(/usr)?/lib")
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${path} OUTPUT_VARIABLE headers ERROR_QUIET)
    if(headers MATCHES "SONAME +([^ \n]+)")
      set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Makes the library load the file `soname` for the client whose header is registry/CLIENT.hpp.
function(oncely_load_client client soname)
  # Debian names a library's package after that file.
  string(REGEX REPLACE "\\.so\\.?" "" package ${soname})
  string(REPLACE _ - package ${package})
  string(TOUPPER ${client} client)
  file(GLOB users registry/*.cpp)
  set_property(SOURCE ${users} APPEND PROPERTY
    COMPILE_DEFINITIONS "ONCELY_${client}_FILE=\"${soname}\",\"${package}\"")
  set_property(TARGET oncely APPEND PROPERTY ONCELY_DEBIAN ${package})
endfunction()

# Finds the CLIENT of the back end NAME, and loads it on first use if it can. Otherwise it links it.
# The client is a CMake PACKAGE with its TARGET, or else a LIBRARY with a HEADER. PKG_CONFIG names
# its module, if it has one, and DEBIAN the package with its headers.
function(oncely_use_client name)
  cmake_parse_arguments(PARSE_ARGV 1 row "" "CLIENT;TARGET;LIBRARY;HEADER;PKG_CONFIG;DEBIAN" PACKAGE)
  get_property(used TARGET oncely PROPERTY ONCELY_CLIENTS)
  if(row_CLIENT IN_LIST used)
    return()
  endif()
  set_property(TARGET oncely APPEND PROPERTY ONCELY_CLIENTS ${row_CLIENT})
  if(row_PACKAGE)
    find_package(${row_PACKAGE} REQUIRED)
    get_property(folders TARGET ${row_TARGET} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  else()
    string(REGEX REPLACE "_mt$" "" client ${row_LIBRARY})
    string(TOUPPER ONCELY_${client}_INCLUDE_DIR headers)
    set(row_TARGET oncely::${client}_client)
    oncely_find_clients(missing ${row_LIBRARY})
    find_path(${headers} ${row_HEADER} PATH_SUFFIXES mariadb mysql)
    if(missing OR NOT ${headers})
      message(FATAL_ERROR "Not found: lib${row_LIBRARY} and its headers. Install ${row_DEBIAN}, or "
        "switch its back end off with -DONCELY_WITH_${name}=OFF.")
    endif()
    set(folders ${${headers}})
  endif()
  target_include_directories(oncely SYSTEM PRIVATE ${folders})

  # A package's target may only stand for another one, and then it has no file.
  get_property(type TARGET ${row_TARGET} PROPERTY TYPE)
  if(ONCELY_LOAD_CLIENTS AND NOT type STREQUAL "INTERFACE_LIBRARY")
    get_property(path TARGET ${row_TARGET} PROPERTY LOCATION)
    oncely_loadable_name(soname "${path}")
    if(soname)
      oncely_load_client(${row_CLIENT} ${soname})
      return()
    endif()
  endif()

  target_link_libraries(oncely PRIVATE ${row_TARGET})
  if(row_PACKAGE)
    list(GET row_PACKAGE 0 package)
    set_property(TARGET oncely APPEND PROPERTY ONCELY_PACKAGES ${package})
  else()
    set_property(TARGET oncely APPEND PROPERTY ONCELY_LIBRARIES ${row_LIBRARY})
  endif()
  set_property(TARGET oncely APPEND PROPERTY ONCELY_DEBIAN "${row_DEBIAN}")
  if(row_PKG_CONFIG)
    set_property(TARGET oncely APPEND PROPERTY ONCELY_PKG_CONFIG ${row_PKG_CONFIG})
  else()
    set_property(TARGET oncely APPEND_STRING PROPERTY ONCELY_LINK_FLAGS " -l${row_LIBRARY}")
  endif()
endfunction()

# FILES is a pattern for the sources, and the option is on unless DEFAULT says otherwise. The other
# arguments describe the client.
function(oncely_backend name description)
  cmake_parse_arguments(PARSE_ARGV 2 row "" "FILES;DEFAULT" "")
  if(NOT DEFINED row_DEFAULT)
    set(row_DEFAULT ON)
  endif()
  option(ONCELY_WITH_${name} "Build the ${description}" ${row_DEFAULT})
  set_property(SOURCE registry/backends.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS ONCELY_WITH_${name}=$<BOOL:${ONCELY_WITH_${name}}>)
  if(ONCELY_WITH_${name})
    oncely_use_client(${name} ${row_UNPARSED_ARGUMENTS})
  else()
    oncely_leave_out(${row_FILES})
  endif()
endfunction()

set(curl CLIENT libcurl PACKAGE CURL 7.87 TARGET CURL::libcurl
  PKG_CONFIG libcurl DEBIAN "libcurl4-openssl-dev | libcurl-dev")
oncely_backend(ETCD "etcd registry (libcurl)" FILES etcd ${curl})
# A build that leaves out etcd may have no libcurl.
oncely_backend(SERVICE_CLIENT "oncely:// registry (libcurl)" FILES service_client ${curl}
  DEFAULT ${ONCELY_WITH_ETCD})
oncely_backend(KUBERNETES "Kubernetes registry (libcurl)" FILES kubernetes ${curl}
  DEFAULT ${ONCELY_WITH_ETCD})
# A host that has the packages for an earlier release may have no hiredis.
find_path(ONCELY_HIREDIS_INCLUDE_DIR hiredis/hiredis.h)
set(redis_by_default OFF)
if(ONCELY_HIREDIS_INCLUDE_DIR)
  set(redis_by_default ${ONCELY_WITH_ETCD})
endif()
oncely_backend(REDIS "Redis and Valkey registry (hiredis, libcurl)" FILES redis ${curl}
  DEFAULT ${redis_by_default})
if(ONCELY_WITH_REDIS)
  oncely_use_client(REDIS CLIENT libhiredis
    LIBRARY hiredis HEADER hiredis/hiredis.h PKG_CONFIG hiredis DEBIAN libhiredis-dev)
endif()
if(NOT ONCELY_WITH_ETCD AND NOT ONCELY_WITH_SERVICE_CLIENT AND NOT ONCELY_WITH_KUBERNETES AND
   NOT ONCELY_WITH_REDIS)
  oncely_leave_out("http_client|curl_transfer")
endif()
oncely_backend(POSTGRESQL "PostgreSQL registry (libpq)" FILES postgres CLIENT libpq
  PACKAGE PostgreSQL TARGET PostgreSQL::PostgreSQL PKG_CONFIG libpq DEBIAN libpq-dev)
oncely_backend(ZOOKEEPER "ZooKeeper registry (libzookeeper_mt)" FILES zookeeper CLIENT libzookeeper
  LIBRARY zookeeper_mt HEADER zookeeper/zookeeper.h DEBIAN libzookeeper-mt-dev)
oncely_backend(MYSQL "MySQL and MariaDB registry (libmariadb)" FILES mysql CLIENT libmariadb
  LIBRARY mariadb HEADER mariadb_version.h PKG_CONFIG libmariadb DEBIAN libmariadb-dev)
