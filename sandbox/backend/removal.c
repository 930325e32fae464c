#include "sandbox/backend/removal.h"

#include <fts.h>
#include <sys/stat.h>

void removal_of_tree(const char *path)
{
	FTS *tree = fts_open((char *[]){ (char *)path, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	const FTSENT *item;

	if (!tree)
		return;
	while ((item = fts_read(tree))) {
		if (item->fts_info == FTS_D)
			chmod(item->fts_path, S_IRWXU);
		else
			remove(item->fts_path);
	}
	fts_close(tree);
}
