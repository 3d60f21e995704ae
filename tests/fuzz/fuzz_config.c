/* sonde-run's configuration, as far as the command lines that it asks for. Nothing is run. */
#include "fuzz.h"
#include "well_formed.h"

#include "base/text.h"
#include "run/config.h"

#include <string.h>

static void require_command_line(const struct argv *argv)
{
    REQUIRE(argv->count > 0 && !argv->list[argv->count]);
    for (size_t i = 0; i < argv->count; i++)
        REQUIRE(argv->list[i]);
}

/* The probe will read from its command line the values that were checked here. */
static void require_same_options(const struct task *task)
{
    struct job job;
    REQUIRE(job_init(&job, task->job.engine));
    for (size_t i = 1; i < task->argv.count; i++) {
        char *word = strdup(task->argv.list[i]);
        REQUIRE_OF(word, word && strncmp(word, "--", 2) == 0 && text_is_printable(word));
        char *value = word + 2;
        const char *name = strsep(&value, "=");
        options_set_named(job.sets, JOB_SETS, name, value, &(struct failure){0});
        free(word);
    }
    for (size_t set = 0; set < JOB_SETS; set++)
        for (size_t i = 0; i < job.sets[set].table->count; i++) {
            const struct sonde_option *row = &job.sets[set].table->rows[i];
            double checked = options_number(&task->job.sets[set], row);
            bool has_own_default = strcmp(row->name, "timeout") == 0 && checked == 0;
            REQUIRE_OF(row->name, isnan(checked) || has_own_default ||
                                      checked == options_number(&job.sets[set], row));
        }
    job_free(&job);
}

static void require_runnable(const struct config *config)
{
    REQUIRE(*config->archive && config->parallel >= 1 && config->parallel <= MOST_PARALLEL);
    for (size_t i = 0; i < config->task_count; i++) {
        const struct task *task = &config->tasks[i];
        REQUIRE(task->every >= SECOND && *task->name);
        require_command_line(&task->argv);
        if (task->job.engine)
            require_same_options(task);
        else
            REQUIRE(task->command_at < task->argv.count);
    }
    for (size_t i = 0; i < MAINTENANCE_TASKS; i++)
        if (config->maintenance[i].argv.count > 0) {
            REQUIRE(config->maintenance[i].every >= SECOND);
            require_command_line(&config->maintenance[i].argv);
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config config;
    struct failure failure = {0};
    require_explained(config_read(&config, feed_file((struct feed){data, size}), &failure),
                      &failure);
    /* Only UTF-16 has zero bytes, and it shows in the first two. */
    if (size >= 2 && data[0] && data[1] && data[0] < 0xfe && memchr(data, 0, size))
        REQUIRE(has_failed(&failure));
    if (!has_failed(&failure))
        require_runnable(&config);
    config_free(&config);
    return 0;
}
