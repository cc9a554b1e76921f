#include "base/thread.h"

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_t detached;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    if (!thread)
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int rc = pthread_create(thread ? thread : &detached, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return -rc;
}
