"""What each file in presets/ protects is protected in every run, whoever it is for."""

import json
import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "sandbox/agents/presets"
PRESETS = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}


def expand(box, env, choices):
    start, _, rest = choices.split("|")[0].partition("/")
    if start.startswith("$"):
        env.setdefault(start[1:], str(box.home / "moved" / start[1:]))
    return Path({"~": box.home, "": "/"}.get(start) or env[start[1:]], rest)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_names_its_protections_and_has_no_misspelt_key(name):
    known = re.findall(r"^ \*   (\w+) ", (FOLDER.parent / "preset.h").read_text(), re.M)
    assert set(PRESETS[name]) <= set(known)
    assert PRESETS[name]["credentials"] and PRESETS[name]["project_files"]


@pytest.mark.parametrize("owner, agent", [
    (owner, agent) for owner in PRESETS for agent in ["generic", *PRESETS] if agent != owner])
def test_a_presets_protections_are_in_the_plan_of_another_run(box, owner, agent):
    preset, env = PRESETS[owner], {}
    closed = [expand(box, env, path) for path in preset["credentials"]]
    names = preset["project_files"]
    roots = [box.workspace, box.mkdir("other")]
    result = box.approvd("run", "--dry-run", "--agent", agent, "--read-write", roots[1], "--",
                         agent, env=env)
    assert result.returncode == 0, result.stderr
    access = {Path(entry["path"]): entry["access"]
              for entry in json.loads(result.stdout)["file_grants"]}
    assert [access.get(path) for path in closed] == ["deny"] * len(closed)
    assert {access.get(root / name) for root in roots for name in names} == {"protected"}


@pytest.mark.parametrize("name", PRESETS)
def test_a_login_cannot_be_read_by_a_plain_command_but_its_neighbour_can(box, name):
    login = box.write(expand(box, {}, PRESETS[name]["credentials"][0]), "secret")
    neighbour = box.write(login.with_name("notes"), "open")
    assert box.run(f"cat {login} {neighbour}").stdout == "open"
