/*
 * Outgoing requests that are safe to repeat: each is tried again after a lost connection, a 429 or
 * a 5xx, with jittered back-off and the server's Retry-After. Loop thread only.
 */
#pragma once

#include "reviewer/model/transport.h"

struct courier;
struct errand;

MUST_CHECK struct courier *courier_new(struct loop *loop);
/* Drops the errands that are left, without calling their done. */
void courier_free(struct courier *courier);
size_t courier_busy(const struct courier *courier);

/*
 * Copies all of the request, whose timeout_ms is for one try; patience_ms is for all of them. done
 * gets the last reply, once, and never from within this call. The errand is then gone.
 */
struct errand *courier_send(struct courier *courier, const struct transport_request *request,
			    int64_t patience_ms,
			    void (*done)(void *arg, const struct transport_reply *reply),
			    void *arg);
/* Ends an errand without calling done. */
void courier_cancel(struct errand *errand);

/* Refuses a URL that is not https, unless it is plain HTTP to this machine or that is allowed. */
MUST_CHECK int courier_check_url(const char *url, bool allow_plain_http, struct error *err);
