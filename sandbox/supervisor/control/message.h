/* One message on the control socket: its length, then a JSON object, and with it descriptors. */
#pragma once

#include "policy/base/doc.h"

enum { CONTROL_MAX_BYTES = 64 << 20, CONTROL_MAX_FDS = 3 };

MUST_CHECK int control_message_send(int socket, const json_t *message, const int *fds,
				    size_t fd_count, struct error *err);
/*
 * The caller owns the result, and the descriptors even on failure. fds has room for
 * CONTROL_MAX_FDS; with NULL, any that come are dropped.
 */
MUST_CHECK json_t *control_message_receive(int socket, int *fds, size_t *fd_count,
					   struct error *err);
