/*
 * What each process in the sandbox runs. An image is a program as one exec started it. A fork keeps
 * its image, and so does a process that rewrites its title. It is recognised by where the kernel
 * put its stack, which differs with each exec. The caller locks, but for references.
 */
#pragma once

#include "sandbox/supervisor/exec/exec.h"
#include "sandbox/supervisor/exec/running_agent.h"

struct step;

/* The references lead only upwards, and at most two deep. */
struct image {
	atomic_uint references;
	struct exec exec;
	pid_t pid;          /* that made the exec */
	char *runner_file;  /* that the kernel runs for it; NULL until it has started */
	const char *runner; /* that file's name */

	/* Attribution; see command.h. */
	struct step *step;
	struct image *head;   /* its command's highest program that is no shell; NULL for itself */
	struct image *leader; /* the image whose grants it shares, or NULL */
	char *reviewed;       /* the nearest exec above it that a rule had reviewed; or NULL */
	struct running_agent *agent; /* the nearest that it is below, or NULL */
	bool of_agent;     /* the agent itself, or a program that it starts for its own ends */
	bool agent_itself; /* below its head: more of the agent's program, or the git that it runs
			    */
	bool session;      /* a shell that the agent keeps, and types its commands into */
	bool typed;        /* its step's own text has it */
	bool under_git;    /* a hook or other program that git started */
};

/* Takes what exec holds. */
MUST_CHECK struct image *image_new(struct exec *exec);
/* Both accept NULL. */
struct image *image_keep(struct image *image);
void image_drop(struct image *image);
/* What turns up with no exec seen is a command of its own. */
struct step *image_step(struct image *image);
/* Not an MCP server, a hook or any other program that its settings name; nor a nested agent. */
bool image_is_agent_itself(const struct image *image);
/* For one whose exec is still held. */
void image_make_agent(struct image *image, struct running_agent *agent);

/* Zeroed is empty. */
struct images {
	struct map expected; /* by process id: the last exec that was let continue */
	struct map by_layout;
	size_t bytes; /* that they hold, about */
	size_t sweep_at;
};

/* A process, as images_find() saw it. */
struct sighting {
	pid_t pid;
	int64_t start;
	char layout[64];
	/*
	 * Borrowed until the next images_expect(). For a process whose exec was not seen it has no
	 * step yet, and its exec is not whole.
	 */
	struct image *image;
};

/* Fails when the process, or thread, has gone. */
MUST_CHECK int images_find(struct images *images, pid_t thread, struct sighting *sighting);
/* The process is about to exec. If that succeeds, this is its image. */
void images_expect(struct images *images, const struct sighting *sighting, struct image *image);
void images_release(struct images *images);
