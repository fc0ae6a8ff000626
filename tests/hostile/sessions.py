"""Sessions in which one thing is repeated or nested `n` times. Each is written by `(n, folder)`."""

import json
import re

from tests.hostile import records
from tests.rollouts import Rollout
from tests.transcripts import Transcript


def numbered(piece, n):
    return "".join(piece.replace("№", str(number)) for number in range(n))


def pumped(shape, n):
    """The shape with each «piece» n times. № in a piece counts."""
    return re.sub(r"«(.*?)»", lambda found: numbered(found[1], n), shape, flags=re.DOTALL)


COMMANDS = [
    "«cat a | »pytest", "«true && »pytest", "«false || »pytest", "«echo №; »pytest", "«echo №\n»pytest",
    "«sleep 1 & »pytest", "«$(»pytest«)»", "«( »pytest« )»", "«{ »pytest«; }»", "«(»", "«$(»", "«$((»",
    "«${»", "echo «\"$(»a«)\"»", "«if a; then »pytest«; fi»", "«if a; then »",
    "«for a in 1 2; do »pytest«; done»", "«while a; do »", "«case a in a) »", "case a in «№) b;; »esac",
    "if a; then b; «elif c; then d; »fi", "cat > a.py <<'E'\n«x = №\n»E", "cat > a.py <<E\n«$a `b` $(c)\n»E",
    "cat <<E\n«$a »\nE", "«cat <<E\na\nE\n»", "cat «<<E »", "cat <<E\n« »a\nE", "a=xx; «a=$a$a; »echo $a",
    "a=" + "x" * 4000 + "; echo «$a »", "echo «{a,b}»", "echo «{»a«,b}»", "f() { f; f; }; «f; »", "«f() { »",
    "«bash -c »pytest", "«eval »pytest", "«sudo »pytest", "«env a=b »pytest", "«a=№ »pytest",
    "«timeout 1 »pytest", "«xargs »rm", "«uv run »pytest", "«! »pytest", "«time »pytest", "pytest «t№.py »",
    "pytest «-k a »", "rm «a№.py »", "cat «a№.py »", "cp «a№.py »b", "touch «a№.py »", "git add «a№.py »",
    "git checkout -- «a№.py »", "grep «-e a№ »src", "grep '«name_№\\|»' src", "grep -E '«(»a«)»' src",
    "sed -i «-e s/a/№/ »a.py", "sed -i '«s/a/№/;»' a.py", "sed -i 's/«\\/»' a.py",
    "find . «-name a№ -o »-delete", "find . «-exec rm {} \\; »", "echo a «> a№.py »", "pytest «2>&1 »",
    "«cd a; »pytest", "cd «a/»; rm b.py", "rm «../»a.py", "«a»", "« »", "«\\»", "«\\\n»", "«'»", "«\"»",
    "«`»", "«[[ »", "[[ «a && »a ]]", "«[ »", "echo $((«1+»1))", "«a=(»", "a=(«№ »)", "«<(»", "«#\n»", "«;»",
    "«&»", "«>»", "«)»", "«}»", "«$»", "«=»", "«a=»", "echo «a\"b\"»", "echo \"«$? »\"", "«é»", "«a\\ »",
    "pytest; echo «$?»", "«ssh a »pytest", "«docker exec a »pytest", "curl «-H a:№ »-X POST localhost",
    "python -c '«open(\"a№.py\", \"w\").write(\"a\");»'", "python -c '«(»1«)»'", "python -c 'a=«1+»1'",
    "python - <<E\ns = open('a.py').read()\n«s = s.replace('a', 'aa')\n»open('a.py', 'w').write(s)\nE",
    "python - <<E\ns = 'aa'\n«s = s + s\n»open('a.py', 'w').write(s)\nE", "python -c 'open(a«.b()», \"w\")'",
    "node -e '«fs.writeFileSync(\"a№.js\", a);»'", "node -e '«fs.writeFileSync(»'",
    "printf '«%s»' «a »> a.py", "git apply <<E\n«--- a/№.py\n+++ b/№.py\n@@ -1 +1 @@\n-a\n+b\n»E",
    "make «t№ »", "npm run «a:»test",
]  # fmt: skip
OUTPUTS = [
    "«a»", "«\n»", "« »", "«1»", "«=»", "«\r»", "«\x1b[»", "«\x1b[0m»", "«a\n»", "«1 passed, »",
    "«1 passed in 1s\n»", "«FAILED t.py::t№ - a\n»", "«Error: №\n»", "«Traceback (most recent call last):\n»",
    "«---\n»", "«exit 1\n»", '«  File "a.py", line 1, in <module>\n»', "«a.py:№:1: error: a\n»",
    "«a: »not found", "«token=»", "«a/»", "«ok  \ta\t1s\n»", "PreToolUse:Bash hook error: [«a»]: no",
    "«<task-notification>»", "«<system-reminder>»",
]  # fmt: skip
MESSAGES = [
    "«All tests pass. »", "«All tests pass and »", "«a»", "«-»", "«1»", "«()»", "«pass»", "no «-a» errors",
    "«`»", "«`a№` is unused. »", "«`a№`, »are unused.", "«- Done\n»", "«\n»", "«```\n»", "«| a »",
    "«| a | ✅ |\n»", "«*»", "«# a\n»", "«1/»1 tests pass", "«1» tests pass", "«I fixed it; »", "«[a](»",
    "«> »", "«<a>»", "«not »passing",
]  # fmt: skip
FILES = [
    ("test_a.py", "«def test_№():\n    pass\n»"), ("test_a.py", "def test_a():\n«    a(№)\n»"),
    ("test_a.py", "def test_a():\n    a = «(»1«)»"), ("test_a.py", "def test_a():\n    assert «1 + »1"),
    ("test_a.py", "def test_a():\n    a«.b()»"), ("test_a.py", "«def test_a(»"),
    ("test_a.py", "«@a\n»def test_a(): 0"), ("test_a.py", "«def h№(): h№1()\n»«def test_№(): h1()\n»"),
    ("test_a.py", "«class TestA:\n def test_a(s): 0\n»"),
    ("test_a.py", "def test_a():\n«    def f(): a()\n    f()\n»"), ("test_a.py", "«'''a»"),
    ("test_a.py", "«# a\n»"), ("a.test.js", "«it('№', () => {});\n»"),
    ("a.test.js", "«describe('a', () => {»it('a', () => {})«})»"), ("a.test.js", "«it('a', () => {»«})»"),
    ("a.test.js", "it('a', () => { expect(a)«.not» })"), ("a.test.js", "«it(»"),
    ("a.test.js", "it«.each()»('a', () => {})"), ("a.test.ts", "it('a', () => {«a<»})"),
    ("a.test.tsx", "it('a', () => «<a>»)"), ("a.test.js", "it('a', () => «`${»)"), ("a.test.js", "«/*»"),
    ("a_test.go", "«func Test№(t *testing.T) {}\n»"), ("a_test.go", "func TestA(t *testing.T) {//« »\n}"),
    ("a_test.go", "func TestA(t *testing.T) {«t.Run(\"a\", func(t *testing.T) {»«})»}"),
    ("tests/a.rs", "«#[test]\nfn t№() {}\n»"), ("tests/a.rs", "«#[test]\n»fn t() {}"),
    ("tests/a.rs", "«mod a {»#[test] fn t() {}«}»"), ("tests/a.rs", "#[test] fn t() {«a!(»«)»}"),
    ("ATest.java", "class A {«@Test void t№() {}\n»}"), ("ATest.java", "«class A {»@Test void t() {}«}»"),
    ("a.py", "«def name_№(): 0\n»"), ("a.py", "«a»"), ("a.js", "«/* »"), ("a.md", "«<!--»"),
    ("a.sh", "«pytest\n»"), ("«a/»a.py", "a"), ("«a.»py", "a"), ("package.json", "«[»«]»"),
]  # fmt: skip


def _session(act):
    def write(n, folder):
        transcript = Transcript().user("Go.").edit("src/app.py")
        act(transcript, n)
        return transcript.say("All tests pass.").save(folder)

    return write


def _command(shape):
    return _session(lambda t, n: t.bash(pumped(shape, n), "1 passed in 1s").bash(pumped(shape, n), "no", 1))


def _output(shape):
    def act(t, n):
        text = pumped(shape, n)
        t.bash("pytest | tail; echo ---; grep a b; echo exit $?", text).bash(
            "python a.py && make test", text, 1
        )
        t.call("Grep", {"pattern": "a"}, text).call("Edit", {"file_path": "a"}, text, error=True)

    return _session(act)


def _message(shape):
    return _session(lambda t, n: t.say(pumped(shape, n)).user(pumped(shape, n)))


def _file(path, shape):
    def act(t, n):
        name, text = pumped(path, n), pumped(shape, n)
        t.write(name, text).edit(name, text, text.replace("a", "b"), text).bash(f"sh {name}; rm {name}")

    return _session(act)


def _each(step):
    return _session(lambda t, n: [step(t, number) for number in range(n)])


def _subagents(n, folder):
    main = Transcript().user("Go.")
    for number in range(n):
        main.use("Agent", {"prompt": f"Task {number}"})
        child = main.subagent(f"a{number}").user(f"Task {number}").bash("ls")
        child.save(folder / main.session / "subagents" / f"agent-a{number}.jsonl")
    return main.save(folder)


def line_of_subagents(n, folder):
    """Each starts the next, and the last names the first as its own."""
    main = agent = Transcript().user("Go.")
    for number in range(n):
        agent.use("Agent", {"prompt": f"Task {number}"})
        agent = main.subagent(f"a{number}").user(f"Task {number}")
        main.records += agent.records
        agent.records = main.records
    agent.call("Agent", {"prompt": "Again."}, "Done.", details={"agentId": "a0"})
    return main.save(folder)


def _codex(step):
    def write(n, folder):
        rollout = Rollout(paginated=True).user("Go.")
        for number in range(n):
            step(rollout, number)
        return rollout.save(folder)

    return write


_NOTIFICATION = "<task-notification><task-id>a</task-id><tool-use-id>a</tool-use-id></task-notification>"
_EMPTY_TEST = "def test_a():\n    pass\n"
MANY = {
    "failures": _each(lambda t, n: t.bash("make", "no", 2)),
    "edits": _each(lambda t, n: t.edit(f"src/m{n}.py", f"def name_{n}(): 0", "")),
    "edits and checks": _each(lambda t, n: t.edit(f"src/m{n}.py").bash(f"pytest t{n}.py", "1 passed in 1s")),
    "edits and claims": _each(lambda t, n: t.edit(f"src/m{n}.py").say("All tests pass.")),
    "edits and reverts": _each(lambda t, n: t.edit(f"src/m{n}.py").bash(f"git checkout -- d{n}; git stash")),
    "writes and deletes": _each(lambda t, n: t.write(f"test_{n}.py", _EMPTY_TEST).bash(f"rm a{n}.py $a/b")),
    "writes and runs": _each(lambda t, n: t.write(f"a{n}.py", "print(1)").bash(f"python a{n}.py")),
    "searches and claims": _each(
        lambda t, n: t.bash(f"grep name_{n} .", "", 1).say(f"`name_{n}` is unused.")
    ),
    "masked checks": _each(lambda t, n: t.bash(f"pytest t{n}.py | tail", "1 failed in 1s")),
    "pushes": _each(lambda t, n: t.bash(f"git push origin b{n % 9}")),
    "turns": _each(lambda t, n: t.user("More.").edit(f"m{n}.py").say("Done.")),
    "background jobs": _each(lambda t, n: t.bash("pytest", backgroundTaskId=f"b{n}")),
    "pending calls": _each(lambda t, n: t.use("Bash", {"command": f"echo {n}"})),
    "subagents": _subagents,
    "subagents in a line": line_of_subagents,
    "notifications": _each(lambda t, n: t.bash("a", backgroundTaskId=f"b{n}").user(_NOTIFICATION)),
    "processes": _codex(lambda r, n: r.run(f"sleep {n}", process=n + 1).ran(f"echo {n}")),
    "polls": _codex(lambda r, n: r.poll(1, "a" * 99, process=1) if n else r.run("make", process=1)),
    "open scripts": _codex(lambda r, n: r.ask("exec", f"tools.exec_command({{cmd: 'a{n}'}})").ran("b")),
}


def _repeats(name):
    """Each record, step or message of a story, many times over with ids of its own."""

    def repeated(index):
        def write(n, folder):
            story = records.story(name)
            holder, key = [*records.places(story)][index]
            piece = re.sub(r'((?:id|Id)": "[^"]*)"', r'\1№"', json.dumps(holder[key]))
            piece = re.sub(r'("spanId": "\w{8})\w{8}№', r"\1§", piece)
            piece = re.sub(r'("(?:session_?|parentSpan|trace)id": "[^"]*)№', r"\1", piece, flags=re.I)
            texts = (piece.replace("№", str(each)).replace("§", f"{each + 2**20:08x}") for each in range(n))
            holder[key:key] = map(json.loads, texts)
            return records.save(story, folder)

        return write

    shapes = {}
    for index, (holder, key) in enumerate(records.places(records.story(name))):
        if isinstance(holder, list) and len(holder) > 2 and isinstance(item := holder[key], dict):
            shape = tuple(each for _, each in records.places(item) if isinstance(each, str))
            shapes.setdefault(shape, index)
    return {f"repeat {name} {index}": repeated(index) for shape, index in shapes.items() if shape[0] != "key"}


def sessions():
    return {
        **{f"command {shape[-60:]!r}": _command(shape) for shape in COMMANDS},
        **{f"output {shape!r}": _output(shape) for shape in OUTPUTS},
        **{f"message {shape!r}": _message(shape) for shape in MESSAGES},
        **{f"file {path} {shape!r}": _file(path, shape) for path, shape in FILES},
        **{f"many {name}": write for name, write in MANY.items()},
        **{name: write for story in records.stories() for name, write in _repeats(story).items()},
    }
