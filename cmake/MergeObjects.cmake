# merge_objects(OUTPUT LIBRARY): one object of an object library's, with its hidden names made
# local, so that they cannot clash with a program's own.
function(merge_objects output library)
  # The compiler knows its linker's target. Other flags would pull run-time libraries in.
  get_target_property(options ${library} COMPILE_OPTIONS)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  separate_arguments(command UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1}")
  separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${type}}")
  list(APPEND flags ${options})
  list(FILTER flags INCLUDE REGEX "^(-m(x?32|31|64|abi=.*|(big|little)-endian)|-E[BL]|--target=.*)$")
  if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILE_OPTIONS_TARGET)
    list(APPEND flags ${CMAKE_C_COMPILE_OPTIONS_TARGET}${CMAKE_C_COMPILER_TARGET})
  endif()
  # Section groups are dissolved, or a program's copy of i386's PC thunks would displace ours,
  # whose names are local by then.
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_C_COMPILER} ${command} ${flags} -r -nostdlib -Wl,--force-group-allocation
            -Wl,--build-id=none -o ${output} $<TARGET_OBJECTS:${library}>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${output}
    DEPENDS ${library} $<TARGET_OBJECTS:${library}>
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
