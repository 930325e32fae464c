#include "sandbox/supervisor/reviewer_env.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/config/model_choice.h"

#include <unistd.h>

/* Where programs, and the libraries and modules that they load, are looked for. */
static const struct search_path {
	const char *prefix;
	const char *fallback; /* for when nothing is left */
} search_paths[] = {
	{ "PATH=", "/usr/bin:/bin" }, { "LD_LIBRARY_PATH=", NULL }, { "PYTHONPATH=", NULL },
	{ "NODE_PATH=", NULL },       { "PERL5LIB=", NULL },        { "RUBYLIB=", NULL },
};

/* Links are resolved, since one may be repointed; what is missing is dropped, since it may be made.
 */
static void add_safe_places(struct buf *out, const char *list, const struct plan *plan)
{
	char *places = mem_strdup(list), *rest = places;

	for (const char *place; (place = strsep(&rest, ":"));) {
		char *real = place[0] == '/' ? realpath(place, NULL) : NULL;

		if (real && !strpbrk(real, ":;") &&
		    (!plan->confined || plan_access(plan, real) != PLAN_WRITE))
			buf_printf(out, "%s%s", out->len ? ":" : "", real);
		free(real);
	}
	free(places);
}

static void add_setting(struct strlist *settings, const char *setting, const struct plan *plan,
			struct hash *key)
{
	const struct search_path *path = search_paths;
	struct buf safe = BUF_INIT;

	while (!text_starts(setting, path->prefix)) {
		if (++path == search_paths + COUNT_OF(search_paths)) {
			strlist_add(settings, setting);
			return;
		}
	}
	add_safe_places(&safe, setting + strlen(path->prefix), plan);
	if (safe.len || path->fallback) {
		strlist_take(settings, mem_printf("%s%s", path->prefix,
						  safe.len ? safe.data : path->fallback));
		hash_add_field(key, settings->items[settings->count - 1]);
	}
	buf_release(&safe);
}

void reviewer_env_init(struct strlist *settings, const json_t *agent_api, const struct plan *plan,
		       struct hash *key)
{
	struct buf text = BUF_INIT;

	for (char **setting = environ; *setting; setting++)
		if (!text_starts(*setting, AGENT_API_VARIABLE "="))
			add_setting(settings, *setting, plan, key);
	if (!agent_api)
		return;
	doc_add_texts(settings, json_object_get(agent_api, "client_env"));
	buf_add_text(&text, AGENT_API_VARIABLE "=");
	doc_dump(&text, agent_api);
	hash_add_field(key, text.data);
	strlist_take(settings, buf_take(&text));
}
