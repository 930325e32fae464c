#include "policy/known/subcommands.h"

/* Each list has a space between its words. */
struct manager {
	const char *programs;
	const char *switches;
	const char *valued;   /* options that take the next word */
	const char *aliases;  /* ALIAS=NAME */
	const char *commands; /* all of them, if any unambiguous start of one or of an alias does */
};

// clang-format off
static const struct manager managers[] = {
	{ "npm",
	  .switches = "-d -dd -ddd -f -g -q -s -ws -y --dry-run --force --global --if-present "
	  "--ignore-scripts --include-workspace-root --json --offline --prefer-offline --provenance "
	  "--quiet --silent --verbose --workspaces --yes --no-*",
	  .valued = "-C -w --access --cache --loglevel --otp --prefix --registry --scope --tag "
	  "--userconfig --workspace",
	  .aliases = "add=install add-user=adduser author=owner c=config cit=install-ci-test "
	  "clean-install=ci clean-install-test=install-ci-test create=init ddp=dedupe "
	  "dist-tags=dist-tag find=search hlep=help home=docs i=install ic=ci in=install info=view "
	  "innit=init ins=install inst=install insta=install instal=install install-clean=ci "
	  "isnt=install isnta=install isntal=install isntall=install isntall-clean=ci issues=bugs "
	  "it=install-test la=ll list=ls ln=link ogr=org r=uninstall rb=rebuild remove=uninstall "
	  "rm=uninstall rum=run run-script=run s=search se=search show=view sit=install-ci-test "
	  "t=test tst=test u=update udpate=update un=uninstall unlink=uninstall up=update "
	  "upgrade=update urn=run v=view verison=version why=explain x=exec",
	  .commands = "access adduser approve-scripts audit bugs cache ci completion config dedupe "
	  "deny-scripts deprecate diff dist-tag docs doctor edit exec explain explore find-dupes "
	  "fund get help help-search hook init install install-ci-test install-scripts install-test "
	  "link ll login logout ls org outdated owner pack ping pkg prefix profile prune publish "
	  "query rebuild repo restart root run sbom search set shrinkwrap stage star stars start "
	  "stop team test token trust undeprecate uninstall unpublish unstar update version view "
	  "whoami" },
	{ "pnpm",
	  .switches = "-g -r -s -w --dry-run --force --global --if-present --offline --parallel "
	  "--recursive --silent --stream --workspace-root --no-* recursive",
	  .valued = "-C -F --dir --filter --filter-prod --loglevel --registry --reporter",
	  .aliases = "i=install rm=remove un=remove uninstall=remove up=update upgrade=update" },
	{ "yarn",
	  .switches = "-s --json --non-interactive --offline --silent --verbose --no-*",
	  .valued = "--cwd --registry workspace" },
	{ "cargo",
	  .switches = "+* -q -v -vv --frozen --locked --offline --quiet --verbose",
	  .valued = "-C -Z --color --config",
	  .aliases = "b=build c=check d=doc r=run rm=remove t=test" },
	{ "pip pip3 pip3.8 pip3.9 pip3.10 pip3.11 pip3.12 pip3.13 pip3.14 pip3.15 pip3.16",
	  .switches = "-q -qq -v -vv -vvv --disable-pip-version-check --isolated --quiet "
	  "--require-virtualenv --verbose --no-*",
	  .valued = "--cache-dir --cert --log --proxy --python --retries --timeout" },
};
// clang-format on

static const struct manager *find_manager(const char *program)
{
	for (size_t i = 0; i < COUNT_OF(managers); i++)
		if (text_list_has(managers[i].programs, program))
			return &managers[i];
	return NULL;
}

/* The item after this one in a list, or NULL. */
static const char *next_item(const char *item)
{
	item = strchr(item, ' ');
	return item ? item + 1 : NULL;
}

/* Fills name from the first item that the word spells, or else with whole false, starts. */
static bool look_up(const char *list, const char *word, bool whole, char name[SUBCOMMAND_NAME_SIZE])
{
	for (const char *item = list; item; item = next_item(item)) {
		const size_t len = strcspn(item, "= ");
		const char *full = item[len] == '=' ? item + len + 1 : item;

		if (!text_starts(item, word) || strlen(word) > len || (whole && strlen(word) < len))
			continue;
		snprintf(name, SUBCOMMAND_NAME_SIZE, "%.*s", (int)strcspn(full, " "), full);
		return true;
	}
	return false;
}

/* The program itself refuses a start that is ambiguous, so any of its readings will do. */
static void name_in_full(const struct manager *manager, const char *word,
			 char name[SUBCOMMAND_NAME_SIZE])
{
	if (look_up(manager->commands, word, true, name) ||
	    look_up(manager->aliases, word, true, name))
		return;
	if (!manager->commands || !(look_up(manager->commands, word, false, name) ||
				    look_up(manager->aliases, word, false, name)))
		text_copy(name, SUBCOMMAND_NAME_SIZE, word);
}

size_t subcommands_find(const char *program, const struct words *words,
			char name[SUBCOMMAND_NAME_SIZE])
{
	const struct manager *manager = words->count > 1 ? find_manager(program) : NULL;

	for (size_t at = 1; manager && at < words->count && !words->items[at].flags; at++) {
		const char *word = words->items[at].text;

		if (text_list_has(manager->valued, word)) {
			at++;
		} else if (!text_list_matches(manager->switches, word) &&
			   !(word[0] == '-' && strchr(word, '='))) {
			if (!*word || *word == '-' || strlen(word) >= SUBCOMMAND_NAME_SIZE)
				return 0;
			name_in_full(manager, word, name);
			return at;
		}
	}
	return 0;
}

void subcommands_add_programs(const char *program, struct strlist *names)
{
	const struct manager *manager = find_manager(path_name(program));

	strlist_add(names, program);
	for (const char *item = manager ? manager->programs : NULL; item; item = next_item(item))
		if (strcspn(item, " ") != strlen(path_name(program)) ||
		    !text_starts(item, path_name(program)))
			strlist_take(names, mem_printf("%.*s", (int)strcspn(item, " "), item));
}

static void add_starts(const struct manager *manager, const char *list, const char *name,
		       struct strlist *spellings)
{
	char word[SUBCOMMAND_NAME_SIZE], full[SUBCOMMAND_NAME_SIZE];

	for (const char *item = list; item; item = next_item(item)) {
		if (!look_up(item, "", false, full) || !text_is(full, name))
			continue;
		for (int len = (int)strcspn(item, "= "); len > 0; len--) {
			snprintf(word, sizeof(word), "%.*s", len, item);
			name_in_full(manager, word, full);
			if (text_is(full, name))
				strlist_add(spellings, word);
		}
	}
}

void subcommands_add_spellings(const char *program, const char *name, struct strlist *spellings)
{
	const struct manager *manager = find_manager(program);

	strlist_add(spellings, name);
	if (!manager)
		return;
	add_starts(manager, manager->commands, name, spellings);
	add_starts(manager, manager->aliases, name, spellings);
}
