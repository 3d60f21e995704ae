# Each file is one tool. They find the library relative to themselves, so any prefix works.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH $ORIGIN/${bin_to_lib})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# A tool links the shared library, unless a line here names others, such as sonde_internal.
set(libraries_of_sonde-exec sonde_exec)

file(GLOB mains CONFIGURE_DEPENDS *.c)
foreach(main IN LISTS mains)
  get_filename_component(name ${main} NAME_WE)
  add_executable(tool_${name} ${main})
  set_target_properties(tool_${name} PROPERTIES OUTPUT_NAME ${name})
  if(NOT DEFINED libraries_of_${name})
    set(libraries_of_${name} sonde)
  endif()
  target_link_libraries(tool_${name} PRIVATE sonde_cli ${libraries_of_${name}})
  install(TARGETS tool_${name})
endforeach()

option(SONDE_STATIC_SONDED "Also build sonded-static, one file to copy to any Linux host" OFF)
if(SONDE_STATIC_SONDED)
  add_executable(tool_sonded-static sonded.c $<TARGET_OBJECTS:sonde_objects>)
  set_target_properties(tool_sonded-static PROPERTIES OUTPUT_NAME sonded-static INSTALL_RPATH "")
  target_link_directories(tool_sonded-static PRIVATE ${SONDE_DEPS_STATIC_LIBRARY_DIRS})
  target_link_libraries(tool_sonded-static PRIVATE sonde_cli ${SONDE_DEPS_STATIC_LIBRARIES})
  target_link_options(tool_sonded-static PRIVATE -static -s LINKER:--gc-sections)
  install(TARGETS tool_sonded-static)
endif()
