jobwatt_dependency(cmocka cmocka.h)

if(JOBWATT_LTO)
  add_link_options(-fno-lto)
endif()

add_subdirectory(rig)
add_subdirectory(fuzz)

# unit/LAYER_TOPIC.c is one test program, linked against jw_LAYER.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_*.c)
foreach(path ${unit_tests})
  get_filename_component(name ${path} NAME_WE)
  string(REGEX REPLACE "_.*" "" layer ${name})
  if(NOT TARGET jw_${layer})
    continue() # left out for want of a library
  endif()
  add_executable(${name} ${path})
  target_link_libraries(${name} PRIVATE jw_${layer} dep::cmocka m)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(region_streams PRIVATE jw_sampler)
add_dependencies(base_library rig_unbound)
target_link_options(report_profiling PRIVATE LINKER:--wrap=array_add)
