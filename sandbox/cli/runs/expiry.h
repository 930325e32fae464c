/*
 * Lets old journals go. A run's end reads one small file of running totals, and only if that calls
 * for it starts a job that looks at the journals. docs/journal.md has the rules.
 */
#pragma once

struct config;

/* For the run that has just ended, which is spared. bytes is at least what its journal holds. */
void expiry_check(const struct config *config, const char *path, uint64_t bytes);
/* The job. Its arguments are max_bytes, keep_days and the path of the run to spare. */
MUST_CHECK int expiry_job(char **args, struct error *err);
