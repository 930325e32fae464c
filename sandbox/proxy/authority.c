#include "sandbox/proxy/authority.h"

#include "sandbox/proxy/proxy_protocol.h"

#include <arpa/inet.h>
#include <gnutls/crypto.h>
#include <nettle/bignum.h>
#include <nettle/ecc-curve.h>
#include <nettle/ecc.h>

enum {
	NUMBER_BYTES = 32,
	KEY_ID_BYTES = 20,
	SERIAL_BYTES = 16,
	NAME_MAX_BYTES = 64,
	SLACK_SECONDS = 2 * 24 * 3600,
	VALID_SECONDS = 365 * 24 * 3600,
};

/* GnuTLS makes no key from a seed, and imports none without its public half. */
static int derive_key(gnutls_x509_privkey_t key, const char *seed)
{
	uint8_t bytes[3][NUMBER_BYTES];
	struct ecc_scalar scalar;
	struct ecc_point point;
	mpz_t k, x, y;
	int rc = GNUTLS_E_ILLEGAL_PARAMETER;

	mpz_inits(k, x, y, NULL);
	ecc_scalar_init(&scalar, nettle_get_secp_256r1());
	ecc_point_init(&point, nettle_get_secp_256r1());
	if (seed && strlen(seed) == 2UL * PROXY_SEED_BYTES && mpz_set_str(k, seed, 16) == 0) {
		/* Which keeps it below the curve's order. */
		mpz_clrbit(k, 255);
		if (ecc_scalar_set(&scalar, k)) {
			ecc_point_mul_g(&point, &scalar);
			ecc_point_get(&point, x, y);
			nettle_mpz_get_str_256(NUMBER_BYTES, bytes[0], x);
			nettle_mpz_get_str_256(NUMBER_BYTES, bytes[1], y);
			nettle_mpz_get_str_256(NUMBER_BYTES, bytes[2], k);
			rc = gnutls_x509_privkey_import_ecc_raw(
				key, GNUTLS_ECC_CURVE_SECP256R1,
				&(gnutls_datum_t){ bytes[0], NUMBER_BYTES },
				&(gnutls_datum_t){ bytes[1], NUMBER_BYTES },
				&(gnutls_datum_t){ bytes[2], NUMBER_BYTES });
		}
	}
	ecc_point_clear(&point);
	ecc_scalar_clear(&scalar);
	mpz_clears(k, x, y, NULL);
	return rc;
}

static bool get_key_id(gnutls_x509_privkey_t key, uint8_t id[KEY_ID_BYTES])
{
	return gnutls_x509_privkey_get_key_id(key, 0, id, &(size_t){ KEY_ID_BYTES }) == 0;
}

/* What the authority's certificate and a leaf have in common. The strictest clients want it all. */
static bool describe(gnutls_x509_crt_t certificate, gnutls_x509_privkey_t key, const char *name,
		     bool is_authority)
{
	uint8_t serial[SERIAL_BYTES] = { 1 }, id[KEY_ID_BYTES];
	time_t now = time(NULL);

	return gnutls_rnd(GNUTLS_RND_NONCE, serial + 1, sizeof(serial) - 1) == 0 &&
	       gnutls_x509_crt_set_version(certificate, 3) == 0 &&
	       gnutls_x509_crt_set_serial(certificate, serial, sizeof(serial)) == 0 &&
	       gnutls_x509_crt_set_activation_time(certificate, now - SLACK_SECONDS) == 0 &&
	       gnutls_x509_crt_set_expiration_time(certificate, now + VALID_SECONDS) == 0 &&
	       gnutls_x509_crt_set_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, name,
					     (unsigned)strlen(name)) == 0 &&
	       gnutls_x509_crt_set_key(certificate, key) == 0 && get_key_id(key, id) &&
	       gnutls_x509_crt_set_subject_key_id(certificate, id, sizeof(id)) == 0 &&
	       gnutls_x509_crt_set_basic_constraints(certificate, is_authority,
						     is_authority ? 0 : -1) == 0 &&
	       gnutls_x509_crt_set_key_usage(certificate,
					     is_authority ? GNUTLS_KEY_KEY_CERT_SIGN
							  : GNUTLS_KEY_DIGITAL_SIGNATURE) == 0;
}

static bool sign(const struct authority *authority, gnutls_x509_crt_t certificate)
{
	uint8_t id[KEY_ID_BYTES];

	return get_key_id(authority->key, id) &&
	       gnutls_x509_crt_set_authority_key_id(certificate, id, sizeof(id)) == 0 &&
	       gnutls_x509_crt_sign2(certificate, authority->certificate, authority->key,
				     GNUTLS_DIG_SHA256, 0) == 0;
}

static bool make_authority(struct authority *authority)
{
	char name[NAME_MAX_BYTES], hex[HASH_HEX_SIZE];
	uint8_t id[KEY_ID_BYTES];

	if (gnutls_x509_privkey_init(&authority->key) < 0 ||
	    derive_key(authority->key, authority->seed) < 0 || !get_key_id(authority->key, id))
		return false;
	/* A run within a run trusts two of these, and some clients look one up by name alone. */
	hash_bytes(id, sizeof(id), hex);
	snprintf(name, sizeof(name), "approvd sandbox %.16s", hex);
	return gnutls_x509_crt_init(&authority->certificate) == 0 &&
	       describe(authority->certificate, authority->key, name, true) &&
	       sign(authority, authority->certificate) &&
	       gnutls_x509_privkey_init(&authority->leaf_key) == 0 &&
	       gnutls_x509_privkey_generate(authority->leaf_key, GNUTLS_PK_ECDSA,
					    GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1),
					    0) == 0;
}

/* Under the lock. */
static bool prepare(struct authority *authority)
{
	if (authority->key || make_authority(authority))
		return true;
	gnutls_x509_privkey_deinit(authority->key);
	gnutls_x509_privkey_deinit(authority->leaf_key);
	gnutls_x509_crt_deinit(authority->certificate);
	authority->key = authority->leaf_key = NULL;
	authority->certificate = NULL;
	return false;
}

char *authority_certificate(struct authority *authority, struct error *err)
{
	gnutls_datum_t pem = { 0 };
	char *text = NULL;

	pthread_mutex_lock(&authority->lock);
	if (prepare(authority) &&
	    gnutls_x509_crt_export2(authority->certificate, GNUTLS_X509_FMT_PEM, &pem) == 0)
		text = mem_strndup((char *)pem.data, pem.size);
	else
		error_fill(err, 0, "cannot make the run's certificate authority");
	pthread_mutex_unlock(&authority->lock);
	gnutls_free(pem.data);
	return text;
}

static bool add_host(gnutls_x509_crt_t leaf, const char *host)
{
	struct in6_addr address;
	unsigned size = inet_pton(AF_INET, host, &address) == 1    ? sizeof(struct in_addr)
			: inet_pton(AF_INET6, host, &address) == 1 ? sizeof(address)
								   : 0;

	return gnutls_x509_crt_set_subject_alt_name(
		       leaf, size ? GNUTLS_SAN_IPADDRESS : GNUTLS_SAN_DNSNAME,
		       size ? (const void *)&address : host, size ? size : (unsigned)strlen(host),
		       GNUTLS_FSAN_APPEND) == 0;
}

static gnutls_x509_crt_t make_leaf(const struct authority *authority, char *const *hosts)
{
	gnutls_x509_crt_t leaf = NULL;
	bool ok = gnutls_x509_crt_init(&leaf) == 0 &&
		  describe(leaf, authority->leaf_key,
			   strlen(hosts[0]) <= NAME_MAX_BYTES ? hosts[0] : "a long name", false) &&
		  gnutls_x509_crt_set_key_purpose_oid(leaf, GNUTLS_KP_TLS_WWW_SERVER, 0) == 0;

	for (; ok && *hosts; hosts++)
		ok = add_host(leaf, *hosts);
	if (ok && sign(authority, leaf))
		return leaf;
	gnutls_x509_crt_deinit(leaf);
	return NULL;
}

static void free_leaf(void *leaf)
{
	gnutls_x509_crt_deinit(leaf);
}

int authority_certify(struct authority *authority, char *const *hosts,
		      gnutls_certificate_credentials_t identity, struct error *err)
{
	char *key = text_shell_line(hosts);

	pthread_mutex_lock(&authority->lock);
	gnutls_x509_crt_t leaf = map_get(&authority->leaves, key);
	if (!leaf && prepare(authority) && (leaf = make_leaf(authority, hosts))) {
		if (authority->leaves.count >= AUTHORITY_MAX_LEAVES)
			map_release(&authority->leaves, free_leaf);
		map_put(&authority->leaves, key, leaf);
	}
	gnutls_certificate_set_flags(identity, GNUTLS_CERTIFICATE_SKIP_KEY_CERT_MATCH);
	bool ok = leaf &&
		  gnutls_certificate_set_x509_key(identity, &leaf, 1, authority->leaf_key) >= 0;
	pthread_mutex_unlock(&authority->lock);
	free(key);
	return ok ? 0 : error_set(err, "cannot make a certificate for %s", hosts[0]);
}
