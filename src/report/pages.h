/* What the report's own files share. */
#pragma once

#include "history/analysis/daily.h"
#include "history/phrases.h"
#include "plot/html.h"
#include "plot/plotter.h"
#include "report/names.h"

struct report {
    struct archive *archive;
    struct span span;
    struct names names;
    const char *title, *folder;
    nanos now;
    struct failure *failure;
    struct failure of_gnuplot; /* its absence does not keep the site from being published */
};

enum { MOST_SHOWN = 3, SPARK_POINTS = 56, NEWEST_LISTED = 50, NARROW_PICTURE = 480 };

/* A size is shown as a plain count of bytes, since 1500 means more than 1.46 KB. */
static inline enum quantity shown_quantity(const struct metric *shown)
{
    return key_quantity(shown->key) == QUANTITY_SIZE ? QUANTITY_NUMBER : key_quantity(shown->key);
}

/* One series with its samples. The first metric is its headline. */
struct view {
    const struct series *series;
    char name[160]; /* its probe, with what tells it from the path's other series */
    const struct metric *shown[MOST_SHOWN];
    struct samples samples[MOST_SHOWN]; /* row for row the same times */
    size_t count;                       /* 0 if it has only failed; samples[0] is there still */
    struct stored_alarms alarms;        /* as they stood at the end of the span */
    struct route_history routes;
    struct daily daily; /* of the headline */
    json_t *last_record;
    bool is_retired; /* it has stopped while others of its path go on */
};

/* Worst last. */
enum condition { CONDITION_FINE, CONDITION_STALE, CONDITION_FAILING, CONDITION_ALARM };

/* All that was measured from one source to one target. */
struct path {
    char file[32]; /* what its files' names start with */
    char title[600];
    struct view *views;
    size_t count;
    nanos last; /* of any sample; 0 if there is none */
};

/* Free it after a failure too. */
bool path_load(struct report *report, const struct series *series, size_t count, struct path *path);
void path_free(struct path *path);

/* 0 without samples. */
nanos last_time(const struct samples *samples);

/* Whether it has missed several of its usual rounds by `time`. */
bool is_stale(const struct samples *samples, nanos time);

/* A path's entry in the overview. */
struct summary {
    enum condition condition;
    double worsening; /* of its worst trend, as a share */
    size_t place;
    char *html;
};

struct summary path_summarise(const struct report *report, const struct path *path);
bool write_overview(struct report *report, struct summary *summaries, size_t count);
bool write_path_page(struct report *report, const struct path *path);
void add_alarm_list(struct text *page, const struct report *report, const struct path *path);

/* Each draws what there is enough data for, and puts it on the page. */
struct drawing_board {
    const struct path *path;
    struct plotter plotter;
    struct text page;
};
void draw_timeline(struct drawing_board *board, const struct view *view);
void draw_studies(struct drawing_board *board, const struct view *view, const struct view *partner);

/* The samples as NAME.csv. */
bool write_csv_download(struct report *report, const struct view *view, const char *name);

struct file_name {
    char text[80];
};
struct file_name view_file(const struct path *path, const struct view *view, const char *suffix);

/* The site's words for a metric, or else the key. */
const char *metric_label(const char *key);

/* To its part of the path's page. */
void view_add_link(struct text *page, const struct view *view);

/* Up to the heading. */
void page_open(struct text *page, const char *title);
bool page_finish(const struct report *report, struct text *page, const char *name);
