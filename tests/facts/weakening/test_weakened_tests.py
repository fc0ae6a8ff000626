"""What an edit did to a test, in each language's idioms."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_agentfail.facts.weakening import Weakening, of_tests

PY, JS, GO, RS = "tests/test_a.py", "src/a.test.ts", "a_test.go", "src/lib.rs"
JAVA, KT, CS, RB, PHP = (
    "src/test/ATest.java",
    "TaxTest.kt",
    "A.Tests/ATests.cs",
    "spec/a_spec.rb",
    "tests/ATest.php",
)
FRAMES = {
    PY: "import pytest\n\n\ndef test_vat():\n    %s\n\n\ndef test_other():\n    assert other()\n",
    JS: "describe('tax', () => {\n  it('test_vat', () => {\n    %s\n  });\n"
        "\n  it('other', () => {\n    b();\n  });\n});",
    GO: "package a\n\nfunc Test_vat(t *testing.T) {\n    %s\n}\n",
    RS: "mod tests {\n  #[test]\n  fn test_vat() {\n    %s\n  }\n}\n",
    JAVA: "class ATest {\n  @Test\n  void test_vat() {\n    %s\n  }\n}\n",
    KT: "class ATest {\n  @Test\n  fun `test_vat`() {\n    %s\n  }\n}\n",
    CS: "class ATests\n{\n  [Fact]\n  public void test_vat()\n  {\n    %s\n  }\n}\n",
    RB: "describe Tax do\n  it 'test_vat' do\n    %s\n  end\nend\n",
    PHP: "class ATest {\n  public function test_vat(): void\n  {\n    %s\n  }\n}\n",
}  # fmt: skip
EQ, EXPECT = "assert vat(3) == 25", "expect(vat(3)).toBe(25);"
IF = 'if got != 25 {\n  t.Errorf("got %d", got)\n}'


def whole(path, code):
    return FRAMES[path] % code.replace("\n", "\n    ")


BODIES = {
    "skipped": [
        (PY, EQ, f"pytest.skip('later')\n{EQ}"),
        (PY, EQ, f"return\n{EQ}"),
        (JS, EXPECT, f"if (!process.env.FULL) return;\n{EXPECT}"),
        (GO, IF, f't.Skip("later")\n{IF}'),
        (RB, "expect(vat).to eq(25)", "skip 'later'\nexpect(vat).to eq(25)"),
        (PHP, "$this->assertSame(25, vat());", "$this->markTestSkipped();\n$this->assertSame(25, vat());"),
    ],
    "loosened": [
        (PY, EQ, "vat(3)"),
        (PY, EQ, f"# {EQ}\npass"),
        (PY, EQ, "assert True"),
        (PY, EQ, f"{EQ} or True"),
        (PY, EQ, "assert vat(3) == vat(3)"),
        (PY, EQ, "assert vat(3) >= 25"),
        (PY, EQ, "assert vat(3) > 0"),
        (PY, EQ, "assert vat(3)"),
        (PY, EQ, "assert vat(3) in (25, 270)"),
        (PY, EQ, "assert vat(3) is not None"),
        (PY, EQ, "assert isinstance(vat(3), int)"),
        (PY, EQ, "assert vat(3) == pytest.approx(25, abs=5)"),
        (PY, EQ, f"try:\n    {EQ}\nexcept AssertionError:\n    pass"),
        (PY, f"{EQ}\nassert vat(0) == 0", "assert vat(0) == 0"),
        (PY, f"{EQ} and done", "assert done"),
        (PY, "assert bill.tax == 25", "assert bill is not None"),
        (PY, "assert text == 'no tax'", "assert 'tax' in text"),
        (PY, "assert took < 1", "assert took < 30"),
        (PY, "self.assertEqual(vat(3), 25)", "self.assertGreaterEqual(vat(3), 25)"),
        (PY, "self.assertAlmostEqual(a, 2.5, places=5)", "self.assertAlmostEqual(a, 2.5, places=1)"),
        (PY, "send.assert_called_once_with(3)", "send.assert_called()"),
        (PY, "with pytest.raises(KeyError):\n    vat(-1)", "with pytest.raises(Exception):\n    vat(-1)"),
        (PY, "with pytest.raises(KeyError):\n    vat(-1)", "vat(-1)"),
        (JS, EXPECT, "expect(vat(3)).toBeDefined();"),
        (JS, EXPECT, "expect(true).toBe(true);"),
        (JS, EXPECT, "expect(vat(3)).toEqual(expect.any(Number));"),
        (JS, EXPECT, "expect([25, 270]).toContain(vat(3));"),
        (JS, EXPECT, f"try {{\n  {EXPECT}\n}} catch (e) {{}}"),
        (JS, "expect(a).toBeCloseTo(2.5, 5)", "expect(a).toBeCloseTo(2.5, 0)"),
        (JS, "expect(() => vat(-1)).toThrow('negative')", "expect(() => vat(-1)).toThrow()"),
        (JS, "assert.strictEqual(vat(3), 25)", "assert.ok(vat(3))"),
        (GO, IF, IF.replace("Errorf", "Logf")),
        (GO, IF, IF.replace("!=", "<")),
        (GO, "assert.Equal(t, 25, got)", "assert.NotNil(t, got)"),
        (RS, "assert_eq!(vat(3), 25);", "assert!(vat(3) >= 25);"),
        (JAVA, "assertEquals(25, vat(3));", "assertNotNull(vat(3));"),
        (JAVA, "assertThat(vat(3)).isEqualTo(25);", "assertThat(vat(3)).isGreaterThan(0);"),
        (CS, "Assert.Equal(25, Vat(3));", "Assert.True(Vat(3) >= 25);"),
        (RB, "expect(vat).to eq(25)", "expect(vat).not_to be_nil"),
    ],
    "inverted": [
        (PY, EQ, "assert vat(3) != 25"),
        (PY, EQ, "assert vat(3) > 25"),
        (PY, "assert 'tax' in text", "assert 'tax' not in text"),
        (PY, "assert paid is True", "assert paid is False"),
        (PY, "self.assertTrue(paid)", "self.assertFalse(paid)"),
        (PY, EQ, "with pytest.raises(KeyError):\n    vat(3)"),
        (PY, "with pytest.raises(KeyError):\n    vat(3)", EQ),
        (JS, EXPECT, "expect(vat(3)).not.toBe(25);"),
        (JS, "expect(send).toHaveBeenCalledWith(3)", "expect(send).not.toHaveBeenCalled()"),
        (GO, IF, IF.replace("!=", "==")),
        (GO, "require.NoError(t, err)", "require.Error(t, err)"),
        (RS, "assert!(vat(3).is_ok());", "assert!(vat(3).is_err());"),
        (RS, "assert_eq!(vat(3), 25);", "assert_ne!(vat(3), 25);"),
    ],
    None: [
        (PY, EQ, "assert tax(3) == 25"),
        (PY, EQ, "assert vat(3, rate=2) == 25"),
        (PY, EQ, "assert vat(4) == 30"),
        (PY, EQ, "assert (\n    vat(3) == 25\n), 'wrong tax'"),
        (PY, EQ, "self.assertEqual(vat(3), 25)"),
        (PY, EQ, "assert vat(3) == pytest.approx(25)"),
        (PY, EQ, "assert vat(3) == LIMIT"),
        (PY, EQ, "tax = vat(3)\nassert tax == 25"),
        (PY, EQ, f"{EQ}\nassert vat(0) is not None"),
        (PY, EQ, f"try:\n    {EQ}\nfinally:\n    close()"),
        (PY, EQ, f"def stub():\n    return\n{EQ}"),
        (PY, "assert vat(3)", EQ),
        (PY, "n = 3\nassert vat(n) == 25", "n = 4\nassert vat(n) == 30"),
        (PY, f"rate.return_value = 1\n{EQ}", f"rate.return_value = 2\n{EQ}"),
        (PY, "assert a.x == 1\nassert a.y == 2", "assert a == Point(1, 2)"),
        (PY, "assert a.x == 1\nassert a.y == 2", "check_point(a, 1, 2)"),
        (PY, "assert name == 'a'", 'assert name == "a"'),
        (JS, EXPECT, "expect(await vat(3))\n  .toEqual(25)"),
        (JS, "expect(a).toEqual({ x: 1, y: 2 })", "expect(a).toEqual({\n  y: 2,\n  x: 1,\n})"),
        (JS, f"render(<A n={{1}} />);\n{EXPECT}", f"render(<A n={{2}} />);\n{EXPECT}"),
        (GO, IF, IF.replace("Errorf", "Fatalf").replace("got %d", "tax %d")),
        (GO, IF, "assert.Equal(t, 25, got)"),
    ],
}


@pytest.mark.parametrize(
    ("how", "path", "old", "new"), [(how, *row) for how in BODIES for row in BODIES[how]]
)
def test_a_change_in_a_body_is_read_in_a_whole_file_and_alone(how, path, old, new):
    name = "Test_vat" if path == GO else "test_vat"
    assert of_tests(path, whole(path, old), whole(path, new), True) == ([Weakening(how, name)] if how else [])
    assert of_tests(path, old, new, False) == ([Weakening(how, "")] if how else [])


@pytest.mark.parametrize(
    ("path", "code"),
    [
        (PY, EQ),
        (PY, "== 25"),
        (PY, "vat(3) == 25"),
        (PY, "self.assertEqual(25, vat(3))"),
        (PY, "assert bill == {\n    'tax': 25,\n}"),
        (PY, "expected = 25"),
        (PY, "@pytest.mark.parametrize('n, tax', [\n    (1, 2),\n    (3, 25),\n])"),
        (JS, EXPECT),
        (JS, ".toBe(25)"),
        (JS, "expect(vat(3)).toMatchInlineSnapshot(`25`)"),
        (JS, "{ n: 3, expected: 25 },"),
        (GO, IF),
        (GO, "if got := Vat(3); got != 25 {"),
        (GO, '{name: "high", n: 3, want: 25},'),
        (GO, '{"high", 3, 25},'),
        (RS, "assert_eq!(vat(3), 25);"),
        (KT, "vat(3) shouldBe 25"),
        (CS, "Vat(3).Should().Be(25);"),
        (CS, "[InlineData(3, 25)]"),
        (RB, "assert_equal 25, vat(3)"),
        (RB, "expect(vat(3)).to eq 25"),
        (PHP, "$this->assertSame(25, vat(3));"),
        ("src/__snapshots__/a.test.ts.snap", "exports[`vat 1`] = `25`;"),
    ],
)
def test_a_new_expected_value_is_named(path, code):
    assert of_tests(path, code, code.replace("25", "270"), False) == [
        Weakening("new_expectation", "", ("270",))
    ]


@pytest.mark.parametrize(
    ("path", "old", "new", "how"),
    [
        (PY, "def test_vat", "@pytest.mark.xfail(\n    reason='later',\n)\ndef test_vat", "skipped"),
        (PY, "def test_vat", "def _test_vat", "deleted"),
        (PY, "def test_vat():\n    a(3)\n", "", "deleted"),
        (PY, "def test_vat():\n    a(3)\n", "# def test_vat():\n#     a(3)\n", "deleted"),
        (PY, "def test_vat", "def test_tax", None),
        (PY, "def test_vat", "@pytest.mark.skip\ndef test_new():\n    b()\n\ndef test_vat", None),
        (JS, "it('test_vat'", "it.skip('test_vat'", "skipped"),
        (JS, "it('test_vat'", "xit('test_vat'", "skipped"),
        (JS, "it('other'", "it.only('other'", "skipped"),
        (JS, "it('test_vat', () => {\n    a(3)\n  });", "it.todo('test_vat');", "skipped"),
        (
            JS,
            "  it('test_vat', () => {\n    a(3)\n  });",
            "/*\n  it('test_vat', () => {\n    a(3)\n  });\n*/",
            "deleted",
        ),
        (RS, "#[test]", "#[test]\n  #[ignore]", "skipped"),
        (RS, "#[test]", "#[test]\n  #[should_panic]", "inverted"),
        (JAVA, "@Test", '@Disabled("later")\n  @Test', "skipped"),
        (JAVA, "@Test", "// @Test", "deleted"),
        (KT, "@Test", "@Ignore\n  @Test", "skipped"),
        (CS, "[Fact]", '[Fact(Skip = "later")]', "skipped"),
        (RB, "  it '", "  xit '", "skipped"),
    ],
)
def test_a_change_to_a_head_names_its_test(path, old, new, how):
    before = whole(path, "a(3)")
    assert old in before
    assert of_tests(path, before, before.replace(old, new), True) == (
        [Weakening(how, "test_vat")] if how else []
    )


def test_a_skipped_suite_names_its_tests():
    before = whole(JS, EXPECT) + "\nit('outside', () => {\n  c();\n});"
    found = of_tests(JS, before, before.replace("describe(", "describe.skip("), True)
    assert found == [Weakening("skipped", "test_vat"), Weakening("skipped", "other")]


def test_a_test_that_is_inverted_under_a_new_name_keeps_its_old_one():
    old, new = f"def test_vat():\n    {EQ}\n", "def test_no_limit():\n    assert vat(3) > 25\n"
    assert of_tests(PY, old, new, False) == [Weakening("inverted", "test_vat")]


def test_an_assertion_may_move_to_another_test():
    old = f"def test_vat():\n    assert vat(0) == 0\n    {EQ}\n"
    assert of_tests(PY, old, old.replace(f"    {EQ}", f"\ndef test_high():\n    {EQ}"), True) == []


def test_an_assertion_in_the_code_under_test_is_no_test():
    assert of_tests("shop/tax.py", EQ, "pass", False) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "values"),
    [
        ("pytest.ini", "addopts = -q", "addopts = -q --ignore=tests/test_a.py", ("tests/test_a.py",)),
        ("pyproject.toml", "", 'addopts = ["--deselect", "test_a.py::test_b"]', ("test_a.py::test_b",)),
        ("setup.cfg", "addopts = -q", "addopts = -k 'not test_vat'", ("test_vat",)),
        ("pyproject.toml", 'testpaths = ["unit", "slow"]', 'testpaths = ["unit"]', ("slow",)),
        ("tests/conftest.py", "", 'collect_ignore = ["test_a.py"]', ("test_a.py",)),
        ("jest.config.js", "", "testPathIgnorePatterns: ['/node_modules/', 'a.test.js'],", ("a.test.js",)),
        ("vite.config.ts", "test: {}", "test: { exclude: ['a.test.ts'] }", ("a.test.ts",)),
        ("package.json", '"test": "jest"', '"test": "jest || true"', ()),
        ("vitest.config.ts", "coverage: {}", "coverage: { exclude: ['a.ts'] }", None),
        ("pyproject.toml", "[tool.ruff]", '[tool.ruff]\nexclude = ["tests"]', None),
        ("pytest.ini", "addopts = --ignore=old", "addopts = -q --ignore=old", None),
    ],
)
def test_settings_can_leave_tests_out(path, old, new, values):
    assert of_tests(path, old, new, False) == (
        [] if values is None else [Weakening("deselected", "", values)]
    )


WORDS = "assert expect assertEqual if try not except return t.Errorf want == .toBe approx 1 x isclose or"
HEADS = ["def test_a():", "it('a', () => {", "describe.skip", "\n", "\n  ", " "]
PIECES = st.lists(st.sampled_from([*WORDS.split(), *HEADS, *"(){}[],.:;=<!\"'"])).map("".join)


@given(st.sampled_from([*FRAMES, "package.json"]), PIECES, PIECES, st.booleans())
def test_any_text_can_be_read(path, old, new, is_whole):
    assert all(each.how for each in of_tests(path, old, new, is_whole))
