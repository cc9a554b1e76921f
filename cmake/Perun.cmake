option(JOBWATT_AS_PERUN "Also install the program and the Python package under the name perun" OFF)
set(JOBWATT_PYTHON_DIR lib/python3/dist-packages CACHE STRING
    "Where the Python package is installed, below the prefix")

# "perun monitor" finds the package from its own place, so an installation can be moved.
get_filename_component(packages ${JOBWATT_PYTHON_DIR} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH packages ${CMAKE_INSTALL_FULL_BINDIR} ${packages})
set_source_files_properties(cli/perun/monitor.c PROPERTIES
  COMPILE_DEFINITIONS JOBWATT_PYTHON_FROM_BIN="${packages}")

if(JOBWATT_AS_PERUN)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  file(CREATE_LINK jobwatt ${PROJECT_BINARY_DIR}/bin/perun SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/bin/perun DESTINATION ${CMAKE_INSTALL_BINDIR})
endif()
