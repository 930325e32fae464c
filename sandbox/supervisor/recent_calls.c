#include "sandbox/supervisor/recent_calls.h"

#include "policy/base/hash.h"
#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"

#include <ctype.h>

/* How well a process that started during a call fits it. */
enum fit { FIT_NONE, FIT_TIME, FIT_TEXT };

static void recent_call_release(struct recent_call *call)
{
	free(call->id);
	free(call->shell);
	free(call->cwd);
	grants_drop(call->grants);
	*call = (struct recent_call){ 0 };
}

void recent_calls_release(struct recent_calls *calls)
{
	for (size_t i = 0; i < RECENT_CALLS_KEPT; i++)
		recent_call_release(&calls->ring[i]);
}

/* Links are not followed: what lies behind one was not named, and is asked for. */
static void grant(struct grants *grants, json_t *json)
{
	struct action action;
	struct error err;
	char *path, *slash;

	if (action_parse(&action, json, &err) < 0)
		return;
	if (action.kind == ACTION_NETWORK)
		grants_add_host(grants, action.host, action.port, true);
	if (action.kind != ACTION_FILE)
		return;
	path = path_resolve(NULL, action.path);
	grants_add_file(grants, action.op, path, action.subtree, true);
	/* A file that is to be written needs the folders that lead to it. */
	while (action.op == FILE_WRITE && (slash = strrchr(path, '/')) != path) {
		*slash = '\0';
		grants_add_file(grants, FILE_CREATE, path, false, true);
	}
	free(path);
}

void recent_calls_begin(struct recent_calls *calls, const char *id, const char *shell,
			const char *cwd, const json_t *allowed)
{
	struct recent_call *call = &calls->ring[calls->begun++ % RECENT_CALLS_KEPT];

	recent_call_release(call);
	*call = (struct recent_call){
		.id = mem_strdup(id ? id : ""),
		.shell = shell ? mem_strdup(shell) : NULL,
		.cwd = cwd ? mem_strdup(cwd) : NULL,
		.begin = process_now(),
		.end = INT64_MAX,
		.grants = grants_new(),
	};
	hash_random(call->command_id, sizeof(call->command_id));
	for (size_t i = 0; i < json_array_size(allowed); i++)
		grant(call->grants, json_array_get(allowed, i));
}

void recent_calls_end(struct recent_calls *calls, const char *id)
{
	for (size_t i = 0; i < RECENT_CALLS_KEPT; i++) {
		struct recent_call *call = &calls->ring[i];

		if (!call->grants || (id && !text_is(call->id, id)))
			continue;
		call->end = process_now();
		grants_drop(call->grants);
		call->grants = NULL;
	}
}

/* Agents wrap and quote a command line in ways of their own; its letters and digits survive. */
static void add_letters(struct buf *out, const char *text)
{
	for (; *text; text++)
		if (isalnum((unsigned char)*text))
			buf_add_char(out, *text);
}

/* Either the process is a shell that was given the line, or that shell has become a part of it. */
static bool runs_line(pid_t pid, const char *shell)
{
	struct buf line = BUF_INIT, words = BUF_INIT;
	struct strlist argv = STRLIST_INIT;
	bool runs = false;

	if (process_strings(pid, "cmdline", &argv) == 0) {
		add_letters(&line, shell);
		for (size_t i = 0; i < argv.count; i++)
			add_letters(&words, argv.items[i]);
		runs = line.len && words.len &&
		       (strstr(words.data, line.data) || strstr(line.data, words.data));
	}
	strlist_release(&argv);
	buf_release(&line);
	buf_release(&words);
	return runs;
}

static enum fit fit_of(const struct recent_call *call, const struct process *process, bool is_top)
{
	/* The agent itself is on top, and may have started within the tick of its first call. */
	if (process->start < call->begin + is_top || process->start > call->end)
		return FIT_NONE;
	return call->shell && runs_line(process->pid, call->shell) ? FIT_TEXT : FIT_TIME;
}

/* The call that began so many calls ago, or NULL. */
static const struct recent_call *recent(const struct recent_calls *calls, size_t age)
{
	if (age >= calls->begun || age >= RECENT_CALLS_KEPT)
		return NULL;
	return &calls->ring[(calls->begun - 1 - age) % RECENT_CALLS_KEPT];
}

const struct recent_call *recent_calls_match(const struct recent_calls *calls,
					     const struct lineage *lineage, size_t *root)
{
	const struct recent_call *call, *best = NULL;
	enum fit best_fit = FIT_NONE;
	const size_t top = *root;

	/* Among equal fits, the highest process and then the latest call win. */
	for (size_t i = top; i < lineage->count && best_fit != FIT_TEXT; i++) {
		for (size_t age = 0; (call = recent(calls, age)); age++) {
			enum fit fit = fit_of(call, &lineage->items[i], i == top);

			if (fit <= best_fit)
				continue;
			best_fit = fit;
			best = call;
			*root = i;
		}
	}
	for (size_t age = 0; !best && (call = recent(calls, age)); age++) {
		if (call->grants && !call->shell) {
			best = call;
			*root = lineage->count - 1;
		}
	}
	return best;
}
