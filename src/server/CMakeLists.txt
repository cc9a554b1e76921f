# GnuTLS, which libmicrohttpd brings anyway, hashes the tokens.
jobwatt_shared_dependencies(curl:curl/curl.h microhttpd:microhttpd.h munge:munge.h
                            sqlite3:sqlite3.h zstd:zstd.h gnutls:gnutls/crypto.h)
if(missing)
  message(STATUS "jobwatt-server is left out: it needs ${missing}, with headers")
  return()
endif()

jobwatt_layer(server jw_ledger jw_format jw_report dep::curl dep::microhttpd dep::munge
              dep::sqlite3 dep::zstd dep::gnutls Threads::Threads m ${CMAKE_DL_LIBS})

jobwatt_shared_dependencies(yajl:yajl/yajl_parse.h)
if(missing)
  message(STATUS "jobwatt-server will need more CPU for each message: it lacks ${missing}, with headers")
else()
  target_link_libraries(jw_server PUBLIC dep::yajl)
  target_compile_definitions(jw_server PUBLIC JOBWATT_YAJL)
endif()

# Only their headers are needed here: a site that uses these libraries loads them when it starts.
find_path(pq_INCLUDE_DIR libpq-fe.h PATH_SUFFIXES postgresql pgsql)
if(pq_INCLUDE_DIR)
  target_include_directories(jw_server SYSTEM PRIVATE ${pq_INCLUDE_DIR})
  set_source_files_properties(store/no_postgres.c PROPERTIES COMPILE_DEFINITIONS JOBWATT_POSTGRES)
else()
  message(STATUS "PostgreSQL is left out of jobwatt-server: it needs libpq, with headers")
  file(GLOB postgres_sources store/postgres/*.c)
  set_source_files_properties(${postgres_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()
find_path(snappy_INCLUDE_DIR snappy-c.h)
if(snappy_INCLUDE_DIR)
  target_include_directories(jw_server SYSTEM PRIVATE ${snappy_INCLUDE_DIR})
  set_source_files_properties(remote/request.c PROPERTIES COMPILE_DEFINITIONS JOBWATT_SNAPPY)
else()
  message(STATUS "Remote write is left out of jobwatt-server: it needs libsnappy, with headers")
endif()

set(JOBWATT_WEB_FILES "" CACHE PATH "The dashboards' built files, in place of running npm")
if(NOT JOBWATT_WEB_FILES AND EXISTS ${PROJECT_SOURCE_DIR}/web/prebuilt/index.html)
  set(JOBWATT_WEB_FILES ${PROJECT_SOURCE_DIR}/web/prebuilt)
endif()
add_custom_target(web-files BYPRODUCTS ${PROJECT_BINARY_DIR}/web/web_files.c VERBATIM
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DWORK=${PROJECT_BINARY_DIR}/web
          -DPREBUILT=${JOBWATT_WEB_FILES} -DSTRICT=${JOBWATT_WERROR}
          -P ${PROJECT_SOURCE_DIR}/cmake/WebFiles.cmake)
target_sources(jw_server PRIVATE ${PROJECT_BINARY_DIR}/web/web_files.c)
add_dependencies(jw_server web-files)

add_executable(jobwatt-server main.c)
target_link_libraries(jobwatt-server PRIVATE jw_server)
set_target_properties(jobwatt-server PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(JOBWATT_LTO)
  target_link_options(jobwatt-server PRIVATE -flto -flto-partition=one)
endif()
install(TARGETS jobwatt-server)

configure_file(${PROJECT_SOURCE_DIR}/packaging/jobwatt-server.service jobwatt-server.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jobwatt-server.service DESTINATION lib/systemd/system)
install(FILES ${PROJECT_SOURCE_DIR}/packaging/jobwatt-apache.conf DESTINATION share/jobwatt)
