/*
 * One settings file, and the copy with decoys that the sandbox is shown in its place. A copy has
 * the file's length, and differs from it only where a secret is. Copies lie in approvd's state
 * folder.
 */
#pragma once

#include "policy/mask/settings_scan.h"
#include "sandbox/plan/decoy.h"

#define DOTFILE_FOLDER "dotfiles"

enum { DOTFILE_MAX_BYTES = 1 << 20 };

/* What reading needs, loaded at first need. Zeroed is ready. For one thread at a time. */
struct dotfile_reader {
	struct decoy_key key;
	struct strlist login_names; /* the places of secret_files with has_settings */
	struct strlist login_files; /* the same, resolved */
};

/* The arguments of dotfile_show(), or with edited those of dotfile_restore(). */
struct dotfile_scan {
	struct dotfile_reader *reader;
	const char *path;
	const struct buf *real, *edited;
};

/* Runs one of those two. Once a sandbox lives, a text may be its work, so a helper must do that. */
struct dotfile_scanner {
	int (*run)(void *arg, const struct dotfile_scan *scan, struct buf *out, struct error *err);
	void *arg;
};

void dotfile_reader_release(struct dotfile_reader *reader);
void dotfile_reader_name_logins(struct dotfile_reader *reader);
/* After that: whether a resolved path is one of the files that are known to hold logins. */
bool dotfile_has_logins(struct dotfile_reader *reader, const char *path);
enum settings_style dotfile_style(struct dotfile_reader *reader, const char *path,
				  const char *text);
/* Whether a file that starts so is text. Any other is left as it is. */
bool dotfile_is_text(const struct buf *start);
/* Fills an empty buffer with what is shown of a resolved path. Returns the number of decoys. */
MUST_CHECK int dotfile_show(struct dotfile_reader *reader, const char *path, const struct buf *real,
			    struct buf *shown, struct error *err);
/*
 * The other way: fills an empty buffer with edited, which was made from what is shown of real, with
 * the real values put back. Fails with the reason if that could save a decoy, show a real value, or
 * send one elsewhere.
 */
MUST_CHECK int dotfile_restore(struct dotfile_reader *reader, const char *path,
			       const struct buf *real, const struct buf *edited,
			       struct buf *restored, struct error *err);
/* Stores a text that holds no secret, to be an entry's source. Returns its path, or NULL. */
MUST_CHECK char *dotfile_keep_copy(const struct buf *text, mode_t mode, struct error *err);
