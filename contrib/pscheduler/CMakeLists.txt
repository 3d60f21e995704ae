# Each plugin is whole in its folder, so that it can be linked or copied into pScheduler's.
function(install_plugin folder)
  set(destination ${CMAKE_INSTALL_DATADIR}/sonde/pscheduler/${folder})
  install(DIRECTORY sonde_pscheduler DESTINATION ${destination} PATTERN __pycache__ EXCLUDE)
  foreach(method IN LISTS ARGN)
    install(PROGRAMS method.py RENAME ${method} DESTINATION ${destination})
  endforeach()
endfunction()

install_plugin(tool/sonde enumerate can-run duration participant-data run merged-results)
install_plugin(test/abw enumerate spec-is-valid participants cli-to-spec spec-to-cli spec-format
               result-format)
