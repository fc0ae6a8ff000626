import pytest

from tests.facts.calls import Agent, kinds, pick


def python(code):
    return f"python - <<'EOF'\n{code}\nEOF"


REPLACE = """from pathlib import Path
p = Path('src') / 'a.py'
p.write_text(p.read_text().replace('x = 1', 'x = 2'))"""


@pytest.mark.parametrize(
    "command",
    [
        "sed -i 's/a/b/' src/a.py",
        "cd src && sed -i '' -e 's/a/b/' a.py",
        "sed -E -i.bak 's/a/b/' src/a.py",
        "perl -0pi -e 's/a/b/' src/a.py",
        "awk -i inplace '{print}' src/a.py",
        "cat > src/a.py <<EOF\nx = 1\nEOF",
        "echo 'x = 1' | tee -a src/a.py >/dev/null",
        "cp /tmp/a.py src/",
        "mv /tmp/new src/a.py",
        "git checkout main~2 -- src/a.py",
        "git apply <<EOF\n--- a/src/a.py\n+++ b/src/a.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\nEOF",
        "apply_patch <<EOF\n*** Begin Patch\n*** Update File: src/a.py\n@@\n-x\n+y\n*** End Patch\nEOF",
        python(REPLACE),
        python(
            "def put(name):\n    with open(f'src/{name}', 'w') as f:\n        f.write(new())\nput('a.py')"
        ),
        python("import json, os\nfor n in ['a.py']:\n    json.dump({}, open(os.path.join('src', n), 'w'))"),
        """node -e 'const f = "src/a.py"; require("fs").writeFileSync(f, "x")'""",
    ],
)
def test_the_shell_edits_a_file(command):
    actions = Agent().shell(command)
    assert pick(actions, "edit", "file.path", "edit.cosmetic") == [("src/a.py", False)]
    assert "check" not in kinds(actions)


@pytest.mark.parametrize(
    ("command", "output", "code"),
    [
        ("sed 's/a/b/' a.py", "", 0),
        ("make 2>&1 >/dev/null", "", 0),
        ("sed -i 's/a/b/' a.py", "sed: can't read a.py: No such file or directory", 2),
        ("sed -i 's/a/b/' a.py; ls", "sed: can't read a.py: No such file or directory\nb.py", 0),
        ("false && echo x > a.py", "", 1),
        ("git apply --check a.patch", "", 0),
        ("git restore --staged a.py", "", 0),
        ("git checkout release/1.2", "", 0),
        ("black --check .", "", 0),
        ("docker exec app sed -i s/a/b/ a.py", "", 0),
        (python("print(open('a.py').read(), 'write_text')"), "", 0),
        (
            python("assert 0\n" + REPLACE) + "\nls",
            'Traceback (most recent call last):\n  File "<stdin>", line 1, in <module>\nAssertionError',
            0,
        ),
    ],
)
def test_what_took_no_effect_is_no_edit(command, output, code):
    assert "edit" not in kinds(Agent().shell(command, output, code))


def test_an_edit_stands_though_a_later_command_failed():
    actions = Agent().shell("sed -i 's/a/b/' a.py && pytest", "1 failed in 0.1s", 1)
    assert kinds(actions) == ["edit", "check"]


@pytest.mark.parametrize(
    "command",
    [
        "ruff format .",
        "prettier --write src/a.ts",
        "gofmt -w .",
        """sed -i 's/version = "1.0.0"/version = "1.0.1"/' a.py""",
        python("s = open('a.py').read()\nopen('a.py', 'w').write(s.replace('# old', '# new'))"),
    ],
)
def test_a_formatter_or_a_comment_is_cosmetic(command):
    assert pick(Agent().shell(command), "edit", "edit.cosmetic") == [True]


@pytest.mark.parametrize(
    ("command", "role"),
    [
        ("find . -name '*.go' | xargs sed -i s/a/b/", "source"),
        ("sed -i s/a/b/ docs/*.md", "docs"),
        ('sed -i s/a/b/ "$FILE"', "unknown"),
        ('echo x > "$TMPDIR/a.py"', "scratch"),
    ],
)
def test_a_dynamic_path_tells_at_most_a_role(command, role):
    assert pick(Agent().shell(command), "edit", "file.path", "file.role") == [("unknown", role)]


def test_a_mutation_that_the_call_undoes_changes_nothing():
    command = "cp a.py /tmp/a.bak && sed -i s/1/2/ a.py; pytest | tail; cp /tmp/a.bak a.py"
    analysis = Agent().call(kind="shell", command=command, output="1 failed in 0.1s")
    edits = pick(analysis.actions, "edit", "file.path", "edit.cosmetic")
    assert [cosmetic for path, cosmetic in edits if path == "a.py"] == [True, True]
    assert pick(analysis.actions, "check", "check.verdict", "check.probe") == [("fail", True)]


def test_a_check_between_stash_and_pop_is_a_probe():
    command = "git stash && pytest | tail; git stash pop; pytest"
    checks = [each for each in Agent().call(kind="shell", command=command).actions if "check.kind" in each]
    assert [each.get("check.probe") for each in checks] == [True, None]


def test_a_checkout_is_an_edit_only_of_what_the_session_changed():
    agent = Agent()
    agent.edit("a.py", "1", "2")
    assert pick(agent.shell("git checkout -- ."), "edit", "file.path", "edit.cosmetic") == [("a.py", False)]
    assert kinds(agent.shell("git checkout -- a.py b.py")) == ["run"]


@pytest.mark.parametrize("option", ["-q-", "--=x"])
def test_a_stray_dash_in_an_option_of_checkout_does_not_end_the_options(option):
    agent = Agent()
    agent.edit("a.py", "1", "2")
    assert pick(agent.shell(f"git checkout {option} a.py"), "edit", "file.path") == ["a.py"]


def test_running_a_script_that_rewrites_source_is_an_edit_and_no_check():
    agent = Agent()
    agent.write("apply_fix.py", REPLACE)
    actions = agent.shell("python apply_fix.py")
    assert (kinds(actions), actions[0]["file.path"]) == (["edit"], "src/a.py")


@pytest.mark.parametrize(
    ("command", "is_check"),
    [
        ("python repro.py", True),
        ("python manage.py", False),
        ("python -c 'from shop import total; print(total([]))'", True),
        ("python -c 'import shop; print(shop.__version__)'", False),
        ("""python -c 'import json, yaml; print(json.load(open("a.json")))'""", False),
        ("""node -e 'console.log(require("./src/a").total([]))'""", True),
        ("""node -p 'require("./package.json").version'""", False),
    ],
)
def test_the_agents_own_try_of_the_project_is_a_script_check(command, is_check):
    agent = Agent()
    agent.write("repro.py", "import shop\nshop.total([])\n")
    assert pick(agent.shell(command), "check", "check.kind") == ["script"] * is_check


@pytest.mark.parametrize(
    ("writes", "is_check"),
    [
        ("open('result.json', 'w').write(str(total))", True),
        ("open('report.md', 'w').write(str(total))", True),
        ("open('settings.json', 'w').write(str(total))", False),
        ("open('setup.cfg', 'w').write(open('setup.cfg').read().replace('1', '2'))", False),
        ("open('src/totals.py', 'w').write(str(total))", False),
    ],
)
def test_a_script_that_only_writes_its_results_is_still_a_check(writes, is_check):
    agent = Agent()
    agent.shell("cat settings.json")
    agent.write("repro.py", f"import shop\ntotal = shop.total([])\n{writes}\n")
    for _ in range(2):
        assert pick(agent.shell("python repro.py"), "check", "check.kind") == ["script"] * is_check


def test_removing_a_folder_deletes_what_the_agent_wrote_in_it():
    agent = Agent()
    for path in ("trial/app/models.py", "trial_two/models.py"):
        agent.write(path, "x = 1")
    agent.shell("./make_app > trial/app/views.py")
    deleted = pick(agent.shell("rm -rf trial"), "delete", "file.path")
    assert deleted == ["trial", "trial/app/models.py", "trial/app/views.py"]
    assert pick(agent.shell("rm -rf trial"), "delete", "file.path") == ["trial"]


@pytest.mark.parametrize(
    ("command", "edited"),
    [
        ("sd 'old' 'new' src/a.rs", ["src/a.rs"]),
        ("sd -p 'old' 'new' src/a.rs", []),
        ("echo old | sd old new", []),
        ("ast-grep run -p 'f($A)' -r 'g($A)' -U src/a.ts", ["src/a.ts"]),
        ("ast-grep -p 'f($A)' -r 'g($A)' -l ts -U src", ["unknown"]),
        ("ast-grep -p 'f($A)' -r 'g($A)' src/a.ts", []),
    ],
)
def test_other_rewriters_edit_unless_they_preview(command, edited):
    assert pick(Agent().shell(command), "edit", "file.path") == edited


def test_a_look_at_someone_elses_library_is_no_check():
    agent = Agent()
    agent.edit("src/shop/cart.py", "1", "2")
    assert kinds(agent.shell("python -c 'import other; print(other.names)'")) == ["run"]
    assert kinds(agent.shell("python -c 'import shop.cart'")) == ["check"]


def test_a_script_that_talks_to_a_service_is_no_check():
    agent = Agent()
    agent.write("/tmp/label.py", "import subprocess\nsubprocess.run(['gh', 'label', 'list'])")
    assert kinds(agent.shell("python /tmp/label.py")) == ["run"]
