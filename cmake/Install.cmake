# Where things are installed. Each folder of src/ sets the component of its install() commands.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME client)

set(JOBWATT_PYTHON_DIR lib/python3/dist-packages CACHE STRING
    "Where the Python package is installed; a relative folder is below the prefix")
set(JOBWATT_SYSTEMD_DIR lib/systemd/system CACHE STRING
    "Where systemd's units are installed; a relative folder is below the prefix")
set(JOBWATT_SLURM_DIR lib/jobwatt/slurm CACHE STRING
    "Where Slurm's plugin is installed; a relative folder is below the prefix")
set(JOBWATT_ZSH_DIR share/zsh/site-functions CACHE STRING
    "Where zsh's completion is installed; a relative folder is below the prefix")

# Sets `variable` to the way from one installed folder to another, which survives moving the prefix.
function(jobwatt_relative_path variable from to)
  get_filename_component(from "${from}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
  get_filename_component(to "${to}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
  file(RELATIVE_PATH way "${from}" "${to}")
  string(REGEX REPLACE "/$" "" way "${way}")
  if(NOT way)
    set(way .)
  endif()
  set(${variable} "${way}" PARENT_SCOPE)
endfunction()

# Builds BUILD/bin/NAME from the sources, and installs it.
function(jobwatt_program name library)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ${library})
  # A library from a module or from conda is still found once that is unloaded.
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH_USE_LINK_PATH ON)
  if(JOBWATT_LTO)
    target_link_options(${name} PRIVATE -flto -flto-partition=one)
  endif()
  install(TARGETS ${name})
endfunction()

# A unit needs its program's absolute path, and `cmake --install --prefix` decides that late.
function(jobwatt_install_unit name)
  install(CODE "set(unit [[${PROJECT_SOURCE_DIR}/packaging/${name}]])
  set(unit_folder [[${JOBWATT_SYSTEMD_DIR}]])
  set(program_folder [[${CMAKE_INSTALL_BINDIR}]])
  include([[${PROJECT_SOURCE_DIR}/cmake/WriteUnit.cmake]])")
endfunction()

function(jobwatt_install_pages)
  foreach(page ${ARGN})
    string(REGEX MATCH ".$" section ${page})
    get_filename_component(page ${page} ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR}/man)
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  endforeach()
endfunction()

# Gives a page further names.
function(jobwatt_install_page_aliases page)
  string(REGEX MATCH ".$" section ${page})
  foreach(name ${ARGN})
    set(alias ${PROJECT_BINARY_DIR}/man/${name}.${section})
    file(WRITE ${alias} ".so man${section}/${page}\n")
    jobwatt_install_pages(${alias})
  endforeach()
endfunction()

# One file serves all programs. Each gets a copy, since bash loads it by the program's name.
function(jobwatt_install_completion program)
  install(FILES ${PROJECT_SOURCE_DIR}/completion/jobwatt.bash RENAME ${program}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${PROJECT_SOURCE_DIR}/completion/jobwatt.zsh RENAME _${program}
          DESTINATION ${JOBWATT_ZSH_DIR})
endfunction()
