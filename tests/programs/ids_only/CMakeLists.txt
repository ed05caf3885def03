# Built by the system tests against an installed Oncely.
cmake_minimum_required(VERSION 3.25)
project(ids_only CXX)

find_package(oncely REQUIRED COMPONENTS ids)

add_executable(ids_only main.cpp)
# So that ldd shows every library on the link line, whether or not it is used.
target_link_options(ids_only PRIVATE LINKER:--no-as-needed)
target_link_libraries(ids_only PRIVATE oncely::ids)
