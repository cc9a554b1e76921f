# Any Python's headers will do for the stable ABI, but for a free-threaded one's (python3.13t).
if(NOT Python_INCLUDE_DIR)
  execute_process(COMMAND python3 -c "import sysconfig; print(sysconfig.get_path('include'))"
                  OUTPUT_VARIABLE own OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  file(GLOB folders /usr/include/python3*)
  list(APPEND folders ${own})
  list(FILTER folders EXCLUDE REGEX "[0-9]td?$")
  find_path(Python_INCLUDE_DIR Python.h HINTS ${folders} NO_DEFAULT_PATH)
endif()
if(NOT Python_INCLUDE_DIR)
  jobwatt_leave_out(python "Python's headers were not found, so the Python package is left out; \
they come with python3-dev, python3-devel and conda's python")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/jobwatt)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/jobwatt
     jobwatt/*.py jobwatt/*.pyi jobwatt/py.typed)
foreach(file ${files})
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/jobwatt/${file})
  add_custom_command(OUTPUT ${package}/${file} DEPENDS ${source}
                     COMMAND ${CMAKE_COMMAND} -E copy ${source} ${package}/${file} VERBATIM)
  list(APPEND copies ${package}/${file})
  get_filename_component(folder ${file} DIRECTORY)
  install(FILES ${source} DESTINATION ${JOBWATT_PYTHON_DIR}/jobwatt/${folder})
endforeach()

add_library(jobwatt_python MODULE marks.c ${copies})
target_include_directories(jobwatt_python SYSTEM PRIVATE ${Python_INCLUDE_DIR})
target_compile_definitions(jobwatt_python PRIVATE Py_LIMITED_API=0x03080000)
target_link_libraries(jobwatt_python PRIVATE jobwatt_region_static)
set_target_properties(jobwatt_python PROPERTIES
  PREFIX "" OUTPUT_NAME _marks SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})
install(TARGETS jobwatt_python DESTINATION ${JOBWATT_PYTHON_DIR}/jobwatt)
if(JOBWATT_AS_PERUN)
  file(CREATE_LINK jobwatt/compat/perun ${CMAKE_CURRENT_BINARY_DIR}/perun-link SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/perun-link DESTINATION ${JOBWATT_PYTHON_DIR} RENAME perun)
endif()
