/*
 * Removed folders that are still open. The last close of one frees its block, which can wait for
 * the disk for longer than a whole launch takes. So that close is left to the kernel, which
 * saves between a tenth and a third of a launch on ext4.
 */
#pragma once

#include "sandbox/backend/channel.h"

/* Zeroed is empty. */
struct deferred_close {
	struct channel_message batch;
};

/* Takes fd, which may be -1. */
void deferred_close_add(struct deferred_close *closing, int fd);
void deferred_close_release(struct deferred_close *closing);
