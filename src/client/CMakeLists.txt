jobwatt_shared_dependencies(curl:curl/curl.h munge:munge.h)
if(missing)
  jobwatt_leave_out(client "jobwatt-client is left out: it needs ${missing}, with headers")
  return()
endif()

jobwatt_layer(client jw_report jw_format dep::curl dep::munge m)

jobwatt_program(jobwatt-client jw_client main.c)
