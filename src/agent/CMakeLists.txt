jobwatt_shared_dependencies(curl:curl/curl.h microhttpd:microhttpd.h munge:munge.h)
if(missing)
  message(STATUS "jobwatt-agent is left out: it needs ${missing}, with headers")
  return()
endif()

jobwatt_layer(agent jw_ledger jw_sampler jw_format dep::curl dep::microhttpd dep::munge m)

add_executable(jobwatt-agent main.c)
target_link_libraries(jobwatt-agent PRIVATE jw_agent)
set_target_properties(jobwatt-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(JOBWATT_LTO)
  target_link_options(jobwatt-agent PRIVATE -flto -flto-partition=one)
endif()
install(TARGETS jobwatt-agent)

set(packaging ${PROJECT_SOURCE_DIR}/packaging)
configure_file(${packaging}/jobwatt-agent.service jobwatt-agent.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jobwatt-agent.service DESTINATION lib/systemd/system)
install(FILES ${packaging}/jobwatt-agent-profiling.conf DESTINATION share/jobwatt)
install(PROGRAMS ${packaging}/jobwatt-job-start ${packaging}/jobwatt-job-end
        DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/jobwatt)
