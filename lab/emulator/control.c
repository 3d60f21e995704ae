#include "emulator/control.h"

#include <jansson.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* More than a tun device's queue holds, yet a bound when a sender never pauses. */
enum { MAX_BACKLOG = 1 << 16 };

static void print_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_COMPACT);
    json_decref(value);
}

static json_t *rate_or_null(double rate)
{
    return isfinite(rate) ? json_real(rate) : json_null();
}

static void change_path(struct lane *lane, const char *text)
{
    struct path_spec spec;
    const char *bad = path_spec_parse(&spec, text);
    if (bad) {
        print_json(json_pack("{s:s+%}", "error", "bad path setting ", bad, strcspn(bad, " ,")));
        return;
    }
    if (!port_set_offload(lane->from, spec.offload)) {
        print_json(
            json_pack("{s:s,s:b}", "error", "offload=on needs Linux 6.2", "unavailable", true));
        return;
    }
    lane_set_path(lane, &spec);
    print_json(json_pack("{s:o,s:o,s:f}", "capacity_bps", rate_or_null(path_capacity_bps(&spec)),
                         "available_bps", rate_or_null(path_available_bps(&spec)), "delay_s",
                         nanos_to_seconds(spec.delay)));
}

static void set_snare(struct lane *lane, const char *text)
{
    bool is_set = snare_parse(&lane->snare, text);
    print_json(is_set ? json_object() : json_pack("{s:s}", "error", "bad snare"));
}

static void release(struct lane *lane)
{
    lane_release(lane);
    print_json(json_object());
}

static bool skip_word(const char **text, const char *word)
{
    if (strncmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    return true;
}

static void execute(const char *line, struct lane lanes[LANES])
{
    struct lane *lane = NULL;
    if (skip_word(&line, "forward "))
        lane = &lanes[FORWARD];
    else if (skip_word(&line, "reverse "))
        lane = &lanes[REVERSE];

    /* What was sent before the command is counted, and takes the old path. */
    for (int i = 0; lane && i < MAX_BACKLOG && lane_admit(lane); i++)
        lane_deliver(lane);

    if (lane && skip_word(&line, "path "))
        change_path(lane, line);
    else if (lane && skip_word(&line, "snare "))
        set_snare(lane, line);
    else if (lane && strcmp(line, "release") == 0)
        release(lane);
    else if (lane && strcmp(line, "counters") == 0)
        lane_print_counters(lane, stdout);
    else
        print_json(json_pack("{s:s}", "error", "unknown command"));
    putchar('\n');
    fflush(stdout);
}

bool control_serve(struct control *control, struct lane lanes[LANES])
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    while (poll(&input, 1, 0) > 0) {
        char next;
        if (read(STDIN_FILENO, &next, 1) != 1)
            return false;
        if (next == '\n') {
            control->line[control->length] = '\0';
            execute(control->length < sizeof control->line - 1 ? control->line : "", lanes);
            control->length = 0;
        } else if (control->length < sizeof control->line - 1) {
            control->line[control->length++] = next;
        }
    }
    return true;
}
