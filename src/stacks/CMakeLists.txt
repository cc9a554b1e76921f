jobwatt_shared_dependencies(dw:elfutils/libdwfl.h elf:gelf.h)
if(missing)
  message(STATUS "jobwatt-stacks is left out: it needs ${missing} of elfutils, with headers")
  return()
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(STATUS "jobwatt-stacks is left out: it unwinds on x86-64 and aarch64 only")
  return()
endif()

jobwatt_layer(stacks jw_format jw_sampler dep::dw dep::elf)

add_executable(jobwatt-stacks main.c)
target_link_libraries(jobwatt-stacks PRIVATE jw_stacks)
set_target_properties(jobwatt-stacks PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(jobwatt jobwatt-stacks) # so that building only jobwatt gives one that can profile
install(TARGETS jobwatt-stacks)
