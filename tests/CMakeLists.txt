pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC lab_emulator lab_simulation lab_model sonde_flow sonde_run sonde_sweep sonde_internal PkgConfig::CHECK)

# Each file in unit/ is one Check program.
file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(unit IN LISTS units)
  get_filename_component(name ${unit} NAME_WE)
  add_executable(${name} ${unit})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit PROCESSORS 3)
endforeach()

# sonde_cli is left out, because it copies some of the library's helpers on purpose.
add_test(NAME names_are_unique
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/names_are_unique.sh
  $<TARGET_FILE:tool_sonded> $<TARGET_FILE:tool_sonde-flow> $<TARGET_FILE:tool_sonde-history>
  $<TARGET_FILE:sonde_internal> $<TARGET_FILE:sonde_exec> $<TARGET_FILE:sonde_history>
  $<TARGET_FILE:sonde_flow> $<TARGET_FILE:sonde_plot> $<TARGET_FILE:sonde_archive>
  $<TARGET_FILE:sonde_report> $<TARGET_FILE:sonde_run> $<TARGET_FILE:sonde_sweep>
  $<TARGET_FILE:sonde_input>)
set_tests_properties(names_are_unique PROPERTIES LABELS unit)

add_subdirectory(e2e)
add_subdirectory(fuzz)

add_library(stock_buffers MODULE e2e/stock_buffers.c)
set_target_properties(stock_buffers PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
