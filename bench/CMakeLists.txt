add_executable(bench-udp-loop udp_loop.c)
target_link_libraries(bench-udp-loop PRIVATE sonde_internal)

add_executable(bench-train-loop train_loop.c)
target_link_libraries(bench-train-loop PRIVATE sonde_internal)
