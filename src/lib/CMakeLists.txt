file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

add_library(sonde_objects OBJECT ${sources})
set_target_properties(sonde_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(sonde_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(sonde_objects PUBLIC SONDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sonde_objects PUBLIC PkgConfig::SONDE_DEPS Threads::Threads m)

# For tests and the larger tools, which reach past the public header.
add_library(sonde_internal STATIC)
target_link_libraries(sonde_internal PUBLIC sonde_objects)

# nodelete: a name lookup that was given up can outlive its handle, and so a dlclose.
set(version_map ${CMAKE_CURRENT_SOURCE_DIR}/api/libsonde.map)
add_library(sonde SHARED)
target_link_libraries(sonde PRIVATE sonde_objects)
target_link_options(sonde PRIVATE LINKER:--version-script=${version_map} LINKER:-z,nodelete)
target_include_directories(sonde INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(sonde PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${version_map})

include(${PROJECT_SOURCE_DIR}/cmake/MergeObjects.cmake)
set(merged ${CMAKE_CURRENT_BINARY_DIR}/sonde.o)
merge_objects(${merged} sonde_objects)
add_library(sonde_static STATIC ${merged})
target_link_libraries(sonde_static INTERFACE PkgConfig::SONDE_DEPS Threads::Threads m)
target_include_directories(sonde_static INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(sonde_static PROPERTIES OUTPUT_NAME sonde LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_library(Sonde::sonde ALIAS sonde)
add_library(Sonde::sonde_static ALIAS sonde_static)
