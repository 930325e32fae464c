/* Where a configuration comes from: the file and the flags of one command line. */
#pragma once

#include "policy/base/options.h"

/* Zeroed, it names the default file and no flag. Strings are borrowed from argv. */
struct config_source {
	const char *file;
	struct strlist overrides; /* key=value, the later over the earlier */
	const char *db;
	const char *endpoint;
	const char *folder; /* where relative paths in flags start; by default the working folder */

	/* The flags of `run`. */
	const char *sandbox;
	const char *approval;
	const char *profile;
	bool approve_for_me;
	bool yolo;
	bool search;
	bool block_net;
	struct strlist read;
	struct strlist read_write;
	struct strlist allow_hosts;
	struct strlist allow_ports;
	struct strlist publish;
	struct strlist unix_sockets;
	struct strlist env;
	const char *backend;
	bool inherit_pid_namespace;

	/*
	 * `approvd sandbox`: nobody is asked, the file's sandbox_mode is not inherited, and with a
	 * profile the administrator's requirements apply only if include_managed is set.
	 */
	bool trial;
	bool include_managed;
};

/* Rows for options_parse(); s points to a struct config_source. */
/* clang-format off */
#define CONFIG_OPTIONS(s) \
	{ "config", 0, .value = &(s)->file }, \
	{ "set", 'c', .list = &(s)->overrides }, \
	{ "relative-to", 0, .value = &(s)->folder }, \
	{ "db", 0, .value = &(s)->db }, \
	{ "endpoint", 0, .value = &(s)->endpoint }

/* What `run` and `sandbox` share. */
#define CONFIG_BOUNDARY_OPTIONS(s) \
	{ "sandbox", 's', .value = &(s)->sandbox }, \
	{ "permission-profile", 'P', .value = &(s)->profile }, \
	{ "read", 0, .list = &(s)->read }, \
	{ "read-write", 0, .list = &(s)->read_write }, \
	{ "add-dir", 0, .list = &(s)->read_write }, \
	{ "block-net", 0, .flag = &(s)->block_net }, \
	{ "allow-host", 0, .list = &(s)->allow_hosts }, \
	{ "allow-port", 0, .list = &(s)->allow_ports }, \
	{ "publish", 0, .list = &(s)->publish }, \
	{ "allow-unix-socket", 0, .list = &(s)->unix_sockets }, \
	{ "env", 0, .list = &(s)->env }, \
	{ "backend", 0, .value = &(s)->backend }, \
	{ "inherit-pid-namespace", 0, .flag = &(s)->inherit_pid_namespace }

#define CONFIG_APPROVAL_OPTIONS(s) \
	{ "ask-for-approval", 'a', .value = &(s)->approval }, \
	{ "approve-for-me", 0, .flag = &(s)->approve_for_me }, \
	{ "not-so-yolo", 0, .flag = &(s)->approve_for_me }, \
	{ "yolo", 0, .flag = &(s)->yolo }, \
	{ "dangerously-bypass-approvals-and-sandbox", 0, .flag = &(s)->yolo }, \
	{ "search", 0, .flag = &(s)->search }
/* clang-format on */

void config_source_release(struct config_source *source);
/*
 * Appends arguments, of CONFIG_OPTIONS alone, with which another process in any folder loads a
 * configuration of the same hash.
 */
void config_source_add_args(const struct config_source *source, struct strlist *args);

/* Calls visit with the key=value form of each flag that has one. Stops at the first failure. */
int config_source_each_flag(const struct config_source *source,
			    int (*visit)(void *arg, const char *flag, const char *setting),
			    void *arg);
/* Refuses flags that exclude each other. */
MUST_CHECK int config_source_check(const struct config_source *source, struct error *err);
/* The absolute folder that relative paths in flags start from, for the caller to free. */
MUST_CHECK char *config_source_folder(const struct config_source *source);
