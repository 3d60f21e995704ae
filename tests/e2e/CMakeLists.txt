# Each test_*.py is one CTest test, so that they can run side by side.
find_program(PYTEST NAMES pytest-3 pytest)
if(NOT PYTEST)
  message(STATUS "pytest was not found, so the end-to-end tests are left out")
  return()
endif()

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME_WE)
  string(REGEX REPLACE "^test_" "e2e_" name ${name})
  add_test(NAME ${name} COMMAND ${PYTEST} -q ${file})
  set_tests_properties(${name} PROPERTIES
    LABELS e2e TIMEOUT 300 ENVIRONMENT SONDE_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

# Most of these only wait, so three share a processor; see run_tests in scripts/common.sh.
set_tests_properties(e2e_embedding e2e_abw_links PROPERTIES PROCESSORS 3)
# They need an exact path, so nothing that fills a processor fits beside the two on a small machine.
set_tests_properties(e2e_diagnoses PROPERTIES PROCESSORS 4 TIMEOUT 600)
set_tests_properties(e2e_causes PROPERTIES PROCESSORS 2 TIMEOUT 600)
# The longest go first, so that none runs alone at the end.
set_tests_properties(e2e_causes e2e_diagnoses e2e_iperf e2e_faults e2e_run e2e_monitoring e2e_pscheduler PROPERTIES COST 60)
