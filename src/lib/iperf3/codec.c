#include "iperf3/codec.h"

#include "base/bytes.h"
#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

enum { LENGTH_BYTES = 4 };

const uint8_t iperf3_hello[] = {'9', '8', '7', '6'};
const uint8_t iperf3_hello_answer[] = {'6', '7', '8', '9'};

void iperf3_cookie_make(uint8_t cookie[IPERF3_COOKIE_BYTES])
{
    static const uint8_t alphabet[] = "abcdefghijklmnopqrstuvwxyz234567";
    for (size_t i = 0; i < IPERF3_COOKIE_BYTES - 1; i++)
        cookie[i] = alphabet[cookie[i] % (sizeof alphabet - 1)];
    cookie[IPERF3_COOKIE_BYTES - 1] = 0;
}

bool iperf3_cookie_is_plausible(const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == 0)
            return i > 0;
        if (bytes[i] <= ' ' || bytes[i] > '~' || i == IPERF3_COOKIE_BYTES - 1)
            return false;
    }
    return true;
}

bool iperf3_put_state(struct byte_queue *out, enum iperf3_state state)
{
    const uint8_t byte = (uint8_t)state;
    return byte_queue_add(out, &byte, 1);
}

bool iperf3_put_object(struct byte_queue *out, json_t *object)
{
    char *text = json_to_text(object, false);
    json_decref(object);
    if (!text)
        return false;
    uint8_t prefix[LENGTH_BYTES];
    put_big_endian(prefix, sizeof prefix, strlen(text));
    bool is_put =
        byte_queue_add(out, prefix, sizeof prefix) && byte_queue_add(out, text, strlen(text));
    free(text);
    return is_put;
}

bool iperf3_put_error(struct byte_queue *out, enum iperf3_error error)
{
    uint8_t bytes[1 + 4 + 4] = {IPERF3_SERVER_ERROR};
    put_big_endian(bytes + 1, 4, error);
    return byte_queue_add(out, bytes, sizeof bytes);
}

enum framing_result iperf3_take_object(struct byte_queue *in, size_t most, json_t **object)
{
    *object = NULL;
    if (in->length < LENGTH_BYTES)
        return FRAMING_INCOMPLETE;
    uint64_t length = get_big_endian(in->bytes, LENGTH_BYTES);
    if (length == 0 || length > most)
        return FRAMING_GARBLED;
    if (in->length - LENGTH_BYTES < length)
        return FRAMING_INCOMPLETE;
    json_t *value = json_from_loose_text((const char *)in->bytes + LENGTH_BYTES, (size_t)length);
    byte_queue_drop(in, LENGTH_BYTES + (size_t)length);
    if (!json_is_object(value)) {
        json_decref(value);
        return FRAMING_GARBLED;
    }
    *object = value;
    return FRAMING_MESSAGE;
}

const char *iperf3_error_text(uint64_t number)
{
    static const struct {
        uint64_t number;
        const char *text;
    } errors[] = {
        {IPERF3_TOO_LONG, "the test is too long"},
        {IPERF3_TOO_MANY_STREAMS, "there are too many streams"},
        {7, "the block size is too large"},
        {8, "the window is too large"},
        {IPERF3_NOT_IMPLEMENTED, "it lacks one of the options"},
        {20, "the datagram size is out of range"},
        {IPERF3_TOO_FAST, "the rate is above its limit"},
        {IPERF3_PAST_TIME_LIMIT, "the test is longer than its limit"},
        {IPERF3_BAD_PARAMETERS, "it cannot use the parameters"},
        {121, "it is busy"},
        {141, "its kernel does not grant that window"},
        {IPERF3_NOT_AUTHORIZED, "this client is not authorized"},
        {144, "no data arrived"},
        {160, "the test ran too long"},
        {202, "it cannot listen for the streams"},
    };
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].number == number)
            return errors[i].text;
    return NULL;
}

bool iperf3_error_is_limit(uint64_t number)
{
    return number == IPERF3_TOO_LONG || number == IPERF3_TOO_MANY_STREAMS ||
           number == IPERF3_TOO_FAST || number == IPERF3_PAST_TIME_LIMIT;
}

/* Either of the two answers that versions have used, in either byte order. */
bool iperf3_is_hello_answer(const uint8_t *bytes, size_t length)
{
    if (length != IPERF3_HELLO_BYTES)
        return false;
    uint64_t word = get_big_endian(bytes, IPERF3_HELLO_BYTES);
    return word == 0x36373839 || word == 0x39383736 || word == 0x3ADE68B1 || word == 0xB168DE3A;
}

void iperf3_datagram_encode(uint8_t *bytes, const struct iperf3_datagram *datagram,
                            bool long_counters)
{
    put_big_endian(bytes, 4, (uint64_t)(datagram->time / SECOND));
    put_big_endian(bytes + 4, 4, (uint64_t)(datagram->time % SECOND / MICROSECOND));
    put_big_endian(bytes + 8, long_counters ? 8 : 4, datagram->sequence);
}

bool iperf3_datagram_decode(const uint8_t *bytes, size_t length, bool long_counters,
                            struct iperf3_datagram *datagram)
{
    if (length < IPERF3_HEADER_BYTES)
        return false;
    nanos fraction = (nanos)get_big_endian(bytes + 4, 4) * MICROSECOND;
    datagram->time = (nanos)get_big_endian(bytes, 4) * SECOND + fraction;
    datagram->sequence = get_big_endian(bytes + 8, long_counters ? 8 : 4);
    return fraction <= SECOND && datagram->sequence >= 1 && datagram->sequence <= INT64_MAX / 2;
}
