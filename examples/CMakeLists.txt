# Builds on its own against an installed Sonde:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.18)
project(SondeExamples LANGUAGES C)

if(NOT TARGET Sonde::sonde)
  find_package(Sonde REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBEVENT REQUIRED IMPORTED_TARGET libevent_core)

foreach(name blocking event_loop embedded_server)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE Sonde::sonde)
endforeach()
target_link_libraries(event_loop PRIVATE PkgConfig::LIBEVENT)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  add_executable(from_cpp from_cpp.cpp)
  target_link_libraries(from_cpp PRIVATE Sonde::sonde)
endif()
