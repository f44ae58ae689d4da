# A host project, with a C program and a C++ one. It finds the installed package, or with
# FISHERLDA_SOURCE builds that folder as a part of itself.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

# The host has an Eigen of its own, with settings that would break the core if they reached it.
include_directories(SYSTEM "${HOST_EIGEN}")
add_compile_definitions(EIGEN_MAX_ALIGN_BYTES=0 EIGEN_DONT_VECTORIZE EIGEN_DEFAULT_DENSE_INDEX_TYPE=int)
add_compile_options(-ffast-math -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
string(APPEND CMAKE_CXX_FLAGS " -Ofast")
add_definitions(-march=native -ffinite-math-only)
add_library(everywhere INTERFACE)
target_compile_options(everywhere INTERFACE -ffast-math)
link_libraries(everywhere)

if(FISHERLDA_SOURCE)
  add_subdirectory("${FISHERLDA_SOURCE}" fisherlda)
else()
  find_package(fisherlda 0.3 REQUIRED)
endif()

add_executable(from_c from_c.c)
set_target_properties(from_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(from_c PRIVATE fisherlda::fisherlda m)

add_executable(from_cpp from_cpp.cpp)
find_package(Threads REQUIRED)
target_link_libraries(from_cpp PRIVATE fisherlda::fisherlda Threads::Threads)
