/* An http or https URL, taken apart. */
#pragma once

#include "session/session.h"

enum { URL_BYTES = 8192 };

struct url {
    char whole[URL_BYTES];            /* may hold secrets: it is for the request alone */
    char shown[URL_BYTES];            /* without user, password, query and fragment */
    char target[HOST_NAME_BYTES + 8]; /* HOST:PORT */
};

/* Fails with `cause`, in words that never repeat the text. */
bool url_parse(struct url *url, const char *text, enum cause cause, struct failure *failure);
