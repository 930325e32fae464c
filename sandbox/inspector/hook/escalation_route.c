#include "sandbox/inspector/hook/tool_call.h"

#include "embedded/sandbox.h"
#include "policy/rules/workspace.h"
#include "policy/shell/script.h"
#include "sandbox/inspector/hook/route_settings.h"

enum reach { REACH_LOCAL, REACH_NETWORK, REACH_SSH };

static enum reach reach_of(const char *url)
{
	size_t start = strcspn(url, ":/ ");

	if (url[start] != ':' || text_starts(url, "file:"))
		return REACH_LOCAL;
	if (!text_starts(url + start, "://"))
		return REACH_SSH;
	return memmem(url, start, "ssh", 3) ? REACH_SSH : REACH_NETWORK;
}

/* Of the remote with that name, or of them all. */
static enum reach farthest(json_t *remotes, const char *name)
{
	enum reach reach = REACH_LOCAL;
	const char *key;
	json_t *url;

	json_object_foreach (remotes, key, url)
		if ((!name || (text_starts(key, name) && strchr(" ", key[strlen(name)]))) &&
		    reach_of(json_string_value(url)) > reach)
			reach = reach_of(json_string_value(url));
	return reach;
}

/* Of the URL that the command names, or else of the farthest remote that it may mean. */
static enum reach git_reach(const struct part *part, json_t *remotes)
{
	for (size_t i = 2; i < part->words.count; i++) {
		const char *word = part_word(part, i);

		if (json_object_get(remotes, word))
			return farthest(remotes, word);
		if (word[0] != '-' && (word[0] == '/' || word[0] == '.' || strchr(word, ':')))
			return reach_of(word);
	}
	return text_is(part_word(part, 1), "clone") ? REACH_LOCAL : farthest(remotes, NULL);
}

static bool git_signs(const struct part *part, const struct route_settings *settings)
{
	if (!text_is(part_word(part, 1), "tag"))
		return !part_has_option(part, 0, "no-gpg-sign") &&
		       (part_has_option(part, 'S', "gpg-sign") || settings->signs_commits);
	return part_has_option(part, 's', "sign") || part_has_option(part, 'u', "local-user") ||
	       (part_has_option(part, 'm', "message") && settings->signs_tags);
}

/* A program of that name in the workspace is not this one, and leads to no review. */
static bool is_escalation(const struct part *part, const char *program)
{
	for (; part; part = part->wrapper)
		if (text_is(part_word(part, 1), "escalate") &&
		    (text_is(part_word(part, 0), "approvd") ||
		     text_is(part_word(part, 0), program)))
			return true;
	return false;
}

bool escalation_route_is_taken(const struct script *script, const char *program)
{
	bool asked = false;

	for (const struct part *part = script->parts; part; part = part->next) {
		if (is_escalation(part, program))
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

/* Where git cannot say, a push is taken to need a login, so that the line is told why it stayed. */
static bool applies(const struct evidence_view *view, const struct script *script,
		    const struct part *part, const char *when)
{
	enum reach needed = text_is(when, "ssh") ? REACH_SSH : REACH_NETWORK;

	if (text_is(when, "always"))
		return true;
	struct route_settings settings = route_settings_find(view, script, part);
	bool met = text_is(when, "signing") ? git_signs(part, &settings)
					    : git_reach(part, settings.remotes) >= needed ||
						      (!settings.known && needed == REACH_NETWORK);

	json_decref(settings.remotes);
	return met;
}

static char *find_need(const struct evidence_view *view, const struct script *script,
		       const struct part *part)
{
	char *table = mem_strdup(embedded_sandbox_inspector_hook_escalation_route_txt),
	     *rest = table, *line;
	char *need = NULL;

	while (!need && (line = strsep(&rest, "\n"))) {
		char *words = strsep(&line, "|"), *when = strsep(&line, "|");

		if (line && words[0] != '#' && starts_with(part, words) &&
		    applies(view, script, part, when))
			need = mem_printf("%s needs %s", part_program(part), line);
	}
	free(table);
	return need;
}

/* Whether the part may run workspace code, which stays inside. needs: it is in the table. */
static bool must_stay(struct workspace *workspace, const struct part *part, bool needs)
{
	if (!needs)
		return workspace_code_in_part(workspace, part);
	return workspace_code_in_assignments(workspace, part) || workspace_code_in_options(part) ||
	       !programs_is_system(part_word(part, 0)) ||
	       (!part->cwd && text_is(part_program(part), "git"));
}

char *escalation_route_need(const struct script *script, const struct evidence_view *view,
			    const char *program)
{
	char *need = NULL;

	for (const struct part *part = script->parts; part && !need; part = part->next)
		if (!part->dormant && !is_escalation(part, program))
			need = find_need(view, script, part);
	return need;
}

char *escalation_route_obstacle(const struct script *script, const struct evidence_view *view)
{
	const char *unread = script->error ? script->error : script->doubt;
	char *why = unread ? mem_strdup(unread) : NULL;
	struct workspace workspace;

	workspace_init(&workspace, NULL, script->parts ? script->parts->cwd : NULL, NULL, NULL);
	for (const struct part *part = script->parts; part && !why; part = part->next) {
		char *need = part->dormant ? NULL : find_need(view, script, part);

		if (must_stay(&workspace, part, need))
			why = mem_printf("`%.100s` may run workspace code", part_program(part));
		free(need);
	}
	workspace_release(&workspace);
	return why;
}
