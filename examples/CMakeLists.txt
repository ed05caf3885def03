# Builds on its own against an installed Oncely, and as part of Oncely's tests.
cmake_minimum_required(VERSION 3.25)
project(oncely_examples C CXX)

if(NOT TARGET oncely::oncely)
  find_package(oncely REQUIRED)
endif()

add_executable(example_mint mint.cpp)
target_link_libraries(example_mint PRIVATE oncely::oncely)

add_executable(example_mint_c mint.c)
target_link_libraries(example_mint_c PRIVATE oncely::c)
