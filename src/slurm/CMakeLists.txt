set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME slurm)

find_path(slurm_INCLUDE_DIR slurm/spank.h)
if(NOT slurm_INCLUDE_DIR OR NOT TARGET jobwatt-agent)
  jobwatt_leave_out(slurm "Slurm's plugin is left out: it needs Slurm's headers, and jobwatt-agent")
  return()
endif()
file(STRINGS ${slurm_INCLUDE_DIR}/slurm/slurm.h version REGEX "^#define SLURM_VERSION_NUMBER")
if(EXISTS ${slurm_INCLUDE_DIR}/slurm/slurm_version.h)
  file(STRINGS ${slurm_INCLUDE_DIR}/slurm/slurm_version.h version
       REGEX "^#define SLURM_VERSION_NUMBER")
endif()
string(REGEX MATCH "0x[0-9a-fA-F]+" version "${version}")
math(EXPR series "(${version} >> 16) * 100 + ((${version} >> 8) & 255)")
if(series LESS 2205)
  jobwatt_leave_out(slurm "Slurm's plugin is left out: it needs Slurm 22.05 or later")
  return()
endif()

# What needs no header of Slurm's. The few files of other layers are compiled again, as position-
# independent code, so that the programs' own copies need not be.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(jw_slurm STATIC ${sources} ${src}/analysis/result.c
  ${src}/base/array.c ${src}/base/clock.c ${src}/base/error.c ${src}/base/spawn.c
  ${src}/base/sysroot.c ${src}/base/text.c ${src}/base/thread.c ${src}/base/units.c
  ${src}/source/agent_link.c ${src}/source/agent_notes.c ${src}/source/proc_file.c)
set(view ${PROJECT_BINARY_DIR}/layers/slurm)
file(MAKE_DIRECTORY ${view})
foreach(layer base channel source analysis slurm)
  file(CREATE_LINK ${src}/${layer} ${view}/${layer} SYMBOLIC)
endforeach()
get_filename_component(slurm_prefix ${slurm_INCLUDE_DIR} DIRECTORY)
jobwatt_relative_path(to_programs ${JOBWATT_SLURM_DIR} ${CMAKE_INSTALL_BINDIR})
get_filename_component(folder ${JOBWATT_SLURM_DIR} ABSOLUTE BASE_DIR /)
set_property(SOURCE settings.c PROPERTY COMPILE_DEFINITIONS
  PLUGIN_FOLDER="${folder}" AGENT_FROM_PLUGIN="${to_programs}/jobwatt-agent"
  AGENT_PROGRAM="${CMAKE_INSTALL_FULL_BINDIR}/jobwatt-agent" SSTAT_PROGRAM="${slurm_prefix}/bin/sstat")
target_include_directories(jw_slurm PUBLIC ${view})
target_compile_options(jw_slurm PRIVATE -ffunction-sections -fdata-sections)
target_link_libraries(jw_slurm PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})
target_link_options(jw_slurm INTERFACE LINKER:--gc-sections)
set_target_properties(jw_slurm PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Each of Slurm's programs has only some of the functions that these call, so they are bound late.
# They are never unloaded, since their thread is not waited for.
function(jobwatt_slurm_plugin name)
  add_library(${name} SHARED ${ARGN})
  target_include_directories(${name} PRIVATE ${view})
  target_include_directories(${name} SYSTEM PRIVATE ${slurm_INCLUDE_DIR})
  target_compile_options(${name} PRIVATE -fplt)
  target_link_options(${name} PRIVATE LINKER:-z,lazy LINKER:-z,nodelete)
  set_target_properties(${name} PROPERTIES
    PREFIX "" INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/slurm)
  install(TARGETS ${name} DESTINATION ${JOBWATT_SLURM_DIR})
endfunction()

jobwatt_slurm_plugin(acct_gather_energy_jobwatt
  plugin/energy.c plugin/gpu_tres.c plugin/profile.c plugin/spank.c)
target_link_libraries(acct_gather_energy_jobwatt PRIVATE jw_slurm)
jobwatt_install_pages(jobwatt-slurm.8)
if(series EQUAL 2205)
  jobwatt_slurm_plugin(acct_gather_interconnect_jobwatt plugin/interconnect.c)
  target_link_libraries(acct_gather_interconnect_jobwatt PRIVATE acct_gather_energy_jobwatt)
endif()
