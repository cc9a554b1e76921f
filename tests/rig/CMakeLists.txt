# A stand-in for a vendor's library, built as BUILD/rig/FOLDER/FILE.
function(jobwatt_stand_in target folder file)
  add_library(${target} MODULE ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -Wno-missing-prototypes)
  target_link_libraries(${target} PRIVATE Threads::Threads)
  set_target_properties(${target} PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME ${file} C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/rig/${folder})
endfunction()

jobwatt_stand_in(rig_nvml . libnvidia-ml.so.1 nvml.c nvml_scenario.c)
jobwatt_stand_in(rig_nvml_old old libnvidia-ml.so.1 nvml.c nvml_scenario.c)
target_compile_definitions(rig_nvml_old PRIVATE OLD_DRIVER)
jobwatt_stand_in(rig_rocm_smi . librocm_smi64.so.1 rocm_smi.c)
