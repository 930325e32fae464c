/* What command.c and command_place.c share. */
#pragma once

#include "sandbox/supervisor/command.h"

/* Past this many, the oldest ends. */
enum { OPEN_CALLS_MAX = 256 };

struct commands {
	struct commands_options options;
	_Atomic pid_t last_peer;

	pthread_mutex_t lock;
	struct map inherited; /* the run's NAME=value strings */
	struct images images;
	struct step *calls[OPEN_CALLS_MAX]; /* the open ones, oldest first */
	size_t call_count;
	/* For a thread that changes one file after another. Any exec forgets it. */
	pid_t last_thread;
	struct image *last_image;
};

/* The latest open call of the image's agent that has a command line, or that has none; or NULL. */
struct step *commands_latest_call(const struct commands *commands, const struct image *image,
				  bool with_shell);
