/* The frame and the style that every page shares. */
#include "report/pages.h"

/* Every state has a sign or words as well as its colour. */
static const char style[] =
    "body{max-width:68rem}h1{font-size:1.6rem;margin:.4rem 0}\n"
    "h2{margin-top:2.4rem;font-size:1.25rem;scroll-margin-top:3.5rem}\n"
    "h1,h2,a,li{overflow-wrap:anywhere}.note,small{color:#555;font-size:.85rem;font-weight:400}\n"
    ".fine{--edge:#009e73;--ink:#00694c;--fill:#c9ecdf}\n"
    ".stale{--edge:#999;--ink:#444;--fill:#ddd}\n"
    ".failing{--edge:#e69f00;--ink:#7a4f00;--fill:#ffd780}\n"
    ".alarm{--edge:#c21807;--ink:#c21807;--fill:#c21807}.worse{color:#c21807}\n"
    ".grid{border-collapse:separate;border-spacing:2px}.grid th,.grid td{border:0}\n"
    ".grid td{padding:0;background:#f6f7f8}.grid th{font-size:.85rem;padding:0 .4rem}\n"
    ".grid th:first-child{position:sticky;left:0;background:#fff;max-width:32vw;overflow:hidden;"
    "text-overflow:ellipsis;vertical-align:middle}\n"
    ".grid tr:first-child th{text-align:center;vertical-align:bottom}\n"
    ".grid a,.key b{display:block;background:var(--fill);color:var(--ink);text-align:center;"
    "text-decoration:none;font-size:.85rem;min-width:1.7rem;line-height:1.7rem}\n"
    ".grid:not(.dense) a{padding:.3rem .5rem}.grid .alarm a,.key .alarm{color:#fff;"
    "font-weight:700}\n"
    ".key span{white-space:nowrap;margin-right:.6rem;font-size:.85rem}\n"
    ".key b{display:inline-block}.dense th span{writing-mode:vertical-rl;rotate:180deg}\n"
    ".dense tr:first-child th{padding:.2rem 0}\n"
    ".paths{font-size:.9rem}.paths th,.paths td{vertical-align:top;padding:.3rem "
    ".5rem}\n"
    ".paths tbody th{border-left:5px solid var(--edge);white-space:normal;min-width:17rem}\n"
    ".paths td{white-space:normal}.paths td small{display:inline-block;white-space:nowrap}\n"
    ".paths td span,.paths mark{white-space:nowrap}\n"
    ".paths thead th{color:#555;font-weight:400}.paths th small{display:block}\n"
    ".state{float:right;margin-left:.6rem;color:var(--ink);font-size:.85rem}\n"
    ".paths svg{width:3.5rem;height:1rem;margin-left:.3rem;vertical-align:middle;fill:none;"
    "stroke:#0072b2;stroke-width:2.5}\n"
    ".paths mark{background:#c21807;color:#fff;font-weight:600;padding:0 .25rem}\n"
    ".old{color:#666}.paths .old mark{background:#ddd;color:#444}\n"
    "summary{cursor:pointer;margin:1rem 0 .4rem}\n"
    "body>input{position:fixed;top:0;opacity:0}\n"
    "nav{position:sticky;top:0;background:#fff;padding:.4rem 0;display:flex;gap:2px}\n"
    "nav label{padding:.45rem .8rem;background:#eceef0;cursor:pointer}.period{display:none}\n"
    "#day:checked~.day,#week:checked~.week,#month:checked~.month,#all:checked~.all"
    "{display:block}\n"
    "#day:checked~nav [for=day],#week:checked~nav [for=week],#month:checked~nav [for=month],"
    "#all:checked~nav [for=all]{background:#0072b2;color:#fff}\n"
    "input:focus-visible~nav{outline:2px solid #0072b2}\n"
    ".studies{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(22rem,100%),1fr));"
    "gap:0 1.5rem}figure{margin:.8rem 0}mark{background:#ffe08a}\n"
    "ul{padding-left:1.2rem}li{margin:.4rem 0}li li{font-size:.85rem}h2+p{margin-top:-.6rem}\n"
    "@media(max-width:700px){\n"
    ".grid a span,.paths thead,.paths td:empty,.paths svg{display:none}\n"
    ".grid th span{writing-mode:vertical-rl;rotate:180deg}\n"
    ".dense{border-spacing:1px}.dense a{min-width:1.15rem;line-height:1.5rem}\n"
    ".grid.dense th{font-size:.7rem;line-height:1.1}\n"
    ".paths,.paths tbody{display:block}\n"
    ".paths tbody tr{display:flex;flex-wrap:wrap;border-left:5px solid var(--edge);"
    "background:#f6f7f8;margin:.4rem 0}\n"
    ".paths tbody th{border:0;flex:1 0 90%;padding-bottom:0}\n"
    ".paths td{border:0}\n"
    ".paths td::before{content:attr(data-label);display:block;color:#555;font-size:.75rem}}\n";

void page_open(struct text *page, const char *title)
{
    html_open(page, title, style);
    html_element(page, "h1", title);
}

bool page_finish(const struct report *report, struct text *page, const char *name)
{
    text_add(page, "<p class=\"note\">Made by Sonde at %s. Times are in UTC.</p>\n",
             minute_phrase(report->now).text);
    html_close(page);
    return folder_put(report->folder, name, text_finish(page), report->failure);
}
