#include "policy/shell/walker.h"

/* The shell itself sets these, or reads a value that is given to them as arithmetic. */
static const char special_variables[] =
	"_ PWD OLDPWD RANDOM SRANDOM SECONDS LINENO OPTIND OPTARG HISTCMD REPLY UID EUID PPID "
	"GROUPS "
	"FUNCNAME PIPESTATUS DIRSTACK EPOCHSECONDS EPOCHREALTIME SHLVL MAILCHECK argv status";

struct binding *scope_bind(struct walker *walker, enum binding_kind kind, const char *name,
			   struct words value)
{
	struct binding *binding = arena_alloc(walker->arena, sizeof(*binding));

	*binding = (struct binding){
		.kind = kind, .name = name, .value = value, .older = walker->top
	};
	binding->height = walker->top ? walker->top->height + 1 : 0;
	if (binding->height > SCRIPT_MAX_BINDINGS && !walker->script->error)
		walker->script->error = SCRIPT_TOO_LARGE;
	return walker->top = binding;
}

struct binding *scope_find(struct walker *walker, enum binding_kind kind, const char *name,
			   bool *unsure)
{
	bool ignored;

	unsure = unsure ? unsure : &ignored;
	*unsure = false;
	for (struct binding *binding = walker->top; binding; binding = binding->older) {
		walker->steps++;
		*unsure |= binding->kind == BINDING_FENCE && kind == BINDING_VARIABLE;
		if (binding->kind == kind && strcmp(binding->name, name) == 0) {
			*unsure |= binding->unsure;
			return binding;
		}
	}
	return NULL;
}

void scope_doubt(struct walker *walker, const struct binding *mark, bool only_folder)
{
	for (struct binding *binding = walker->top; binding != mark; binding = binding->older) {
		walker->steps++;
		binding->unsure |= !only_folder || binding->kind == BINDING_FOLDER;
		if (binding->kind != BINDING_FOLDER)
			continue;
		size_t *from = only_folder ? &binding->folder_change->may_fail_from
					   : &binding->folder_change->may_skip_from;
		*from = *from < walker->script->count ? *from : walker->script->count;
	}
}

static struct words single(struct walker *walker, struct word word)
{
	struct words words = { 0 };

	expand_add(walker, &words, word);
	return words;
}

void scope_set(struct walker *walker, const char *name, struct word value)
{
	struct binding *binding = scope_bind(walker, BINDING_VARIABLE, name, single(walker, value));

	if (text_list_has(special_variables, name) || text_starts(name, "BASH")) {
		binding->unsure = true;
		walk_doubt(walker, "it sets a variable that is special to the shell");
	}
}

void scope_assign(struct walker *walker, struct word assignment)
{
	size_t len = text_name_length(assignment.text);
	const char *name = arena_strndup(walker->arena, assignment.text, len);
	const char *rest = assignment.text + len;
	struct word value = { rest + strcspn(rest, "=") + (strchr(rest, '=') != NULL),
			      assignment.flags };
	const struct binding *old =
		*rest == '+' ? scope_find(walker, BINDING_VARIABLE, name, NULL) : NULL;

	if (*rest != '=') {
		walk_doubt(walker, "it changes a variable in a way that is not followed");
		value.flags |= WORD_UNKNOWN;
	}
	if (old && old->value.count == 1)
		value.text = arena_take(walker->arena,
					mem_printf("%s%s", old->value.items->text, value.text));
	scope_set(walker, name, value);
}

void scope_set_arguments(struct walker *walker, const struct words *words, size_t from)
{
	struct words arguments = { 0 };

	if (from < words->count)
		arguments = (struct words){ words->items + from, words->count - from };
	scope_bind(walker, BINDING_VARIABLE, "@", arguments);
}

const char *scope_folder(struct walker *walker, bool *unsure)
{
	const struct binding *binding = scope_find(walker, BINDING_FOLDER, "", unsure);

	return binding && binding->value.count ? binding->value.items->text : NULL;
}

void scope_move(struct walker *walker, const struct word *folder)
{
	if (strstr(folder->text, ".."))
		walk_doubt(
			walker,
			"it moves to a folder through \"..\", which a link could lead elsewhere");
	scope_change_folder(walker, folder);
	walker->top->folder_change->physical = true;
}

void scope_change_folder(struct walker *walker, const struct word *folder)
{
	bool unsure, absolute = folder && folder->text[0] == '/';
	const char *base = scope_folder(walker, &unsure);
	const struct binding *before = scope_find(walker, BINDING_FOLDER, "", NULL);
	struct folder_change *change = arena_alloc(walker->arena, sizeof(*change));
	struct words value = { 0 };

	*change = (struct folder_change){ .to = folder ? *folder : (struct word){ 0 },
					  .may_fail_from = SIZE_MAX,
					  .may_skip_from = SIZE_MAX,
					  .before = before ? before->folder_change : NULL };
	if (folder && !folder->flags && (base || absolute) &&
	    strlen(folder->text) + (absolute ? 0 : strlen(base)) < PATH_MAX)
		value = single(walker, (struct word){ arena_take(walker->arena,
								 path_resolve(base, folder->text)),
						      0 });
	scope_bind(walker, BINDING_FOLDER, "", value)->unsure = unsure && !absolute;
	walker->top->folder_change = change;
}
