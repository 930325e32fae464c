#include "policy/rules/judge.h"

#include "policy/rules/file_use.h"
#include "policy/rules/readonly_commands.h"

enum { REUSE_MAX_PARTS = 64, REUSE_MAX_SENDS = 64 };

/* Inside the sandbox, these ask only for their registry and their caches. */
#define PACKAGE_MANAGERS "npm pnpm yarn bun pip pip3 uv poetry cargo go bundle"
#define DOWNLOADS "install i ci add sync fetch get mod"

/* No method but the one that its data implies, since another may delete. */
static bool is_plain_request(const struct part *part)
{
	static const char *const options[OPT_KINDS] = {
		[OPT_SWITCH] = "-fiILsSv --fail --head --location --silent --show-error",
		[OPT_VALUE] = "-Hmo --header --max-time --output --noproxy",
		[OPT_DATA] = "-dF --data --data-binary --data-urlencode --form --json",
		[OPT_FILE] = "-T --upload-file",
		[OPT_EFFECT_VALUE] = "-X --request",
	};
	struct flags flags = { .words = &part->words, .options = options, .at = 1 };

	for (enum flag_found found; (found = flags_next(&flags)) != FLAG_END;)
		if (found == FLAG_UNLISTED ||
		    (flags.kind == OPT_EFFECT_VALUE &&
		     !text_list_has("GET POST", flags.value.text)) ||
		    (found == FLAG_OPERAND && !text_starts(flags.value.text, "http")))
			return false;
	return true;
}

/* Whether the evidence, which is in every key, has the hash of the file that a word names. */
static bool is_hashed(const struct record *record, const struct part *part, const struct word *word)
{
	char *path = word->flags || part->cwd_unsure ? NULL : part_path(part, word);
	size_t count = json_array_size(record->facts.sends);
	bool found = false, known = true;

	for (size_t i = 0; i < count && count <= REUSE_MAX_SENDS; i++) {
		const json_t *item = json_array_get(record->facts.sends, i);

		if (!text_is(jsonx_get_text(item, "path"), path))
			continue;
		found = true;
		known &= jsonx_get_text(item, "sha256") && !json_object_get(item, "unknown");
	}
	free(path);
	return found && known;
}

/* Whether the part takes content somewhere, and the key covers all of that content. */
static bool sends_only_hashed(const struct record *record, const struct part *part)
{
	const char *program = part_program(part);
	bool prints = text_list_has("cat head tail base64", program);
	struct file_use use;

	if (text_is(program, "curl") ? !is_plain_request(part) : !prints && !text_is(program, "cp"))
		return false;
	file_use_init(&use, part);
	const struct words *files = prints ? &use.printed : &use.sent;
	bool takes_input =
		use.sends_input || (prints && (!files->count || part_has_argument(part, "-")));
	bool covered = use.reach == REACH_NAMED && (part->fed || !takes_input);
	for (size_t i = 0; i < files->count && covered; i++)
		covered = is_hashed(record, part, &files->items[i]);
	file_use_release(&use);
	return covered;
}

/*
 * What has the same effect each time. It is an allow-list, because a command's text does not show
 * which of its words are files. These send no file's content anywhere, and copy none out of its
 * repository.
 */
static bool is_listed(const struct record *record, const struct part *part)
{
	const char *program = part_program(part);

	if (text_list_has(PACKAGE_MANAGERS, program))
		return record->action.kind != ACTION_COMMAND &&
		       text_list_has(DOWNLOADS, part_word(part, 1)) &&
		       !part_has_argument(part, "*.*") &&
		       !part_has_option(part, 'r', "requirement");
	/* These read a message from a file, or replace a commit or a branch. */
	if (text_is(program, "git") &&
	    (part_has_option(part, 'F', "file") || part_has_option(part, 0, "amend") ||
	     part_has_option(part, 'C', "force-create")))
		return false;
	if (part_is_among(part, "git", "fetch pull", NULL))
		return !part_has_argument(part, "+*") && !part_has_option(part, 'f', "force");
	return part_is_among(part, "git", "add commit ls-remote restore switch", NULL) ||
	       part_is_among(part, "gh", "pr issue run repo release workflow",
			     "view list diff checks status watch") ||
	       part_is_among(part, "gofmt", "-w", NULL) ||
	       text_list_has("echo printf mkdir touch", program);
}

static bool part_repeats(struct judge *judge, const struct part *part, bool may_read)
{
	if (part_has_unknown_word(part) ||
	    destructive_match(judge->policy->destructive, part, part->words.count) ||
	    workspace_code_in_options(part) ||
	    workspace_code_in_assignments(&judge->workspace, part))
		return false;
	for (const struct redirect *each = part->redirects; each; each = each->next)
		if (!each->writes && !text_is(each->path.text, "/dev/null") &&
		    !is_hashed(judge->record, part, &each->path))
			return false;
	if (!part->words.count)
		return true;
	if (part->file || !programs_is_system(part_word(part, 0)))
		return false;
	if (part->transparent || is_listed(judge->record, part) ||
	    sends_only_hashed(judge->record, part))
		return true;
	return may_read && !routine_why_not(&judge->workspace, part);
}

static bool command_repeats(struct judge *judge)
{
	const struct record *record = judge->record;

	if (judge->script.error || !record->facts.regular || !record->facts.no_workspace_code)
		return false;
	/* For a file record the hook runs inside the sandbox, and the allow opens no host. */
	if (judge->script.doubt ||
	    (record->action.kind != ACTION_FILE && (record->facts.scripts || !record->facts.known)))
		return false;
	bool may_read = !file_use_output_leaves(&judge->script);
	for (const struct part *part = judge->script.parts; part; part = part->next)
		if (!part_repeats(judge, part, may_read))
			return false;
	return true;
}

static bool kind_repeats(const struct action *action)
{
	if (action->kind == ACTION_FILE)
		return action->op == FILE_WRITE || action->op == FILE_CREATE ||
		       action->op == FILE_METADATA;
	if (action->kind == ACTION_TOOL)
		return text_list_has("WebFetch WebSearch webfetch websearch", action->name);
	if (action->kind == ACTION_NETWORK)
		return !action->push &&
		       (action->only_reads || (!action->method && !action->credential));
	return action->kind == ACTION_COMMAND || action->kind == ACTION_PERMISSIONS;
}

enum operand_kind {
	VARYING_PATHS,   /* operands that are ordinary files or folders in the workspace */
	VARYING_NUMBERS, /* of a pull request, an issue or a run */
};

/*
 * The subcommands whose arguments may vary. A listed option and its value are left out of the key,
 * unless it has an effect. Every other option, and all that follows it, stays in.
 */
// clang-format off
static const struct varying_command {
	const char *program, *subcommands, *verbs;
	enum operand_kind operands;
	const char *options[OPT_KINDS];
} varying[] = {
	{ "git", "add", .operands = VARYING_PATHS,
	  .options = { [OPT_SWITCH] = "-v --verbose -N --intent-to-add" } },
	{ "git", "restore", "--staged", .operands = VARYING_PATHS },
	{ "git", "commit", .operands = VARYING_PATHS,
	  .options = { [OPT_SWITCH] = "-qv --quiet", [OPT_EFFECT] = "-as --all --signoff",
	  [OPT_VALUE] = "-m --message" } },
	{ "gofmt", "-w", .operands = VARYING_PATHS },
	{ "gh", "pr issue run", "view list diff checks", .operands = VARYING_NUMBERS,
	  .options = { [OPT_SWITCH] = "--comments --watch --log --log-failed --name-only",
	  [OPT_VALUE] = "--json --limit -L --state -s --interval", [OPT_EFFECT_VALUE] = "-R --repo",
	  [OPT_PATTERN] = "--jq -q" } },
};
// clang-format on

/* A pattern, or the whole workspace, could take in a secret that a list of files did not. */
static bool operand_may_vary(struct judge *judge, const struct part *part,
			     enum operand_kind operand_kind, const struct word *word)
{
	if (word->flags || strchr("-@:+", *word->text))
		return false;
	if (operand_kind == VARYING_NUMBERS)
		return !word->text[strspn(word->text, "0123456789")];
	return !strpbrk(word->text, "*?[\\") &&
	       workspace_allows(&judge->workspace, part, word, USE_SEARCH);
}

static void add_word(struct hash *hash, const struct word *word)
{
	hash_add(hash, &word->flags, sizeof(word->flags));
	hash_add_field(hash, word->text);
}

static void add_words(struct hash *hash, const struct words *words, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++)
		add_word(hash, &words->items[i]);
	hash_add_field(hash, NULL);
}

/* Returns the index of the first word that stays in the key whatever it is. */
static size_t skip_varying_words(struct judge *judge, const struct part *part,
				 const struct varying_command *subcommand, size_t at,
				 struct hash *hash)
{
	struct flags flags = { .words = &part->words, .options = subcommand->options, .at = at };

	for (;; at = flags.cluster ? at : flags.at) {
		enum flag_found found = flags_next(&flags);

		if (flags.kind == OPT_EFFECT || flags.kind == OPT_EFFECT_VALUE) {
			hash_add_field(hash, flags.entry);
			hash_add_field(hash, flags.value.text);
		}
		if (found == FLAG_END || found == FLAG_UNLISTED || flags.value.flags ||
		    (flags.kind == OPT_PATTERN && !readonly_jq_is_safe(flags.value.text)) ||
		    (found == FLAG_OPERAND &&
		     !operand_may_vary(judge, part, subcommand->operands, &flags.value)))
			return at;
	}
}

static const struct varying_command *find_varying(const struct part *part)
{
	for (const struct varying_command *row = varying; row < varying + COUNT_OF(varying); row++)
		if (part_is_among(part, row->program, row->subcommands, row->verbs))
			return row;
	return NULL;
}

static void add_command(struct judge *judge, const struct part *part, struct hash *hash)
{
	const struct varying_command *subcommand = find_varying(part);
	size_t kept = 0;

	if (subcommand) {
		kept = subcommand->verbs ? 3 : 2;
		add_words(hash, &part->words, 0, kept);
		kept = skip_varying_words(judge, part, subcommand, kept, hash);
	}
	/* After "--" the same words are no options. */
	for (size_t i = 0; i < kept && kept < part->words.count; i++)
		if (text_is(part_word(part, i), "--"))
			hash_add_field(hash, "--");
	add_words(hash, &part->words, kept, part->words.count);
}

static void add_context(struct hash *hash, const struct part *part)
{
	hash_add_field(hash, part->cwd);
	add_words(hash, &part->assignments, 0, part->assignments.count);
	for (const struct redirect *each = part->redirects; each; each = each->next) {
		hash_add_field(hash, each->writes ? ">" : "<");
		add_word(hash, &each->path);
	}
}

/* Uncommitted work changes with every edit, and bears only on commands that get no key.
 * `undo` is said of the whole command, so it would tell the same part apart in two lists. */
static void add_evidence(struct hash *hash, const json_t *evidence)
{
	json_t *lasting = evidence ? json_deep_copy(evidence) : json_object();

	json_object_del(json_object_get(lasting, "git"), "uncommitted");
	json_object_del(lasting, "undo");
	jsonx_hash(hash, lasting);
	json_decref(lasting);
}

static void add_part(struct judge *judge, const struct part *part, struct hash *hash)
{
	for (const struct part *inner = part; inner->wrapper; inner = inner->wrapper) {
		add_context(hash, inner->wrapper);
		add_words(hash, &inner->wrapper->words, 0,
			  inner->wrapper->inner_at ? inner->wrapper->inner_at : 1);
	}
	add_context(hash, part);
	add_command(judge, part, hash);
}

/* A routine read needs a key too, if it or its wrapper has an assignment or a redirection. */
static bool needs_key(const struct judge *judge, const struct part *part)
{
	for (; part; part = part->wrapper) {
		const struct assessed_part *assessed = &judge->assessment.parts[part->index];

		if (assessed->coverage == COVERAGE_NONE || assessed->has_effects)
			return true;
	}
	return false;
}

/* Whether each part means the same wherever it stands in a list. */
static bool splits_into_parts(const struct judge *judge)
{
	bool guarded = false;

	if (judge->record->action.kind != ACTION_COMMAND || judge->script.count > REUSE_MAX_PARTS ||
	    !judge->trusted || judge->assessment.coverage != COVERAGE_NONE ||
	    judge->record->restriction.present)
		return false;
	for (const struct part *part = judge->script.parts; part; part = part->next) {
		/* A bare assignment applies to later parts, and is not in their words. */
		if ((!part->words.count && part->assignments.count) ||
		    text_is(part_program(part), "export"))
			return false;
		if (needs_key(judge, part) &&
		    (guarded || part->conditional || part->fed || part->cwd_unsure || !part->cwd ||
		     !part->words.count))
			return false;
		/* After one of these, a reviewer may have seen that the rest never runs. */
		guarded |= text_list_has("false exit exec test [ [[", part_program(part));
	}
	return true;
}

/*
 * A listed subcommand leaves later parts what they were. Any other command may change what they
 * mean, as `git switch main` does to `git pull`, and so is in their keys.
 */
static void add_keys(struct judge *judge, struct hash before, struct strlist *keys)
{
	for (const struct part *part = judge->script.parts; part; part = part->next) {
		enum coverage coverage = judge->assessment.parts[part->index].coverage;
		bool keyed = needs_key(judge, part);
		struct hash hash = before;
		char key[HASH_HEX_SIZE];

		if (part_wraps(part) || (!keyed && coverage != COVERAGE_ALLOWED))
			continue;
		add_part(judge, part, &hash);
		if (!find_varying(part)) {
			before = hash;
			/* What reads its output can be why it was allowed: `curl URL | wc`. */
			for (const struct part *other = judge->script.parts;
			     part->diverted && other; other = other->next)
				add_part(judge, other, &hash);
		}
		hash_finish(&hash, key);
		if (keyed)
			strlist_add(keys, key);
	}
}

bool reuse_keys(const struct policy *policy, const struct record *record, struct strlist *keys)
{
	struct judge judge;
	struct hash start;

	if (!kind_repeats(&record->action))
		return false;
	judge_init(&judge, policy, record);
	if (splits_into_parts(&judge)) {
		hash_init(&start);
		hash_add_field(&start, record->confined ? "confined"
							: record_category_names[record->category]);
		add_evidence(&start, record->evidence);
		add_keys(&judge, start, keys);
	}
	bool possible = command_repeats(&judge);
	judge_release(&judge);
	return possible;
}
