# The emulated path: a model of links and cross traffic, shared by the simulations and the emulator.
file(GLOB model CONFIGURE_DEPENDS model/*.c)
add_library(lab_model STATIC ${model})
target_include_directories(lab_model PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lab_model PUBLIC sonde_internal)

add_library(lab_emulator STATIC emulator/control.c emulator/lane.c emulator/packet.c
  emulator/port.c emulator/snare.c)
target_link_libraries(lab_emulator PUBLIC lab_model)
add_executable(lab-emulator emulator/main.c)
target_link_libraries(lab-emulator PRIVATE lab_emulator)

add_library(lab_simulation STATIC simulation/abw_families.c simulation/abw_run.c
                                  simulation/on_off_sources.c)
target_link_libraries(lab_simulation PUBLIC lab_model)
add_executable(lab-simulate-abw simulation/abw_main.c)
target_link_libraries(lab-simulate-abw PRIVATE lab_simulation)

# The witness's only contact with the planner. bench/abw_witness.py builds the rest, against ns-3.
add_library(lab_witness_planner STATIC witness/planner.c)
target_include_directories(lab_witness_planner PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lab_witness_planner PRIVATE sonde_internal)

# The same simulation with the estimator's fitted constants as arguments, for bench/abw_fit.py.
file(GLOB fitting CONFIGURE_DEPENDS simulation/*.c ${PROJECT_SOURCE_DIR}/src/lib/probes/abw/estimate/*.c)
add_executable(lab-fit-abw EXCLUDE_FROM_ALL ${fitting})
target_compile_definitions(lab-fit-abw PRIVATE ABW_FITTING)
target_link_libraries(lab-fit-abw PRIVATE lab_model)
