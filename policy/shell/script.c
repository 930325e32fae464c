#include "policy/shell/walker.h"

/* Functions, loops and variables let a short text stand for a great deal of work. */
enum { WALK_MAX_STEPS = 16 << 20, WALK_MAX_UNROLLED = 64 };

void walk_doubt(struct walker *walker, const char *why)
{
	if (!walker->script->doubt)
		walker->script->doubt = why;
	walker->script->doubted_outside |= !walker->now.wrapper;
}

bool walk_spend(struct walker *walker, size_t steps)
{
	walker->steps += steps;
	if (walker->steps <= WALK_MAX_STEPS && walker->arena->used <= SCRIPT_MAX_MEMORY &&
	    walker->script->count <= SCRIPT_MAX_PARTS)
		return true;
	walker->script->error = SCRIPT_TOO_LARGE;
	return false;
}

bool walk_enter(struct walker *walker)
{
	if (walker->depth <= 0)
		walker->script->error = SCRIPT_TOO_DEEP;
	else if (walk_spend(walker, 1))
		return walker->depth-- > 0;
	return false;
}

void walk_overlap(struct walker *walker, struct part *first, size_t until, bool repeats)
{
	for (struct part *part = first; part; part = part->next) {
		walker->steps++;
		part->overlaps_until = until > part->overlaps_until ? until : part->overlaps_until;
		part->repeats |= repeats;
	}
}

static void walk_subshell(struct walker *walker, const struct node *node)
{
	struct binding *top = walker->top;

	walk_node(walker, node);
	walker->top = top;
}

static bool is_one_command(const struct node *node)
{
	if (node->kind == NODE_LIST && node->children && !node->children->next)
		node = node->children;
	return node->kind == NODE_SIMPLE;
}

struct word walk_capture(struct walker *walker, const struct node *node)
{
	struct walk_context outer = walker->now;
	struct sink sink = { 0 };

	walker->now.sink = &sink;
	walker->now.diverted = true;
	walker->now.input.flags |= WORD_UNKNOWN; /* another command may have read it first */
	walk_subshell(walker, node);
	walker->now = outer;
	bool known = !sink.flags && sink.text.len && is_one_command(node);
	const char *text = arena_strndup(walker->arena, buf_text(&sink.text), sink.text.len);
	buf_release(&sink.text);
	return (struct word){ text, known ? 0 : WORD_UNKNOWN };
}

void walk_code(struct walker *walker, struct word code)
{
	if (code.flags)
		walk_doubt(walker, "it runs text that is not fully known");
	if (!walk_spend(walker, strlen(code.text)))
		return;
	const struct node *tree = tree_parse(code.text, walker->depth, walker->script);
	if (walker->script->doubt)
		walk_doubt(walker, walker->script->doubt);
	walk_node(walker, tree);
}

static void walk_pipeline(struct walker *walker, const struct node *node)
{
	const struct node *stage = node->children;
	struct part **first = walker->link;

	for (; stage->next; stage = stage->next) {
		struct word output = walk_capture(walker, stage);

		walker->now.input = output;
		walker->now.fed = true;
	}
	/* zsh runs the last stage in the shell itself; bash does not. */
	struct binding *top = walker->top;
	walk_node(walker, stage);
	scope_doubt(walker, top, false);
	walk_overlap(walker, *first, walker->script->count, false);
}

/* Walks commands joined by && and ||, and returns what follows them. */
static const struct node *walk_chain(struct walker *walker, const struct node *item)
{
	struct binding *start = walker->top, *after_first = NULL;
	bool conditional = walker->now.conditional;
	struct part **first = walker->link;

	for (bool skippable = false;; item = item->next) {
		struct binding *before = walker->top;

		walk_node(walker, item);
		after_first = after_first ? after_first : walker->top;
		if (skippable || item->negated)
			scope_doubt(walker, before, false);
		/* Only after && is it certain that all before ran, and that a cd succeeded. */
		if (item->joint != JOINT_AND || !item->next) {
			scope_doubt(walker, start, true);
			scope_doubt(walker, after_first, false);
		}
		skippable = item->joint == JOINT_OR;
		walker->now.conditional |= skippable || item->negated;
		if (!item->next || (item->joint != JOINT_AND && !skippable))
			break;
	}
	walker->now.conditional = conditional;
	if (item->joint == JOINT_BACKGROUND) {
		walker->top = start;
		walk_overlap(walker, *first, SIZE_MAX, false);
	}
	return item->next;
}

/* Walks something that may not run, or may stop half way. */
static void walk_maybe(struct walker *walker, const struct node *node)
{
	struct binding *top = walker->top;

	walker->now.conditional = true; /* until walk_node() leaves the compound command */
	walk_node(walker, node);
	scope_doubt(walker, top, false);
}

static void walk_branch(struct walker *walker, const struct node *node)
{
	for (const struct shell_token *token = node->words; token; token = token->next)
		expand_one(walker, token);
	for (const struct node *child = node->children; child; child = child->next)
		walk_maybe(walker, child);
}

/* A loop is walked twice: in the second round, what the first changed is unsure. */
static void walk_loop(struct walker *walker, const struct node *node)
{
	const struct binding *top = walker->top;
	struct part **first = walker->link;

	walk_branch(walker, node);
	if (walker->top != top)
		walk_branch(walker, node);
	walk_overlap(walker, *first, walker->script->count, true);
}

static void walk_for(struct walker *walker, const struct node *node)
{
	const struct binding *top = walker->top;
	struct words values = { 0 };
	bool open_ended = false, unrolled = true;
	struct part *part = command_add_part(walker, (struct words){ 0 });

	expand_add(walker, &part->assignments,
		   (struct word){ arena_take(walker->arena, mem_printf("%s=", node->name)), 0 });
	part->transparent = true;
	for (const struct shell_token *token = node->words; token; token = token->next)
		expand_words(walker, token, &values);
	struct part **first = walker->link;
	for (size_t i = 0; i < values.count && i < WALK_MAX_UNROLLED; i++) {
		scope_set(walker, node->name, values.items[i]);
		open_ended |= values.items[i].flags & (WORD_UNKNOWN | WORD_GLOB);
		unrolled &= !open_ended;
		walk_maybe(walker, node->children);
		open_ended &= walker->top->name != node->name;
	}
	if (open_ended || values.count > WALK_MAX_UNROLLED) {
		scope_set(walker, node->name, (struct word){ "...", WORD_UNKNOWN });
		walk_maybe(walker, node->children);
	}
	if (!unrolled || values.count > WALK_MAX_UNROLLED)
		walk_overlap(walker, *first, walker->script->count, true);
	scope_doubt(walker, top, false);
}

static void define_function(struct walker *walker, const struct node *node)
{
	struct binding *function =
		scope_bind(walker, BINDING_FUNCTION, node->name, (struct words){ 0 });

	function->body = node->children;
	walker->functions = arena_grow(walker->arena, walker->functions, walker->function_count,
				       sizeof(function));
	walker->functions[walker->function_count++] = function;
	walk_doubt(walker, "it defines a function");
}

void walk_node(struct walker *walker, const struct node *node)
{
	struct walk_context outer = walker->now;
	const struct binding *top = walker->top;

	if (!walk_enter(walker))
		return;
	if (node->redirections && node->kind != NODE_SIMPLE && node->kind != NODE_TEST)
		command_redirect(walker, node);
	switch (node->kind) {
	case NODE_SIMPLE:
	case NODE_TEST:
		command_walk(walker, node);
		break;
	case NODE_PIPELINE:
		walk_pipeline(walker, node);
		break;
	case NODE_LIST:
		for (const struct node *item = node->children; item;)
			item = walk_chain(walker, item);
		break;
	case NODE_SUBSHELL:
		walk_subshell(walker, node->children);
		break;
	case NODE_BRANCH:
		walk_branch(walker, node);
		break;
	case NODE_LOOP:
		walk_loop(walker, node);
		break;
	case NODE_FOR:
		walk_for(walker, node);
		break;
	case NODE_FUNCTION:
		define_function(walker, node);
		break;
	}
	/* If a redirection fails, the command does not run. */
	if (node->redirections)
		scope_doubt(walker, top, false);
	walker->now = outer;
	walker->depth++;
}

static void walk_argv(struct walker *walker, const json_t *argv)
{
	struct words words = { 0 };
	size_t bytes = 0;

	for (size_t i = 0; i < json_array_size(argv); i++) {
		const json_t *item = json_array_get(argv, i);

		bytes += json_string_length(item);
		expand_add(walker, &words, (struct word){ json_string_value(item), 0 });
	}
	if (bytes > SCRIPT_MAX_BYTES)
		walker->script->error = SCRIPT_TOO_LARGE;
	command_run_words(walker, words);
}

static void release_sink(void *sink)
{
	buf_release(&((struct sink *)sink)->text);
}

void script_init_action(struct script *script, const struct action *action,
			const struct strlist *wrappers)
{
	struct walker walker = { .script = script,
				 .arena = &script->arena,
				 .wrappers = wrappers,
				 .link = &script->parts,
				 .depth = SCRIPT_MAX_DEPTH };

	*script = (struct script){ 0 };
	scope_change_folder(&walker, action->cwd ? &(struct word){ action->cwd, 0 } : NULL);
	if (action->argv)
		walk_argv(&walker, action->argv);
	else if (action->shell && strlen(action->shell) > SCRIPT_MAX_BYTES)
		script->error = SCRIPT_TOO_LARGE;
	else if (action->shell)
		walk_code(&walker, (struct word){ action->shell, 0 });
	command_walk_dormant(&walker);
	map_release(&walker.files, release_sink);
	buf_release(&walker.spare);
}

void script_init(struct script *script, const char *text, const char *cwd,
		 const struct strlist *wrappers)
{
	script_init_action(script, &(struct action){ .shell = text, .cwd = cwd }, wrappers);
}

bool script_is_for_shell(const char *text)
{
	size_t len = strcspn(text, "\r\n");

	return !text_starts(text, "#!") || memmem(text, len, "sh ", 3) ||
	       text_starts(text + len - 2, "sh");
}

void script_release(struct script *script)
{
	arena_release(&script->arena);
	*script = (struct script){ 0 };
}
