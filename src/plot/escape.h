/* Text from outside, made inert. Control characters and invalid UTF-8 become '?'; NULL is empty. */
#pragma once

#include "base/text.h"

/* For an element's content or a quoted attribute. */
void text_add_html(struct text *text, const char *plain);

/* As a gnuplot string, with its quotes. */
void text_add_gnuplot(struct text *text, const char *plain);

/* The same for the label of a tick, which gnuplot reads as a format. */
void text_add_gnuplot_tick(struct text *text, const char *plain);
