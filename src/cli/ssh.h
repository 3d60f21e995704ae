/* A far end that lives for one run: sonded, started through ssh with a new key. The key goes over
 * ssh's stdin, and the server ends when that closes or falls silent. */
#pragma once

#include "base/option.h"
#include "child.h"

#include <pthread.h>

struct ssh_options {
    const char *destination; /* [USER@]HOST; NULL without --ssh */
    const char *remote_path, *config;
};

extern const struct option_table ssh_table;

/* Refuses the other options without a destination, with CAUSE_USAGE. */
bool ssh_validate(const struct ssh_options *options, struct failure *failure);

enum { SSH_HOST_BYTES = 256, SSH_WORDS = 20 };

/* Starts zeroed, and must not move while it is open. */
struct ssh_far_end {
    int port;
    char *key; /* for sonde_probe_set_key */

    struct child child;
    pthread_t thread;
    int stop_bell;
    bool is_tended;
};

/* The name or address that ssh would connect to, with an alias of ssh_config(5) resolved. */
bool ssh_find_host(const struct ssh_options *options, char host[SSH_HOST_BYTES], nanos deadline,
                   int cancel_fd, struct failure *failure);

/* Returns once the server listens on `port`, or on a free one for 0. It prompts only with
 * `may_prompt`, on a terminal. Close it after a failure too. */
bool ssh_far_end_open(struct ssh_far_end *far, const struct ssh_options *options, int port,
                      bool may_prompt, nanos deadline, int cancel_fd, struct failure *failure);
void ssh_far_end_close(struct ssh_far_end *far);

/* For running other programs there. Fills in ssh's words, up to the destination, and returns their
 * count; add the command as one word, built with text_add_shell_word, and NULL. */
size_t ssh_begin_command(const struct ssh_options *options, bool may_prompt,
                         const char *words[SSH_WORDS]);

/* Quoted so that a shell of the sh or csh family takes it as it is, but for a leading "~/". */
void text_add_shell_word(struct text *text, const char *word);
