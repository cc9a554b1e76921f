jobwatt_stand_in(rig_ipmi . libipmi-device.so ipmi_device.c)
# Also preloaded into the distribution's tools, which have no sanitizer's runtime.
target_compile_options(rig_ipmi PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(rig_ipmi PRIVATE -fno-sanitize=all)

if(TARGET jw_agent)
  add_executable(bmc_probe probe.c)
  target_link_libraries(bmc_probe PRIVATE jw_agent)
  set_target_properties(bmc_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/rig)
endif()
