/* Makes a held exec start another program, with the same environment and descriptors. */
#pragma once

struct trapped_call;

/*
 * Has the caller run `program word FD`, where FD numbers its copy of fd, with every signal blocked.
 * *signals gets the mask that it had. The call is answered, unless this fails: when a debugger
 * traces the caller, or the caller has gone.
 */
MUST_CHECK int redirect_exec(const struct trapped_call *call, const char *program, const char *word,
			     int fd, uint64_t *signals);
