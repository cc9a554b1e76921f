if(JOBWATT_LTO)
  add_link_options(-fno-lto)
endif()

add_executable(jobwatt-bench main.c harness.c agent.c memory.c net.c profile.c python.c regions.c
  report.c scale.c size.c slurm.c ticks.c wrap.c)
target_link_libraries(jobwatt-bench PRIVATE jw_cli m)
set_property(SOURCE python.c scale.c slurm.c PROPERTY COMPILE_DEFINITIONS BENCH_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
if(TARGET jw_agent)
  add_executable(agent-attribution agent_attribution.c)
  target_link_libraries(agent-attribution PRIVATE jw_agent)
  add_executable(floor-serving floor_serving.c)
  target_link_libraries(floor-serving PRIVATE jw_base dep::microhttpd)
endif()

add_executable(floor floor.c)
add_executable(spinner spinner.c)

add_executable(region-loop region_loop.c)
target_link_libraries(region-loop PRIVATE libjobwatt)

if(TARGET jw_server)
  file(GLOB server_load CONFIGURE_DEPENDS server_*.c)
  add_executable(server-load harness.c ${server_load})
  target_link_libraries(server-load PRIVATE jw_server jw_recording)
endif()
