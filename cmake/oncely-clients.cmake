# Finds client libraries that bring no CMake files of their own, and makes a target
# oncely::NAME_client for each. The build and the installed package both call it. `result` lists the
# libraries that were not found.
function(oncely_find_clients result)
  set(missing "")
  foreach(library IN LISTS ARGN)
    string(REGEX REPLACE "_mt$" "" client ${library})
    string(TOUPPER ONCELY_${client}_LIBRARY path)
    find_library(${path} ${library} PATH_SUFFIXES ${library})
    if(NOT ${path})
      list(APPEND missing lib${library})
    elseif(NOT TARGET oncely::${client}_client)
      add_library(oncely::${client}_client UNKNOWN IMPORTED)
      set_target_properties(oncely::${client}_client PROPERTIES IMPORTED_LOCATION "${${path}}")
    endif()
  endforeach()
  set(${result} "${missing}" PARENT_SCOPE)
endfunction()
