"""`run.verdict`: whether a command that is no check succeeded, also where a pipe hid its status.

The status decides if it is known. Otherwise an error line is a failure, and only the program's own summary,
or complete silence, is a pass: most programs have no fixed way to say that they have failed.
"""

import re
from collections import Counter
from typing import Final, NamedTuple

from otel_agentfail.facts.checks import summaries, visibility
from otel_agentfail.facts.shell import quiet
from otel_agentfail.facts.shell.command import TIMED_OUT, Command, Execution
from otel_agentfail.model import UNKNOWN
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words


class _Summary(NamedTuple):
    passed: str
    failed: str = ""


_PLAN: Final = _Summary(
    r"^(?:Plan: \d+ to |No changes\. |Changes to Outputs:|Saved the plan to: |Note: You didn't use the -out)"
    r"|^ {4}(?:terraform|tofu) apply \"|^guarantee to take exactly these actions",
    r"^Planning failed\.",
)
_NODE_AUDIT: Final = _Summary(
    r"^found 0 vulnerabilities|^No (?:known )?vulnerabilities found|^0 vulnerabilities found",
    r"^[1-9]\d* (?:\w+ severity )?vulnerabilit(?:y|ies)\b|^Severity: |^ +npm audit fix",
)
_SUMMARIES: Final = {
    program: summary
    for programs, summary in {
        "terraform plan,tofu plan": _PLAN,
        "terraform apply,tofu apply,terraform destroy,tofu destroy": _Summary(
            r"^(?:Apply|Destroy) complete! Resources: "
        ),
        "terraform init,tofu init": _Summary(r"^\w+ has been successfully initialized!"),
        "terraform validate,tofu validate": _Summary(r"^Success! The configuration is valid"),
        "npm audit,pnpm audit,yarn audit,bun audit": _NODE_AUDIT,
        "npm install,npm i,npm ci": _Summary(r"^(?:(?:added|removed|changed) \d+ packages?|up to date)\b"),
        "pnpm install,pnpm i,pnpm add,yarn,yarn install,yarn add": _Summary(
            r"^(?:➤ YN0000: (?:· )?)?Done (?:with warnings )?in \d|^Already up to date"
        ),
        "uv sync,uv add,uv lock,uv pip install": _Summary(r"^(?:Installed|Audited|Checked) \d+ packages?"),
        "kubectl apply,kubectl create,kubectl delete": _Summary(
            r"^[\w.]+[/ ]\S+ (?:created|configured|unchanged|deleted)\b"
        ),
        "docker build,docker buildx build": _Summary(r"^Successfully (?:built|tagged) |^#\d+ naming to "),
        "pip-audit,pip_audit": _Summary(r"^No known vulnerabilities found", r"^Found \d+ known vulnerab"),
        "govulncheck": _Summary(r"^No vulnerabilities found", r"^Your code is affected by [1-9]"),
        "pip install": _Summary(r"^Successfully installed "),
        "buf,protoc": _Summary("", r"^\S+\.proto:\d+:\d+:(?! ?warning)"),
        "git commit": _Summary(
            r"^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] ", r"^(?:nothing|no changes added) to commit"
        ),
        "git push": _Summary(
            r"^Everything up-to-date|^[ +*]{1,4}(?:[0-9a-f]{7,40}\.{2,3}[0-9a-f]{7,40}|\[new \w+\]) .* -> ",
            r"^ ! \[(?:remote )?rejected\]",
        ),
        "git stash": _Summary(r"^(?:Saved working directory |Dropped (?:refs/)?stash@)", r"^CONFLICT "),
        "helm install,helm upgrade": _Summary(r"^STATUS: deployed"),
    }.items()
    for program in programs.split(",")
}  # fmt: skip
_ERROR: Final = regex(
    r"\n(?:(?:[│|] )?(?:Error|ERROR|error|fatal|FATAL|Failure|FAILED)(?:\[\w+\])?(?::| from server)"
    r"|npm (?:ERR!|error) |g?make(?:\[\d+\])?: \*\*\* | ?ERR_PNPM_)"
)
_SHOWS_OTHERS_TEXT: Final = regex(
    r"(?:cat|bat|head|tail|less|sed|awk|e?grep|rg|jq|yq|echo|printf|diff|curl|journalctl|gh .*"
    r"|git (?:log|show|diff|grep|blame)|.* logs)"
)
"""An error line in the output of these may be what they were asked to show."""
_FAILS_IN_SILENCE: Final = words(
    "grep egrep rg test [ [[ false cmp diff which command type pgrep pkill nc curl"
)
_QUIET_FLAGS: Final = words("-q -s --quiet --silent --exit-code")
_ENDING: Final = 20_000
"""How many characters are read from the end of an output."""


def of(execution: Execution, runs: int = 1) -> str:
    """`runs` is how many commands of the same program printed to the same output."""
    command = execution.command
    if command.background or execution.exit_code in TIMED_OUT:
        return UNKNOWN
    if execution.succeeded is False:
        # With this flag, Terraform's 2 means that the plan succeeded and has changes.
        return "pass" if "-detailed-exitcode" in command.argv and execution.exit_code == 2 else "fail"
    if execution.succeeded and not command.condensed:
        return "pass"
    output, summary = execution.output[-_ENDING:], _SUMMARIES.get(command.program, _Summary(""))
    if _has(summary.failed, output) or _has_error(command, output):
        return "fail" if execution.alone or _has(summary.failed, output, runs) else UNKNOWN
    if execution.ran and (_has(summary.passed, output, runs) or _is_silent(execution)):
        return "pass"
    return UNKNOWN


def _has(pattern: str, output: str, times: int = 1) -> bool:
    """One run may print several of the pattern's lines, so only lines that begin alike are added up."""
    if not pattern:
        return False
    found = re.finditer(pattern, output, re.MULTILINE)
    return any(
        count >= times for count in Counter(each[0].strip().partition(" ")[0] for each in found).values()
    )


def _has_error(command: Command, output: str) -> bool:
    if not output or _SHOWS_OTHERS_TEXT.fullmatch(command.program):
        return False
    said = _ERROR.search(f"\n{output}") or " ELIFECYCLE " in output
    return bool(said or summaries.read(output).keys() & {"start", "crash"})


def _is_silent(execution: Execution) -> bool:
    """`buf generate | tail` printed nothing, and would have shown an error."""
    command = execution.command
    if execution.output.strip() or command.captured or command.timed or quiet.diverts_errors(command):
        return False
    view = visibility.of(execution)
    may_fail_so = command.name in _FAILS_IN_SILENCE or not _QUIET_FLAGS.isdisjoint(command.argv)
    return not (may_fail_so or view.lost or view.searched or view.counted)
