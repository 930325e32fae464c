#include "policy/config/stamp.h"

#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/config/config.h"

#include <dirent.h>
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

static int is_rules_file(const struct dirent *entry)
{
	return text_ends(entry->d_name, ".rules");
}

static void stamp_rules(struct hash *hash, const char *folder)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_rules_file, alphasort);

	for (int i = 0; i < count; i++) {
		char *path = path_resolve(folder, entries[i]->d_name);

		stamp_file(hash, path);
		free(path);
		free(entries[i]);
	}
	free(entries);
}

void stamp_config(struct hash *hash, const char *file)
{
	char *rules = path_resolve(file, "../rules");

	stamp_file(hash, file);
	stamp_rules(hash, rules);
	stamp_file(hash, CONFIG_REQUIREMENTS_FILE);
	stamp_rules(hash, CONFIG_ADMIN_FOLDER "/rules");
	free(rules);
}
