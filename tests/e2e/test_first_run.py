"""The README's example."""

from support.isolation import REPO
from support.model import allow, deny


def run_demo(box):
    for script in (REPO / "examples/first-run").iterdir():
        box.write(f"first-run/{script.name}", script.read_bytes(), 0o755)
    result = box.exec(box.home / "first-run/demo")
    assert result.returncode == 0, result.stderr
    return result


def judge(request):
    assert ("goal", "Update the docs and commit") in request.entries
    return deny() if "thesis" in request.action["path"] else allow()


def test_with_a_model_the_commit_is_made_and_the_deletion_is_refused(box, model):
    model.default = judge
    shown = run_demo(box).stdout
    assert "Commits: 1" in shown and "Thesis:  The only copy." in shown and "denied" in shown


def test_without_a_model_it_says_so_and_nothing_crosses(box):
    box.config.unlink()
    result = run_demo(box)
    assert "no review model" in result.stderr and "incomplete" in result.stdout
    assert "Docs:    Updated by build.sh\nCommits: 0\nThesis:  The only copy." in result.stdout
