/* The routes that need no token: health, metrics and embedded files. */
#pragma once

#include "reviewer/http/api_call.h"

/* The detail of a route that status_asset() serves. */
struct asset {
	const char *content_type;
	const char *text;
};

void status_live(struct api_call *call);
void status_ready(struct api_call *call);
void status_metrics(struct api_call *call);
/* With a content security policy that lets a page load and call this server alone. */
void status_asset(struct api_call *call);
