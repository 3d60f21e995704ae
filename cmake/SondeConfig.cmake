# Gives Sonde::sonde, the shared library, which needs no other development package.
# `find_package(Sonde COMPONENTS static)` also finds what Sonde::sonde_static links to.
if("static" IN_LIST Sonde_FIND_COMPONENTS)
  include(CMakeFindDependencyMacro)
  find_dependency(Threads)
  find_dependency(PkgConfig)
  pkg_check_modules(SONDE_DEPS QUIET IMPORTED_TARGET libevent_core jansson libsodium)
  if(NOT SONDE_DEPS_FOUND)
    set(Sonde_FOUND FALSE)
    set(Sonde_NOT_FOUND_MESSAGE "static linking needs libevent, jansson and libsodium")
    return()
  endif()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/SondeTargets.cmake)
