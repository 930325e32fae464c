/*
 * The messages between the supervisor and the credential finder, which has the user's authority.
 * Each call is one message, and its answer has the same kind, or is an error for the client to see.
 * A host is normalised; a forwarded port's is "localhost", and stands for any name of the loopback.
 */
#pragma once

enum credentials_message {
	/*
	 * A host, a port, and whether git's own program connects. The answer is the texts that name
	 * the credentials bound there, then the texts that are their decoys. It runs no helper.
	 */
	CREDENTIALS_FIND = 1,
	/*
	 * After an allow: a host, a port, whether it is over TLS, the request's path, which is from
	 * inside, and a decoy. The answer is the user that Basic must name or NULL, and the real
	 * value. It fails unless the decoy is bound there, for that scheme.
	 */
	CREDENTIALS_FETCH,
	/* The workspace, and when the run began. The answer is each enum trust_file, as PEM. */
	CREDENTIALS_TRUST,
	/* ssh's path and arguments, as built for git. The answer is the host and port they lead to.
	 */
	CREDENTIALS_SSH_HOST,
	/* After an allow, the same and a descriptor, which gets that ssh's answer with a decoy. */
	CREDENTIALS_SSH_LFS,
};

enum trust_file {
	TRUST_SERVERS, /* what the user trusts, and so what may vouch for a credential's host */
	TRUST_INSIDE,  /* that, and what the project's settings add */
	TRUST_ADDED,   /* those of the last that are not the system's */
	TRUST_COUNT,
};

/* That a helper or a command may take, beyond HELPER_TIMEOUT_S: a keyring can ask the user. */
enum { CREDENTIALS_FETCH_SECONDS = 45 };
