/* The console's files, as rows for the table of routes, which defines ASSET(). */
#pragma once

#include "embedded/reviewer.h"

/* clang-format off */
#define WEB_FILE(path, type, text) { "GET", path, FOR_ANYONE, ASSET(type "; charset=utf-8", text) }
#define WEB_SCRIPT(name) \
	WEB_FILE("/web/" #name ".js", "text/javascript", embedded_reviewer_web_##name##_js)

#define WEB_ROUTES \
	WEB_FILE("/", "text/html", embedded_reviewer_web_index_html), \
	WEB_FILE("/web/style.css", "text/css", embedded_reviewer_web_style_css), \
	WEB_FILE("/web/icon.svg", "image/svg+xml", embedded_reviewer_web_icon_svg), \
	WEB_SCRIPT(api), WEB_SCRIPT(chart), WEB_SCRIPT(main), WEB_SCRIPT(overview), \
	WEB_SCRIPT(story), WEB_SCRIPT(view), WEB_SCRIPT(waiting)
/* clang-format on */
