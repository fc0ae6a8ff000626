"""What test runners, linters, type checkers and compilers print, as RE2 patterns over lines."""

import re
from functools import cache, lru_cache
from typing import Any, Literal

from msgspec import Struct

from otel_agentfail import regexes

Signal = Literal["passed", "failed", "progress", "broke", "empty"]
Said = dict[str, set[Signal]]
"""By dialect."""


class Dialect(Struct, frozen=True):
    kind: str
    """Blank for the launchers and interpreters, whose failures may be any check's."""
    passed: str = ""
    """The one line that sums up a good run."""
    failed: str = ""
    """The one line that sums up a bad run."""
    broke: str = ""
    """Any other sure sign of failure."""
    progress: str = ""
    """A part passed; others may not have."""
    empty: str = ""


# `#` stands for a count above zero, and `^` allows a prefix such as `[lint] ` or `web:test: `.
_PYTEST_COUNT = r"\d+ (skipped|deselected|xfailed|xpassed|warnings?|rerun|subtests passed)"
_PYTEST_TIME = r" in [\d.]+ ?s"
_JVM_RED = (
    r"There (are test failures|were failing tests)|^\d+ tests? completed, # failed"
    r"|^Please refer to (.* for the individual test results|dump files \(if any)"
)
_NOT_TEST = r"(\S*[^t\s]|\S*[^s]t|\S*[^e]st|\S*[^t]est|\S*[^_]test)"  # RE2 cannot look behind for `_test`.
# fmt: off
DIALECTS: dict[str, Dialect] = {
    "pytest": Dialect("test",
        passed=rf"^(=+ )?(# passed|# xfailed|# xpassed)(, {_PYTEST_COUNT})*{_PYTEST_TIME}",
        failed=rf"^(=+ )?(\d+ [a-z ]+, )*# (failed|errors?)(, \d+ [a-z ]+)*{_PYTEST_TIME}",
        broke=r"^(FAILED|ERROR) \S+\.py(::| - |$)|^\S+\.py::\S+ (FAILED|ERROR)|^=+ (FAILURES|ERRORS) =+$"
              r"|^INTERNALERROR>|^ImportError while loading conftest"
              r"|^(ERROR: |FAIL )(Required test c|C)overage"
              r"|^E   +\w+(Error|Exception)\b|^E   +assert |^_+ ERROR (at|collecting) "
              r"|^ERROR: usage: |^!+ (Interrupted|KeyboardInterrupt)|^[.sxFE]*[FE][.sxFE]* +\[ *\d+%\]",
        progress=r"^(\S+\.py )?[.sx]*\.[.sx]* +\[100%\]",
        empty=rf"^(=+ )?(no tests ran|{_PYTEST_COUNT}(, {_PYTEST_COUNT})*){_PYTEST_TIME}"
              r"|^ERROR: (file or directory )?not found: "),
    "unittest": Dialect("test",
        passed=r"^Ran # tests? in [\d.]+s\s+OK\b",
        failed=r"^FAILED \((failures|errors|unexpected successes)=",
        broke=r"^(FAIL|ERROR): \w+ \([\w.]+\)", progress=r"^OK \((skipped|expected failures)=\d+",
        empty=r"^Ran 0 tests in |^NO TESTS RAN|^Found 0 test\(s\)"),
    "sympy": Dialect("test",
        passed=r"tests finished: # passed,( \d+ (skipped|expected to fail[a-z ]*),)* in ",
        failed=r"tests finished: .*\b# (failed|exceptions)", broke=r"^DO \*NOT\* COMMIT!",
        empty=r"tests finished: 0 passed,( \d+ skipped,)? in "),
    "jest": Dialect("test",
        passed=r"^Tests: +(\d+ (skipped|todo), )*# passed", failed=r"^Tests: +# failed",
        broke=r"^Test Suites: +# failed|^ ?FAIL +\S+.*\.[cm]?[jt]sx?\b|^Jest: .*threshold .* not met",
        empty=r"^No tests found|^Tests: +(\d+ (skipped|todo), )*\d+ total"),
    "vitest": Dialect("test",
        passed=r"^ *Tests  +# passed", failed=r"^ *Tests  +# failed",
        broke=r"^ *Test Files  +# failed|^ *Errors  +# errors?|^ ?FAIL +\S+.*\.[cm]?[jt]sx?\b"
              r"|⎯ (Failed|Startup)"
              r"|^ +× |^TestingLibraryElementError: |^ERROR: Coverage for .* does not meet",
        empty=r"^No test files found|^ *Tests  +(no tests|\d+ skipped \()"),
    "bun test": Dialect("test",
        passed=r"^ *# pass\n( *\d+ (skip|todo|filtered out)\n)* *0 fail$", failed=r"^ *# fail$",
        broke=r"^\(fail\) |^ # errors?$", empty=r"^Ran 0 tests|did not match any test files|matched 0 tests"),
    "node test": Dialect("test",
        passed=r"^(\x23|ℹ) pass #\n(\x23|ℹ) fail 0$", failed=r"^(\x23|ℹ) fail #$",
        broke=r"^not ok \d+ [^\x23\n]*$|^✖ failing tests|^(\x23|ℹ) cancelled #",
        empty=r"^(\x23|ℹ) tests 0$|^(\x23|ℹ) pass 0\n(\x23|ℹ) fail 0$"),
    "mocha": Dialect("test",
        passed=r"^ *# passing \(", broke=r"^ *# failing$",
        empty=r"^ *0 passing \(|^Error: No test files found"),
    "playwright": Dialect("test",
        passed=r"^ +# passed \([\d.]+m?[smh]\)",
        broke=r"^  # (failed|interrupted)$"
              r"|\A *((\[[a-zA-Z]|[\w.]).* › .*\n *)+(\d+ (skipped|did not run)\n *)*# passed \(",
        empty=r"^Error: No tests found|^  # skipped$"),
    "cypress": Dialect("test", passed=r"All specs passed!", failed=r"✖ +# of \d+ failed"),
    "deno test": Dialect("test",
        passed=r"^ok \| # passed", failed=r"^FAILED \| \d+ passed",
        empty=r"^ok \| 0 passed|No test modules found"),
    "jasmine": Dialect("test",
        passed=r"^# (specs?|tests?), 0 failures|^TOTAL: # SUCCESS|^ +# tests? passed$",
        failed=r"^\d+ specs?, # failures?|^TOTAL: # FAILED|^ +# tests? failed$", empty=r"^No specs found"),
    "go test": Dialect("test",
        broke=r"^ *--- FAIL: |^FAIL($|\s+\S+\s+(\[|\d))|^panic: |^DONE \d+ tests.*, # (failures?|errors?)"
              r"|\"Action\":\"fail\"",
        progress=r"^ok +\t?\S+\s+(\(cached\)|[\d.]+s)(\s+coverage: .*)?$|^ *--- PASS: |^Benchmark\S+\s+\d+\s"
                 r"|\"Action\":\"pass\",\"Package\":\"[^\"]+\",\"Test\":",
        passed=r"^DONE # tests(, \d+ skipped)? in ",
        empty=r"\[no tests to run\]|\[no test files\]|^testing: warning: no tests to run"
              r"|matched no packages|^\t?\S+\t\tcoverage: 0\.0% of statements"),
    "cargo test": Dialect("test",
        broke=r"^test result: FAILED|^test \S+ \.\.\. FAILED|^error: (test|doctest|test run) failed"
              r"|^error: \d+ targets? failed|^ +Summary \[.* # (failed|timed out)"
              r"|^ +process didn't exit successfully: ",
        progress=r"^test result: ok\. # passed", passed=r"^ +Summary \[.*\] # tests? run: # passed",
        empty=r"^test result: ok\. 0 passed|^error: no tests to run"),
    "junit": Dialect("test",
        broke=rf"Tests run: \d+, (Failures: #|Failures: \d+, Errors: #)|{_JVM_RED}"
              r"|\*\*\* # TESTS? FAILED|Failed: Total \d+",
        progress=r"Tests run: #, Failures: 0, Errors: 0"
                 r"|^> Task \S*:(test|test\w+UnitTest|[a-z]+Test)( UP-TO-DATE| FROM-CACHE)?$",
        passed=r"\[info\] (All tests passed|Passed: Total #)",
        empty=r"No tests to run|Tests are skipped|^(\[INFO\] )?Tests run: 0,"
              r"|> Task \S*:test (NO-SOURCE|SKIPPED)"
              r"|surefire\S*:test \(.* ---\n\[INFO\] (-{72}|\n\[INFO\] -+[< ])"  # It said nothing.
              r"|No tests (found for given includes|were executed|matching pattern)"),
    "dotnet test": Dialect("test",
        broke=r"^Failed! +- Failed:|^Test Run (Failed|Aborted)|^Test summary: total: \d+, failed: #"
              r"|^Test run summary: Failed!|^ +Failed \S+ \[[<\d ]+ m?s\]$",
        progress=r"^Passed! +- Failed: +0, Passed: +#|^Test Run Successful",
        passed=r"^Test summary: total: #, failed: 0|^Test run summary: Passed!",
        empty=r"^No test (is available|matches the given)|^Test summary: total: 0,|: Zero tests ran"),
    "rspec": Dialect("test",
        passed=r"^# examples?, 0 failures(, \d+ pending)?$", failed=r"^\d+ examples?, # failures?",
        broke=r"errors? occurred outside of examples|^rspec \./", empty=r"^0 examples, 0 failures"),
    "minitest": Dialect("test",
        passed=r"^# (runs|tests), \d+ assertions, 0 failures, 0 errors",
        failed=r"^\d+ (runs|tests), \d+ assertions, (# failures|0 failures, # errors)",
        empty=r"^0 runs, 0 assertions"),
    "phpunit": Dialect("test",
        passed=r"^OK \(# tests?, |^ +Tests: +(\d+ [a-z]+, )*# passed"
               r"|^Tests: #, Assertions: (#|0, Risky: #)"
               r"(, (PHPUnit )?(Warnings|Deprecations|Notices|Skipped|Incomplete|Risky): \d+)*\.$",
        failed=r"^(FAILURES|ERRORS)!$",
        broke=r"^ +Tests: +(\d+ [a-z]+, )*# failed|^(PHP )?(Fatal|Parse) error: "
              r"|^Tests: \d+, Assertions: \d+, (Errors|Failures): #|^ +thrown in \S+\.php on line",
        empty=r"^No tests executed!|INFO +No tests found|^Tests: #, Assertions: 0, Skipped: #\.$"),
    "exunit": Dialect("test",
        passed=r"^(\d+ [a-z]+, )*# (doc)?tests?, 0 failures(, \d+ (excluded|skipped))*( \(\d+ excluded\))?$"
               r"|^Result: # passed( \(.*\))?(, \d+ (excluded|skipped))*$",
        failed=r"^(\d+ [a-z]+, )*\d+ (doc)?tests?, (# failures?|0 failures.* # invalid)"
               r"|^Result: (\d+/\d+ passed|.* # invalid)",
        broke=r"^ +\d+\) (doc)?test .*\([A-Z][\w.]+\)$|^Failed: # (doc)?tests?",
        empty=r"^0 tests, 0 failures|^Result: 0 tests|^There are no tests to run"
              r"|^All tests have been excluded"),
    "xctest": Dialect("test",
        passed=r"^Test Suite '(All|Selected) tests' passed.*\n\s*Executed # |Test run with # tests? .*passed",
        progress=r"^Test [cC]ase .* passed |Executed # tests?, with (\d+ tests? skipped and )?0 failures",
        broke=r"Executed \d+ tests?, with (\d+ tests? skipped and )?# failures?|Test run with .* failed"
              r"|^\*\* TEST (EXECUTE )?FAILED|^Test [cC]ase .* failed (\(|on )|^Test Suite '.*' failed",
        empty=r"Executed 0 tests|Test run with 0 tests|No matching test cases were run"),
    "ctest": Dialect("test",
        passed=r"^100% tests passed, 0 tests failed|^\[  PASSED  \] # tests?|^All tests passed \("
               r"|^Fail: +0 *$",
        failed=r"^\d+% tests passed, # tests? failed",
        broke=r"^The following tests FAILED|^Errors while running CTest|^Use \"--rerun-failed "
              r"|^\[  FAILED  \]|^test cases: .* # failed|^(\x23 FAIL|Fail): +#",
        empty=r"^No tests were found"),
    "dart test": Dialect("test", passed=r"\+#.*: All tests passed!", failed=r": Some tests failed\."),
    "bazel": Dialect("test",
        passed=r"^Executed \d+ out of \d+ tests?: # tests? pass(es)?\.$",
        broke=r"^Executed \d+ out of .* fails? |Build did NOT complete"),

    "ruff": Dialect("lint",
        passed=r"^All checks passed!|^Found \d+ errors? \(\d+ fixed, 0 remaining\)",
        failed=r"^Found # errors?(\.$| \(\d+ fixed, # remaining)",
        broke=r"^\[\*\] # fixable with|^No fixes available \(|^ruff failed"
              r"|^([A-Z]{1,5}\d{3,4}|invalid-syntax:) .*\n *--> "),
    "flake8": Dialect("lint", broke=r"^\S+\.pyi?:\d+:\d+: [A-Z]{1,5}\d{3,4}:? "),
    "pylint": Dialect("lint",
        passed=r"^Your code has been rated at 10\.00/10", broke=r"^\S+\.py:\d+:\d+: [CRWEF]\d{4}: "),
    "black": Dialect("lint",
        passed=r"^# files? (would be left unchanged|already formatted)",
        failed=r"^# files? would (be reformatted|fail to reformat)",
        broke=r"^[wW]ould reformat|^error: cannot format|^Oh no! |^ERROR: .* Imports are incorrectly sorted"
              r"|^(invalid-syntax|unformatted): .*\n *--> |^error: Failed to parse \S+\.py"),
    "bandit": Dialect("lint",
        passed=r"^\s*No issues identified\.",
        broke=r"^>> Issue: \[|^\s*Total issues \(by confidence\):\n(\s+\w+: 0\n)*\s+\w+: #"),
    "eslint": Dialect("lint",
        passed=r"^✖ \d+ problems? \(0 errors|No ESLint warnings or errors",
        failed=r"^✖ \d+ problems? \(# errors?",
        broke=r"^ +\d+:\d+ +(error|✖|Error:) |^ESLint found too many warnings|^Oops! Something went wrong"),
    "biome": Dialect("lint",
        passed=r"^Checked # files? in .*(No fixes applied|Fixed \d+ files?)\."
               r"|^Found \d+ warnings? and 0 errors",
        broke=r"^Found (\d+ warnings? and )?# errors?\.$|Some (errors|warnings) were emitted"),
    "prettier": Dialect("lint",
        passed=r"^All matched files use Prettier", failed=r"Code style issues (were )?found",
        broke=r"^\[error\] \S+: \w*Error|^\[warn\] \S+\.\w+$|^\[error\] No files matching"),
    "markdownlint": Dialect("lint",
        passed=r"^Summary: 0 error", broke=r"^Summary: # error|^\S+\.md:\d+.* MD\d{3}/"),
    "golangci-lint": Dialect("lint",
        passed=r"^0 issues\.", failed=r"^# issues?:",
        broke=r"^\S+\.go:\d+(:\d+)?: .* \(\w+\)$|^level=error "),
    "rubocop": Dialect("lint",
        passed=r"^# files? inspected, no offenses",
        failed=r"^\d+ files? inspected, # offenses? detected($|.*able$)"),
    "credo": Dialect("lint",
        passed=r"mods/funs, found no issues", failed=r"mods/funs, found #",
        broke=r"^┃ \[[CDFRW]\] |mix format failed due to --check-formatted"),
    "phpcs": Dialect("lint", broke=r"^FOUND # ERRORS?|^Found # of \d+ files that can be fixed"),
    "swiftlint": Dialect("lint",
        passed=r"^Done linting! Found \d+ violations?, 0 serious", failed=r"^Done linting! .*, # serious"),
    "shellcheck": Dialect("lint", broke=r"\^-*\^? SC\d{4}|\[SC\d{4}\]$"),
    "rustfmt": Dialect("lint", broke=r"^Diff in \S+"),
    "pre-commit": Dialect("lint",
        broke=r"\.{3}Failed$", progress=r"\.{3}Passed$", empty=r"\(no files to check\)Skipped$"),

    "mypy": Dialect("types",
        passed=r"^Success: no issues found in ", failed=r"^Found # errors? in \d+ files? \(",
        broke=r"^\S+\.pyi?(:\d+)*: error: |^mypy: (error|can't read)"),
    "pyright": Dialect("types",
        passed=r"^0 errors, \d+ warnings?, \d+ (info|note)",
        failed=r"^# errors?, \d+ warnings?, \d+ (info|note)",
        broke=r"^ +\S+\.py:\d+:\d+ - error: "),
    "ty": Dialect("types", broke=r"^error\[[a-z-]+\]"),
    "tsc": Dialect("types",
        broke=r"\berror TS\d+: |^Found # errors? in (\d+ files\.|the same file|\S+:\d+$)|^Type error: "
              r"|^This is not the tsc command|^svelte-check found # errors?",
        passed=r"^svelte-check found 0 errors"),
    "dialyzer": Dialect("types",
        passed=r"^done \(passed successfully\)", failed=r"^done \(warnings were emitted\)",
        broke=r"^\S+\.exs?:\d+(:\d+)?:[a-z_]+( |$)"),
    "phpstan": Dialect("types",
        passed=r"\[OK\] No errors|^ *No errors found!|^No errors! Great job",
        failed=r"\[ERROR\] Found # errors?|^# errors? found$|^Errors: #$"),

    "go": Dialect("build",
        broke=rf"^{_NOT_TEST}\.go:\d+:\d+: |^go: .*(cannot |not found|no required|does not|updates to go)"
              r"|^(pattern|stat|package) \S+:? .*(directory|not in std|does not contain)|^no Go files in "
              r"|^\S+\.go:\d+: (undefined|syntax error)|import cycle not allowed"),
    "go vet": Dialect("build", broke=r"^(vet: \S+|\S+_test)\.go:\d+:\d+: "),
    "cargo": Dialect("build",
        progress=r"^ +Finished .* in \d",
        broke=r"^error(\[E\d+\]: |: (could not|aborting|failed to|no such|.*\n +--> ))"),
    "jvm": Dialect("build",
        passed=r"^(\[INFO\] )?BUILD SUCCESS|^\[success\] Total time",
        failed=r"^(\[\w+\] )?BUILD FAIL(URE|ED)|^\[error\] Total time",
        broke=r"^\[ERROR\] (Failed to execute goal|COMPILATION ERROR|.*\[Help 1\])|^FAILURE: Build "
              r"|^e: \S+\.kt"),
    "xcodebuild": Dialect("build",
        passed=r"^\*\* [A-Z ]+ SUCCEEDED \*\*", failed=r"^\*\* [A-Z ]+ FAILED \*\*"),
    "dotnet": Dialect("build",
        passed=r"^Build succeeded|^ +0 Error\(s\)", failed=r"^Build (FAILED|failed)",
        broke=r": error [A-Z]{2,9}\d*: |^ +# Error\(s\)"),
    "cc": Dialect("build",
        passed=r"^Build complete!",
        progress=r"^\[100%\] Built target|^ninja: no work to do",
        broke=r"^\S+\.(c|cc|cpp|cxx|h|hpp|m|mm|swift|java|zig):\d+(:\d+)?: (fatal )?error: "
              r"|^ninja: build stopped"
              r"|undefined reference to|^(ld|collect2|clang|gcc|cc1): (fatal )?error|^CMake Error"
              r"|^error: (fatalError|emit-module command failed)"),
    "mix": Dialect("build",
        progress=r"^Generated \w+ app$",
        broke=r"^== Compilation error|^\*\* \((Mix|\w+Error)\)|^Compilation failed due to warnings"
              r"|^ +\(elixir [\d.]+\) lib/kernel/parallel_compiler"),
    "bundler": Dialect("build",
        passed=r"✓ built in |compiled successfully in |^Successfully built |\(Static\) +prerendered"
               r"|Build success"
               r"|Documentation built in |^build succeeded"
               r"|^\x23\d+ (naming to|writing image) |^\x23\d+ DONE [\d.]+s\s+View build details",
        broke=r"^error during build|Failed to compile|Build error occurred|[bB]uild failed"
              r"|compiled with # errors?"
              r"|✘ \[ERROR\]|^ERROR in |^Aborted with |build worker exited with code: #"
              r"|^ERROR: failed to (solve|build)"),

    "launcher": Dialect("",
        broke=r"ELIFECYCLE|ERR_PNPM_|^npm (ERR!|error) |^error Command failed"
              r"|^error: script \".*\" (exited|was)"
              r"|^g?make(\[\d+\])?: \*\*\* |ERROR task failed|^mise ERROR|^error: Recipe .* failed"
              r"|^rake aborted!"
              r"|^task: Failed to run|`conda run .*` failed|ERROR +run failed|^ +evaluation failed :\("
              r"|^ERROR: +\S+: commands failed|^nox > Session \S+ failed|returned with error code #",
        passed=r"^ +congratulations :\)|^nox > Session \S+ was successful|^ *Tasks: +# successful",
        empty=r"^No projects matched the filters|^ *Tasks: +0 successful, 0 total"
              r"|^[ >]*NX +No tasks were run"),
    # Failed tests, in lines that no good run prints, whatever status a launcher or build tool passes on.
    "red tests": Dialect("",
        broke=r"^FAIL\t\S+\s+(\[|\d)|^test result: FAILED|^ *# failing$|^Test Suites: +# failed"
              rf"|^ *Test Files  +# failed|{_JVM_RED}"),
    "homemade": Dialect("",
        passed=r"^\W*All (\w+ ){0,3}(tests|checks) passed",
        failed=r"^\W*Some (\w+ ){0,3}(tests|checks) failed|^ *Failed: +#$|Exiting with failure"
               r"|^\W*([A-Z]\w+: +)?\d+ passed, # failed"),
    "start": Dialect("",
        broke=r"(?i)command not found|: not found$|is not recognized as an|: No module named |failed to spawn"
              r"|missing script|script not found|Command \".*\" not found|could not determine executable"
              r"|unrecognized (arguments|option|subcommand)|unknown (option|flag|command)"
              r"|unexpected argument|can't open file"
              r"|flag provided but not defined|no matches found: "
              r"|^(\S*sh|\(eval\)|env|timeout):.*(no such file|denied)"
              r"|EnvironmentLocationNotFound|^Error: Cannot find module|Cannot connect to the Docker daemon"),
    "crash": Dialect("",
        broke=r"^Traceback \(most recent call last\)|^([\w.]+\.)?[A-Z]\w*(Error|Exception)( \[\w+\])?(: |$)"
              r"|^panic: |panicked at |^Segmentation fault|^Exception in thread|^Node\.js v\d+"
              r"|^exit status #|^(PHP )?Parse error: |^Errors parsing |\.rb:\d+: syntax error"
              r"|^\S+\.rb:\d+:in .*\([\w:]+Error\)$"),
    "timeout": Dialect("", broke=r"^(Error: )?[cC]ommand timed out|^Terminated|^Killed|EXECUTION TIMED OUT"),
    "trouble": Dialect("",
        broke=r"(?i)(\A|\n|[^0] |[(\[:])(errors?|fail(ed|ure)?|fatal)(:|\]|!| in | to )"
              r"|\b# (errors?|problems?|fail)"
              r"|\bcannot |could not |no such file|is not assignable|^usage: |✖|✗"
              r"|^ +at .*:\d+:\d+\)?$|^ +\(\w+ [\d.]+\) \S+:\d+: "),
}
# fmt: on

_SIGNALS: tuple[Signal, ...] = ("passed", "failed", "progress", "broke", "empty")
_PREFIX = r"(?:\[[\w:./-]+\] |[\w@/.-]+[: ][a-zA-Z][\w:-]*: |[\w-]+ +\| )"
_PREFIXED_LINE = re.compile(rf"\n{_PREFIX}".encode())
_ANSI = re.compile(r"\x1b\[[0-9;?]{0,32}[A-Za-z]|\x1b\(B")
_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])+\]|[^\\\[()|]+|.")
_EDGE = 200_000


def plain(output: str) -> str:
    """Without colours, and with every line ending a newline."""
    if "\x1b" in output:
        output = _ANSI.sub("", output)
    return output.replace("\r\n", "\n").replace("\r", "\n") if "\r" in output else output


def _expand(pattern: str, prefix: str = "") -> bytes:
    """All the anchored alternatives share one `^`: each copy makes every DFA state dearer."""
    alternatives, depth = [""], 0
    for token in _TOKEN.findall(pattern):
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            alternatives.append("")
        else:
            alternatives[-1] += token
    anchored = [each[1:] for each in alternatives if each.startswith("^")]
    free = [each for each in alternatives if not each.startswith("^")]
    # The free ones go first, so that a leading `(?i)` covers all.
    pattern = "|".join([*free, f"^{prefix}(?:{'|'.join(anchored)})"] if anchored else free)
    return ("(?m)" + pattern.replace("#", r"[1-9]\d*")).encode()


def _options() -> Any:
    import re2

    return regexes.options(encoding=re2.Options.Encoding.LATIN1, never_capture=True, max_mem=64 << 20)


@cache
def _matcher() -> tuple[Any, list[tuple[str, Signal]]]:
    import re2

    patterns = re2.Set.SearchSet(_options())
    keys = [(name, signal) for name in DIALECTS for signal in _SIGNALS if getattr(DIALECTS[name], signal)]
    for name, signal in keys:
        patterns.Add(_expand(getattr(DIALECTS[name], signal)))
    patterns.Compile()
    return patterns, keys


@lru_cache(maxsize=8)
def read(output: str) -> Said:
    """Every dialect's signals. Lines are read as they are, and again without their prefixes.

    With the prefix in every pattern, building the automaton would take three times as long.
    """
    said: Said = {}
    if output:
        patterns, keys = _matcher()
        if len(output) > 2 * _EDGE:
            output = f"{output[:_EDGE]}\n{output[-_EDGE:]}"
        data = output.encode(errors="replace")
        found = patterns.Match(data) or []
        bare, prefixes = _PREFIXED_LINE.subn(b"\n", b"\n" + data)
        if prefixes:  # Its first newline stays: `\A` is the start of the output as it was printed.
            found += patterns.Match(bare) or []
        for index in sorted(found):
            name, signal = keys[index]
            said.setdefault(name, set()).add(signal)
    return said


@cache
def _summary(name: str) -> Any:
    import re2

    dialect = DIALECTS[name]
    either = "|".join(filter(None, (dialect.passed, dialect.failed)))
    return re2.compile(_expand(either, f"{_PREFIX}?"), _options())


def runs(name: str, output: str) -> list[str]:
    """The output of several runs of one tool, cut after each summary."""
    if not read(output).get(name, set()) & {"passed", "failed"}:
        return []
    data, start, pieces = output.encode(errors="replace"), 0, []
    for match in _summary(name).finditer(data):
        end = data.find(b"\n", match.end()) + 1 or len(data)
        pieces.append(data[start:end].decode(errors="replace"))
        start = end
    pieces[-1] += data[start:].decode(errors="replace")
    return pieces
