# The client's pages. Those of section 8 are installed with their programs.
file(GLOB pages CONFIGURE_DEPENDS *.[135])
jobwatt_install_pages(${pages})
jobwatt_install_page_aliases(jobwatt.h.3 jobwatt_begin jobwatt_end)
foreach(helper jobwatt-client jobwatt-hdf5 jobwatt-stacks)
  if(TARGET ${helper})
    jobwatt_install_page_aliases(jobwatt.1 ${helper})
  endif()
endforeach()

# The pages point to the manual. It is laid out as in the source, so that its links hold.
file(GLOB examples CONFIGURE_DEPENDS ../examples/*.*)
install(FILES ../README.md ../LICENSE ../NOTICE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${examples} DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
