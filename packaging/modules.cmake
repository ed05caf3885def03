# Adds a target python_3.X for each Python that scripts/package has installed, so that all the wheels
# share one build of the library. A module needs only its Python's headers, which suits a cross build.

function(oncely_add_wheel_modules)
  cmake_path(GET PROJECT_BINARY_DIR PARENT_PATH work)
  set(exports ${PROJECT_SOURCE_DIR}/packaging/module-exports.map)
  file(GLOB pythons ${work}/../python/${CMAKE_SYSTEM_PROCESSOR}-*/include/python3.*)
  foreach(headers IN LISTS pythons)
    string(REGEX REPLACE ".*/python" python_ target ${headers})
    add_library(${target} MODULE EXCLUDE_FROM_ALL bindings/python/native/module.cpp)
    oncely_target(${target})
    target_include_directories(${target} SYSTEM PRIVATE ${headers} ${work}/../pybind11/include)
    target_link_libraries(${target} PRIVATE oncely)
    # Modules that share pybind11's tables must share a C++ run-time, and this one has its own.
    target_compile_definitions(${target} PRIVATE PYBIND11_COMPILER_TYPE="oncely")
    # The module's OpenSSL and libpq must never meet those of `ssl` and `psycopg`.
    target_link_options(${target} PRIVATE
      LINKER:--exclude-libs,ALL LINKER:--version-script=${exports})
    set_target_properties(${target} PROPERTIES
      PREFIX "" CXX_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})
  endforeach()
endfunction()

# The library's target exists only once the whole project has been read.
cmake_language(DEFER CALL oncely_add_wheel_modules)
