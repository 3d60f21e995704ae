# The installed library, the files that find it, and the .deb. All of them can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Sonde)
install(TARGETS sonde sonde_static EXPORT SondeTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/sonde TYPE INCLUDE)
install(EXPORT SondeTargets NAMESPACE Sonde:: DESTINATION ${package_dir})
write_basic_package_version_file(SondeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/SondeConfig.cmake ${PROJECT_BINARY_DIR}/SondeConfigVersion.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sonde.pc.in sonde.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sonde.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(doc_dir ${CMAKE_INSTALL_DATAROOTDIR}/doc/sonde)
install(FILES LICENSE DESTINATION ${doc_dir} RENAME copyright)
install(FILES schema/record.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/sonde)
install(DIRECTORY examples DESTINATION ${doc_dir})

# bash-completion looks for a file named after the command.
file(GLOB mains CONFIGURE_DEPENDS tools/*.c)
foreach(main IN LISTS mains)
  get_filename_component(name ${main} NAME_WE)
  install(FILES contrib/completion.bash RENAME ${name}
          DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME sonde)
set(CPACK_PACKAGE_CONTACT "Sonde contributors" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION "Measures a path's capacity, available bandwidth and TCP throughput, in seconds\nand with little traffic. Holds the tools, the server, the library and its header.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gnuplot-nox, openssh-client")
include(CPack)
