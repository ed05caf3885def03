find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/oncely)
Python_add_library(oncely_python MODULE WITH_SOABI native/module.cpp)
oncely_target(oncely_python)
target_link_libraries(oncely_python PRIVATE oncely pybind11::headers)
if(APPLE)
  target_link_options(oncely_python PRIVATE LINKER:-exported_symbol,_PyInit__native)
else()
  target_link_options(oncely_python PRIVATE LINKER:--exclude-libs,ALL)
endif()
set_target_properties(oncely_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} CXX_VISIBILITY_PRESET hidden)

# So that PYTHONPATH=BUILD/python finds a whole package.
file(MAKE_DIRECTORY ${package})
file(GLOB python_files CONFIGURE_DEPENDS oncely/*.py oncely/*.pyi oncely/py.typed)
foreach(path IN LISTS python_files)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC COPY_ON_ERROR)
endforeach()

# The stub gives type checkers the keywords of the table of options.
add_custom_command(TARGET oncely_python POST_BUILD WORKING_DIRECTORY ${package}/.. VERBATIM
  COMMAND Python::Interpreter -B -c "print(__import__('oncely')._options.stub())"
    > ${package}/_options.pyi)
