#include "sandbox/inspector/evidence/secret_sources.h"

#include "policy/config/config.h"
#include "policy/known/secret_files.h"
#include "policy/mask/known_secrets.h"
#include "sandbox/inspector/evidence/disk.h"
#include "sandbox/plan/secret_list.h"

/* The first test is quick, and leaves the table few names to judge. */
static bool is_sought(const char *name)
{
	return (strstr(name, "env") || strstr(name, "secret") || strstr(name, "credential") ||
		text_is(name, ".dev.vars")) &&
	       secret_files_holds_secrets(name);
}

void secret_sources_find_files(struct strlist *paths, const struct plan *plan, bool deep)
{
	struct strlist folders = STRLIST_INIT;
	size_t entries = 0;

	strlist_add_all(&folders, plan->workspace.items);
	for (size_t i = 0; i < folders.count; i++) {
		DIR *folder = opendir(folders.items[i]);

		for (const struct dirent *entry; folder && entries++ < SECRET_SOURCES_MAX_ENTRIES &&
						 (entry = readdir(folder));) {
			const char *name = entry->d_name;
			const bool is_folder = entry->d_type == DT_DIR;

			if (is_folder
				    ? !deep || *name == '.' ||
					      folders.count >= SECRET_SOURCES_MAX_FOLDERS ||
					      text_list_has("node_modules target vendor venv", name)
				    : paths->count >= SECRET_SOURCES_MAX_FILES || !is_sought(name))
				continue;
			char *path = path_resolve(folders.items[i], name);
			if (plan_access(plan, path) != PLAN_CLOSED)
				strlist_add_once(is_folder ? &folders : paths, path);
			free(path);
		}
		if (folder)
			closedir(folder);
	}
	strlist_release(&folders);
}

void secret_sources_read_files(json_t *values, const struct strlist *paths,
			       const struct evidence_view *view)
{
	const struct strlist *logins = &view->plan->logins;

	for (size_t i = 0; i < logins->count; i++)
		if (i < view->plan->login_count)
			secret_list_add_login(values, logins->items[i]);
		else
			secret_list_add_file(values, logins->items[i]);
	for (size_t i = 0; i < paths->count; i++) {
		struct buf text = BUF_INIT;

		if (!strlist_has(logins, paths->items[i]) &&
		    disk_read(view, NULL, paths->items[i], SECRET_LIST_FILE_MAX_BYTES, &text) == 0)
			secret_list_add_store(values, &text, paths->items[i]);
		buf_release(&text);
	}
}

struct known_secrets *secret_sources_gather(const struct plan *plan, const struct config *config,
					    struct error *err)
{
	struct known_secrets *known = known_secrets_new(&config->mask_patterns, err);
	const struct evidence_view view = evidence_view_of(plan, config, NULL);
	struct strlist paths = STRLIST_INIT;

	if (!known)
		return NULL;
	json_t *values = json_object();
	secret_list_add_environment(values, plan);
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].dotfile && plan->entries[i].source)
			secret_list_add_file(values, plan->entries[i].path);
	secret_sources_find_files(&paths, plan, true);
	secret_sources_read_files(values, &paths, &view);
	known_secrets_add_all(known, values);
	strlist_release(&paths);
	json_decref(values);
	return known;
}
