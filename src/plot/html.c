#include "plot/html.h"

static const char base_style[] =
    "body{font:16px/1.45 system-ui,sans-serif;color:#1c1c1c;background:#fff;max-width:60rem;"
    "margin:0 auto;padding:1rem;overflow-wrap:break-word}\n"
    "a{color:#0072b2}figure{margin:2rem 0}img{width:100%;max-width:900px}\n"
    "figcaption{color:#555;font-size:.9rem}.wide{overflow-x:auto}\n"
    "pre{white-space:pre-wrap;font-size:min(1rem,3.2vw)}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.2rem .6rem;text-align:left;border-bottom:1px solid #ddd;white-space:nowrap}\n";

void html_open(struct text *page, const char *title, const char *style)
{
    text_add(page,
             "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
             "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n" HTML_MARK
             "\n");
    html_element(page, "title", title);
    text_add(page, "<style>\n%s%s</style>\n</head>\n<body>\n", base_style, style ? style : "");
}

void html_close(struct text *page)
{
    text_add(page, "</body>\n</html>\n");
}

void html_element(struct text *page, const char *tag, const char *content)
{
    text_add(page, "<%s>", tag);
    text_add_html(page, content);
    text_add(page, "</%s>\n", tag);
}

static void add_address(struct text *page, const char *before, const char *name,
                        const char *extension)
{
    text_add(page, "%s=\"./", before);
    text_add_html(page, name);
    text_add(page, ".%s\"", extension);
}

void html_figure(struct text *page, const char *name, const char *extension, const char *caption)
{
    add_address(page, "<figure><img src", name, extension);
    text_add(page, " alt=\"");
    text_add_html(page, caption);
    text_add(page, "\">\n<figcaption>");
    text_add_html(page, caption);
    add_address(page, " <a href", name, "dat");
    add_address(page, ">data</a>, <a href", name, "gp");
    text_add(page, ">script</a></figcaption></figure>\n");
}
