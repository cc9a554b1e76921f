find_package(Threads REQUIRED)

# Prefers the static archive, so that the program starts sooner and can be copied to another node.
function(jobwatt_dependency name header)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY NAMES lib${name}.a ${name})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "jobwatt needs ${name} and its headers; ./dev build installs them")
  endif()
  add_library(dep::${name} UNKNOWN IMPORTED)
  set_target_properties(dep::${name} PROPERTIES
    IMPORTED_LOCATION "${${name}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
endfunction()

jobwatt_dependency(json-c json-c/json.h)
jobwatt_dependency(inih ini.h)
