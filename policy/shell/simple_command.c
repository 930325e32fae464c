#include "policy/shell/walker.h"

struct part *command_add_part(struct walker *walker, struct words words)
{
	struct part *part = arena_alloc(walker->arena, sizeof(*part));

	part->words = words;
	part->cwd = scope_folder(walker, &part->cwd_unsure);
	part->folder_change = scope_find(walker, BINDING_FOLDER, "", NULL)->folder_change;
	part->fed = walker->now.fed;
	part->diverted = walker->now.diverted;
	part->conditional = walker->now.conditional;
	part->dormant = walker->now.dormant;
	part->wrapper = walker->now.wrapper;
	part->index = walker->script->count++;
	*walker->link = part;
	walker->link = &part->next;
	return part;
}

static bool names_descriptor(struct word word)
{
	const char *rest = word.text + strspn(word.text, "0123456789");

	return !word.flags && *word.text && (!*rest || text_is(rest, "-"));
}

static struct word expand_target(struct walker *walker, const struct redirection *redirection)
{
	struct words words = { 0 };

	if (redirection->kind == REDIRECTION_STRING || redirection->kind == REDIRECTION_HEREDOC)
		return expand_one(walker, redirection->target);
	expand_words(walker, redirection->target, &words);
	if (words.count == 1)
		return words.items[0];
	return (struct word){ expand_join(walker, &words, 0).text, WORD_UNKNOWN };
}

/* What reading a redirection's target gives, as far as the script spells it out. */
static struct word input_of(struct walker *walker, const struct redirection *redirection,
			    struct word target)
{
	struct words line = { (struct word[]){ target, { "\n", 0 } }, 2 };

	if (redirection->kind == REDIRECTION_HEREDOC)
		return target;
	/* Joining adds a space, which matters only to a substitution. */
	if (redirection->kind == REDIRECTION_STRING)
		return (struct word){ expand_join(walker, &line, 0).text, WORD_UNKNOWN };
	return target.flags & WORD_PIPE ? walker->piped : written_text(walker, &target);
}

/* Returns the files that are opened. */
static struct redirect *apply_redirections(struct walker *walker, const struct node *node)
{
	struct redirect *first = NULL, **link = &first;

	for (const struct redirection *each = node->redirections; each; each = each->next) {
		struct word target = expand_target(walker, each);
		bool is_file = each->kind == REDIRECTION_READ || each->kind == REDIRECTION_WRITE ||
			       (each->kind == REDIRECTION_COPY && !names_descriptor(target));

		if (each->fd < 0)
			walk_doubt(walker, "it sets a variable through a redirection");
		if (each->fd == 0 && each->kind == REDIRECTION_COPY && !text_is(target.text, "-"))
			walk_doubt(walker, "it reads a descriptor whose source is not known");
		if (each->fd == 0) {
			walker->now.input = input_of(walker, each, target);
			walker->now.fed |= !text_is(target.text, "/dev/null");
		} else if (each->fd == 1 && walker->now.sink) {
			walker->now.sink->flags |= WORD_UNKNOWN;
		}
		if (!is_file)
			continue;
		*link = arena_alloc(walker->arena, sizeof(**link));
		**link = (struct redirect){ .path = target,
					    .writes = each->kind != REDIRECTION_READ };
		if (each->fd == 1)
			walker->now.sink = written_sink(walker, &target);
		link = &(*link)->next;
	}
	return first;
}

void command_redirect(struct walker *walker, const struct node *node)
{
	struct redirect *redirects = apply_redirections(walker, node);
	struct part *part = command_add_part(walker, (struct words){ 0 });

	part->redirects = redirects;
	part->transparent = true;
	walker->now.diverted |= redirects != NULL;
}

static void call_function(struct walker *walker, struct binding *function,
			  const struct words *words)
{
	const struct binding *top = walker->top;
	const struct node *body = function->body;
	const struct binding *arguments = scope_find(walker, BINDING_VARIABLE, "@", NULL);

	/* The body is unbound during the call, so that a recursive function is walked once. */
	function->called = true;
	function->body = NULL;
	scope_set_arguments(walker, words, 1);
	walk_node(walker, body);
	function->body = body;
	scope_set_arguments(walker, arguments ? &arguments->value : &(struct words){ 0 }, 0);
	scope_doubt(walker, top, false);
}

void command_walk_dormant(struct walker *walker)
{
	struct words unknown = { (struct word[]){ { "", 0 }, { "$@", WORD_UNKNOWN } }, 2 };

	walker->now.dormant = true;
	for (size_t i = 0; i < walker->function_count; i++)
		if (!walker->functions[i]->called)
			call_function(walker, walker->functions[i], &unknown);
}

/* Follows a part into what it runs or changes. */
static void run_part(struct walker *walker, struct part *part)
{
	struct walk_context outer = walker->now;

	if (!part->words.count || !walk_enter(walker))
		return;
	walker->now.wrapper = part;
	if (!builtin_run(walker, part) && !git_call_run(walker, part) &&
	    !subshell_run(walker, part) && !wrapper_run(walker, part))
		output_write(walker, part);
	for (size_t i = 0; i < part->assignments.count; i++)
		subshell_run_setting(walker, part->assignments.items[i]);
	/* Only the real program is known to do no more than run what follows. */
	if (part->words.items->flags || !programs_is_system(part->words.items->text))
		part->transparent = false;
	if (part->next && walker->now.sink)
		walker->now.sink->flags |= WORD_UNKNOWN;
	walker->now = outer;
	walker->depth++;
}

void command_run_words(struct walker *walker, struct words words)
{
	if (words.count)
		run_part(walker, command_add_part(walker, words));
}

static bool sets_array(const struct shell_token *token)
{
	return token->count == 2 && token->pieces[1].kind == PIECE_ARRAY;
}

static void bind_array(struct walker *walker, const struct shell_token *token,
		       struct words *assignments)
{
	const struct piece *head = token->pieces;
	size_t len = text_name_length(head->text);
	const char *name = arena_strndup(walker->arena, head->text, len);
	bool appends = head->text[len] != '=';
	const struct binding *old =
		appends ? scope_find(walker, BINDING_VARIABLE, name, NULL) : NULL;
	struct words elements = { 0 };

	for (size_t i = 0; old && i < old->value.count && walk_spend(walker, 1); i++)
		expand_add(walker, &elements, old->value.items[i]);
	for (const struct shell_token *element = head[1].inner; element; element = element->next)
		expand_words(walker, element, &elements);
	scope_bind(walker, BINDING_VARIABLE, name, elements)->unsure = appends;
	expand_add(walker, assignments,
		   (struct word){ arena_strndup(walker->arena, head->text, head->len),
				  WORD_UNKNOWN | WORD_ARRAY });
	walk_doubt(walker, "it sets an array");
}

static struct words expand_command(struct walker *walker, const struct node *node,
				   const struct shell_token *token)
{
	struct words words = { 0 };

	for (; token; token = token->next) {
		bool declares = token->assigns && words.count &&
				text_list_has(BUILTIN_DECLARERS, words.items->text);

		if (declares && sets_array(token))
			bind_array(walker, token, &words);
		else if (node->kind == NODE_TEST || declares)
			expand_add(walker, &words, expand_one(walker, token));
		else
			expand_words(walker, token, &words);
	}
	return words;
}

static bool has_process_substitution(const struct part *part)
{
	unsigned flags = 0;

	for (size_t i = 0; i < part->words.count; i++)
		flags |= part->words.items[i].flags;
	for (const struct redirect *each = part->redirects; each; each = each->next)
		flags |= each->path.flags;
	return flags & WORD_PIPE;
}

void command_walk(struct walker *walker, const struct node *node)
{
	const struct shell_token *first = node->words;
	struct words assignments = { 0 };
	struct part **substituted = walker->link;
	bool unsure;

	while (first && first->assigns)
		first = first->next;
	struct words words = expand_command(walker, node, first);
	struct redirect *redirects = apply_redirections(walker, node);
	const struct binding *top = walker->top;
	for (const struct shell_token *token = node->words; token != first; token = token->next) {
		if (sets_array(token)) {
			bind_array(walker, token, &assignments);
		} else {
			expand_add(walker, &assignments, expand_one(walker, token));
			scope_assign(walker, assignments.items[assignments.count - 1]);
		}
	}
	/* Assignments before a command last only while it runs. */
	if (words.count)
		scope_doubt(walker, top, false);

	struct part *part = command_add_part(walker, words);
	part->assignments = assignments;
	part->redirects = redirects;
	part->transparent = !words.count;
	struct binding *function =
		words.count && walker->function_count
			? scope_find(walker, BINDING_FUNCTION, words.items->text, &unsure)
			: NULL;
	if (function && function->body)
		call_function(walker, function, &part->words);
	if (!function || !function->body || unsure)
		run_part(walker, part);
	/* What is within <(...) or >(...) runs beside the command. */
	if (has_process_substitution(part))
		walk_overlap(walker, *substituted, SIZE_MAX, false);
}
