option(JOBWATT_AS_PERUN "Also install the program and the Python package under the name perun" OFF)

# "perun monitor" finds the package from its own place, so an installation can be moved.
jobwatt_relative_path(packages ${CMAKE_INSTALL_BINDIR} ${JOBWATT_PYTHON_DIR})
set_source_files_properties(cli/perun/monitor.c PROPERTIES
  COMPILE_DEFINITIONS JOBWATT_PYTHON_FROM_BIN="${packages}")

if(JOBWATT_AS_PERUN)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  file(CREATE_LINK jobwatt ${PROJECT_BINARY_DIR}/bin/perun SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/bin/perun DESTINATION ${CMAKE_INSTALL_BINDIR})
endif()
