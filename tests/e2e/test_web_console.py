"""The web console, in Chromium."""

import json
import re
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys
from support.box import wait_for
from support.endpoint import ASYNC, Endpoint
from support.model import Status, allow, deny
from support.records import command, said

HOSTILE = '<img src=x onerror="document.title=1"> \u202e'
ARMED = "main .buttons button:not([aria-disabled])"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def texts(self, selector):
        """What the visible elements say, read in one step so that a redraw cannot intervene."""
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter(node => node.checkVisibility()).map(node => node.textContent)", selector)

    def expect(self, selector, text):
        wait_for(lambda: any(text in shown for shown in self.texts(selector)))

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, label):
        for _ in range(40):
            self.press(Keys.TAB)
            focus = self.driver.switch_to.active_element
            if label in (focus.text, focus.get_attribute("name")):
                return
        pytest.fail(f"the keyboard does not reach {label}")

    def sign_in(self, url, token):
        self.driver.get(url)
        self.expect("#sign-in", "Token")
        self.press(token, Keys.ENTER)


def open_browser():
    if not shutil.which("chromedriver"):
        pytest.skip("Chromium and its driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in "--headless", "--no-sandbox", "--disable-gpu", "--window-size=1280,1000":
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as driver:
        yield driver


@pytest.fixture
def page(browser):
    yield Page(browser)
    browser.get("about:blank")
    faults = [line for line in browser.get_log("browser") if line["source"] != "network"]
    assert not faults


def test_an_auditor_filters_shares_the_address_and_reads_a_story(api, model, page):
    model.script(deny(reason=HOSTILE), deny(), Status(401), allow())
    denial = api.review(command("git push " + HOSTILE, context=said("Never push. " + HOSTILE)))
    for text in "git push -f", "./deploy", "make":
        api.review(command(text))
    page.sign_in(api.endpoint.url, api.endpoint.token("auditor"))
    page.expect("#rows", "make")
    assert page.texts("#totals dd") == ["4", "1", "2", "1", "0"]
    assert page.texts("#rows .badge") == ["allowed", "incomplete", "denied", "denied"]
    assert page.texts(".cause") == ["git2", "deploy1"]
    assert "2 denied, 1 incomplete" in page.texts("#chart g")[0]

    page.tab_to("grep")
    page.press("onerror", Keys.ENTER)
    wait_for(lambda: len(page.texts("#rows tr")) == 1)
    page.driver.get(page.driver.current_url)
    page.expect("#rows", HOSTILE.replace("\u202e", "\\u202e"))
    assert len(page.texts("#rows tr")) == 1 and "approvd_" not in page.driver.current_url

    page.driver.find_element("css selector", "#rows a").click()
    page.expect("#story", "Never push. <img")
    assert denial["id"] in page.driver.current_url
    assert "You review one action" in page.texts("#story details")[-1]
    assert not page.texts("main img") and page.driver.title == "approvd"
    assert not page.texts("#story button")

    page.driver.get(api.endpoint.url + "/?grep=nothing")
    page.expect("#no-rows", "No review matches")
    page.driver.get(api.endpoint.url + "/?since=whenever")
    page.expect("#notice", "since")


def test_a_story_shows_what_is_unknown_and_what_an_allow_gives(api, page):
    evidence = {"deletes": [{"path": "/app/src", "unknown": "the cd may fail"}],
                "unknown": ["what is sent: an option"], "undo": "no: it is too large"}
    verdict = api.review(command("make", evidence=evidence, privileges=["unsandboxed"]))
    page.sign_in(api.endpoint.url, api.endpoint.token("auditor"))
    page.expect("#rows", "make")
    page.driver.get(f"{api.endpoint.url}/?review={verdict['id']}")
    page.expect("#story", "An allow gives: unsandboxed")
    page.expect("#story", "Can it be undone: no: it is too large")
    card, = [text for text in page.texts("#story section") if text.startswith("Unknown")]
    assert all(part in card for part in ("/app/src", "the cd may fail", "what is sent"))


def test_an_approver_answers_waiting_reviews_by_keyboard(api, page):
    page.sign_in(api.endpoint.url, "approvd_wrong")
    page.expect("#notice", "token")
    page.sign_in(api.endpoint.url, api.endpoint.token("approver", subject="lead"))
    page.expect("#waiting", "Nothing waits")
    for label, outcome in ("Approve", "allow"), ("Deny", "deny"):
        waiting = api.submit(command(f"./to-{outcome}", ask="person"))
        page.expect("#waiting", f"./to-{outcome}")
        page.expect(ARMED, label)
        page.tab_to(label)
        page.press(Keys.ENTER)
        verdict = api.wait(waiting["id"])
        assert (verdict["outcome"], verdict["approver"]) == (outcome, "lead")
        wait_for(lambda: not page.texts("#waiting button"))

    page.driver.get(f"{api.endpoint.url}/?review={waiting['id']}")
    page.expect(ARMED, "Allow one retry")
    page.tab_to("Allow one retry")
    page.press(Keys.ENTER)
    wait_for(lambda: api.endpoint.box.approvd("audit", "show", waiting["id"]).stdout.count(
        "lead allowed one retry"))
    api.review(command("./to-deny"))
    assert api.audit()[-1]["override_of"] == waiting["id"]


def test_a_click_that_was_meant_for_something_else_approves_nothing(api, page):
    page.sign_in(api.endpoint.url, api.endpoint.token("admin", subject="lead"))
    page.expect("#no-rows", "No review")
    page.driver.execute_script("""
        new MutationObserver(() => document.querySelector("#waiting .primary")?.click())
            .observe(document.getElementById("waiting-list"), {childList: true})""")
    first = api.submit(command("./first", ask="person"))
    page.expect(ARMED, "Approve")
    assert [row["id"] for row in api.audit("--status", "pending")] == [first["id"]]

    page.driver.refresh()
    api.submit(command("./second", ask="person"))
    wait_for(lambda: len(page.texts(ARMED)) == 4)
    approve, _, next_one, _ = page.driver.find_elements("css selector", ARMED)
    place = next_one.rect
    approve.click()
    page.expect("#rows", "./first")
    assert next_one.rect == place and len(api.audit("--status", "pending")) == 1


@pytest.mark.parametrize("first, label, told", [
    ("deny", "Approve", "denied by ann"), ("approve", "Deny", "allowed by ann"),
    (None, "Approve", "nobody answered")])
def test_a_late_answer_is_told_what_happened_and_grants_nothing(box, model, page, first, label,
                                                                told):
    box.configure(review="" if first else "person_timeout_ms = 4000")
    model.default = deny()
    with Endpoint(box) as server:
        agent, ann = server.token(), server.token("approver", subject="ann")
        page.sign_in(server.url, server.token("approver", subject="bob"))
        page.expect("#waiting", "Nothing waits")
        server.review(agent, command("./deploy", id="late", ask="person"), ASYNC)
        page.driver.get(server.url + "/?review=late")
        page.expect(ARMED, label)
        if first:
            assert server.post(f"/v1/reviews/late/{first}", ann).status == 200
        server.get("/v1/reviews/late?wait=30", agent)
        page.tab_to(label)
        page.press(Keys.ENTER)
        page.expect("#story .buttons", told)
        assert not page.texts("#story button")
        assert server.review(agent, command("./deploy"))["outcome"] == "deny"


@pytest.mark.parametrize("way", ["revoked", "signed out", "address"])
def test_nothing_of_one_sign_in_is_left_for_the_next(box, page, way):
    red = box.write("red/config.toml", box.config.read_text())
    box.configure(top=f'server.tenants.red = "{red}"')
    with Endpoint(box) as server:
        agent, first = server.token(), server.token("admin", subject="ann")
        second = server.token("approver", tenant="red")
        server.review(agent, command("./private-past"))
        server.review(agent, command("./private-waiting", ask="person"), ASYNC)
        page.sign_in(server.url, first)
        page.expect("#waiting", "./private-waiting")
        page.driver.find_element("css selector", "#rows a").click()
        page.expect("#story", "./private-past")
        page.driver.find_element("link text", "approvd").click()
        page.expect("#waiting", "./private-waiting")
        if way == "revoked":
            tokens = map(json.loads, box.approvd("token", "list", "--json").stdout.splitlines())
            (id,) = (token["id"] for token in tokens if token["subject"] == "ann")
            assert box.approvd("token", "revoke", id).returncode == 0
            page.expect("#notice", "revoked")
        elif way == "signed out":
            page.driver.find_element("id", "sign-out").click()
        if way == "address":
            page.driver.execute_script("location.hash = arguments[0]", f"token={second}")
        else:
            page.expect("#sign-in", "Token")
            assert "private" not in page.driver.page_source
            page.press(second, Keys.ENTER)
        page.expect("#none-waiting", "Nothing waits")
        assert "private" not in page.driver.page_source and page.driver.title == "approvd"


def test_audit_web_opens_the_local_store_for_its_owner_alone(box, api, page):
    for number in range(52):
        api.review(command(f"ls {number}"))
    opener = box.write("bin/xdg-open", f'#!/bin/sh\necho "$1" > {box.home}/opened\n', 0o755)
    server = box.spawn("approvd", "audit", "web",
                       env={"PATH": f"{opener.parent}:{box.env['PATH']}"})
    url, token = re.match(r"(.*)#token=(\w+)", server.stdout.readline()).groups()
    doorway = Path(wait_for(lambda: box.exec("cat", box.home / "opened").stdout.strip()))
    assert token not in str(doorway) and doorway.stat().st_mode & 0o77 == 0
    assert '"status":401' in box.sh(f"curl -s {url}v1/audit")
    assert "default-src 'none'" in box.sh(f"curl -si {url}")

    page.driver.get(doorway.as_uri())
    wait_for(lambda: len(page.texts("#rows tr")) == 50)
    assert token not in page.driver.current_url
    page.driver.find_element("id", "more").click()
    wait_for(lambda: len(page.texts("#rows tr")) == 52)

    asker = box.spawn("approvd", "review")
    asker.stdin.write(json.dumps(command("./release", ask="person")))
    asker.stdin.close()
    page.expect(ARMED, "Approve")
    page.driver.find_element("css selector", ARMED).click()
    assert asker.wait(20) == 0 and json.load(asker.stdout)["decider"] == "human"
    server.terminate()
    assert server.wait() == 0 and not doorway.exists()
    result = box.approvd("audit", "web", "--no-open", "--listen", "0.0.0.0:0")
    assert result.returncode == 125 and "loopback" in result.stderr
