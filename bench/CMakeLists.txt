if(JOBWATT_LTO)
  add_link_options(-fno-lto)
endif()

add_executable(jobwatt-bench main.c harness.c wrap.c ticks.c memory.c size.c)
target_link_libraries(jobwatt-bench PRIVATE jw_cli m)

add_executable(floor floor.c)
