#pragma once

/* Removes a tree, read-only folders too, as far as it can. Follows no link and enters no mount. */
void removal_of_tree(const char *path);
