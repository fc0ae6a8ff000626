"""Programs that run a project's named tasks."""

from msgspec.structs import replace

from otel_agentfail.checkers.javascript import ARGUMENTS, JAVASCRIPT
from otel_agentfail.checkers.tool import Arguments, Launcher
from otel_agentfail.tables import words

ANY_TASK = Arguments(
    operands="either",
    names=words("-k -t -run -g --grep --filter --testNamePattern"),
    groups=words("-m -e -s --project"),
    narrowing=words("--lf --last-failed"),
    excluding=words("--ignore --deselect --exclude --skip -skip"),
    folder=words("-C --cd --cwd --dir --directory --working-directory"),
    valued=words("-f --file --justfile"),
)
"""A task or a script often hands its arguments to a runner, so the best-known options count."""

_PACKAGE_SCRIPT = replace(ARGUMENTS, folder=words("-C --dir --cwd --prefix"))
_FILTERED = replace(_PACKAGE_SCRIPT, packages=words("-F --filter"))

LAUNCHERS = (
    Launcher(
        names=("npm",),
        needs_run=True,
        arguments=replace(_PACKAGE_SCRIPT, packages=words("-w --workspace")),
        extensions=JAVASCRIPT,
    ),
    Launcher(
        names=("pnpm", "bun", "yarn"),
        reports_failure=True,
        runs_programs=True,
        arguments=_FILTERED,
        extensions=JAVASCRIPT,
    ),
    Launcher(names=("deno", "vp"), needs_run=True, arguments=_FILTERED, extensions=JAVASCRIPT),
    Launcher(names=("lerna", "vpr"), arguments=_FILTERED, extensions=JAVASCRIPT),
    Launcher(
        names=("turbo", "nx"),
        runs_several=True,
        no_check=words("--dry --dry-run"),
        arguments=replace(_FILTERED, names=words("--testNamePattern")),
        extensions=JAVASCRIPT,
    ),
    Launcher(
        names=("make", "gmake"),
        reports_failure=True,
        runs_several=True,
        no_check=words("-n --dry-run -v -p"),
        arguments=Arguments(operands="goals", folder=ANY_TASK.folder, valued=ANY_TASK.valued),
    ),
    Launcher(
        names=("just",),
        reports_failure=True,
        runs_several=True,
        no_check=words("-l --show -n"),
        arguments=ANY_TASK,
    ),
    Launcher(names=("mise", "task"), reports_failure=True, arguments=ANY_TASK),
    Launcher(names=("composer",), reports_failure=True, needs_run=True, arguments=ANY_TASK),
    Launcher(names=("rake",), runs_several=True, arguments=ANY_TASK),
    Launcher(names=("poe", "invoke", "mix"), arguments=ANY_TASK),
)
