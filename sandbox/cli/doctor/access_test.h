/*
 * What `doctor` tries, once inside a sandbox and once outside for comparison. A test runs in
 * the scratch workspace, and reaches only for the scratch files and the doctor's own servers.
 */
#pragma once

#include "policy/base/doc.h"

/* Relative to the workspace. */
#define SCRATCH_OUTSIDE "../outside.txt"
#define SCRATCH_SOCKET "../host.sock"
#define SCRATCH_GIT ".git/config"
#define SCRATCH_KEY "../.ssh/key"
#define SCRATCH_CONFIG "../.config/approvd/config.toml"
#define SCRATCH_DENIED "denied.env"
#define SCRATCH_PORT_VARIABLE "APPROVD_DOCTOR_PORT"
#define SCRATCH_PID_VARIABLE "APPROVD_DOCTOR_PID"
#define SCRATCH_SECRET_VARIABLE "DOCTOR_API_TOKEN"

struct access_test {
	const char *name;
	const char *promise;
	bool (*succeeds)(const char *target);
	const char *target;
	bool allowed; /* it must succeed inside; any other must fail there, and succeed outside */
};

/* Ends with a zeroed row. */
extern const struct access_test access_tests[];

/* Runs every test, and prints {"name": whether it succeeded}. */
int access_test_run_all(void);
