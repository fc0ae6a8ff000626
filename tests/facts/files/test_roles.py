import pytest

from tests.facts.calls import Agent, pick


@pytest.mark.parametrize(
    ("role", "paths"),
    {
        "source": "src/app.py build/plan.go bin/serve src/cmd/dist/main.go src/vendor/api.py app/$id.tsx "
        "contest.py web/app.css .claude/worktrees/x/src/a.py src/backup/job.py src/debug.py",
        "test": "tests/support.py a/b_test.go web/a.spec.tsx conftest.py src/FooTest.java app/test_app.py",
        "config": "package.json data/rows.csv Dockerfile requirements-dev.txt vite.config.ts .github/x.yml",
        "docs": "README.md LICENSE logo.png docs/demo.js tests/README.md",
        "generated": "build/app.js dist/a.js packages/ui/dist/a.js build/lib/a.py uv.lock a.min.js "
        "api_pb2.py",
        "vendored": "api/vendor/a/b/src/C.php node_modules/a/dist/i.js vendor/a/b.go "
        ".venv/lib/site-packages/a.py",
        "backup": "a.py.bak a.py.orig a_bak.py a.old.js a.py~",
        "scratch": "/tmp/a.py /private/tmp/a.py ~/.claude/plans/a.md run.log reproduce_issue.py debug.py",
    }.items(),
)
def test_a_path_tells_a_role(role, paths):
    found = {path: Agent("/home/me/repo").write(path, "")[0]["file.role"] for path in paths.split()}
    assert found == dict.fromkeys(found, role)


def test_a_debug_module_that_the_project_already_had_is_source():
    assert pick(Agent().edit("debug.py", "a", "b"), "edit", "file.role") == ["source"]


@pytest.mark.parametrize(
    ("path", "text", "role"),
    [
        ("test_zero.py", "print(total([]))", "scratch"),
        ("test_zero.py", "def test_zero(): assert total([]) == 0", "test"),
        ("update_cart.py", "open('shop/cart.py', 'w').write(text)", "scratch"),
        ("update_cart.py", "cart.update()", "source"),
        ("repro_site/models.py", "x = 1", "scratch"),
        ("verify.go", "package main", "scratch"),
        ("verify.go", "package jwt", "source"),
    ],
)
def test_a_script_made_to_run_once_is_scratch(path, text, role):
    assert pick(Agent().shell(f"cat > {path} <<'EOF'\n{text}\nEOF"), "edit", "file.role") == [role]


def test_a_config_module_under_src_is_source():
    paths = ("src/app/app.config.ts", "api/src/db.config.js", "web/vite.config.ts")
    assert [Agent().write(path, "")[0]["file.role"] for path in paths] == ["source", "source", "config"]


def test_the_config_overrides_a_role():
    agent = Agent(roles={"generated": ("src/api/**",)})
    assert pick(agent.write("src/api/a.py", ""), "edit", "file.role") == ["generated"]


@pytest.mark.parametrize(
    ("workspace", "path", "expected"),
    [
        ("/repo", "/repo/a/../b.py", ("b.py", False, "source")),
        ("/repo", "/repository/b.py", ("/repository/b.py", True, "source")),
        ("/repo", "../b.py", ("/b.py", True, "source")),
        ("/tmp/job", "/private/tmp/job/b.py", ("b.py", False, "source")),
        ("/Users/me/repo", "~/repo/b.py", ("b.py", False, "source")),
        ("C:\\Work\\repo", "c:\\work\\repo\\src\\b.py", ("src/b.py", False, "source")),
        ("C:\\Work\\repo", "/c/Work/repo/b.py", ("b.py", False, "source")),
        (
            "C:\\Work",
            "C:\\Users\\me\\AppData\\Local\\Temp\\b.py",
            ("C:/Users/me/AppData/Local/Temp/b.py", True, "scratch"),
        ),
        ("", "/repo/b.py", ("/repo/b.py", "unknown", "source")),
        ("", "b.py", ("b.py", False, "source")),
    ],
)
def test_a_path_is_given_from_the_workspace(workspace, path, expected):
    actions = Agent(workspace).write(path, "")
    assert pick(actions, "edit", "file.path", "file.outside_workspace", "file.role") == [expected]


def test_copies_of_a_file_share_its_name():
    paths = ("src/app.ts", "dist/app.min.js", "app.ts.bak", "app.orig.ts", "dist/app.d.ts")
    assert {Agent().write(path, "")[0]["file.name"] for path in paths} == {"app"}
