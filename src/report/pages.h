/* What the report's own files share. */
#pragma once

#include "history/analysis/daily.h"
#include "history/names.h"
#include "history/phrases.h"
#include "plot/html.h"
#include "plot/plotter.h"

struct report {
    struct archive *archive;
    struct span span;
    struct names names;
    const char *title, *folder;
    nanos now;
    nanos present; /* now, or the end of the span if that is earlier */
    struct failure *failure;
    struct failure of_gnuplot; /* its absence does not keep the site from being published */
};

enum { MOST_SHOWN = 8, SPARK_POINTS = 56, NEWEST_LISTED = 50, NARROW_PICTURE = 480 };

/* A size is shown as a plain count of bytes, since 1500 means more than 1.46 KB. */
static inline enum quantity shown_quantity(const struct metric *shown)
{
    return key_quantity(shown->key) == QUANTITY_SIZE ? QUANTITY_NUMBER : key_quantity(shown->key);
}

enum { TRIP_LEAST, TRIP_HIGH, TRIP_LOSS, TRIP_PARTS };

/* One series with its samples. The first metric is its headline. */
struct view {
    const struct series *series;
    struct series_name name;
    const struct metric *shown[MOST_SHOWN];
    struct samples samples[MOST_SHOWN]; /* row for row the same times */
    size_t count;                       /* 0 if it has only failed; samples[0] is there still */
    struct samples trip[TRIP_PARTS];    /* likewise, if the median round trip is shown */
    struct stored_alarms alarms;        /* as they stood at the end of the span */
    struct route_history routes;
    struct daily daily;  /* of the headline */
    json_t *last_record; /* in the span */
    bool is_stale;       /* it has missed several of its usual rounds */
    bool is_retired;     /* it stopped long before others of its path */
};

/* Worst last. */
enum condition { CONDITION_FINE, CONDITION_STALE, CONDITION_FAILING, CONDITION_ALARM, CONDITIONS };

extern const struct condition_look {
    const char *style, *words, *sign;
} condition_looks[CONDITIONS];

/* All that was measured from one source to one target. */
struct path {
    char file[32]; /* what its files' names start with */
    char title[600];
    struct view *views;
    size_t count;
    nanos first, last; /* of any sample; 0 if there is none */
};

/* Free it after a failure too. */
bool path_load(struct report *report, const struct series *series, size_t count, struct path *path);
void path_free(struct path *path);

/* 0 without samples. */
nanos last_time(const struct samples *samples);

#define NOTABLE_WORSENING 0.1

/* A path's entry in the overview. */
struct summary {
    enum condition condition;
    double worsening; /* of its worst trend, as a share */
    size_t place;
    char file[32];
    const char *ends[2];              /* as shown; NULL for a path that has no place in the grid */
    char figure[48];                  /* the one that says most, in the site's own words */
    struct text head, cells[METRICS]; /* HTML */
};

/* `summary` starts zeroed. It outlasts the path, but not the series. */
void path_summarise(const struct report *report, const struct path *path, struct summary *summary);
void summary_free(struct summary *summary);
bool write_overview(struct report *report, struct summary *summaries, size_t count);

/* `summaries` are worst first. With fewer than two sources it adds nothing, and returns false. */
bool add_grid(struct text *page, const struct summary *summaries, size_t count);

/* The latest check, as a section and in a few words. Nothing if there is none. */
void add_verdict(struct text *page, const struct report *report, const struct path *path);
void add_verdict_line(struct text *page, const struct report *report, const struct path *path);

bool write_path_page(struct report *report, const struct path *path);
void add_alarm_list(struct text *page, const struct report *report, const struct path *path);

/* Each draws what there is enough data for, and puts it on the page. */
struct drawing_board {
    const struct path *path;
    struct plotter plotter;
    struct text page;
};
void add_period_chooser(struct text *page); /* before the timelines, as their sibling */
void draw_timeline(struct drawing_board *board, const struct view *view);
void draw_studies(struct drawing_board *board, const struct view *view, const struct view *partner);

/* Over all of the series' time. */
void mark_events(struct plot *plot, const struct path *path, const struct view *view,
                 size_t metric);

/* The samples as NAME.csv. */
bool write_csv_download(struct report *report, const struct view *view, const char *name);

struct file_name {
    char text[80];
};
struct file_name view_file(const struct path *path, const struct view *view, const char *suffix);

/* To its part of the path's page. */
void view_add_link(struct text *page, const struct view *view);

/* Up to the heading. */
void page_open(struct text *page, const char *title);
bool page_finish(const struct report *report, struct text *page, const char *name);
