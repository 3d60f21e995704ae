/* What people type. Each line is read as a quantity, an address, thresholds and a key, and the
 * lines after the first are the command line of the probe that the first names, or of sonded. */
#include "fuzz.h"
#include "well_formed.h"

#include "cli/flags.h"
#include "format/format.h"
#include "format/threshold.h"
#include "probes/job.h"
#include "server/config.h"
#include "session/keys.h"
#include "session/request.h"

#include <string.h>

enum { WORDS_MOST = 24 };

static void read_quantities(const char *word)
{
    static const struct {
        bool (*parse)(const char *text, double *value);
        struct phrase (*phrase)(double value);
        bool is_whole;
    } kinds[] = {{parse_count, NULL, true},
                 {parse_number, NULL, false},
                 {parse_size, size_phrase, true},
                 {parse_rate, rate_phrase, false},
                 {parse_time, time_phrase, false}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        double value = NAN;
        if (!kinds[i].parse(word, &value))
            continue;
        REQUIRE_OF(word, text_is_printable(word) && isfinite(value) && value >= 0);
        REQUIRE_OF(word, !kinds[i].is_whole || value == floor(value));
        /* What Sonde prints can be typed back, to its three digits. */
        double again = NAN;
        if (kinds[i].phrase && value >= 1 && value < 1e15)
            REQUIRE_OF(word, kinds[i].parse(kinds[i].phrase(value).text, &again) &&
                                 fabs(again - value) <= 0.0051 * value);
    }
}

static void read_addresses(const char *word)
{
    char host[HOST_NAME_BYTES];
    int port = 1;
    if (split_host_port(word, host, sizeof host, &port))
        REQUIRE_OF(word, *host && strstr(word, host) && port >= 1 && port <= UINT16_MAX);
    struct subnet subnet;
    if (subnet_parse(word, &subnet))
        REQUIRE_OF(word, subnet.bits >= 0 && subnet.bits <= 128);
    union address address;
    union address again;
    if (!strchr(word, '%') && address_parse(word, &address))
        REQUIRE_OF(word, address_parse(address_text(&address).text, &again) &&
                             address_same_host(&address, &again));
}

static void read_thresholds(const char *probe, const char *word)
{
    struct thresholds thresholds;
    struct failure failure = {0};
    require_explained(thresholds_parse(&thresholds, probe, word, &failure), &failure);
    if (has_failed(&failure))
        return;
    json_t *record = record_new(probe);
    for (size_t i = 0; i < thresholds.count; i++) {
        const struct threshold *threshold = &thresholds.list[i];
        REQUIRE_OF(word, threshold->low <= threshold->high);
        json_put_number(record, threshold->field.key, 1);
        json_put_number(json_object_at(record, "forward"), threshold->field.key, 1);
    }
    sonde_state state = SONDE_STATE_OK;
    char *report = format_check(record, word, word, &state);
    require_plugin_line(report);
    REQUIRE_OF(report, state != SONDE_STATE_WARNING);
    free(report);
    json_decref(record);
}

static void read_keys(const char *text)
{
    struct keyring ring = {.count = 0};
    struct failure failure = {0};
    require_explained(keyring_add_text(&ring, text, &failure), &failure);
    REQUIRE(ring.count <= KEYRING_KEYS && has_failed(&failure) == (ring.count == 0));
}

static void read_command_line(char **words, struct options *sets, size_t count)
{
    struct flags flags = {.count = 0};
    for (size_t i = 0; i < count; i++)
        flags_add_table(&flags, sets[i].table);
    struct arguments arguments = {.flags = &flags, .rest = words};
    for (enum argument_kind kind; (kind = arguments_next(&arguments)) != ARGUMENT_END;) {
        struct failure failure = {0};
        const char *name = kind == ARGUMENT_FLAG ? arguments.flag->name : "target";
        if (kind == ARGUMENT_FLAG || kind == ARGUMENT_OPERAND)
            require_explained(options_set_named(sets, count, name, arguments.text, &failure),
                              &failure);
        else
            REQUIRE(*arguments.problem);
    }
}

/* The server comes to the values that the client has. */
static void send_as_request(const struct job *job)
{
    json_t *request = request_new(job->engine->name, job->sets, JOB_SETS);
    struct job far;
    struct failure failure = {0};
    REQUIRE(job_init(&far, job->engine));
    REQUIRE_OF(failure.message, request_read_options(request, far.sets, JOB_SETS, &failure));
    for (size_t set = 0; set < JOB_SETS; set++)
        for (size_t i = 0; i < job->sets[set].table->count; i++) {
            const struct sonde_option *row = &job->sets[set].table->rows[i];
            double value = options_number(&job->sets[set], row);
            if (row->traits & OPTION_SHARED && !isnan(value))
                REQUIRE_OF(row->name, value == options_number(&far.sets[set], row));
        }
    job_free(&far);
    json_decref(request);
}

static void prepare_probe(const struct engine *engine, char **words)
{
    struct job job;
    struct failure failure = {0};
    REQUIRE(job_init(&job, engine));
    read_command_line(words, job.sets, JOB_SETS);
    require_explained(job_validate(&job, &failure), &failure);
    if (!has_failed(&failure))
        send_as_request(&job);
    json_decref(job_record(&job));
    job_free(&job);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct feed feed = {data, size};
    char *whole = feed_text(feed);
    read_keys(whole);
    free(whole);

    char *words[WORDS_MOST + 1] = {feed_text(feed_line(&feed))};
    for (size_t i = 1; i < WORDS_MOST && feed.size > 0; i++) {
        words[i] = feed_text(feed_line(&feed));
        read_quantities(words[i]);
        read_addresses(words[i]);
        read_thresholds(words[0], words[i]);
    }
    if (engine_find(words[0])) {
        prepare_probe(engine_find(words[0]), words + 1);
    } else {
        struct options options;
        REQUIRE(options_init(&options, &server_config_table));
        read_command_line(words + 1, &options, 1);
        options_free(&options);
    }
    for (char **word = words; *word; word++)
        free(*word);
    return 0;
}
