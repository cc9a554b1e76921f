# GnuTLS, which libmicrohttpd brings anyway, hashes the tokens.
jobwatt_shared_dependencies(curl:curl/curl.h microhttpd:microhttpd.h munge:munge.h
                            sqlite3:sqlite3.h zstd:zstd.h gnutls:gnutls/crypto.h)
if(missing)
  message(STATUS "jobwatt-server is left out: it needs ${missing}, with headers")
  return()
endif()

jobwatt_layer(server jw_ledger jw_format jw_report dep::curl dep::microhttpd dep::munge
              dep::sqlite3 dep::zstd dep::gnutls Threads::Threads m)

add_executable(jobwatt-server main.c)
target_link_libraries(jobwatt-server PRIVATE jw_server)
set_target_properties(jobwatt-server PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(JOBWATT_LTO)
  target_link_options(jobwatt-server PRIVATE -flto -flto-partition=one)
endif()
install(TARGETS jobwatt-server)

configure_file(${PROJECT_SOURCE_DIR}/packaging/jobwatt-server.service jobwatt-server.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jobwatt-server.service DESTINATION lib/systemd/system)
