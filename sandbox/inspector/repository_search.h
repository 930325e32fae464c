/*
 * Searches the workspace, nearest the top first, for repositories that may name a control file
 * outside their own folder. It goes on where the last answer ended, so no answer takes long.
 */
#pragma once

#include "policy/base/message.h"

struct inspector;

/* Zeroed but for the lock, it has not begun. */
struct repository_search {
	pthread_mutex_t lock;
	struct strlist folders; /* those before next are done */
	size_t next;
	size_t first_count; /* that it began with */
	DIR *listing;       /* of that one, if an answer ended in its middle */
	dev_t counts_links; /* the latest device on which a folder had more than two */
	bool has_sample;    /* git has been asked about one repository with no setting of its own */
	bool plain_is_safe; /* and the user's settings named no writable file for it */
};

/* Serves one INSPECT_REPOSITORIES. */
MUST_CHECK int repository_search_answer(struct inspector *inspector, int supervisor,
					struct error *err);
