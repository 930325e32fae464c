"""This machine's runs in the web console, and who does not get them."""

import contextlib
import json
import os
import re
import signal

from selenium.webdriver.common.keys import Keys
from support.box import wait_for
from support.model import deny
from support.runs import listed, plant
from test_web_console import HOSTILE, browser, page  # noqa: F401

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@contextlib.contextmanager
def console(box, *flags):
    server = box.spawn("approvd", "audit", "web", "--no-open", *flags)
    yield re.match(r"(.*)#token=(\w+)", server.stdout.readline()).groups()
    server.terminate()
    assert server.wait() == 0
    wait_for(lambda: not box.processes("approvd"))


def get(box, url, token, route):
    body, status = box.exec("curl", "-s", "-w", "\n%{http_code}", "-H",
                            f"Authorization: Bearer {token}", f"{url}web/local/{route}"
                            ).stdout.rsplit("\n", 1)
    return int(status), json.loads(body)


def test_a_run_and_its_diff_are_read_by_keyboard_on_a_phone(box, model, page):  # noqa: F811
    box.write("app/main.c", f"old line\n{HOSTILE}\n")
    model.default = deny(reason=HOSTILE)
    box.run("sed -i s/old/new/ main.c; touch '<img src=x>' ~/out", "--goal", HOSTILE)
    shown = HOSTILE.replace("\u202e", "\\u202e")
    with console(box) as (url, token):
        page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": 375, "height": 800, "deviceScaleFactor": 1, "mobile": True})
        page.driver.get(f"{url}#token={token}")
        page.expect("#pages", "Runs")
        for label, then in [("Runs", "2 files"), (shown, "main.c"), ("Show the diff", "+new line")]:
            page.tab_to(label)
            page.press(Keys.ENTER)
            page.expect("#runs", then)
            assert page.driver.execute_script("return document.documentElement.scrollWidth") <= 375
        assert shown in page.texts(".diff")[0] and shown in page.texts(".steps")[0]
        assert not page.texts("main img") and page.driver.title == "approvd"
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

        page.driver.find_element("css selector", ".steps a").click()
        page.expect("#story", "What the run did")
        page.driver.get(f"{url}?run={listed(box)[0]['id'][:8]}&by=run")
        page.expect("#causes", listed(box)[0]["id"])
        page.driver.get(f"{url}?run=0000")
        page.expect("#no-rows", "No review matches")


def test_a_diff_is_masked_and_bounded(box):
    files = {"config.py": f'kept\ntoken = "{SECRET}"\n', "blob": f"\0{SECRET}",
             ".env": "PLAIN=private words\n", "é/.env.local": "PLAIN=private words\n"}
    for name, text in files.items():
        box.write(f"app/{name}", text)
    box.run("rm -r config.py blob .env é")
    box.run("seq 200000 > long")
    large, small = listed(box)
    with console(box) as (url, token):
        status, diff = get(box, url, token, f"runs/{small['id']}/diff")
        assert status == 200 and len(diff["files"]) == len(files) and not diff["cut"]
        assert "-kept" in str(diff) and "%masked%" in str(diff)
        assert not re.search(f"{SECRET[4:]}|private words|literal", str(diff))
        diff = get(box, url, token, f"runs/{large['id']}/diff")[1]
        assert diff["cut"] and len(diff["files"][0]["text"]) < 1 << 20


def test_only_the_owner_of_the_local_store_gets_runs(box, api):
    run = plant(box, 1)
    routes = "runs", f"runs/{run}", f"runs/{run}/diff"
    with console(box) as (url, token):
        assert [get(box, url, token, route)[0] for route in routes] == [200] * 3
        assert [get(box, url, "wrong", route)[0] for route in routes] == [401] * 3
        for name in "ff", "--help", "..%2F..":
            assert get(box, url, token, f"runs/{name}")[0] == 404
        os.kill(*box.processes("approvd"), signal.SIGKILL)
        assert get(box, url, token, "runs")[0] == 503
    with console(box, "--db", box.home / "another.db") as other:
        for url, token in other, (api.endpoint.url + "/", api.endpoint.token("admin")):
            assert get(box, url, token, "offer") == (200, {"runs": False})
            assert [get(box, url, token, route)[0] for route in routes] == [404] * 3
