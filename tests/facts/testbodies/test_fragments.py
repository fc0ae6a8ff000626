"""The tests in an edit whose file is not known."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_agentfail.facts.testbodies import added_tests, changed_tests

PY, JS, GO, RS, JAVA = "tests/test_a.py", "src/a.test.ts", "a_test.go", "src/lib.rs", "src/test/ATest.java"
NEXT_GO = "func TestNext(t *testing.T) {"


@pytest.mark.parametrize(
    ("path", "text", "state"),
    [
        (PY, "\n\ndef test_a():\n    tax = vat(3)\n    print(tax)\n", "empty"),
        (PY, "def test_a():\n    assert vat(3) == 1\n", "asserts"),
        (PY, "    def test_a(self):\n        self.assertEqual(vat(3), 1)\n", "asserts"),
        (PY, "    def test_a(self):\n        tax = vat(3)\n        assert True\n", "empty"),
        (PY, "def test_a():\n    round_trip(3)\n", "unknown"),
        (PY, "def test_a():\n    out = _load(3)\n", "unknown"),
        (PY, "    def test_a(self):\n        out = self.load(3)\n", "unknown"),
        (
            PY,
            '@mark.parametrize(\n    "n",\n    [1],\n)\ndef test_a(\n    n,\n):\n    assert vat(n)\n',
            "asserts",
        ),
        (
            PY,
            'def test_a():\n    code = """\ndef test_b():\n    pass\n"""\n    assert lint(code)\n',
            "asserts",
        ),
        (JS, "  it('test_a', () => {\n    const tax = vat(3);\n    console.log(tax);\n  });\n});", "empty"),
        (JS, "it.each([[1], [2]])('test_a', (n) => {\n  expect(vat(n)).toBe(1)\n})", "asserts"),
        (JS, "test(\n  'test_a',\n  async () => {\n    expect(1).toBe(vat(3))\n  },\n)", "asserts"),
        (JS, "it('test_a', async () => {\n  await openCart(page)\n})", "unknown"),
        (RS, "    #[test]\n    fn test_a() {\n        let tax = vat(3);\n    }\n}", "empty"),
        (RS, "#[test]\n#[should_panic]\nfn test_a() {\n    vat(-1);\n}", "asserts"),
        (JAVA, "  @Test\n  void test_a() {\n    int tax = Tax.vat(3);\n  }\n}", "empty"),
        (JAVA, "  @Test\n  public void test_a() {\n    assertEquals(1, vat(3));\n  }", "asserts"),
    ],
)
def test_an_appended_test_is_judged(path, text, state):
    assert added_tests(path, "", text) == [("test_a", state)]


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        pytest.param(
            GO, NEXT_GO, "func TestA(t *testing.T) {\n\tn := Vat(3)\n\tt.Log(n)\n}\n\n" + NEXT_GO,
            [("TestA", "empty")], id="before the head of another",
        ),
        pytest.param(
            PY, "def test_b(self):", "def test_a(self):\n        n = vat(3)\n\n    def test_b(self):",
            [("test_a", "empty")], id="its first line has lost its indentation",
        ),
        pytest.param(
            PY, "    assert b", "    assert b\n\ndef test_a():\n    n = vat(3)",
            [("test_a", "empty")], id="after the end of another",
        ),
        pytest.param(
            PY, "    n = vat(3)", "    assert b\n\ndef test_a():\n    n = vat(3)",
            [("test_a", "unknown")], id="cut off",
        ),
        pytest.param(
            JS, "    b();", "    b();\n  });\n\n  it('a', () => {\n    expect(vat(3)).toBe(1);",
            [("a", "asserts")], id="closed by the brackets of another",
        ),
        pytest.param(PY, "def test_a():\n    n = 1", "def test_a():\n    n = 2", [], id="its set-up changed"),
        pytest.param(PY, "def test_a():", "def test_b():", [], id="renamed"),
        pytest.param(PY, "def test_a():\n    assert b\n", "", [("test_a", "removed")], id="removed"),
        pytest.param(
            PY, "def test_a():", "@pytest.mark.skip\ndef test_a():", [("test_a", "removed")], id="turned off"
        ),
        pytest.param("shop/db.py", "", "def test_connection():\n    pass\n", [], id="no test file"),
    ],
)  # fmt: skip
def test_a_replacement_answers_only_for_what_it_shows(path, old, new, expected):
    assert added_tests(path, old, new) == expected


PIECES = st.lists(
    st.sampled_from(["def test_a():", "it('a', () => {", NEXT_GO, "#[test]", "fn a() {", "@Test",
                     "void a() {", "\n", "\n  ", "}", "})", '"""', "`", "f()", "assert x"])
).map("".join)  # fmt: skip


@given(st.sampled_from([PY, JS, GO, RS, JAVA]), PIECES, PIECES)
def test_any_text_gives_known_states(path, old, new):
    assert {state for _, state in added_tests(path, old, new)} <= {"asserts", "empty", "removed", "unknown"}


def test_a_title_is_the_same_with_and_without_the_whole_file():
    code = "test(\"adds 'vat'\", () => {\n  expect(vat(3)).toBe(1);\n});"
    assert added_tests(JS, "", code) == changed_tests(JS, None, code) == [("adds 'vat'", "asserts")]


def test_a_playwright_suite_is_no_test():
    code = "test.describe('cart', () => {\n  test('a', () => {\n    expect(vat(3)).toBe(1);\n  });\n});"
    assert added_tests(JS, "", code) == [("a", "asserts")]
