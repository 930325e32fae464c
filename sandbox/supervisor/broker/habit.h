/* What the process that made a held call means by it. The inspector reads its arguments. */
#pragma once

#include "sandbox/supervisor/grant/grant_match.h"

/* Zeroed, nothing is known. It shapes the record, and opens nothing that the record does not say.
 */
struct habit {
	char *saved;  /* if it is a draft, the file beside it that it saves; the holder frees it */
	bool certain; /* the draft's name could not as well be wanted for its own sake */
	bool only_tries; /* it makes it on the off chance, and does as well without */
	bool is_git;
	bool goes_on; /* to another operation on the same files, it may be */
	/* Lengths of leading parts of the path; 0 means that there is none. */
	size_t named;           /* by its arguments, or as its working folder */
	size_t whole;           /* a folder that is always written as a whole */
	size_t prefix;          /* that its command installs into */
	enum file_op prefix_op; /* what the change is to that install */
	struct error failure;   /* has a text if the inspector failed, which refuses the change */
};

MUST_CHECK struct habit habit_find(const struct grant_match *match, const struct trapped_call *call,
				   const struct file_change *change);
