#include "policy/rules/patch.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"

void patch_add_paths(const char *patch, struct strlist *paths)
{
	static const char *const headers[] = { "*** Add File: ",
					       "*** Update File: ",
					       "*** Delete File: ",
					       "*** Move to: ",
					       "--- a/",
					       "+++ b/",
					       "--- ",
					       "+++ " };

	for (const char *line = patch; *(line += strspn(line, "\n")); line += strcspn(line, "\n")) {
		for (size_t i = 0; i < COUNT_OF(headers); i++) {
			if (text_starts(line, headers[i])) {
				const char *path = line + strlen(headers[i]);

				strlist_take(paths, mem_strndup(path, strcspn(path, "\t\r\n")));
				break;
			}
		}
	}
}
