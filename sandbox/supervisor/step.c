#include "sandbox/supervisor/step.h"

#include "policy/known/programs.h"
#include "sandbox/supervisor/grant/grants.h"

static char *copy(const char *text)
{
	return text ? mem_strdup(text) : NULL;
}

struct step *step_new(const char *call, const char *shell, const char *cwd)
{
	struct step *step = mem_alloc(sizeof(*step));

	*step = (struct step){ .call = copy(call), .shell = copy(shell), .cwd = copy(cwd) };
	atomic_init(&step->references, 1);
	return step;
}

struct step *step_keep(struct step *step)
{
	if (step)
		atomic_fetch_add(&step->references, 1);
	return step;
}

void step_end(struct step *step)
{
	grants_drop(step->grants);
	json_decref(step->allowed);
	step->grants = NULL;
	step->allowed = NULL;
}

void step_drop(struct step *step)
{
	if (!step || atomic_fetch_sub(&step->references, 1) > 1)
		return;
	step_end(step);
	free(step->call);
	free(step->shell);
	free(step->cwd);
	free(step);
}

void step_allow(struct step *step, json_t *actions)
{
	step->reviewed = true;
	step->allowed = json_deep_copy(actions);
}

/* Of a command line, its letters and digits survive any quoting. */
static char *letters_of(char *const *words)
{
	struct buf letters = BUF_INIT;

	for (; *words; words++)
		for (const char *at = *words; *at; at++)
			if (isalnum((unsigned char)*at))
				buf_add_char(&letters, *at);
	return buf_take(&letters);
}

static bool is_scattered_in(const char *whole, const char *part)
{
	for (; *whole && *part; whole++)
		part += *whole == *part;
	return !*part;
}

enum step_fit step_fit(const struct step *step, const struct exec *exec)
{
	char *line = letters_of((char *[]){ step->shell, NULL });
	char *words = letters_of(exec->argv.items);
	enum step_fit fit = FIT_NONE;

	if (exec_shell_line(exec) ? strstr(words, line) != NULL : text_is(words, line))
		fit = FIT_WHOLE;
	else if (exec_shell_line(exec) && is_scattered_in(words, line))
		fit = FIT_SCATTERED;
	free(line);
	free(words);
	return fit > step->claimed ? fit : FIT_NONE;
}

bool step_names(const struct step *step, const struct exec *exec)
{
	char *line = letters_of((char *[]){ step->shell, NULL });
	char *words = letters_of(exec->argv.items);
	bool named = strstr(line, words);

	free(line);
	free(words);
	return named;
}

/* Links are not followed: what lies behind one was not named, and is asked for. */
void step_grant(struct grants *grants, json_t *json)
{
	const char *host = jsonx_get_text(json, "host"), *named = jsonx_get_text(json, "path");
	int op = text_index(jsonx_get_text(json, "op"), action_op_names, COUNT_OF(action_op_names));
	struct buf push = BUF_INIT;
	char *path, *slash;

	if (json_object_get(json, "push")) {
		jsonx_dump_sorted(&push, json_object_get(json, "push"));
		grants_add_named(grants, push.data);
		buf_release(&push);
	}
	if (host)
		grants_add_host(grants, host, (int)jsonx_get_int(json, "port"), true);
	if (op < 0 || !named || named[0] != '/')
		return;
	path = path_resolve(NULL, named);
	grants_add_file(grants, (enum file_op)op, path,
			text_is(jsonx_get_text(json, "scope"), "subtree"), true);
	/* A file that is to be written needs the folders that lead to it. */
	while (op == FILE_WRITE && (slash = strrchr(path, '/')) != path) {
		*slash = '\0';
		grants_add_file(grants, FILE_CREATE, path, false, true);
	}
	free(path);
}

/*
 * Most of git's subcommands have a harmless and a destructive form, so there every word counts.
 * The reviewer of a tool call has read its whole line, so the git commands in it ask as one.
 */
static void name_holder(const struct image *image, char name[HASH_HEX_SIZE])
{
	const struct exec *exec = &image->exec;
	const bool git = exec_is_git(exec);
	struct hash hash;

	hash_init(&hash);
	hash_add_field(&hash, exec->file);
	hash_add_field(&hash, path_name(exec->path));
	hash_add(&hash, &image->under_git, sizeof(image->under_git));
	if (git && !image->typed && !text_list_has("add commit", exec_operand(exec)))
		for (size_t i = 1; i < exec->argv.count; i++)
			hash_add_field(&hash, exec->argv.items[i]);
	else if (git ? !image->typed : !programs_has_one_job(path_name(exec->path)))
		hash_add_field(&hash, exec_operand(exec));
	hash_finish(&hash, name);
}

struct grants *step_grants(struct step *step, const struct image *image)
{
	const struct image *holder = image->leader ? image->leader : image;
	char name[HASH_HEX_SIZE];
	bool is_new;

	/* Most steps never cross the boundary, and need neither. */
	if (!step->grants) {
		step->grants = grants_new();
		hash_random(step->id, sizeof(step->id));
	}
	name_holder(holder, name);
	struct grants *grants = grants_for(step->grants, name, exec_is_git(&holder->exec), &is_new);
	/* The broker may hold that lock for long, and every exec waits for the caller's. */
	if (!is_new || holder->under_git || !json_array_size(step->allowed))
		return grants;
	grants_lock(grants);
	for (size_t i = 0; i < json_array_size(step->allowed); i++)
		step_grant(grants, json_array_get(step->allowed, i));
	grants_unlock(grants);
	return grants;
}
