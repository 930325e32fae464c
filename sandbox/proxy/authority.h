/* The run's certificate authority. Its keys are made at first need. Safe from any thread. */
#pragma once

#include <gnutls/x509.h>

enum { AUTHORITY_MAX_LEAVES = 256 };

struct authority {
	char *seed; /* the same seed gives the same key and name */
	pthread_mutex_t lock;
	gnutls_x509_privkey_t key, leaf_key;
	gnutls_x509_crt_t certificate;
	struct map leaves;
};

/* As PEM, for the caller to free. */
MUST_CHECK char *authority_certificate(struct authority *authority, struct error *err);
/* Gives identity a key and a certificate for these hosts, which end in NULL. */
MUST_CHECK int authority_certify(struct authority *authority, char *const *hosts,
				 gnutls_certificate_credentials_t identity, struct error *err);
