# Each file is one tool. They find the library relative to themselves, so any prefix works.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH $ORIGIN/${bin_to_lib})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# A tool links the shared library, unless a line here names others, such as sonde_internal:
# set(libraries_of_NAME ...)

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
