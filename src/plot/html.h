/* Pages that need no outside assets and suit any width. Every argument is plain text. */
#pragma once

#include "plot/escape.h"

/* Near the start of every page, which tells it from a user's own. */
#define HTML_MARK "<meta name=\"generator\" content=\"Sonde\">"

/* Up to and including <body>. `style` is further CSS of the program's own, or NULL. */
void html_open(struct text *page, const char *title, const char *style);
void html_close(struct text *page);

/* <TAG>content</TAG> */
void html_element(struct text *page, const char *tag, const char *content);

/* The image that a plotter drew as `name`, with links to its data and script. */
void html_figure(struct text *page, const char *name, const char *extension, const char *caption);
