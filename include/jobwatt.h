/* Marks code regions for jobwatt. Outside "jobwatt run" these calls do nothing. */
#ifndef JOBWATT_H
#define JOBWATT_H

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A call of a region begins and ends on one thread, with the same name. Regions may nest and
 * recurse. The name is copied. Neither function fails, waits for jobwatt, or changes errno.
 */
void jobwatt_begin(const char *name);
void jobwatt_end(const char *name);

#ifdef __cplusplus
}
#endif

#endif
