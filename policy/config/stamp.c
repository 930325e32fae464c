#include "policy/config/stamp.h"

#include "policy/base/path.h"
#include "policy/config/config.h"
#include "policy/config/rules_folder.h"

#include <sys/stat.h>

void stamp_file(struct hash *hash, const char *path)
{
	struct stat status;

	hash_add_field(hash, path);
	if (stat(path, &status) == 0) {
		const int64_t facts[] = { (int64_t)status.st_ino, status.st_size,
					  status.st_ctim.tv_sec, status.st_ctim.tv_nsec };

		hash_add(hash, facts, sizeof(facts));
	}
}

static void stamp_rules(struct hash *hash, const char *folder)
{
	struct strlist paths = STRLIST_INIT;
	struct error err;

	if (rules_folder_list(folder, &paths, &err) < 0)
		hash_add_field(hash, err.text);
	for (size_t i = 0; i < paths.count; i++)
		stamp_file(hash, paths.items[i]);
	strlist_release(&paths);
}

void stamp_config(struct hash *hash, const char *file)
{
	char *rules = path_resolve(file, "../rules");

	stamp_file(hash, file);
	stamp_rules(hash, rules);
	stamp_file(hash, CONFIG_REQUIREMENTS_FILE);
	free(rules);
}
