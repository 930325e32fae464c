/* Finds .git from the disk alone, for a launch and for a label, which cannot wait for git. */
#pragma once

/* The nearest folder at or above this one that has a .git, for the caller to free; or NULL. */
MUST_CHECK char *git_folder_find_top(const char *folder);
/* The .git that the worktree at top shares with the others, for the caller to free. */
MUST_CHECK char *git_folder_find_common(const char *top);
