/* The push that a command line will most likely make, so that one review can settle both. */
#include "policy/base/url.h"
#include "sandbox/inspector/evidence/push_evidence.h"

static const char plain_options[] = "-f --force --force-with-lease* --force-if-includes -u "
				    "--set-upstream -q --quiet --no-verify";

/* What git prints, for the caller to free, if that is one line; or NULL. */
static char *ask_line(struct repository *repository, const char *const *arguments)
{
	struct buf output = BUF_INIT;
	char *line = NULL;

	if (repository_ask(repository, arguments, &output, ERROR_IGNORED) == 0 &&
	    strcspn(buf_text(&output), "\n") + 1 == output.len)
		line = mem_strndup(output.data, output.len - 1);
	buf_release(&output);
	return line;
}

/* Takes name. */
static char *find_id(struct repository *repository, char *name)
{
	char *id = ask_line(repository, (const char *[]){ "rev-parse", "--verify", name, NULL });

	free(name);
	return id;
}

static json_t *expect(struct repository *repository, const char *remote, const char *from,
		      const char *to)
{
	char *url = ask_line(repository, (const char *[]){ "remote", "get-url", "--push", "--all",
							   remote, NULL });
	char *new = find_id(repository, mem_printf("refs/heads/%s", from));
	char *old = find_id(repository, mem_printf("refs/remotes/%s/%s", remote, to));
	json_t *push = NULL;

	if (url && new && !text_is(old, new)) {
		char *bare = text_starts(url, "http") ? url_without_login(url) : mem_strdup(url);

		if (!old)
			old = mem_printf("%0*d", (int)strlen(new), 0);
		push = json_pack("{sos[{so?ssss}]}", "url", jsonx_text(bare), "refs", "ref",
				 json_sprintf("refs/heads/%s", to), "old", old, "new", new);
		free(bare);
	}
	free(url);
	free(new);
	free(old);
	return push;
}

static json_t *read_part(const struct part *part, struct repository *repository)
{
	const char *branch = repository_branch(repository), *operands[] = { "origin", "HEAD" };
	size_t count = 0;

	for (size_t i = 2; i < part->words.count; i++) {
		const char *word = part_word(part, i);

		if (*word == '-' ? !text_list_matches(plain_options, word)
				 : count == COUNT_OF(operands))
			return NULL;
		if (*word != '-')
			operands[count++] = word;
	}
	const char *refspec = operands[1] + (*operands[1] == '+'), *colon = strchr(refspec, ':');
	char *source = mem_strndup(refspec, strcspn(refspec, ":"));
	const char *from = text_is(source, "HEAD") ? branch : source;
	json_t *push =
		from ? expect(repository, operands[0], from, colon ? colon + 1 : from) : NULL;

	free(source);
	return push;
}

void push_expected_add(const struct script *script, const struct evidence_view *view,
		       json_t *evidence, json_t *grants)
{
	const struct part *part = script->parts;

	while (part && (part->transparent || text_is(part_program(part), "cd")))
		part = part->next;
	if (!part || !part_is_among(part, "git", "push", NULL) || part->cwd_unsure ||
	    part_has_unknown_word(part))
		return;
	struct repository *repository =
		git_command_repository(view, script, part, part->cwd, REPOSITORY_PLACE);
	json_t *push = repository->git_dir ? read_part(part, repository) : NULL;
	if (!jsonx_get_text(json_array_get(json_object_get(push, "refs"), 0), "ref")) {
		json_decref(push);
		return;
	}
	json_t *found = push_evidence_gather(push, (struct push_origin){ repository->folder, NULL },
					     view, grants);
	json_t *expected = json_object_get(found, "push");
	jsonx_set_text(expected, "url", jsonx_get_text(push, "url"));
	json_object_update(json_array_get(json_object_get(expected, "refs"), 0),
			   json_array_get(json_object_get(push, "refs"), 0));
	json_object_set(evidence, "expected_push", expected);
	json_array_append_new(grants, json_pack("{so}", "push", push));
	json_decref(found);
}
