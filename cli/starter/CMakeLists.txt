cmake_minimum_required(VERSION 3.25)
project(app LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(troupe REQUIRED)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE troupe::troupe)
