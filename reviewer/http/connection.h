/* The listener's inner half: the stages of one connection, as libmicrohttpd's callbacks. */
#pragma once

#include "policy/base/hash.h"
#include "reviewer/http/certificate.h"
#include "reviewer/http/holdings.h"
#include "reviewer/http/lingering_close.h"
#include "reviewer/http/listener.h"

#include <microhttpd.h>

struct listener {
	struct loop *loop;
	struct listener_options options;
	struct MHD_Daemon *daemon;
	struct loop_watch watch;
	struct loop_timer timer;
	struct lingering_close lingering;
	struct certificate *certificate; /* NULL without TLS */
	char stamp[HASH_HEX_SIZE];       /* of its files when they were last tried */
	size_t busy;
	struct holdings holdings;
	bool local;
	bool closed;
};

/* After a resume or a close, libmicrohttpd has work that its descriptor does not announce. */
static inline void listener_run_soon(struct listener *listener)
{
	if (!listener->timer.slot)
		loop_start_timer(listener->loop, &listener->timer, 0);
}

/* In each, arg is the listener. */
enum MHD_Result connection_on_request(void *arg, struct MHD_Connection *mhd, const char *path,
				      const char *method, const char *version, const char *bytes,
				      size_t *len, void **context);
void connection_on_completed(void *arg, struct MHD_Connection *mhd, void **context,
			     enum MHD_RequestTerminationCode how);
void connection_on_change(void *arg, struct MHD_Connection *mhd, void **context,
			  enum MHD_ConnectionNotificationCode what);
