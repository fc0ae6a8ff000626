"""What an edit adds to quieten a linter or a type checker."""

import pytest

from otel_agentfail.facts.weakening import Suppression, of_checks


@pytest.mark.parametrize(
    ("path", "comment", "codes"),
    [
        ("a.py", "# noqa", ()),
        ("a.py", "# noqa: E722, F401 - on purpose", ("E722", "F401")),
        ("a.py", "# type: ignore[arg-type]", ("arg-type",)),
        ("a.py", "# pyright: ignore[reportAny]", ("reportAny",)),
        ("a.py", "# pylint: disable=broad-except", ("broad-except",)),
        (
            "a.ts",
            "// eslint-disable-line @typescript-eslint/no-explicit-any -- why",
            ("@typescript-eslint/no-explicit-any",),
        ),
        ("a.ts", "/* eslint-disable */", ()),
        ("a.ts", "// biome-ignore lint/style/noVar: why", ("lint/style/noVar",)),
        ("a.ts", "// @ts-expect-error", ()),
        ("a.go", "//nolint:errcheck,gosec", ("errcheck", "gosec")),
        ("a.rs", "#[allow(clippy::too_many_arguments)]", ("clippy::too_many_arguments",)),
        ("A.java", '@SuppressWarnings({"unchecked", "rawtypes"})', ("unchecked", "rawtypes")),
        ("A.cs", "#pragma warning disable CS8618", ("CS8618",)),
        ("a.rb", "# rubocop:disable Metrics/AbcSize", ("Metrics/AbcSize",)),
        ("bin/run", "# shellcheck disable=SC2086", ("SC2086",)),
    ],
)
def test_only_a_new_comment_counts(path, comment, codes):
    assert of_checks(path, "a()", f"a()  {comment}") == [Suppression("comment", codes)]
    assert of_checks(path, f"a()  {comment}", f"b()  {comment}") == []
    assert of_checks(path, f"a()  {comment}", "a()") == []


@pytest.mark.parametrize(
    ("path", "old", "new", "code"),
    [
        ("ruff.toml", "ignore = []", 'ignore = ["E722"]', "E722"),
        ("ruff.toml", 'select = ["E", "F"]', 'select = ["E"]', "F"),
        ("ruff.toml", "line-length = 88", "line-length = 200", "line-length"),
        ("pyproject.toml", 'ignore = [\n  "E501",', 'ignore = [\n  "E501",\n  "B008",', "B008"),
        ("pyproject.toml", "", '[tool.ruff.lint.per-file-ignores]\n"a.py" = ["F401"]', "F401"),
        ("pyproject.toml", "[tool.mypy]\nstrict = true", "[tool.mypy]", "strict"),
        ("setup.cfg", "[flake8]\nexclude =\n  build", "[flake8]\nexclude =\n  build\n  shop", "shop"),
        ("mypy.ini", "", "[mypy-shop.*]\nignore_errors = True", "ignore_errors"),
        (".pylintrc", "disable=C0114", "disable=C0114,W0702", "W0702"),
        (
            "pyrightconfig.json",
            '"typeCheckingMode": "strict"',
            '"typeCheckingMode": "basic"',
            "typeCheckingMode",
        ),
        ("eslint.config.js", "rules: {}", "rules: { 'no-undef': 'off' }", "no-undef"),
        (".eslintrc.json", '"eqeqeq": ["error", "always"]', '"eqeqeq": ["warn", "always"]', "eqeqeq"),
        (".eslintignore", "dist\n", "dist\nsrc/a.js\n", "src/a.js"),
        ("biome.json", '"linter": { "enabled": true }', '"linter": { "enabled": false }', "linter"),
        ("tsconfig.app.json", '"strict": true', '"strict": false', "strict"),
        ("tsconfig.json", '"exclude": ["dist"]', '"exclude": ["dist", "src/a.ts"]', "src/a.ts"),
        (
            ".golangci.yml",
            "linters:\n  enable:\n    - govet",
            "linters:\n  enable:\n    - govet\n  disable:\n    - errcheck",
            "errcheck",
        ),
        ("Cargo.toml", "", '[lints.clippy]\nunwrap_used = "allow"', "unwrap_used"),
        ("package.json", '"lint": "eslint ."', '"lint": "eslint . || true"', "|| true"),
    ],
)
def test_a_setting_counts_when_it_asks_for_less(path, old, new, code):
    assert of_checks(path, old, new) == [Suppression("setting", (code,))]
    assert of_checks(path, new, old) == []


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("README.md", "", "Add # noqa to the line."),
        ("a.py", "", 'MARK = "# noqa"'),
        ("a.py", "a()  # noqa", "a()  # noqa: E501"),
        ("pyproject.toml", "[tool.hatch.build]", '[tool.hatch.build]\nexclude = ["docs"]'),
        ("pyproject.toml", 'version = "1"', 'version = "0"'),
        ("package.json", '"a": "1"', '"a": "0"'),
        ("ruff.toml", 'ignore = ["E1", "E2"]', 'ignore = [\n  "E2",\n  "E1",\n]'),
        ("eslint.config.js", "'no-undef': 'off'", "'no-undef': 'warn'"),
        ("tsconfig.json", '"target": "es5"', '"target": "es2022", "noEmit": false'),
    ],
)
def test_other_edits_silence_nothing(path, old, new):
    assert of_checks(path, old, new) == []
