# Builds on its own against an installed Oncely, and as part of Oncely's tests.
cmake_minimum_required(VERSION 3.25)
project(oncely_examples C CXX)

if(NOT TARGET oncely::oncely)
  find_package(oncely REQUIRED)
endif()

foreach(name IN ITEMS mint admin testing own_registry faster)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE oncely::oncely)
endforeach()

add_executable(example_mint_c mint.c)
target_link_libraries(example_mint_c PRIVATE oncely::c)
