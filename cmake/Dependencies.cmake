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
    message(FATAL_ERROR "jobwatt needs ${name} and its headers. Install lib${name}-dev or "
                        "${name}-devel, as ./dev build does. ${ARGN}")
  endif()
  add_library(dep::${name} UNKNOWN IMPORTED)
  set_target_properties(dep::${name} PROPERTIES
    IMPORTED_LOCATION "${${name}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
endfunction()

set(json_from_conda "With no root:\n  conda install -c conda-forge json-c")
jobwatt_dependency(json-c json-c/json.h "${json_from_conda}")
jobwatt_dependency(inih ini.h "With no root:\n  spack install libinih && spack load libinih\n\
or on Debian and Ubuntu:\n  apt-get download libinih-dev && dpkg -x libinih-dev_*.deb ~/inih\n  \
export CMAKE_PREFIX_PATH=~/inih/usr")

# RHEL 8's own, 0.13, cuts unsigned 64-bit numbers short.
file(STRINGS ${json-c_INCLUDE_DIR}/json-c/json_object.h has_unsigned REGEX json_object_get_uint64)
if(NOT has_unsigned)
  set(old ${json-c_INCLUDE_DIR})
  unset(json-c_INCLUDE_DIR CACHE)
  unset(json-c_LIBRARY CACHE)
  message(FATAL_ERROR "jobwatt needs json-c 0.14 or later, and that in ${old} is older. Name a "
                      "later one's prefix in CMAKE_PREFIX_PATH. ${json_from_conda}")
endif()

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
