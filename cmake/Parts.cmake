# Which parts are built, beside jobwatt and libjobwatt. See docs/installing.md.
set(JOBWATT_PARTS auto CACHE STRING
    "Parts to build: auto for what this machine allows, all, none, or a list of those required")

set(parts hdf5 stacks client python fortran agent server slurm)
set(server_extras dashboards postgres remote-write yajl)
string(REPLACE "," ";" jobwatt_required "${JOBWATT_PARTS}")
foreach(part ${jobwatt_required})
  if(NOT part IN_LIST parts AND NOT part IN_LIST server_extras AND NOT part MATCHES "^(auto|all|none)$")
    string(JOIN " " known auto all none ${parts} ${server_extras})
    message(FATAL_ERROR "JOBWATT_PARTS names \"${part}\", which is none of: ${known}")
  elseif(part STREQUAL "all")
    list(APPEND jobwatt_required ${parts} ${server_extras})
  elseif(part STREQUAL "slurm")
    list(APPEND jobwatt_required agent)
  elseif(part IN_LIST server_extras)
    list(APPEND jobwatt_required server)
  endif()
endforeach()

set(jobwatt_wanted ${jobwatt_required})
if("auto" IN_LIST jobwatt_required)
  set(jobwatt_wanted ${parts})
endif()

# Says why a part is missing, which is an error if it was asked for by name.
function(jobwatt_leave_out part why)
  if(part IN_LIST jobwatt_required)
    message(FATAL_ERROR "JOBWATT_PARTS asks for ${part}, but: ${why}")
  endif()
  message(STATUS "${why}")
endfunction()
