# Fits a build to what this machine has. It names all that is missing in one message, in this
# system's terms, and switches off each optional part whose library is missing. ./run and setup.py
# have project() include it. It leaves an ONCELY_WITH_ option that the user gave as it is.

include(CheckCXXSourceCompiles)

# Homebrew keeps these three out of its own prefix.
if(DEFINED ENV{HOMEBREW_PREFIX})
  foreach(formula curl libpq mariadb-connector-c)
    list(APPEND CMAKE_PREFIX_PATH $ENV{HOMEBREW_PREFIX}/opt/${formula})
  endforeach()
endif()

# These two take a row's name in packages.txt, and add what they do not find to `missing`.
function(oncely_look_for_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    if(ARGV1 MATCHES "^[0-9]")
      string(APPEND name " ${ARGV1} or later")
    endif()
    set(missing ${missing} ${name} PARENT_SCOPE)
  endif()
endfunction()

function(oncely_look_for_library name header)
  find_library(library ${name} PATH_SUFFIXES ${name} NO_CACHE)
  find_path(headers ${header} PATH_SUFFIXES mariadb mysql NO_CACHE)
  if(NOT library OR NOT headers)
    set(missing ${missing} ${name} PARENT_SCOPE)
  endif()
endfunction()

# Turns `missing` into `names` for a sentence, and `remedy`.
function(oncely_describe_missing)
  list(JOIN missing ", " names)
  list(TRANSFORM missing REPLACE " .*" "")
  execute_process(COMMAND sh ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/install-command.sh ${missing}
    OUTPUT_VARIABLE remedy OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  return(PROPAGATE names remedy)
endfunction()

# If anything is in `missing`, switches the options off and adds a line to `notes`. The options are
# plain variables, which option() obeys and does not cache, so the next configuration looks again.
function(oncely_do_without part)
  set(switched_off FALSE)
  foreach(option IN LISTS ARGN)
    if(missing AND NOT DEFINED ONCELY_WITH_${option})
      set(ONCELY_WITH_${option} OFF PARENT_SCOPE)
      set(switched_off TRUE)
    endif()
  endforeach()
  if(switched_off)
    oncely_describe_missing()
    set(notes "${notes}Leaving out ${part}, for lack of ${names}. To add: ${remedy}\n" PARENT_SCOPE)
  endif()
  set(missing "" PARENT_SCOPE)
endfunction()

block(SCOPE_FOR VARIABLES PROPAGATE ONCELY_WITH_ETCD ONCELY_WITH_SERVICE_CLIENT
    ONCELY_WITH_KUBERNETES ONCELY_WITH_REDIS ONCELY_WITH_POSTGRESQL ONCELY_WITH_ZOOKEEPER
    ONCELY_WITH_MYSQL ONCELY_WITH_SERVER)
  set(missing "")
  set(notes "")
  set(with_command TRUE)
  if(DEFINED ONCELY_BUILD_CLI)
    set(with_command ${ONCELY_BUILD_CLI})
  endif()

  oncely_look_for_package(CURL 7.87)
  oncely_do_without("the etcd, Kubernetes, Redis and oncely:// registries"
    ETCD KUBERNETES REDIS SERVICE_CLIENT)
  oncely_look_for_library(hiredis hiredis/hiredis.h)
  oncely_do_without("the Redis registry" REDIS)
  oncely_look_for_package(PostgreSQL)
  oncely_do_without("the PostgreSQL registry" POSTGRESQL)
  oncely_look_for_library(zookeeper_mt zookeeper/zookeeper.h)
  oncely_do_without("the ZooKeeper registry" ZOOKEEPER)
  oncely_look_for_library(mariadb mariadb_version.h)
  oncely_do_without("the MySQL registry" MYSQL)
  if(with_command)
    oncely_look_for_package(Boost 1.74 CONFIG)
    oncely_look_for_package(spdlog)
    oncely_look_for_package(prometheus-cpp)
    oncely_do_without("`oncely serve`" SERVER)
  endif()

  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_FLAGS -std=c++20)
  check_cxx_source_compiles([[
    #include <bit>
    #include <latch>
    #include <source_location>
    int main() { return std::bit_cast<int>(0U); }]] ONCELY_COMPILER_HAS_CXX20)
  unset(CMAKE_REQUIRED_FLAGS)
  if(NOT ONCELY_COMPILER_HAS_CXX20)
    list(APPEND missing "compiler for C++20 (set CXX to choose one)")
  endif()
  oncely_look_for_package(fmt)
  oncely_look_for_package(nlohmann_json 3.10)
  oncely_look_for_package(OpenSSL 3)
  oncely_look_for_package(SQLite3 3.24)
  if(with_command)
    oncely_look_for_package(CLI11 2.1)
    oncely_look_for_package(tomlplusplus 3)
    oncely_look_for_package(simdjson)
    oncely_look_for_package(absl)
    oncely_look_for_library(csv csv.h)
  endif()
  if(ONCELY_BUILD_PYTHON)
    oncely_look_for_package(Python 3.9 COMPONENTS Interpreter Development.Module)
    set(PYBIND11_NOPYTHON ON)
    oncely_look_for_package(pybind11 2.10 CONFIG)
  endif()

  # The file tells ./run to configure again. Notes that were given before are not repeated.
  set(notes_file ${CMAKE_BINARY_DIR}/left-out.txt)
  set(given "")
  if(EXISTS ${notes_file})
    file(READ ${notes_file} given)
  endif()
  if(notes AND (missing OR NOT notes STREQUAL given))
    string(STRIP "${notes}" lines)
    message(NOTICE "${lines}")
  endif()
  if(missing)
    oncely_describe_missing()
    message(FATAL_ERROR " Oncely cannot be built without: ${names}\n To install: ${remedy}")
  endif()
  file(WRITE ${notes_file} "${notes}")
endblock()
