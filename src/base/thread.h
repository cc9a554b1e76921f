/* Threads with a small stack. The default follows the stack limit, which clusters set to gigabytes.
 */
#pragma once

#include <pthread.h>

#define THREAD_STACK_BYTES ((size_t)2 << 20)

/* With NULL for `thread` it is detached. Fails with a negated errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
