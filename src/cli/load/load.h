/* From files to a report. */
#pragma once

#include "cli/options.h"
#include "recording/reader.h"
#include "report/report.h"

struct load_request {
    const struct config *config;      /* NULL: with the run's own settings */
    int64_t from_unix_ns, to_unix_ns; /* INT64_MIN and INT64_MAX for all of it */
    enum detail detail;
    bool just_run; /* read the carbon and price files themselves, not the copies that a run keeps */
    bool calibrating; /* keep each host's power over time, and apply no file of factors */
};

#define LOAD_AS_RECORDED (&(const struct load_request){NULL, INT64_MIN, INT64_MAX})

/* Checks the factors, and takes --from and --to. Fails with a usage error. */
int load_request_from_config(const struct config *config, struct load_request *request,
                             struct error *err);

/* Each fills a report that the caller clears, even after a failure. */
int load_run(const char *folder, const struct load_request *request, struct report *report,
             struct error *err);
/* As load_run, but one file comes from the input: a full disk may hold part of it, or nothing. */
int load_run_with(const char *folder, const struct recording_input *own, const char *own_file_name,
                  const struct load_request *request, struct report *report, struct error *err);
/* One run from several places, each a run's folder or a recording. */
int load_merged(const struct text_list *paths, const struct load_request *request,
                struct report *report, struct error *err);
/* What a user names: a run's folder, a folder above it, a recording or a log; or several places. */
int load_paths(char *const *paths, size_t count, const struct load_request *request,
               struct report *report, struct error *err);
/* The run's folder, or the file, that each path leads to. -ENOENT if one has no run yet. */
int load_find_places(char *const *paths, size_t count, struct text_list *places, struct error *err);
int load_recording(const struct recording_input *input, const char *name,
                   const struct load_request *request, struct report *report, struct error *err);
int load_power_log(const char *path, const struct load_request *request, struct report *report,
                   struct error *err);
