#include "policy/config/source.h"

#include "policy/base/doc.h"
#include "policy/base/mem.h"
#include "policy/base/path.h"

#include <unistd.h>

void config_source_release(struct config_source *source)
{
	struct strlist *lists[] = { &source->overrides,    &source->read,
				    &source->read_write,   &source->allow_hosts,
				    &source->allow_ports,  &source->publish,
				    &source->unix_sockets, &source->env };

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		strlist_release(lists[i]);
}

int config_source_check(const struct config_source *source, struct error *err)
{
	if (source->approve_for_me && (source->sandbox || source->approval || source->yolo))
		return error_set(err, "--approve-for-me cannot be used with -s, -a or --yolo");
	if (source->yolo && (source->sandbox || source->approval || source->profile))
		return error_set(err, "--yolo cannot be used with -s, -a or -P");
	if (source->sandbox && source->profile)
		return error_set(err, "-s cannot be used with -P: choose a mode or a profile");
	if (source->include_managed && !source->profile)
		return error_set(err, "--include-managed-config needs -P");
	return 0;
}

int config_source_each_flag(const struct config_source *source,
			    int (*visit)(void *arg, const char *flag, const char *setting),
			    void *arg)
{
	const struct {
		const char *flag, *key, *text;
	} rows[] = {
		{ "--db", "server.db", source->db },
		{ "--endpoint", "endpoint", source->endpoint },
		{ "--sandbox", "sandbox_mode", source->sandbox },
		{ "--ask-for-approval", "approval_policy", source->approval },
		{ "--yolo", "sandbox_mode", source->yolo ? "danger-full-access" : NULL },
		{ "--yolo", "approval_policy", source->yolo ? "never" : NULL },
		{ "--permission-profile", "default_permissions", source->profile },
		{ "--search", "web_search", source->search ? "live" : NULL },
	};
	int rc = source->approve_for_me ? visit(arg, "--approve-for-me", "approve_for_me=true") : 0;

	for (size_t i = 0; rc == 0 && i < COUNT_OF(rows); i++) {
		struct buf setting = BUF_INIT;
		json_t *text;

		if (!rows[i].text)
			continue;
		text = doc_text(rows[i].text);
		buf_printf(&setting, "%s=", rows[i].key);
		doc_dump(&setting, text);
		rc = visit(arg, rows[i].flag, setting.data);
		json_decref(text);
		buf_release(&setting);
	}
	return rc;
}

char *config_source_folder(const struct config_source *source)
{
	char *cwd = getcwd(NULL, 0);
	char *folder = path_resolve(cwd, source->folder ? source->folder : ".");

	free(cwd);
	return folder;
}

static int add_setting(void *args, const char *flag, const char *setting)
{
	(void)flag;
	strlist_add(args, "-c");
	strlist_add(args, setting);
	return 0;
}

void config_source_add_args(const struct config_source *source, struct strlist *args)
{
	strlist_add(args, "--relative-to");
	strlist_take(args, config_source_folder(source));
	if (source->file) {
		strlist_add(args, "--config");
		strlist_add(args, source->file);
	}
	for (size_t i = 0; i < source->overrides.count; i++)
		add_setting(args, NULL, source->overrides.items[i]);
	config_source_each_flag(source, add_setting, args);
}
