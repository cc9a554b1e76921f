set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME agent)

jobwatt_shared_dependencies(curl:curl/curl.h microhttpd:microhttpd.h munge:munge.h)
if(missing)
  jobwatt_leave_out(agent "jobwatt-agent is left out: it needs ${missing}, with headers")
  return()
endif()

jobwatt_layer(agent jw_ledger jw_sampler jw_format dep::curl dep::microhttpd dep::munge m)

jobwatt_program(jobwatt-agent jw_agent main.c)
jobwatt_install_pages(jobwatt-agent.8)
jobwatt_install_completion(jobwatt-agent)

set(packaging ${PROJECT_SOURCE_DIR}/packaging)
jobwatt_install_unit(jobwatt-agent.service)
install(FILES ${packaging}/jobwatt-agent-profiling.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/jobwatt)

set(hooks ${CMAKE_INSTALL_LIBEXECDIR}/jobwatt)
jobwatt_relative_path(to_programs ${hooks} ${CMAKE_INSTALL_BINDIR})
foreach(verb job-start job-end)
  configure_file(${packaging}/jobwatt-hook.sh jobwatt-${verb} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/jobwatt-${verb} DESTINATION ${hooks})
endforeach()
