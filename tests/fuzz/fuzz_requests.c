/* What a client says to sonded, from the preamble to the queue. The first line is "keyed" if the
 * server has keys; see put_line for the others. */
#include "visit.h"

#include "base/text.h"
#include "record/record.h"

#include <string.h>

/* Whatever it was asked, a client can read the answer. */
static void read_answers(struct framing *client, const struct keyring *keys)
{
    json_t *message = NULL;
    enum framing_result result = FRAMING_MESSAGE;
    while ((result = framing_take(client, &message)) == FRAMING_MESSAGE) {
        if (message_is(message, "hello")) {
            REQUIRE(json_flag_at(message, "keyed") == (keys->count > 0));
            if (keys->count > 0)
                framing_require_key(client, keys);
        } else {
            const char *text = json_text_at(message, "message");
            REQUIRE(message_is(message, "refused") && text && text_is_printable(text));
            REQUIRE_OF(text, cause_from_code(json_text_at(message, "code")) != CAUSE_NONE);
        }
        json_decref(message);
    }
    /* A server that has not found the client's key seals nothing. */
    REQUIRE(result == FRAMING_INCOMPLETE ||
            (result == FRAMING_FORGED && keys->count > 0 && !client->key_proven));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct feed feed = {data, size};
    struct feed mode = feed_line(&feed);
    bool is_keyed = mode.size == strlen("keyed") && memcmp(mode.data, "keyed", mode.size) == 0;
    const struct keyring keys = {{{{2}}}, is_keyed};
    struct visit visit;
    visit_begin(&visit, false);
    if (is_keyed)
        visit.server.keys = (struct keyring){{{{1}}, {{2}}}, 2};

    struct framing client = {.is_client = true};
    while (feed.size > 0) {
        put_line(&client, feed_line(&feed));
        visit_exchange(&visit, &client.out, &client.in);
        read_answers(&client, &keys);
    }
    framing_free(&client);
    visit_end(&visit);
    return 0;
}
