file(GLOB sources CONFIGURE_DEPENDS cli/*.c)

# It reaches libsonde through the public header alone, and leaves the choice of library to the tool.
# These helpers hold no state, so it has its own copy.
set(helpers base/failure.c base/option.c base/text.c base/units.c net/address.c net/thread.c)
list(TRANSFORM helpers PREPEND ${PROJECT_SOURCE_DIR}/src/lib/)

add_library(sonde_cli STATIC ${sources} ${helpers})
target_include_directories(sonde_cli PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src
                           ${PROJECT_SOURCE_DIR}/src/lib)
target_link_libraries(sonde_cli PUBLIC Threads::Threads m)

pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.31)
pkg_check_modules(FLOW_DEPS REQUIRED IMPORTED_TARGET libpcap>=1.10 zlib liblzma)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.62)
# libcsv comes without a file for pkg-config.
find_library(CSV_LIBRARY csv REQUIRED)

# Each other folder is a library, sonde_FOLDER, of all the sources below it.
function(add_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(sonde_${folder} STATIC ${sources})
  target_link_libraries(sonde_${folder} PUBLIC ${ARGN})
endfunction()

add_folder(plot sonde_cli)
add_folder(input sonde_internal ${CSV_LIBRARY})
target_include_directories(sonde_input PUBLIC ${PROJECT_SOURCE_DIR}/src)
add_folder(exec sonde_cli sonde_input)
add_folder(flow sonde_cli sonde_input PkgConfig::FLOW_DEPS)
add_folder(web sonde_cli sonde_internal PkgConfig::CURL)
add_folder(sweep sonde_plot sonde_input)
add_folder(archive sonde_cli sonde_internal PkgConfig::SQLITE)
add_folder(history sonde_archive sonde_exec sonde_plot)
add_folder(report sonde_history)
add_folder(run sonde_report)
