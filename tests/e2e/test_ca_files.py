"""What programs inside trust, and what the proxy trusts for them."""

import ssl

import pytest
from support import https

OPENED = ("-c", 'sandbox.read_only_hosts=["one.example"]')
CLIENTS = {
    "curl": "curl -sS URL",
    "python": """python3 -c 'import urllib.request as r; print(r.urlopen("URL").read())'""",
}


@pytest.fixture
def site():
    with https.site() as server:
        server.url = f"https://one.example:{server.port}/page"
        yield server


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("flags", [(), OPENED], ids=["tunnelled", "opened"])
def test_the_users_authority_holds_inside(box, site, client, flags):
    script = CLIENTS[client].replace("URL", site.url)
    assert "GET /page" not in box.run(script, *flags).stdout and not site.seen
    assert "GET /page" in box.run(script, *flags, env=https.authority().env).stdout


@pytest.mark.parametrize("file, text", [
    (".npmrc", "cafile=CA\n"),
    (".config/pip/pip.conf", "[global]\r\ncert = CA\r\n"),
    (".cargo/config.toml", '[http]\ncainfo = "CA"\n'),
    (".gitconfig", '[http "https://one.example"]\nsslCAInfo = CA\n'),
])
def test_a_tools_own_setting_is_trusted_by_the_proxy(box, site, file, text):
    box.write(file, text.replace("= CA", f"= {https.authority().file}").replace(
        "=CA", f"={https.authority().file}").replace('"CA"', f'"{https.authority().file}"'))
    assert box.run(f"curl -sS {site.url}", *OPENED).stdout == "GET /page\n"


@pytest.mark.parametrize("plant", ["cat CA > ca.pem", "echo cafile=CA > .npmrc",
                                   "rm ca.pem; ln -s CA ca.pem", "git init -q; cat CA > own.pem"])
def test_the_run_cannot_add_to_what_the_proxy_trusts(box, site, plant):
    box.sh("touch ca.pem; git config --global http.sslCAInfo own.pem")
    script = plant.replace("CA", str(https.authority().file)) + f"; curl -sS {site.url}"
    result = box.run(script, *OPENED, env={"SSL_CERT_FILE": str(box.workspace / "ca.pem")})
    assert "certificate" in result.stdout and not site.seen


def test_each_run_has_a_ca_of_its_own_and_no_key_comes_inside(box):
    mixed = box.write(".ssh/both.pem", https.authority().key.read_text()
                      + https.authority().file.read_text())
    script = 'cat "$NODE_EXTRA_CA_CERTS"'
    texts = [box.run(script, env={"SSL_CERT_FILE": str(mixed)}).stdout
             for _ in range(2)]
    assert texts[0] != texts[1] and "PRIVATE" not in "".join(texts)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=texts[0])
    assert len(context.get_ca_certs()) == 2
    assert not list((box.home / ".local/state/approvd/ca").iterdir())


def test_a_state_folder_that_cannot_be_written_is_told_and_stops_nothing(box):
    box.mkdir(".local/state/approvd").chmod(0o500)
    result = box.approvd("sandbox", "--", "sh", "-c", 'echo "$SSL_CERT_FILE"',
                         env={"SSL_CERT_FILE": "/etc/own.pem"})
    assert result.stdout == "/etc/own.pem\n" and "will fail over HTTPS" in result.stderr
