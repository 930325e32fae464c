#include "sandbox/inspector/hook/escalation_route.h"

#include "embedded/sandbox.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/rules/workspace_code.h"
#include "policy/shell/part.h"
#include "sandbox/agents/startup.h"
#include "sandbox/inspector/hook/git_needs.h"

/* A program of that name in the workspace is not this one, and leads to no review. */
static bool is_this_program(const char *word)
{
	char *program = startup_program();
	bool same = text_is(word, "approvd") || text_is(word, program);

	free(program);
	return same;
}

static bool is_escalation(const struct part *part)
{
	for (; part; part = part->wrapper)
		if (text_is(part_word(part, 1), "escalate") && is_this_program(part_word(part, 0)))
			return true;
	return false;
}

bool escalation_route_is_taken(const struct script *script)
{
	bool asked = false;

	for (const struct part *part = script->parts; part; part = part->next) {
		if (is_escalation(part))
			asked = true;
		else if (!text_is(part_program(part), "cd") && !part->transparent)
			return false;
	}
	return asked && !script->error;
}

static bool starts_with(const struct part *part, char *words)
{
	const char *word = strsep(&words, " ");

	if (!text_is(part_program(part), word))
		return false;
	for (size_t i = 1; (word = strsep(&words, " ")); i++)
		if (!text_is(part_word(part, i), word))
			return false;
	return true;
}

static bool applies(const struct part *part, const char *when)
{
	if (text_is(when, "always"))
		return true;
	if (text_is(when, "signing"))
		return git_needs_signs(part);
	return git_needs_reach(part) >= (text_is(when, "ssh") ? REACH_SSH : REACH_NETWORK);
}

static char *find_need(const struct part *part)
{
	char *table = mem_strdup(embedded_sandbox_inspector_hook_escalation_route_txt),
	     *rest = table, *line;
	char *need = NULL;

	while (!need && (line = strsep(&rest, "\n"))) {
		char *words = strsep(&line, "|"), *when = strsep(&line, "|");

		if (line && words[0] != '#' && starts_with(part, words) && applies(part, when))
			need = mem_printf("%s needs %s", part_program(part), line);
	}
	free(table);
	return need;
}

/* The first need among the parts, unless one of them may run workspace code, which stays inside. */
static char *find_line_need(const struct script *script)
{
	bool stays = script->error || script->doubt;
	struct workspace workspace;
	char *first = NULL, *home = path_home();

	workspace_init(&workspace, NULL, script->parts ? script->parts->cwd : NULL, home, NULL);
	for (const struct part *part = script->parts; part && !stays; part = part->next) {
		char *need = part->dormant || is_escalation(part) ? NULL : find_need(part);

		stays = need ? workspace_code_in_assignments(&workspace, part) ||
					workspace_code_in_git(part) ||
					!programs_is_system(part_word(part, 0))
			     : workspace_code_in_part(&workspace, part);
		if (first)
			free(need);
		else
			first = need;
	}
	workspace_release(&workspace);
	free(home);
	if (!stays)
		return first;
	free(first);
	return NULL;
}

char *escalation_route(const struct script *script, const char *command)
{
	struct buf line = BUF_INIT;
	char *need = find_line_need(script), *program;

	if (!need)
		return NULL;
	program = startup_program();
	text_quote_shell(&line, program);
	buf_add_text(&line, " escalate --why ");
	text_quote_shell(&line, need);
	buf_add_text(&line, " --shell ");
	text_quote_shell(&line, command);
	/* Never reached, but left in sight, so that the agent's own deny rules still match it. */
	buf_printf(&line, "; exit\n%s", command);
	free(program);
	free(need);
	return buf_take(&line);
}

static char *named_path(const struct part *part, const struct word *word, const char *home)
{
	if (word->flags == WORD_HOME && text_starts(word->text, "~/"))
		return path_resolve(home, word->text + 1 + strspn(word->text + 1, "/"));
	return part_path(part, word);
}

static void add_removed(const struct part *part, json_t *actions)
{
	bool recursive =
		part_has_option(part, 'r', "recursive") || part_has_option(part, 'R', NULL);
	char *home = path_home();

	for (size_t i = 1; i < part->words.count; i++) {
		const struct word *word = &part->words.items[i];
		char *path = word->text[0] == '-' || (word->flags & WORD_GLOB)
				     ? NULL
				     : named_path(part, word, home);

		if (path && word->text[0] && !path_within(home, path))
			json_array_append_new(actions,
					      json_pack("{sssssoss}", "kind", "file", "op",
							"delete", "path", doc_text(path), "scope",
							recursive ? "subtree" : "exact"));
		free(path);
	}
	free(home);
}

static void add_repository(const struct part *part, json_t *actions)
{
	char *folder = git_needs_folder(part);

	if (folder)
		json_array_append_new(actions,
				      json_pack("{sssssoss}", "kind", "file", "op", "write", "path",
						doc_text(folder), "scope", "subtree"));
	free(folder);
}

void outside_add_named(const struct script *script, json_t *actions)
{
	bool only_git = true;

	for (const struct part *part = script->parts; part; part = part->next)
		only_git &= part->transparent || text_is(part_program(part), "git") ||
			    text_is(part_program(part), "cd");
	for (const struct part *part = script->parts; part; part = part->next) {
		if (part->dormant || part->cwd_unsure || part->transparent)
			continue;
		if (text_is(part_program(part), "rm"))
			add_removed(part, actions);
		else if (only_git && text_is(part_program(part), "git"))
			add_repository(part, actions);
	}
}
