foreach(section 1 3 7)
  file(GLOB pages CONFIGURE_DEPENDS *.${section})
  install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()
