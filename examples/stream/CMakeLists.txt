cmake_minimum_required(VERSION 3.22)
project(stream LANGUAGES CXX)

find_package(fisherlda REQUIRED)
find_package(Threads REQUIRED)
add_executable(stream stream.cpp)
target_link_libraries(stream PRIVATE fisherlda::fisherlda Threads::Threads)
