jobwatt_shared_dependencies(dw:elfutils/libdwfl.h elf:gelf.h)
if(missing)
  jobwatt_leave_out(stacks "jobwatt-stacks is left out: it needs ${missing} of elfutils, with headers")
  return()
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  jobwatt_leave_out(stacks "jobwatt-stacks is left out: it unwinds on x86-64 and aarch64 only")
  return()
endif()

jobwatt_layer(stacks jw_format jw_sampler dep::dw dep::elf)

jobwatt_program(jobwatt-stacks jw_stacks main.c)
add_dependencies(jobwatt jobwatt-stacks) # so that building only jobwatt gives one that can profile
