/*
 * Reads rules files into a set: prefix_rule, network_rule and host_executable, with each rule's
 * examples checked. Errors name the file and line, and leave the set fit only to be freed.
 */
#pragma once

#include "policy/base/hash.h"
#include "policy/rules/rules.h"

enum {
	LOAD_MAX_BYTES = 32 << 20,  /* of one file */
	LOAD_MAX_LENGTH = 4096,     /* words in a row in one pattern */
	LOAD_MAX_WORK = 1024 << 20, /* bytes indexed and words compared for one file */
};

MUST_CHECK int load_rules_text(struct rules *rules, const char *file, const char *text, size_t len,
			       struct error *err);
/* Adds the file's name and content to hash, unless that is NULL. */
MUST_CHECK int load_rules_file(struct rules *rules, const char *path, struct hash *hash,
			       struct error *err);
/* Every file that rules_folder_list() gives. */
MUST_CHECK int load_rules_folder(struct rules *rules, const char *folder, struct hash *hash,
				 struct error *err);
