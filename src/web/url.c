#include "web/url.h"

#include "base/text.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

/* Appends to `text`. False if the part is absent or does not fit. */
static bool add_part(CURLU *parts, CURLUPart which, unsigned flags, char *text, size_t size)
{
    char *part = NULL;
    size_t used = strlen(text);
    bool added = curl_url_get(parts, which, &part, flags) == CURLUE_OK &&
                 (size_t)snprintf(text + used, size - used, "%s", part) < size - used;
    curl_free(part);
    return added;
}

/* Returns NULL, or what is wrong. */
static const char *take_apart(struct url *url, CURLU *parts, const char *text)
{
    static const CURLUPart secrets[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY,
                                        CURLUPART_FRAGMENT};
    if (strncasecmp(text, "http://", strlen("http://")) != 0 &&
        strncasecmp(text, "https://", strlen("https://")) != 0)
        return "it must start with http:// or https://";
    if (strpbrk(text, " \t\r\n"))
        return "it has a space, which is written %20";
    if (!parts || curl_url_set(parts, CURLUPART_URL, text, 0) != CURLUE_OK)
        return "its host or port is malformed";
    char host[HOST_NAME_BYTES] = "";
    if (!add_part(parts, CURLUPART_URL, 0, url->whole, sizeof url->whole) ||
        !add_part(parts, CURLUPART_HOST, 0, host, sizeof host))
        return "it is too long";
    snprintf(url->target, sizeof url->target, "%s:", host);
    add_part(parts, CURLUPART_PORT, CURLU_DEFAULT_PORT, url->target, sizeof url->target);
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        curl_url_set(parts, secrets[i], NULL, 0);
    add_part(parts, CURLUPART_URL, 0, url->shown, sizeof url->shown);
    text_make_printable(url->shown);
    return NULL;
}

bool url_parse(struct url *url, const char *text, enum cause cause, struct failure *failure)
{
    *url = (struct url){0};
    CURLU *parts = curl_url();
    const char *problem = take_apart(url, parts, text);
    curl_url_cleanup(parts);
    return !problem ||
           failure_set(failure, cause, "cannot use the URL%s: %s",
                       cause == CAUSE_USAGE ? "" : " that the server redirects to", problem);
}
