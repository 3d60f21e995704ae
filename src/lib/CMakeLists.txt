file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

add_library(sonde_objects OBJECT ${sources})
set_target_properties(sonde_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(sonde_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(sonde_objects PUBLIC SONDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sonde_objects PUBLIC PkgConfig::SONDE_DEPS Threads::Threads m)

# For tests and the larger tools, which reach past the public header.
add_library(sonde_internal STATIC)
target_link_libraries(sonde_internal PUBLIC sonde_objects)
