/* Marks code regions for jobwatt. Outside "jobwatt run" these calls do nothing. */
#ifndef JOBWATT_H
#define JOBWATT_H

#ifdef __cplusplus
extern "C" {
#endif

void jobwatt_begin(const char *name);
void jobwatt_end(const char *name);

#ifdef __cplusplus
}
#endif

#endif
