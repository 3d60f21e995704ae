# Examples to copy, so that installing Sonde starts and schedules nothing.
install(FILES sonde.cron sonde-alerts.yml sonded.service sonde-probe@.service sonde-probe@.timer
              sonde-grafana.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/sonde/contrib)

add_subdirectory(pscheduler)
