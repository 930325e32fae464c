/* The routes that need no token: health, metrics and embedded files. */
#pragma once

#include "reviewer/http/call.h"

/* The detail of a route that status_asset() serves. */
struct asset {
	const char *content_type;
	const char *text;
};

void status_live(struct call *call);
void status_ready(struct call *call);
void status_metrics(struct call *call);
/* With a content security policy that lets a page load and call this server alone. */
void status_asset(struct call *call);
