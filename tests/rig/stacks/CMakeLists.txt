# As users build theirs: optimised, without frame pointers, and without our sanitizers.
add_compile_options(-O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-sanitize=all)
add_link_options(-fno-sanitize=all LINKER:--build-id)

add_executable(burner burner.c)
target_link_libraries(burner PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_library(burner_plugin MODULE plugin.c)
set_target_properties(burner burner_plugin PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/rig LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/rig)
