/* Which processes kill, pkill and killall name, and whether this run started them. */
#include "sandbox/inspector/evidence/facts.h"

#include "policy/shell/flags.h"

#include <regex.h>

enum {
	SIGNALS_MAX_LISTED = 10,
	SIGNALS_MAX_TARGETS = 64,
	PATTERN_MAX_BYTES = 256,
	ANCESTORS_MAX_COUNT = 256,
	COMMAND_LINE_MAX_BYTES = 2 << 20,
};

#define NO_RUN "no run is known, and the agent's sandbox may number processes in its own way"

struct signal_list {
	json_t *details;
	const struct evidence_view *view;
	size_t targets;
};

struct seen_process {
	char name[32];
	pid_t parent;
};

static int read_proc(pid_t pid, const char *name, struct buf *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return buf_read_file(text, path, COMMAND_LINE_MAX_BYTES, ERROR_IGNORED);
}

/* The line is "PID (NAME) STATE PARENT ...", and the name may hold brackets. */
static bool read_process(pid_t pid, struct seen_process *process)
{
	struct buf text = BUF_INIT;
	char *start = read_proc(pid, "stat", &text) == 0 ? strchr(buf_text(&text), '(') : NULL;
	char *end = start ? strrchr(start, ')') : NULL;
	bool found = end && strlen(end) > strlen(") S ");

	if (found) {
		process->parent = (pid_t)strtol(end + strlen(") S "), NULL, 10);
		*end = '\0';
		text_copy(process->name, sizeof(process->name), start + 1);
	}
	buf_release(&text);
	return found;
}

/* The sandbox's first process adopts orphans, so nothing that the run starts leaves its tree. */
static bool descends_from(struct seen_process process, pid_t ancestor)
{
	for (int i = 0; i < ANCESTORS_MAX_COUNT && process.parent != ancestor; i++)
		if (process.parent <= 1 || !read_process(process.parent, &process))
			return false;
	return process.parent == ancestor;
}

static bool has_own_pids(const struct evidence_view *view)
{
	return view->plan->supervisor && !view->plan->inherit_pids;
}

static json_t *add_item(struct signal_list *list, const char *target, const char *why)
{
	if (json_array_size(json_object_get(list->details, "signals")) == SIGNALS_MAX_LISTED) {
		facts_add_unknown(list->details, "which processes are signalled",
				  "there are more than are listed");
		return NULL;
	}
	json_t *item = json_pack("{s:o}", "target", jsonx_text(target));
	jsonx_set_text(item, "unknown", why);
	facts_add_item(list->details, "signals", item);
	return item;
}

static void add_process(struct signal_list *list, const char *target, pid_t pid,
			const struct seen_process *process)
{
	const struct evidence_view *view = list->view;
	json_t *item = add_item(list, target, view->plan->supervisor ? NULL : NO_RUN);

	if (!item)
		return;
	jsonx_set_int(item, "pid", pid);
	jsonx_set_text(item, "name", process->name);
	if (view->plan->supervisor)
		json_object_set_new(item, "started_by_run",
				    json_boolean(has_own_pids(view) ||
						 descends_from(*process, view->plan->supervisor)));
}

/* In the run's own namespace there is no other process to reach, whatever the words mean. */
static void add_unseen(struct signal_list *list, const char *target, const char *why)
{
	json_t *item = add_item(list, target, has_own_pids(list->view) ? NULL : why);

	if (item && has_own_pids(list->view))
		json_object_set_new(item, "started_by_run", json_true());
}

static void add_pid(struct signal_list *list, const struct word *word)
{
	struct seen_process process;
	int64_t pid;

	if (word->flags)
		add_unseen(list, word->text, "its number is not known");
	else if (text_to_int(word->text, 1, INT32_MAX, &pid, ERROR_IGNORED) < 0)
		add_unseen(list, word->text, "it is a job, a group or every process");
	else if (read_process((pid_t)pid, &process))
		add_process(list, word->text, (pid_t)pid, &process);
	else
		add_unseen(list, word->text, "no process that can be seen has this number");
}

static void add_kill(struct signal_list *list, const struct part *part)
{
	const char *first = part_word(part, 1);
	size_t at = text_list_has("-s -n --signal", first) ? 3 : *first == '-' ? 2 : 1;

	at += !text_is(first, "--") && text_is(part_word(part, at), "--");
	for (; at < part->words.count && list->targets++ < SIGNALS_MAX_TARGETS; at++)
		add_pid(list, &part->words.items[at]);
}

static bool matches(const regex_t *pattern, pid_t pid, const char *name, bool whole_line)
{
	struct buf line = BUF_INIT;

	if (whole_line && read_proc(pid, "cmdline", &line) == 0)
		for (size_t i = 0; i + 1 < line.len; i++)
			if (!line.data[i])
				line.data[i] = ' ';
	bool found = regexec(pattern, line.len ? line.data : name, 0, NULL, 0) == 0;
	buf_release(&line);
	return found;
}

/* With no pattern, the target is a name, of which the kernel keeps 15 bytes. */
static void add_matches(struct signal_list *list, const char *target, const regex_t *pattern,
			bool whole_line)
{
	DIR *folder = opendir("/proc");
	struct seen_process process;
	bool found = false;
	int64_t pid;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (text_to_int(entry->d_name, 1, INT32_MAX, &pid, ERROR_IGNORED) < 0 ||
		    !read_process((pid_t)pid, &process) ||
		    !(pattern ? matches(pattern, (pid_t)pid, process.name, whole_line)
			      : strncmp(process.name, target, 15) == 0))
			continue;
		add_process(list, target, (pid_t)pid, &process);
		found = true;
	}
	if (folder)
		closedir(folder);
	if (!found)
		add_unseen(list, target, "no process that can be seen matches it now");
}

/* Counted repeats and back-references could make the match take any time. */
static void add_pattern(struct signal_list *list, const char *text, bool exact, bool whole_line)
{
	char *anchored = mem_printf(exact ? "^(%s)$" : "%s", text);
	regex_t pattern;

	if (strlen(text) > PATTERN_MAX_BYTES || strpbrk(text, "{\\") ||
	    regcomp(&pattern, anchored, REG_EXTENDED | REG_NOSUB) != 0) {
		add_unseen(list, text, "its pattern is not modelled");
	} else {
		add_matches(list, text, &pattern, whole_line);
		regfree(&pattern);
	}
	free(anchored);
}

static bool is_signal(const char *word)
{
	return *word == '-' && word[1] &&
	       (!word[1 + strspn(word + 1, "0123456789")] ||
		text_list_has("HUP INT QUIT KILL TERM USR1 USR2 STOP CONT",
			      word + (text_starts(word, "-SIG") ? 4 : 1)));
}

static void add_by_name(struct signal_list *list, const struct part *part)
{
	static const char *const of_pkill[OPT_KINDS] = {
		[OPT_SWITCH] = "-efx --echo --full --exact", [OPT_VALUE] = "--signal"
	};
	static const char *const of_killall[OPT_KINDS] = {
		[OPT_SWITCH] = "-qvw --quiet --wait", [OPT_VALUE] = "-s --signal"
	};
	bool is_pkill = text_is(part_program(part), "pkill"), modelled = true;
	const struct flags start = { &part->words, is_pkill ? of_pkill : of_killall,
				     .at = is_signal(part_word(part, 1)) ? 2 : 1 };
	struct flags flags = start;
	enum flag_found found;

	while ((found = flags_next(&flags)) != FLAG_END)
		modelled &= found != FLAG_UNLISTED && !flags.value.flags &&
			    (is_pkill || found != FLAG_OPERAND || !strchr(flags.value.text, '/'));
	if (!modelled)
		add_unseen(list, part_program(part),
			   "it has an option or word that is not modelled");
	for (flags = start; modelled && (found = flags_next(&flags)) != FLAG_END;) {
		if (found != FLAG_OPERAND || list->targets++ >= SIGNALS_MAX_TARGETS)
			continue;
		if (is_pkill)
			add_pattern(list, flags.value.text, part_has_option(part, 'x', "exact"),
				    part_has_option(part, 'f', "full"));
		else
			add_matches(list, flags.value.text, NULL, false);
	}
}

static bool is_escalated(const struct part *part, enum inspection_place place)
{
	while (part && !part_match_name(part, "approvd escalate"))
		part = part->wrapper;
	return part || place == PLACE_ESCALATED;
}

void signals_add(json_t *details, const struct script *script, enum inspection_place place,
		 const struct evidence_view *view)
{
	struct signal_list list = { details, view, 0 };

	for (const struct part *part = script->parts; part; part = part->next) {
		if (!text_list_has("kill pkill killall", part_program(part)) ||
		    part->words.count < 2 || text_list_has("-0 -l", part_word(part, 1)))
			continue;
		if (has_own_pids(view) && is_escalated(part, place))
			jsonx_set_text(add_item(&list, part_program(part), NULL), "reaches",
				       "only what this command starts: an escalated command has a "
				       "PID namespace of its own");
		else if (text_is(part_program(part), "kill"))
			add_kill(&list, part);
		else
			add_by_name(&list, part);
	}
}
