/*
 * The server's TLS certificate and key, as they were read at one time. A connection keeps the ones
 * that it began with, so that renewing them ends none. Loop thread only.
 */
#include "reviewer/http/listener.h"

#include <gnutls/gnutls.h>

enum { PEM_MAX_BYTES = 1 << 20 };

struct certificate {
	gnutls_certificate_credentials_t credentials;
	size_t references;
};

static int parse(struct certificate *certificate, const struct buf *chain, const struct buf *key)
{
	const gnutls_datum_t pem[] = { { (unsigned char *)buf_text(chain), (unsigned)chain->len },
				       { (unsigned char *)buf_text(key), (unsigned)key->len } };
	int rc = gnutls_certificate_allocate_credentials(&certificate->credentials);

	return rc < 0 ? rc
		      : gnutls_certificate_set_x509_key_mem(certificate->credentials, &pem[0],
							    &pem[1], GNUTLS_X509_FMT_PEM);
}

struct certificate *certificate_new(const char *chain_path, const char *key_path, struct error *err)
{
	struct certificate *certificate = mem_alloc(sizeof(*certificate));
	struct buf chain = BUF_INIT, key = BUF_INIT;
	int rc = -1;

	certificate->references = 1;
	if (buf_read_file(&chain, chain_path, PEM_MAX_BYTES, err) == 0 &&
	    buf_read_file(&key, key_path, PEM_MAX_BYTES, err) == 0 &&
	    (rc = parse(certificate, &chain, &key)) < 0)
		error_fill(err, 0, "%s and %s are not a PEM certificate and its key: %s",
			   chain_path, key_path, gnutls_strerror(rc));
	buf_release(&chain);
	buf_release(&key);
	if (rc >= 0)
		return certificate;
	certificate_free(certificate);
	return NULL;
}

struct certificate *certificate_present(struct certificate *certificate, void *session)
{
	/* If this fails, so does the handshake. */
	gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, certificate->credentials);
	certificate->references++;
	return certificate;
}

void certificate_free(struct certificate *certificate)
{
	if (!certificate || --certificate->references > 0)
		return;
	if (certificate->credentials)
		gnutls_certificate_free_credentials(certificate->credentials);
	free(certificate);
}
