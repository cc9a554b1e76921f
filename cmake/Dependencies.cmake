find_package(Threads REQUIRED)

option(JOBWATT_SHARED_DEPENDENCIES "Link json-c and inih as shared libraries, as distributions do" OFF)

# Prefers the static archive, so that the program starts sooner and can be copied to another node.
function(jobwatt_dependency name header)
  find_path(${name}_INCLUDE_DIR ${header})
  if(JOBWATT_SHARED_DEPENDENCIES)
    if(${name}_LIBRARY MATCHES "\\.a$") # found before the option was set
      unset(${name}_LIBRARY CACHE)
    endif()
    find_library(${name}_LIBRARY NAMES lib${name}.so)
  else()
    find_library(${name}_LIBRARY NAMES lib${name}.a ${name})
  endif()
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

# Sets `missing` to those of the pairs LIBRARY:HEADER that are not there. They are shared libraries,
# so that the system's security updates reach them.
function(jobwatt_shared_dependencies)
  set(missing "")
  foreach(pair ${ARGN})
    string(REPLACE ":" ";" pair ${pair})
    list(GET pair 0 name)
    list(GET pair 1 header)
    find_path(${name}_INCLUDE_DIR ${header})
    find_library(${name}_LIBRARY ${name})
    if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
      list(APPEND missing lib${name})
    elseif(NOT TARGET dep::${name})
      add_library(dep::${name} UNKNOWN IMPORTED GLOBAL)
      set_target_properties(dep::${name} PROPERTIES
        IMPORTED_LOCATION "${${name}_LIBRARY}"
        INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
    endif()
  endforeach()
  list(JOIN missing ", " missing)
  set(missing "${missing}" PARENT_SCOPE)
endfunction()
