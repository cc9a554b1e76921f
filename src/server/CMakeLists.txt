set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME server)

# GnuTLS, which libmicrohttpd brings anyway, hashes the tokens.
jobwatt_shared_dependencies(curl:curl/curl.h microhttpd:microhttpd.h munge:munge.h
                            sqlite3:sqlite3.h zstd:zstd.h gnutls:gnutls/crypto.h)
if(missing)
  jobwatt_leave_out(server "jobwatt-server is left out: it needs ${missing}, with headers")
  return()
endif()

jobwatt_layer(server jw_ledger jw_format jw_report dep::curl dep::microhttpd dep::munge
              dep::sqlite3 dep::zstd dep::gnutls Threads::Threads m ${CMAKE_DL_LIBS})

jobwatt_shared_dependencies(yajl:yajl/yajl_parse.h)
if(missing)
  jobwatt_leave_out(yajl
    "jobwatt-server will need more CPU for each message: it lacks ${missing}, with headers")
else()
  target_link_libraries(jw_server PUBLIC dep::yajl)
  target_compile_definitions(jw_server PUBLIC JOBWATT_YAJL)
endif()

# Only their headers are needed here: a site that uses these libraries loads them when it starts.
find_path(pq_INCLUDE_DIR libpq-fe.h PATH_SUFFIXES postgresql pgsql)
if(pq_INCLUDE_DIR)
  target_include_directories(jw_server SYSTEM PRIVATE ${pq_INCLUDE_DIR})
  set_source_files_properties(store/db/no_postgres.c PROPERTIES COMPILE_DEFINITIONS JOBWATT_POSTGRES)
else()
  jobwatt_leave_out(postgres "PostgreSQL is left out of jobwatt-server: it needs libpq, with headers")
  file(GLOB postgres_sources store/db/postgres/*.c)
  set_source_files_properties(${postgres_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()
find_path(snappy_INCLUDE_DIR snappy-c.h)
if(snappy_INCLUDE_DIR)
  target_include_directories(jw_server SYSTEM PRIVATE ${snappy_INCLUDE_DIR})
  set_source_files_properties(remote/request.c PROPERTIES COMPILE_DEFINITIONS JOBWATT_SNAPPY)
else()
  jobwatt_leave_out(remote-write
    "Remote write is left out of jobwatt-server: it needs libsnappy, with headers")
endif()

set(JOBWATT_WEB_FILES "" CACHE PATH "The dashboards' built files, in place of running npm")
if(NOT JOBWATT_WEB_FILES AND EXISTS ${PROJECT_SOURCE_DIR}/web/prebuilt/index.html)
  set(JOBWATT_WEB_FILES ${PROJECT_SOURCE_DIR}/web/prebuilt)
endif()
set(strict ${JOBWATT_WERROR})
if("dashboards" IN_LIST jobwatt_required)
  set(strict ON)
  find_program(npm_PROGRAM npm)
  if(NOT EXISTS "${JOBWATT_WEB_FILES}/index.html" AND (JOBWATT_WEB_FILES OR NOT npm_PROGRAM))
    jobwatt_leave_out(dashboards "They need npm, or their built files in JOBWATT_WEB_FILES")
  endif()
endif()
add_custom_target(web-files BYPRODUCTS ${PROJECT_BINARY_DIR}/web/web_files.c VERBATIM
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DWORK=${PROJECT_BINARY_DIR}/web
          -DPREBUILT=${JOBWATT_WEB_FILES} -DSTRICT=${strict}
          -P ${PROJECT_SOURCE_DIR}/cmake/WebFiles.cmake)
target_sources(jw_server PRIVATE ${PROJECT_BINARY_DIR}/web/web_files.c)
add_dependencies(jw_server web-files)

jobwatt_program(jobwatt-server jw_server main.c)
jobwatt_install_pages(jobwatt-server.8)
jobwatt_install_completion(jobwatt-server)

jobwatt_install_unit(jobwatt-server.service)
install(FILES ${PROJECT_SOURCE_DIR}/packaging/jobwatt-apache.conf
        DESTINATION ${CMAKE_INSTALL_DATADIR}/jobwatt)
