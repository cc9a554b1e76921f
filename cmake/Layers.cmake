# Makes the library jw_NAME from src/NAME/. A layer's headers are reached through a folder that
# holds that layer alone, so including one that is not among the libraries it uses fails to compile.
function(jobwatt_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.c")
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  set(view "${PROJECT_BINARY_DIR}/layers/${name}")
  file(MAKE_DIRECTORY "${view}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/src/${name}" "${view}/${name}" SYMBOLIC)
  add_library(jw_${name} STATIC ${sources})
  target_include_directories(jw_${name} PUBLIC "${view}")
  target_link_libraries(jw_${name} PUBLIC ${ARGN})
  if(JOBWATT_LTO)
    # Both forms of the code, so that only the programs that ask for it are optimised as a whole.
    target_compile_options(jw_${name} PRIVATE -flto -ffat-lto-objects)
  endif()
endfunction()
