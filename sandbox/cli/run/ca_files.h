/*
 * The files by which programs inside trust the run's CA. Making that would double the time of a
 * launch, so they start empty, each under a lease: the kernel holds the first open() of one, and
 * sends this process SIGIO. Main thread only.
 */
#pragma once

#include "sandbox/plan/plan.h"

enum ca_file { CA_FILE_ALL, CA_FILE_ADDED, CA_FILE_JAVA, CA_FILE_COUNT };

/* Zeroed, there are none. */
struct ca_files {
	char *folder;
	char *paths[CA_FILE_COUNT]; /* NULL for one that is not needed */
	int fds[CA_FILE_COUNT];
	bool is_held; /* they are empty, and open here */
};

/* Names the files, and lets the sandbox read them. After a failure there are none. */
MUST_CHECK int ca_files_init(struct ca_files *files, struct plan_preset *preset, struct error *err);
/* Adds the variables that lead programs to them. */
void ca_files_announce(const struct ca_files *files, struct plan *plan);
/* Once, before the command starts. */
MUST_CHECK int ca_files_make(struct ca_files *files, struct error *err);
/* With SIGIO blocked. False if the file system gives no lease: fill them at once. */
MUST_CHECK bool ca_files_lease(const struct ca_files *files);
/* all and added are as CREDENTIALS_TRUST gives them, and own is the CA's certificate, or NULL. */
MUST_CHECK int ca_files_fill(const struct ca_files *files, int all, int added, const char *own,
			     struct error *err);
/* Lets every open() go on. */
void ca_files_let_go(struct ca_files *files);
/* Removes them. */
void ca_files_release(struct ca_files *files);
