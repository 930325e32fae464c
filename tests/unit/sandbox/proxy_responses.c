/* What a client gets of a server's bytes, and the certificates that it is shown. */
#include "sandbox/proxy/authority.h"
#include "sandbox/proxy/response.h"
#include "tests/unit/unit.h"

#define OK "HTTP/1.1 200 OK\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n\r\n"

static const struct echo plain = { { (char *[]){ "real_value" }, 1, 0 },
				   { (char *[]){ "fake_decoy" }, 1, 0 } };
static const struct echo odd = { { (char *[]){ "a/b+c=%41 d" }, 1, 0 },
				 { (char *[]){ "x/y" }, 1, 0 } };

static void an_echo_is_hidden_in_each_spelling_wherever_it_is_split(void **state)
{
	static const char *const texts[][2] = {
		{ "aa/b+c=%41 d.", "ax/y." },
		{ "a%2fb%2Bc%3D%2541+d", "x%2Fy" },
		{ "%61/b+c=%2541%20d", "x%2Fy" },
		{ "\"a\\/b\\u002Bc\\u003d%41 d\"", "\"x/y\"" },
		{ "a/b+c=%41 e 100% a/b", "a/b+c=%41 e 100% a/b" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		for (size_t split = 0; split <= strlen(texts[i][0]); split++) {
			struct buf in = BUF_INIT, out = BUF_INIT;

			buf_add(&in, texts[i][0], split);
			echo_hide(&odd, &in, 0, &out);
			buf_add_text(&in, texts[i][0] + split);
			echo_hide(&odd, &in, ECHO_AT_END, &out);
			assert_string_equal(out.data, texts[i][1]);
			buf_release(&in);
			buf_release(&out);
		}
	}
}

static void an_echo_is_found_at_each_place_in_a_long_text(void **state)
{
	static const char *const spellings[] = { "/ real-",       "/+real-",   "/%20real-",
						 "/\\u0020real-", "%2F real-", "\\/ real-",
						 "\\u002f real-" };
	const struct echo echo = { { (char *[]){ "real_value", "/ real-" }, 2, 0 },
				   { (char *[]){ "a", "b" }, 2, 0 } };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		for (int place = 0; place < 40; place++) {
			char *text = mem_printf("%*s%s%20sreal_value%20s", place, "", spellings[i],
						"", "");
			char *wanted = mem_printf("%*sb%20sa%20s", place, "", "", "");

			echo_hide_text(&echo, &text);
			assert_string_equal(text, wanted);
			free(text);
			free(wanted);
		}
	}
}

static void only_what_may_start_a_value_is_held_back(void **state)
{
	struct buf in = BUF_INIT, out = BUF_INIT;

	(void)state;
	buf_add_text(&in, "data: real\n\n%20 real_");
	echo_hide(&plain, &in, 0, &out);
	assert_string_equal(out.data, "data: real\n\n%20 ");
	assert_string_equal(in.data, "real_");
	buf_release(&in);
	buf_release(&out);
}

static void each_response_is_framed_for_what_it_becomes(void **state)
{
	static const struct {
		const char *method;
		const struct echo *echo;
		const char *sent, *got;
		enum flow_state state;
	} rows[] = {
		{ "GET", &plain, OK "A: real_value\r\nContent-Length: 12\r\n\r\nreal%5Fvaluenext",
		  OK "A: fake_decoy\r\nContent-Length: 12\r\n\r\nfake_decoy**", FLOW_WHOLE },
		{ "GET", &odd, OK "Content-Length: 11\r\n\r\na/b+c=%41 d",
		  OK CHUNKED "3\r\nx/y\r\n0\r\n\r\n", FLOW_WHOLE },
		{ "GET", &plain,
		  OK "Content-Length: 1\r\n" CHUNKED
		     "4;real_value\r\nreal\r\n6\r\n_value\r\n0\r\nT: real_value\r\n\r\n",
		  OK CHUNKED "a\r\nfake_decoy\r\n0\r\n\r\n", FLOW_WHOLE },
		{ "GET", &plain, "HTTP/1.0 401 real_value\nA: b\n real_value\n\nreal",
		  "HTTP/1.1 401 fake_decoy\r\nA: b fake_decoy\r\nConnection: close\r\n\r\nreal",
		  FLOW_LAST },
		{ "HEAD", &odd, OK "Content-Length: 5\r\n\r\n", OK "Content-Length: 5\r\n\r\n",
		  FLOW_WHOLE },
		{ "GET", &plain,
		  "HTTP/1.1 103 A\r\nB: real_value\r\n\r\nHTTP/1.1 304 C\r\n" CHUNKED,
		  "HTTP/1.1 103 A\r\nB: fake_decoy\r\n\r\nHTTP/1.1 304 C\r\n" CHUNKED, FLOW_WHOLE },
		{ "GET", &plain, "HTTP/1.1 204\r\n\r\n", "HTTP/1.1 204 \r\n\r\n", FLOW_WHOLE },
		{ "GET", &plain, OK "Content-Length: 12\r\n\r\nreal_val",
		  OK "Content-Length: 12\r\n\r\n", FLOW_MORE },
		{ "GET", &plain, OK "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", NULL,
		  FLOW_FAILED },
		{ "GET", &plain, OK "Transfer-Encoding: gzip, chunked\r\n\r\n", NULL, FLOW_FAILED },
		{ "GET", &plain, OK "Content-Encoding: br\r\n\r\nx", NULL, FLOW_FAILED },
		{ "GET", &plain, OK "Content-Encoding: gzip\r\n\r\n\x1f\x8b", NULL, FLOW_FAILED },
		{ "GET", &plain, "HTTP/1.1 101 A\r\nUpgrade: websocket\r\n\r\n", NULL,
		  FLOW_FAILED },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		struct http_request request = { .version = "HTTP/1.1" };
		struct response response = { .request = &request, .echo = rows[i].echo };
		struct buf in = BUF_INIT, out = BUF_INIT;

		text_copy(request.method, sizeof(request.method), rows[i].method);
		buf_add_text(&in, rows[i].sent);
		if (response_filter(&response, &in, true, &out, ERROR_IGNORED) != rows[i].state ||
		    (rows[i].got && !text_is(out.data, rows[i].got)))
			fail_msg("row %zu gave %s", i, buf_text(&out));
		response_release(&response);
		buf_release(&in);
		buf_release(&out);
	}
}

static void an_echo_is_hidden_across_the_frames_of_a_message(void **state)
{
	static const char sent[] = "\x01\x05.real"
				   "\x89\x0areal_value"
				   "\x80\x06_value"
				   "\x81\x04real"
				   "\xc1\x01x";
	static const char got[] = "\x01\x01."
				  "\x89\012fake_decoy"
				  "\x80\012fake_decoy"
				  "\x81\x04real";
	struct websocket websocket = { .echo = &plain };
	struct buf in = BUF_INIT, out = BUF_INIT;
	enum flow_state last = FLOW_MORE;

	(void)state;
	for (const char *at = sent; *at && last == FLOW_MORE; at++) {
		buf_add_char(&in, *at);
		last = websocket_filter(&websocket, &in, false, &out, ERROR_IGNORED);
	}
	assert_string_equal(out.data, got);
	assert_int_equal(last, FLOW_FAILED);
	websocket_release(&websocket);
	buf_release(&in);
	buf_release(&out);
}

static void the_same_seed_gives_an_authority_that_the_first_certificate_vouches_for(void **state)
{
	static char seeds[2][2 * PROXY_SEED_BYTES + 1];
	static struct authority authorities[] = { { .seed = seeds[0] },
						  { .seed = seeds[0] },
						  { .seed = seeds[1] } };
	gnutls_x509_crt_t first;
	struct error err;

	(void)state;
	assert_null(authority_certificate(&authorities[0], &err));
	memset(seeds[0], 'f', sizeof(seeds[0]) - 1);
	hash_random(seeds[1], sizeof(seeds[1]));
	char *pem = mem_checked(authority_certificate(&authorities[0], &err));
	assert_int_equal(gnutls_x509_crt_init(&first), 0);
	assert_int_equal(gnutls_x509_crt_import(
				 first, &(gnutls_datum_t){ (uint8_t *)pem, (unsigned)strlen(pem) },
				 GNUTLS_X509_FMT_PEM),
			 0);
	for (size_t i = 0; i < COUNT_OF(authorities); i++) {
		gnutls_certificate_credentials_t identity;
		gnutls_x509_crt_t *chain;
		unsigned status, count;

		assert_int_equal(gnutls_certificate_allocate_credentials(&identity), 0);
		assert_int_equal(authority_certify(&authorities[i], (char *[]){ "::1", NULL },
						   identity, &err),
				 0);
		assert_int_equal(gnutls_certificate_get_x509_crt(identity, 0, &chain, &count), 0);
		gnutls_x509_crt_t leaf = chain[0];
		assert_true(gnutls_x509_crt_check_hostname(leaf, "::1"));
		assert_int_equal(gnutls_x509_crt_verify(leaf, &first, 1, 0, &status), 0);
		assert_int_equal(status == 0, i < 2);
		gnutls_x509_crt_deinit(leaf);
		gnutls_free(chain);
		gnutls_certificate_free_credentials(identity);
	}
	gnutls_x509_crt_deinit(first);
	free(pem);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_echo_is_hidden_in_each_spelling_wherever_it_is_split),
		cmocka_unit_test(an_echo_is_found_at_each_place_in_a_long_text),
		cmocka_unit_test(only_what_may_start_a_value_is_held_back),
		cmocka_unit_test(each_response_is_framed_for_what_it_becomes),
		cmocka_unit_test(an_echo_is_hidden_across_the_frames_of_a_message),
		cmocka_unit_test(
			the_same_seed_gives_an_authority_that_the_first_certificate_vouches_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
