#include "policy/rules/reuse.h"

#include "policy/base/text.h"
#include "policy/rules/hearing.h"
#include "policy/rules/language.h"
#include "policy/shell/flags.h"
#include "policy/shell/part.h"

enum { REUSE_MAX_PARTS = 64 };

enum freedom {
	FREE_PATHS,   /* operands that are ordinary files or folders in the workspace */
	FREE_NUMBERS, /* of a pull request, an issue or a run */
};

#define GH_OUTPUT                                                                                 \
	"-R> --repo> --json= --jq! -q! --limit= -L= --state= -s= --comments --watch --interval= " \
	"--log "                                                                                  \
	"--log-failed --name-only"

/*
 * The subcommands whose arguments may vary. An option that is listed is left out of the key, with
 * its value, unless its kind is "^" or ">"; every other option, and all that follows it, stays in.
 */
static const struct subcommand {
	const char *name;
	enum freedom operands;
	const char *options;
} subcommands[] = {
	{ "git add", FREE_PATHS, "-v --verbose -N --intent-to-add" },
	{ "git restore --staged", FREE_PATHS, "" },
	{ "git commit", FREE_PATHS, "-m= --message= -qv --quiet -as^ --all^ --signoff^" },
	{ "gofmt -w", FREE_PATHS, "" },
	{ "gh pr view", FREE_NUMBERS, GH_OUTPUT },
	{ "gh pr list", FREE_NUMBERS, GH_OUTPUT },
	{ "gh pr diff", FREE_NUMBERS, GH_OUTPUT },
	{ "gh pr checks", FREE_NUMBERS, GH_OUTPUT },
	{ "gh issue view", FREE_NUMBERS, GH_OUTPUT },
	{ "gh issue list", FREE_NUMBERS, GH_OUTPUT },
	{ "gh run view", FREE_NUMBERS, GH_OUTPUT },
	{ "gh run list", FREE_NUMBERS, GH_OUTPUT },
};

/* A pattern, or the whole workspace, could take in a secret that a list of files did not. */
static bool is_free_operand(struct hearing *hearing, const struct part *part, enum freedom freedom,
			    const struct word *word)
{
	if (word->flags || strchr("-@:+", *word->text))
		return false;
	if (freedom == FREE_NUMBERS)
		return !word->text[strspn(word->text, "0123456789")];
	return !strpbrk(word->text, "*?[\\") &&
	       workspace_allows(&hearing->workspace, part, word, USE_SEARCH);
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
static size_t skip_free_words(struct hearing *hearing, const struct part *part,
			      const struct subcommand *subcommand, size_t at, struct hash *hash)
{
	struct flags flags = { .words = &part->words, .list = subcommand->options, .at = at };

	for (;; at = flags.cluster ? at : flags.at) {
		enum flag_found found = flags_next(&flags);

		if (flags.kind == '^' || flags.kind == '>') {
			hash_add_field(hash, flags.entry);
			hash_add_field(hash, flags.value.text);
		}
		if (found == FLAG_END || found == FLAG_UNLISTED || flags.value.flags ||
		    (flags.kind == '!' && !language_jq_is_safe(flags.value.text)) ||
		    (found == FLAG_OPERAND &&
		     !is_free_operand(hearing, part, subcommand->operands, &flags.value)))
			return at;
	}
}

/* The part's row, or NULL. Sets *named to the count of words that name it. */
static const struct subcommand *find_subcommand(const struct part *part, size_t *named)
{
	for (const struct subcommand *row = subcommands; row < subcommands + COUNT_OF(subcommands);
	     row++)
		if ((*named = part_match_name(part, row->name)))
			return row;
	return NULL;
}

static void add_command(struct hearing *hearing, const struct part *part, struct hash *hash)
{
	size_t kept = 0;
	const struct subcommand *subcommand = find_subcommand(part, &kept);

	if (subcommand) {
		add_words(hash, &part->words, 0, kept);
		kept = skip_free_words(hearing, part, subcommand, kept, hash);
	}
	/* After "--" the same words are no options. */
	for (size_t i = 0; i < kept && kept < part->words.count; i++)
		if (text_is(part_word(part, i), "--"))
			hash_add_field(hash, "--");
	add_words(hash, &part->words, kept, part->words.count);
}

static void add_surroundings(struct hash *hash, const struct part *part)
{
	hash_add_field(hash, part->cwd);
	add_words(hash, &part->assignments, 0, part->assignments.count);
	for (const struct redirect *each = part->redirects; each; each = each->next) {
		hash_add_field(hash, each->writes ? ">" : "<");
		add_word(hash, &each->path);
	}
}

/* Uncommitted work changes with every edit, and bears only on commands that get no key. */
static void add_evidence(struct hash *hash, const json_t *evidence)
{
	json_t *lasting = evidence ? json_deep_copy(evidence) : json_object();
	struct buf text = BUF_INIT;

	json_object_del(json_object_get(lasting, "git"), "uncommitted");
	doc_dump_sorted(&text, lasting);
	hash_add_field(hash, buf_text(&text));
	buf_release(&text);
	json_decref(lasting);
}

/* How many of a wrapper's first words say something that the part within it does not. */
static size_t count_own_words(const struct part *outer, const struct part *inner)
{
	if (outer->transparent)
		return outer->inner_at ? outer->inner_at : 1;
	if (inner->words.count < outer->words.count &&
	    inner->words.items == outer->words.items + (outer->words.count - inner->words.count))
		return outer->words.count - inner->words.count;
	return outer->words.count;
}

static void add_part(struct hearing *hearing, const struct part *part, struct hash *hash)
{
	for (const struct part *inner = part; inner->wrapper; inner = inner->wrapper) {
		add_surroundings(hash, inner->wrapper);
		add_words(hash, &inner->wrapper->words, 0, count_own_words(inner->wrapper, inner));
	}
	add_surroundings(hash, part);
	add_command(hearing, part, hash);
}

/* Even a routine read needs one behind sudo or an assignment. A wrapper is keyed with what it runs.
 */
static bool needs_key(const struct hearing *hearing, const struct part *part)
{
	for (; part; part = part->wrapper) {
		const struct finding *finding = &hearing->assessment.findings[part->index];

		if (finding->coverage == COVERAGE_NONE || finding->has_effects)
			return true;
	}
	return false;
}

/* Whether the part means the same wherever it stands in a list. */
static bool stands_alone(const struct part *part)
{
	if (part->cwd_unsure || !part->cwd || part->conditional)
		return false;
	/* Such a wrapper has words of its own after those of what it runs. */
	if (part->wrapper && text_list_has("find fd fdfind", part_program(part->wrapper)))
		return false;
	for (size_t i = 0; i < part->words.count; i++)
		if (part->words.items[i].flags & WORD_UNKNOWN)
			return false;
	for (size_t i = 0; i < part->assignments.count; i++)
		if (part->assignments.items[i].flags & WORD_UNKNOWN)
			return false;
	for (const struct redirect *each = part->redirects; each; each = each->next)
		if (each->path.flags & WORD_UNKNOWN)
			return false;
	/* What it is fed, and what a bare assignment or redirection applies to, is not in its
	 * words. */
	return !part->fed && part->words.count && !text_list_has("export exec", part_program(part));
}

static bool takes_part(const struct hearing *hearing)
{
	const struct script *script = &hearing->script;
	bool writes = false, guarded = false;

	if (script->count > REUSE_MAX_PARTS || script->error || script->doubt ||
	    hearing->irregular || hearing->distrusted ||
	    hearing->assessment.coverage != COVERAGE_NONE || hearing->record->restriction.present)
		return false;
	for (const struct part *part = script->parts; part; part = part->next) {
		if (!part->words.count && part->assignments.count)
			return false;
		/* A part that writes a file can change what a later one runs. */
		if (needs_key(hearing, part) && (writes || guarded || !stands_alone(part)))
			return false;
		/* After one of these, a reviewer may have seen that the rest never runs. */
		guarded |= text_list_has("false exit exec test [ [[", part_program(part));
		for (const struct redirect *each = part->redirects; each; each = each->next)
			writes |= each->writes && !text_is(each->path.text, "/dev/null") &&
				  !part->transparent;
	}
	return true;
}

/* What becomes of the output can be why it was allowed: `env | wc -l` shows no secret. */
static void add_readers(struct hearing *hearing, const struct part *part, struct hash *hash)
{
	for (const struct part *other = hearing->script.parts; part->diverted && other;
	     other = other->next)
		add_part(hearing, other, hash);
}

/*
 * A listed subcommand leaves later parts what they were. Any other command may change what they
 * mean, as `git checkout main` does to `git push`, and so is in their keys.
 */
static void add_keys(struct hearing *hearing, struct hash before, struct strlist *keys)
{
	for (const struct part *part = hearing->script.parts; part; part = part->next) {
		enum coverage coverage = hearing->assessment.findings[part->index].coverage;
		bool keyed = needs_key(hearing, part);
		struct hash hash = before;
		char key[HASH_HEX_SIZE];
		size_t named;

		if ((part->next && part->next->wrapper == part) ||
		    (!keyed && coverage != COVERAGE_ALLOWED))
			continue;
		add_part(hearing, part, &hash);
		if (!find_subcommand(part, &named)) {
			before = hash;
			add_readers(hearing, part, &hash);
		}
		hash_finish(&hash, key);
		if (keyed)
			strlist_add(keys, key);
	}
}

void reuse_keys(const struct policy *policy, const struct record *record, struct strlist *keys)
{
	struct hearing hearing;
	struct hash start;

	if (record->action.kind != ACTION_COMMAND)
		return;
	hearing_init(&hearing, policy, record);
	if (takes_part(&hearing)) {
		hash_init(&start);
		hash_add_field(&start, record->confined ? "confined"
							: record_category_name(record->category));
		add_evidence(&start, record->evidence);
		add_keys(&hearing, start, keys);
	}
	hearing_release(&hearing);
}
