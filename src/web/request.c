#include "web/request.h"

#include "base/debug.h"
#include "base/units.h"
#include "net/clock.h"
#include "net/thread.h"

#include <stdio.h>
#include <stdlib.h>

/* libcurl is called at least this often, which spares asking it when it wants to write. */
#define TURN (10 * MILLISECOND)

static curl_socket_t lend_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose, (void)address;
    return ((const struct request *)context)->fd;
}

static int skip_connect(void *context, curl_socket_t fd, curlsocktype purpose)
{
    (void)context, (void)fd, (void)purpose;
    return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static int keep_socket(void *context, curl_socket_t fd)
{
    (void)context, (void)fd;
    return 0;
}

static size_t pause_at_body(const char *data, size_t size, size_t count, void *context)
{
    (void)data;
    struct request *request = context;
    long status = 0;
    curl_easy_getinfo(request->easy, CURLINFO_RESPONSE_CODE, &status);
    /* libcurl works out where a redirect leads only once it has read its page. */
    request->has_body = status / 100 != 3;
    return request->has_body ? CURL_WRITEFUNC_PAUSE : size * count;
}

static void configure(struct request *request, const struct url *url)
{
    CURL *easy = request->easy;
    curl_easy_setopt(easy, CURLOPT_URL, url->whole);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "sonde/" SONDE_VERSION);
    /* HTTP/2 has a window of its own, and stops unless the client keeps opening it. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, lend_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, request);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, skip_connect);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, keep_socket);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, pause_at_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, request);
    const char *authorities = secure_getenv("SSL_CERT_FILE");
    if (authorities && *authorities)
        curl_easy_setopt(easy, CURLOPT_CAINFO, authorities);
}

/* Until the body starts, or libcurl is done. */
static CURLcode await_answer(struct request *request, struct session *session)
{
    nanos give_up = clock_monotonic() + session->settings->silence;
    for (int count = 0;;) {
        if (curl_multi_perform(request->multi, &count) != CURLM_OK)
            return CURLE_OUT_OF_MEMORY;
        const CURLMsg *done = curl_multi_info_read(request->multi, &count);
        if (request->has_body || done)
            return request->has_body ? CURLE_OK : done->data.result;
        struct pollfd readable = {.fd = request->fd, .events = POLLIN};
        nanos now = clock_monotonic();
        if (now >= give_up || session_poll(session, &readable, 1, now + TURN) == WAKE_OVER)
            return CURLE_OPERATION_TIMEDOUT;
    }
}

static bool explain(struct session *session, CURLcode result, const char *detail)
{
    struct failure *failure = &session->failure;
    const char *host = session->peer_name;
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        return failure_set(failure, CAUSE_CERTIFICATE,
                           "the certificate of %s is not trusted (%s); SSL_CERT_FILE can name a "
                           "file of authorities to trust",
                           host, detail);
    if (result == CURLE_SSL_CACERT_BADFILE)
        return failure_set(failure, CAUSE_INPUT, "cannot read the trusted authorities (%s)",
                           detail);
    if (result == CURLE_OPERATION_TIMEDOUT)
        return failure_set(failure, CAUSE_SILENCE,
                           "%s accepted the connection, but sent no file within %s; the server is "
                           "stuck, or the path drops full-sized packets",
                           host, time_phrase(nanos_to_seconds(session->settings->silence)).text);
    return failure_set(failure, result == CURLE_OUT_OF_MEMORY ? CAUSE_LOCAL : CAUSE_PROTOCOL,
                       "no %s answer from port %d of %s (%s)",
                       result == CURLE_SSL_CONNECT_ERROR ? "TLS" : "HTTP",
                       address_port(&session->peer), host, detail);
}

static const char *meaning_of(long status)
{
    if (status == 401 || status == 403)
        return "access is denied";
    if (status == 404 || status == 410)
        return "there is no such file";
    if (status == 429)
        return "it has had too many requests";
    return status >= 500 ? "the server has failed" : "it does not send the file";
}

static bool read_answer(struct request *request, struct session *session, const struct url *url)
{
    curl_off_t length = -1;
    curl_easy_getinfo(request->easy, CURLINFO_RESPONSE_CODE, &request->status);
    curl_easy_getinfo(request->easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    request->length = length;
    DEBUG_DECISION("web: status %ld and length %lld for %s", request->status, (long long)length,
                   url->shown);
    if (request->status / 100 == 3)
        curl_easy_getinfo(request->easy, CURLINFO_REDIRECT_URL, &request->redirect);
    return request->status / 100 == 2 || request->redirect ||
           failure_set(&session->failure, CAUSE_HTTP, "HTTP status %ld for %.200s: %s",
                       request->status, url->shown, meaning_of(request->status));
}

bool request_send(struct request *request, struct session *session, const struct url *url, int fd)
{
    *request = (struct request){.fd = fd, .easy = curl_easy_init(), .multi = curl_multi_init()};
    /* Naming the address saves libcurl a second lookup. The server's close ends a body. */
    char route[80], detail[CURL_ERROR_SIZE] = "";
    snprintf(route, sizeof route, address_is_ipv4(&session->peer) ? "::%s:" : "::[%s]:",
             address_text(&session->peer).text);
    request->routes = curl_slist_append(NULL, route);
    request->headers = curl_slist_append(NULL, "Connection: close");
    CURLcode result = CURLE_OUT_OF_MEMORY;
    if (request->easy && request->multi && request->routes && request->headers) {
        configure(request, url);
        curl_easy_setopt(request->easy, CURLOPT_CONNECT_TO, request->routes);
        curl_easy_setopt(request->easy, CURLOPT_HTTPHEADER, request->headers);
        curl_easy_setopt(request->easy, CURLOPT_ERRORBUFFER, detail);
        if (curl_multi_add_handle(request->multi, request->easy) == CURLM_OK)
            result = await_answer(request, session);
        curl_easy_setopt(request->easy, CURLOPT_ERRORBUFFER, NULL);
    }
    return result == CURLE_OK
               ? read_answer(request, session, url)
               : explain(session, result, *detail ? detail : curl_easy_strerror(result));
}

void request_close(struct request *request)
{
    if (request->multi && request->easy)
        curl_multi_remove_handle(request->multi, request->easy);
    curl_easy_cleanup(request->easy);
    curl_multi_cleanup(request->multi);
    curl_slist_free_all(request->routes);
    curl_slist_free_all(request->headers);
    close_fd(&request->fd);
}
