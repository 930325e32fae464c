#include "reviewer/cli/audit_proposal.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/domain.h"
#include "policy/mask.h"
#include "policy/shell/flags.h"
#include "policy/shell/part.h"

#include <ctype.h>

enum { MAX_WORDS = 8, WORD_MAX_BYTES = 200 };

/* Interpreters, script runners and build tools: whatever follows, they run someone's code. */
static const char runners[] = PART_SHELLS
	" csh tcsh nu pwsh powershell busybox python pypy ipython jupyter node nodejs deno bun tsx"
	" ts-node ruby irb perl php lua luajit tclsh expect R Rscript julia java jshell groovy "
	"kotlin"
	" scala clojure elixir iex erl runghc osascript awk gawk mawk sed vi vim nvim emacs gdb "
	"sqlite"
	" psql mysql make gmake just task rake invoke ninja cmake ctest meson bazel gradle mvn ant "
	"sbt"
	" mix lein cabal stack dotnet swift zig npx pnpx bunx uvx pipx yarn pnpm tox nox pytest "
	"jest"
	" vitest turbo nx lerna grunt gulp bundle composer poetry pdm hatch pipenv mise direnv nix"
	" nix-shell pre-commit ansible ansible-playbook sudo doas su env xargs parallel watch ssh "
	"tmux"
	" screen at crontab systemd-run eval exec source approvd";
/* Their first word is an operand, and a prefix would leave the other operands free. */
static const char utilities[] = "cat head tail less tee cp mv rm ln mkdir rmdir touch chmod chown "
				"dd ls find grep rg diff patch"
				" tar zip unzip rsync scp curl wget nc socat kill pkill killall "
				"echo printf cd install mount"
				" sort cut wc jq yq open xdg-open gcc cc clang";
/* Subcommands that run a project's scripts or a given command, or make a later call do so. */
static const char running_verbs[] =
	"run run-script exec x dlx eval shell sh script task start restart stop test t build check"
	" clippy bench doc generate install i ci update upgrade sync rebuild pack publish init "
	"create"
	" dev serve debug attach apply plan compose container tool config alias api extension "
	"plugin"
	" submodule rebase bisect difftool mergetool hook";
/* A subcommand of these is a noun and a verb. */
static const char two_word_programs[] = "gh glab aws az gcloud";

static void add_host_rule(struct strlist *lines, const char *name, enum decision decision)
{
	char host[DOMAIN_SIZE];

	/* A rule opens every port, which is too much for an address or a local name. */
	if (domain_normalize(name, host, &(struct error){ 0 }) < 0 ||
	    (decision == DECISION_ALLOW && (!strchr(host, '.') || strchr(host, ':') ||
					    isdigit((unsigned char)host[strlen(host) - 1]))))
		return;
	strlist_take(lines,
		     mem_printf("network_rule(host=\"%s\", protocol=\"https\", decision=\"%s\")",
				host, rules_decision_name(decision)));
}

static bool is_plain(const struct word *word)
{
	size_t len = 0;

	while (word->text[len] >= ' ' && word->text[len] <= '~' && !strchr("\"\\", word->text[len]))
		len++;
	return !word->flags && len && len <= WORD_MAX_BYTES && !word->text[len] &&
	       !strstr(word->text, MASK_TEXT);
}

static void add_prefix_rule(struct strlist *lines, const struct part *part, size_t length,
			    enum decision decision)
{
	struct buf line = BUF_INIT;
	bool plain = length > 0 && length <= MAX_WORDS;

	for (size_t i = 0; plain && i < length; i++) {
		plain = is_plain(&part->words.items[i]);
		buf_printf(&line, "%s\"%s\"", i ? ", " : "prefix_rule(pattern=[",
			   part_word(part, i));
	}
	buf_printf(&line, "], decision=\"%s\")", rules_decision_name(decision));
	if (plain)
		strlist_add(lines, line.data);
	buf_release(&line);
}

/* python3.12 is python. */
static bool is_listed(const char *list, const char *program)
{
	size_t len = strlen(program);
	char *stem;
	bool listed;

	while (len > 0 && strchr("0123456789.-", program[len - 1]))
		len--;
	stem = mem_strndup(program, len);
	listed = flags_list_has(list, stem);
	free(stem);
	return listed;
}

/* How many words name the program and its subcommand; 0 if it has none. */
static size_t subcommand_length(const struct part *part)
{
	size_t length = flags_list_has(two_word_programs, part_program(part)) ? 3 : 2;

	if (part->words.count < length || is_listed(utilities, part_program(part)))
		return 0;
	for (size_t i = 1; i < length; i++) {
		const char *word = part_word(part, i);

		if (!islower((unsigned char)*word) ||
		    word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789-")])
			return 0;
	}
	return length;
}

static bool runs_code(const struct part *part, size_t length)
{
	for (size_t i = 1; i < length; i++)
		if (flags_list_has(running_verbs, part_word(part, i)))
			return true;
	return is_listed(runners, part_program(part)) || strpbrk(part_word(part, 0), "/.") ||
	       part->file || (part->next && part->next->wrapper == part);
}

/* The parts that the user would recognise, and that the rules leave to a reviewer. */
static bool is_unsettled(const struct hearing *hearing, const struct part *part)
{
	return part->words.count && !part->transparent && !part->dormant &&
	       (!part->wrapper || part->wrapper->transparent) &&
	       hearing->assessment.findings[part->index].standing >= STANDING_OPEN;
}

void proposal_add_allows(const struct hearing *hearing, struct strlist *lines)
{
	const struct record *record = hearing->record;

	if (record->action.host) {
		add_host_rule(lines, record->action.host, DECISION_ALLOW);
		return;
	}
	if (json_array_size(json_object_get(record->evidence, "scripts")))
		return;
	for (const struct part *part = hearing->script.parts; part; part = part->next) {
		size_t length = is_unsettled(hearing, part) ? subcommand_length(part) : 0;

		if (length && !runs_code(part, length))
			add_prefix_rule(lines, part, length, DECISION_ALLOW);
	}
}

void proposal_add_forbids(const struct hearing *hearing, struct strlist *lines)
{
	const struct action *action = &hearing->record->action;
	const struct part *cause = NULL;
	size_t causes = 0, length;

	if (action->host)
		add_host_rule(lines, action->host, DECISION_FORBIDDEN);
	for (const struct part *part = hearing->script.parts; part; part = part->next) {
		if (is_unsettled(hearing, part)) {
			cause = part;
			causes++;
		}
	}
	if (action->kind != ACTION_COMMAND || causes != 1)
		return;
	/* `npm run` or a bare `python` says nothing of what was denied; the whole command does. */
	length = subcommand_length(cause);
	if (!length || runs_code(cause, length))
		length = cause->words.count;
	if (length > 1 || !is_listed(runners, part_program(cause)))
		add_prefix_rule(lines, cause, length, DECISION_FORBIDDEN);
}
