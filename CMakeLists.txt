cmake_minimum_required(VERSION 3.18)
project(Sonde VERSION 0.1.0 DESCRIPTION "Network path measurement" LANGUAGES C)

if(PROJECT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  include(CTest)
  set(SONDE_TESTS ${BUILD_TESTING})
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
  endif()
endif()

include(GNUInstallDirs)
include(cmake/Compiler.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SONDE_DEPS REQUIRED IMPORTED_TARGET libevent_core jansson>=2.13 libsodium)

add_subdirectory(src/lib)
if(SONDE_TESTS)
  add_subdirectory(lab)
  add_subdirectory(tests)
endif()
