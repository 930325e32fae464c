#include "policy/rules/remember.h"

#include "policy/domain.h"
#include "policy/rules/rules.h"
#include "policy/rules/starlark.h"
#include "policy/rules/workspace.h"

#include <sys/file.h>

static void add_host_rule(struct strlist *lines, const struct action *action)
{
	char host[DOMAIN_SIZE];

	if (domain_normalize(action->host, host, ERROR_IGNORED) == 0)
		strlist_take(lines, mem_printf("network_rule(host=\"%s\", protocol=\"%s\"", host,
					       action->port == 80 ? "http" : "https"));
}

static bool add_part_rule(struct strlist *lines, const struct part *part)
{
	struct buf line = BUF_INIT;
	/* A prefix says nothing of the input, and a bare interpreter would cover any code. */
	bool known = part->words.count <= LOAD_MAX_LENGTH && !part->fed &&
		     !part_has_unknown_word(part) &&
		     !(part->words.count == 1 &&
		       (programs_is_shell(part_program(part)) ||
			text_list_has("python python3 node ruby perl php", part_program(part))));

	buf_add_text(&line, "prefix_rule(pattern=[");
	for (size_t i = 0; i < part->words.count; i++) {
		buf_add_text(&line, i ? ", " : "");
		starlark_quote(&line, part->words.items[i].text);
	}
	buf_add_char(&line, ']');
	strlist_take(lines, buf_take(&line));
	return known;
}

/* Blocking `cd a && make` must not block `cd`, so routine parts get no rule. */
static void add_command_rules(struct strlist *lines, const struct action *action)
{
	struct workspace workspace;
	struct script script;

	workspace_init(&workspace, NULL, action->cwd, NULL, NULL);
	script_init_action(&script, action, NULL);
	bool known = !script.error && !script.doubt;
	for (const struct part *part = script.parts; part && known; part = part->next)
		if (!part->transparent && (!part->wrapper || part->wrapper->transparent) &&
		    (script.count == 1 || routine_why_not(&workspace, part)))
			known = add_part_rule(lines, part);
	if (!known)
		strlist_release(lines);
	script_release(&script);
	workspace_release(&workspace);
}

void remember_find_rules(const struct action *action, struct strlist *heads)
{
	if (action->kind == ACTION_NETWORK && !action_writes_as_user(action))
		add_host_rule(heads, action);
	else if (action->kind == ACTION_COMMAND || action->kind == ACTION_FILE)
		add_command_rules(heads, action);
}

bool remember_is_possible(const struct action *action)
{
	struct strlist heads = STRLIST_INIT;

	remember_find_rules(action, &heads);
	bool possible = heads.count;
	strlist_release(&heads);
	return possible;
}

/* Adds the rules that the file lacks. What would not load is not written. */
static int append(const char *path, const struct strlist *heads, enum decision decision,
		  struct error *err)
{
	struct rules *trial = rules_new();
	struct buf text = BUF_INIT;
	int rc = access(path, F_OK) == 0 ? buf_read_file(&text, path, LOAD_MAX_BYTES, err) : 0;

	if (text.len && text.data[text.len - 1] != '\n')
		buf_add_char(&text, '\n');
	for (size_t i = 0; i < heads->count; i++) {
		char *line = mem_printf("%s, decision=\"%s\")\n", heads->items[i],
					record_decision_names[decision]);
		const char *found = strstr(buf_text(&text), line);

		if (!found || (found > text.data && found[-1] != '\n'))
			buf_add_text(&text, line);
		free(line);
	}
	if (rc == 0)
		rc = load_rules_text(trial, path, buf_text(&text), text.len, err);
	if (rc == 0)
		rc = path_replace_file(path, buf_text(&text), err);
	buf_release(&text);
	rules_free(trial);
	return rc;
}

int remember_rules(const char *folder, const struct strlist *heads, bool allow, struct error *err)
{
	int rc;

	if (!heads->count)
		return error_set(err, "no rule can name this action");
	if (path_make_folders(folder, err) < 0)
		return -1;
	char *path = path_resolve(folder, REMEMBER_FILE);
	int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		rc = error_errno(err, "cannot lock %s", folder);
	else
		rc = append(path, heads, allow ? DECISION_ALLOW : DECISION_DENY, err);
	fd_close(lock);
	free(path);
	return rc;
}
