jobwatt_layer(base dep::inih)
jobwatt_layer(channel jw_base)
jobwatt_layer(source jw_channel ${CMAKE_DL_LIBS} Threads::Threads)
jobwatt_layer(format jw_channel)
