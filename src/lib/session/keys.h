/* Shared keys as text: 64 hexadecimal digits a line, with blank lines and # comments. No message
 * quotes a key. */
#pragma once

#include "base/failure.h"
#include "wire/framing.h"

/* For free(); NULL if memory ran out. */
char *key_generate(void);

bool keyring_has(const struct keyring *ring, const struct shared_key *key);

/* Both add at least one key, or fail and add none. */
bool keyring_add_text(struct keyring *ring, const char *text, struct failure *failure);
bool keyring_add_file(struct keyring *ring, const char *path, struct failure *failure);
