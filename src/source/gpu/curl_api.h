/*
 * The part of libcurl's interface that we use. It takes longer to load than all of jobwatt, so it
 * is loaded only when needed. A test holds this against its header.
 */
#pragma once

/* libcurl's constants, with HTTP_ for CURLOPT_. */
enum {
    HTTP_FAILONERROR = 45,
    HTTP_NOSIGNAL = 99,
    HTTP_TIMEOUT_MS = 155,
    HTTP_PROTOCOLS = 181,
    HTTP_WRITEDATA = 10001,
    HTTP_URL = 10002,
    HTTP_PROXY = 10004,
    HTTP_WRITEFUNCTION = 20011,
};

#define HTTP_AND_HTTPS 3L
#define HTTP_USUAL_START 3L

struct curl_calls {
    unsigned (*start)(long);
    void *(*create)(void);
    unsigned (*set)(void *, unsigned, ...);
    unsigned (*perform)(void *);
    void (*destroy)(void *);
};
