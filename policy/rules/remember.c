#include "policy/rules/remember.h"

#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/domain.h"
#include "policy/rules/rules.h"
#include "policy/rules/workspace.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static void add_string(struct buf *out, const char *text)
{
	buf_add_char(out, '"');
	for (; *text; text++) {
		if ((unsigned char)*text < ' ' || *text == 0x7f)
			buf_printf(out, "\\x%02x", *text);
		else
			buf_printf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
	}
	buf_add_char(out, '"');
}

static bool add_host_rule(struct strlist *lines, const struct action *action)
{
	char host[DOMAIN_SIZE];
	struct error err;

	if (domain_normalize(action->host, host, &err) < 0)
		return false;
	strlist_take(lines, mem_printf("network_rule(host=\"%s\", protocol=\"%s\"", host,
				       action->port == 80 ? "http" : "https"));
	return true;
}

static bool add_part_rule(struct strlist *lines, const struct part *part)
{
	struct buf line = BUF_INIT;
	/* A prefix says nothing of the input, and a bare interpreter would cover any code. */
	bool known = part->words.count <= LOAD_MAX_LENGTH && !part->fed &&
		     !(part->words.count == 1 &&
		       (programs_is_shell(part_program(part)) ||
			text_list_has("python python3 node ruby perl php", part_program(part))));

	buf_add_text(&line, "prefix_rule(pattern=[");
	for (size_t i = 0; i < part->words.count; i++) {
		buf_add_text(&line, i ? ", " : "");
		add_string(&line, part->words.items[i].text);
		known &= !(part->words.items[i].flags & WORD_UNKNOWN);
	}
	buf_add_char(&line, ']');
	strlist_take(lines, buf_take(&line));
	return known;
}

/* Blocking `cd a && make` must not block `cd`, so routine parts get no rule. */
static bool add_command_rules(struct strlist *lines, const struct action *action)
{
	char *home = path_home();
	struct workspace workspace;
	struct script script;
	bool known;

	workspace_init(&workspace, NULL, action->cwd, home, NULL);
	script_init_action(&script, action, NULL);
	known = !script.error && !script.doubt;
	for (const struct part *part = script.parts; part && known; part = part->next)
		if (!part->transparent && (!part->wrapper || part->wrapper->transparent) &&
		    (script.count == 1 || routine_why_not(&workspace, part)))
			known = add_part_rule(lines, part);
	script_release(&script);
	workspace_release(&workspace);
	free(home);
	return known && lines->count;
}

static bool add_rules(struct strlist *heads, const struct action *action)
{
	switch (action->kind) {
	case ACTION_NETWORK:
		return add_host_rule(heads, action);
	case ACTION_COMMAND:
	case ACTION_FILE:
		return add_command_rules(heads, action);
	case ACTION_PATCH:
	case ACTION_TOOL:
	case ACTION_TERMINAL_INPUT:
	case ACTION_PERMISSIONS:
		break;
	}
	return false;
}

void remember_find_rules(const struct action *action, struct strlist *heads)
{
	if (!add_rules(heads, action))
		strlist_release(heads);
}

bool remember_is_possible(const struct action *action)
{
	struct strlist heads = STRLIST_INIT;
	bool possible;

	remember_find_rules(action, &heads);
	possible = heads.count;
	strlist_release(&heads);
	return possible;
}

static void add_new_lines(struct buf *text, const struct strlist *lines)
{
	if (text->len && text->data[text->len - 1] != '\n')
		buf_add_char(text, '\n');
	for (size_t i = 0; i < lines->count; i++) {
		const char *found = strstr(buf_text(text), lines->items[i]);

		if (!found || (found > text->data && found[-1] != '\n'))
			buf_add_text(text, lines->items[i]);
	}
}

/* What would not load is not written. */
static int append(const char *path, const struct strlist *lines, struct error *err)
{
	struct rules *trial = rules_new();
	struct buf text = BUF_INIT;
	int rc = access(path, F_OK) == 0 ? buf_read_file(&text, path, LOAD_MAX_BYTES, err) : 0;

	if (rc == 0) {
		add_new_lines(&text, lines);
		rc = load_rules_text(trial, path, buf_text(&text), text.len, err);
	}
	if (rc == 0)
		rc = path_replace_file(path, buf_text(&text), err);
	buf_release(&text);
	rules_free(trial);
	return rc;
}

int remember_rules(const char *folder, const struct strlist *heads, bool allow, struct error *err)
{
	char *path = path_resolve(folder, "default.rules");
	struct strlist lines = STRLIST_INIT;
	int lock = -1, rc = -1;

	for (size_t i = 0; i < heads->count; i++)
		strlist_take(
			&lines,
			mem_printf("%s, decision=\"%s\")\n", heads->items[i],
				   record_decision_names[allow ? DECISION_ALLOW : DECISION_DENY]));
	if (!lines.count) {
		rc = error_set(err, "no rule can name this action");
		goto out;
	}
	if (path_make_folders(folder, err) < 0)
		goto out;
	lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		rc = error_errno(err, "cannot lock %s", folder);
	else
		rc = append(path, &lines, err);
out:
	if (lock >= 0)
		close(lock);
	strlist_release(&lines);
	free(path);
	return rc;
}
