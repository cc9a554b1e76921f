/* A job's curves by host and GPU, as an HDF5 file. */
#pragma once

#include "client/client.h"

/* To --output, or else to standard output. */
int job_write_hdf5(struct client *client, json_object *job, json_object *curves);
