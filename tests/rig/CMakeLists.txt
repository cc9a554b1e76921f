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
jobwatt_stand_in(rig_unbound . unbound.so unbound.c)
target_link_options(rig_unbound PRIVATE LINKER:-z,lazy)
jobwatt_stand_in(rig_pmu . pmu.so pmu.c)
target_link_libraries(rig_pmu PRIVATE ${CMAKE_DL_LIBS})
# It is preloaded into the system's programs too.
target_compile_options(rig_pmu PRIVATE -fno-sanitize=thread)
target_link_options(rig_pmu PRIVATE -fno-sanitize=thread)

# A sanitizer's own faults and reading would be in the counts.
add_executable(workload workload.c)
target_compile_options(workload PRIVATE -fno-sanitize=all)
target_link_options(workload PRIVATE -fno-sanitize=all)
set_target_properties(workload PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/rig)

add_executable(marker marker.c)
target_link_libraries(marker PRIVATE libjobwatt Threads::Threads)
set_target_properties(marker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/rig)

# The tests build the example as a user would; this gives it our warnings and clang-tidy.
add_library(example_regions OBJECT ${PROJECT_SOURCE_DIR}/examples/regions.c)
target_link_libraries(example_regions PRIVATE libjobwatt)

add_executable(make_recording make_recording.c)
target_link_libraries(make_recording PRIVATE jw_recording)
set_target_properties(make_recording PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/rig)

add_subdirectory(bmc)
add_subdirectory(stacks)
