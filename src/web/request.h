/* One GET, as far as the start of its body. libcurl speaks TLS and HTTP over a socket that is
 * dialled like any probe's. The body is then discarded from that socket undecrypted, so that the
 * cipher costs this host nothing. */
#pragma once

#include "session/dial.h"
#include "web/url.h"

#include <curl/curl.h>

struct request {
    int fd;
    long status;
    int64_t length;       /* of the body; -1 if the server does not say */
    const char *redirect; /* or NULL; until request_close */
    CURL *easy;
    CURLM *multi;
    struct curl_slist *routes, *headers;
    bool has_body;
};

/* Takes over `fd`, which is connected to the session's peer. True for a success or a redirect;
 * any other answer fails the session. Close the request in either case. */
bool request_send(struct request *request, struct session *session, const struct url *url, int fd);

void request_close(struct request *request);
