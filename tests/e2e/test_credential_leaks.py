"""Ways in which the sandbox, or a project, might steer a real value or get it back."""

import shutil
import socketserver

import pytest
from support import https, logins, web
from support.logins import SECRET, leaked, run

ENV = {"TRACKER_TOKEN": SECRET}
BEARER = '-H "Authorization: Bearer $TRACKER_TOKEN"'


def bind(box, site):
    box.configure('[credentials.tracker]\nenv = "TRACKER_TOKEN"\n'
                  f'hosts = ["one.example:{site.port}"]')
    return f"https://one.example:{site.port}/"


def test_no_value_goes_into_a_header_that_servers_repeat_changed(box):
    class Lower(https.Recorder):
        def respond(self, request):
            del request.headers["X-Team"]
            self.send(str(request.headers).lower().encode())

    names = "Access-Control-Request-Headers", "origin", "User-Agent", "X-Forwarded-Host", "Range"
    headers = " ".join(f'-H "{name}: $TRACKER_TOKEN"' for name in names)
    with https.site(Lower) as site:
        result = run(box, f'curl -sS {headers} -H "X-Team: $TRACKER_TOKEN" {bind(box, site)}',
                     env=ENV)
    assert "origin: " in result.stdout and SECRET.lower() not in result.stdout


def test_a_length_under_a_name_that_only_some_servers_read_is_refused(box):
    with https.site() as site:
        url = bind(box, site)
        result = run(box, "; ".join(
            f"curl -so /dev/null -w '%{{http_code}} ' {BEARER} -H '{header}' {url}" for header in
            ("Content_Length: 99", "transfer_encoding: chunked", "Content_Type: a/b")), env=ENV)
    assert result.stdout == "400 400 200 " and len(site.seen) == 1


@pytest.mark.parametrize("file, text", [(".npmrc", "cafile={}\n"),
                                        (".cargo/config.toml", '[http]\ncainfo = "{}"\n')])
def test_a_projects_authority_holds_inside_and_vouches_for_no_credential(box, file, text):
    projects = https.Authority()
    box.write(f"app/{file}", text.format(projects.file))
    with https.site(signer=projects) as site:
        result = run(box, f"curl -sS {BEARER} {bind(box, site)}; "
                          f"curl -sS https://two.example:{site.port}/tunnelled", env=ENV)
    assert not leaked(site) and "issuer is unknown" in result.stdout
    assert "GET /tunnelled" in result.stdout


@pytest.mark.parametrize("scope, change, told", [
    ("--global", "host=one.example:{}", "another site"),
    ("--global", "protocol=https", "another site"),
    ("--local", "host=one.example:{}", "a repository's command is never run")])
def test_one_helper_cannot_have_the_next_asked_for_another_site(box, scope, change, told):
    class Cache(socketserver.StreamRequestHandler):
        def handle(self):
            self.rfile.read()
            self.wfile.write(change.format(site.port).encode() + b"\n")

    tls = change != "protocol=https"
    cache = socketserver.ThreadingUnixStreamServer(str(box.workspace / "socket"), Cache)
    (box.workspace / "socket").chmod(0o777)
    with https.site(logins.Git, tls=tls) as site, web.serving(cache):
        site.root = str(box.home)
        url = f"{'https://two' if tls else 'http://one'}.example:{site.port}/app"
        box.write(".git-credentials", f"https://alice:{SECRET}@one.example:{site.port}\n", 0o600)
        box.sh(f"git init -q; git remote add origin {url}; "
               f"git config {scope} credential.helper 'cache --socket ~/app/socket'; "
               f"git config {scope} --add credential.helper store")
        result = run(box, "git ls-remote origin")
    assert not leaked(site) and told in result.stderr


def test_a_token_that_is_stored_as_the_user_is_hidden_in_an_echo(box):
    class Unknown(https.Recorder):
        def respond(self, request):
            self.send(f"no user {SECRET if leaked(self.server) else ''}".encode())

    with https.site(Unknown) as site:
        host = f"one.example:{site.port}"
        box.write(".git-credentials", f"https://{SECRET}:x-oauth-basic@{host}\n", 0o600)
        box.sh(f"git init -q; git remote add origin https://{host}/app; "
               "git config --global credential.helper store")
        result = run(box, f"""eval "$(echo url=https://{host} | git credential fill)"
            curl -sS -u $username:$password https://{host}/app/info/refs""")
    assert leaked(site) and result.stdout.startswith("no user ")


def test_mavens_options_bring_no_withheld_secret_inside(box):
    script = 'echo "$MAVEN_OPTS"'
    env = {"JAVA_HOME": "/usr", "MAVEN_OPTS": f"-Xmx1g -Drepo=https://me:{SECRET}@one.example/"}
    assert "proxyHost" in run(box, script, env=env).stdout
    assert SECRET in box.run(script, "--env", "MAVEN_OPTS", env=env).stdout
    assert "-Xmx1g" in run(box, script, env={**env, "MAVEN_OPTS": "-Xmx1g"}).stdout


@pytest.mark.skipif(not shutil.which("javac"), reason="no JDK is installed")
def test_java_reads_the_runs_store_whatever_was_set_for_the_users_own(box):
    box.write("app/Count.java", """class Count {
        public static void main(String[] arguments) throws Exception {
        var factory = javax.net.ssl.TrustManagerFactory.getInstance("PKIX");
        factory.init((java.security.KeyStore) null);
        System.out.print(((javax.net.ssl.X509TrustManager) factory.getTrustManagers()[0])
            .getAcceptedIssuers().length); } }""")
    result = run(box, "java $MAVEN_OPTS Count.java",
                 env={"MAVEN_OPTS": "-Djavax.net.ssl.trustStorePassword=changeit"})
    assert int(result.stdout or 0) > 1, result.stderr


@pytest.mark.parametrize("value, is_secret", [("ollama", False), ("lm-studio", False),
                                              ("Password", False), ("ollama7", True)])
def test_a_value_that_is_a_known_placeholder_spoils_no_answer(box, value, is_secret):
    with https.site() as site:
        result = run(box, f"curl -sS {BEARER} {bind(box, site)}{value}",
                     env={"TRACKER_TOKEN": value})
    assert logins.sent(site) == {f"Bearer {value}"} and "GET /" in result.stdout
    assert (value in result.stdout) != is_secret


def test_twines_password_goes_to_the_repository_that_is_chosen(box):
    with https.site() as chosen, https.site() as other:
        box.write(".pypirc", f"[work]\nrepository = https://one.example:{chosen.port}/\n"
                             f"[pypi]\nrepository = https://one.example:{other.port}/\n")
        run(box, "curl -sS -u me:$TWINE_PASSWORD "
                 f"https://one.example:{chosen.port}/ https://one.example:{other.port}/",
            env={"TWINE_PASSWORD": SECRET, "TWINE_REPOSITORY": "work"})
    assert leaked(chosen) and other.seen and not leaked(other)
