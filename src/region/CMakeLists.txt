# These live in users' processes, so they take one header from the channel layer and link nothing.
set(sources names.c pool.c region.c)
set(view "${PROJECT_BINARY_DIR}/layers/region")
file(MAKE_DIRECTORY "${view}/channel")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${view}/region" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/src/channel/mark_pool.h" "${view}/channel/mark_pool.h"
     SYMBOLIC)

add_library(jobwatt_region_static STATIC ${sources})
target_include_directories(jobwatt_region_static PUBLIC "${view}" "${PROJECT_SOURCE_DIR}/include")
set_target_properties(jobwatt_region_static PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(jw_region ALIAS jobwatt_region_static)

# The version script hides all but the public functions. Unloading would orphan the mapping.
set(script "${CMAKE_CURRENT_SOURCE_DIR}/jobwatt.map")
add_library(libjobwatt SHARED ${sources})
target_include_directories(libjobwatt PRIVATE "${view}"
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
         "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_options(libjobwatt PRIVATE "LINKER:--version-script=${script}" "LINKER:-z,nodelete")
set_target_properties(libjobwatt PROPERTIES
  OUTPUT_NAME jobwatt VERSION 1.0.0 SOVERSION 1 C_VISIBILITY_PRESET default LINK_DEPENDS "${script}"
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" EXPORT_NAME jobwatt)

install(TARGETS libjobwatt EXPORT jobwatt)
install(FILES "${PROJECT_SOURCE_DIR}/include/jobwatt.h" "${PROJECT_SOURCE_DIR}/include/jobwatt.f90"
        TYPE INCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/jobwatt)
install(EXPORT jobwatt NAMESPACE jobwatt:: FILE jobwattConfig.cmake DESTINATION ${package})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(jobwattConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jobwattConfigVersion.cmake DESTINATION ${package})

set(package ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
jobwatt_relative_path(to_headers ${package} ${CMAKE_INSTALL_INCLUDEDIR})
configure_file(${PROJECT_SOURCE_DIR}/packaging/jobwatt.pc.in jobwatt.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jobwatt.pc DESTINATION ${package})

# A module file suits only the compiler that made it, so the source is installed in any case.
if(NOT "fortran" IN_LIST jobwatt_wanted)
  return()
endif()
include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_library(jobwatt_fortran STATIC "${PROJECT_SOURCE_DIR}/include/jobwatt.f90")
  set_target_properties(jobwatt_fortran PROPERTIES
    COMPILE_OPTIONS "$<$<Fortran_COMPILER_ID:GNU>:${jobwatt_prefix_map}>"
    POSITION_INDEPENDENT_CODE ON EXPORT_NAME fortran
    Fortran_MODULE_DIRECTORY "${PROJECT_BINARY_DIR}/include"
    ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  target_link_libraries(jobwatt_fortran INTERFACE libjobwatt)
  install(TARGETS jobwatt_fortran EXPORT jobwatt)
  install(FILES "${PROJECT_BINARY_DIR}/include/jobwatt.mod" TYPE INCLUDE OPTIONAL)
else()
  jobwatt_leave_out(fortran "No Fortran compiler: the module is installed as source only")
endif()
