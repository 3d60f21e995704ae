#include "server/queue.h"
#include "support/suite.h"

#include <stdio.h>

enum { TURNS = 16 };

/* A letter is a test of that client joining; '.' ends the running test and admits the next. */
static void assert_order(const char *script, const char *expected)
{
    struct queue queue;
    queue_init(&queue, 1);
    struct turn turns[TURNS];
    struct turn *running = NULL;
    char order[TURNS + 1] = "";
    for (size_t joined = 0, served = 0; *script; script++) {
        if (*script != '.') {
            char text[20];
            union address client;
            snprintf(text, sizeof text, "192.0.2.%d", *script);
            address_parse(text, &client);
            queue_join(&queue, &turns[joined++], &client, (void *)script);
            continue;
        }
        if (running)
            queue_leave(&queue, running);
        running = queue_admit(&queue);
        ck_assert_ptr_null(queue_admit(&queue));
        order[served++] = *(const char *)running->owner;
    }
    ck_assert_str_eq(order, expected);
}

START_TEST(clients_take_turns_whoever_came_first)
{
    assert_order("aaabbc......", "abcaba");
}

START_TEST(clients_that_keep_coming_back_starve_nobody)
{
    assert_order("aaab.c.b.c.b.c..", "abacbac");
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, clients_take_turns_whoever_came_first);
    tcase_add_test(tests, clients_that_keep_coming_back_starve_nobody);
}
