# The registries. SQLite is always built; each network back end has an option.

find_package(SQLite3 3.24 REQUIRED)
target_sources(oncely PRIVATE registry/open.cpp registry/sqlite.cpp registry/url_mistakes.cpp)
target_link_libraries(oncely PRIVATE SQLite::SQLite3)

macro(oncely_backend_option name description)
  option(ONCELY_WITH_${name} "Build the ${description}" ON)
  set_property(SOURCE registry/open.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS ONCELY_WITH_${name}=$<BOOL:${ONCELY_WITH_${name}}>)
endmacro()

oncely_backend_option(ETCD "etcd registry (libcurl)")
if(ONCELY_WITH_ETCD)
  find_package(CURL 7.87 REQUIRED)
  target_sources(oncely PRIVATE registry/etcd.cpp registry/http_client.cpp)
  target_link_libraries(oncely PRIVATE CURL::libcurl)
endif()

oncely_backend_option(POSTGRESQL "PostgreSQL registry (libpq)")
if(ONCELY_WITH_POSTGRESQL)
  find_package(PostgreSQL REQUIRED)
  target_sources(oncely PRIVATE registry/postgres.cpp registry/postgres_url.cpp)
  target_link_libraries(oncely PRIVATE PostgreSQL::PostgreSQL)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/oncely-clients.cmake)

oncely_backend_option(ZOOKEEPER "ZooKeeper registry (libzookeeper_mt)")
oncely_backend_option(MYSQL "MySQL and MariaDB registry (libmariadb)")
oncely_find_clients("${ONCELY_WITH_ZOOKEEPER}" "${ONCELY_WITH_MYSQL}" missing)
if(missing)
  message(FATAL_ERROR "Not found: ${missing}. Install it, or switch its back end off with "
    "-DONCELY_WITH_ZOOKEEPER=OFF or -DONCELY_WITH_MYSQL=OFF.")
endif()
if(ONCELY_INSTALL)
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/oncely-clients.cmake
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/oncely)
endif()

# Only the build looks for headers: users need just the libraries.
if(ONCELY_WITH_ZOOKEEPER)
  find_path(ONCELY_ZOOKEEPER_INCLUDE_DIR zookeeper/zookeeper.h REQUIRED)
  set(sources registry/zookeeper.cpp registry/zookeeper_session.cpp)
  target_sources(oncely PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES COMPILE_DEFINITIONS THREADED)
  target_include_directories(oncely SYSTEM PRIVATE ${ONCELY_ZOOKEEPER_INCLUDE_DIR})
  target_link_libraries(oncely PRIVATE oncely::zookeeper_client)
endif()
if(ONCELY_WITH_MYSQL)
  find_path(ONCELY_MARIADB_INCLUDE_DIR mariadb_version.h PATH_SUFFIXES mariadb mysql REQUIRED)
  target_sources(oncely PRIVATE registry/mysql.cpp registry/mysql_connection.cpp)
  target_include_directories(oncely SYSTEM PRIVATE ${ONCELY_MARIADB_INCLUDE_DIR})
  target_link_libraries(oncely PRIVATE oncely::mariadb_client)
endif()

if(ONCELY_WITH_POSTGRESQL OR ONCELY_WITH_MYSQL)
  target_sources(oncely PRIVATE registry/sql_registry.cpp)
endif()
if(ONCELY_WITH_POSTGRESQL OR ONCELY_WITH_MYSQL OR ONCELY_WITH_ZOOKEEPER)
  target_sources(oncely PRIVATE registry/network.cpp)
endif()
