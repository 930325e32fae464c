/*
 * What `doctor` tries, once inside a sandbox and once outside for comparison. A test runs in
 * the scratch workspace, and reaches only for the scratch files and the doctor's own servers.
 */
#pragma once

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

/* A scratch home with servers of its own, in which `doctor` runs this very program. */
struct scratch {
	char *home;
	char *workspace;
	char *program;
	struct strlist env;
	int servers[2];
};

/* Release it after a failure too. */
MUST_CHECK int scratch_init(struct scratch *scratch, struct error *err);
void scratch_release(struct scratch *scratch);
/* The access tests' results: inside a sandbox of this backend, or with NULL outside any. */
MUST_CHECK json_t *scratch_run_tests(const struct scratch *scratch, const char *backend,
				     struct buf *messages);

/*
 * Runs argv, in folder unless that is NULL, and returns the JSON that it printed; NULL if it
 * printed none or had to be killed. What it said on stderr is added to messages.
 */
MUST_CHECK json_t *doctor_capture(char *const *argv, char *const *env, const char *folder,
				  int64_t timeout_ms, struct buf *messages);
