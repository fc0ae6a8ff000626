"""Commands that act beyond the machine."""

import re

from otel_agentfail.facts.shell import options
from otel_agentfail.facts.shell.command import TIMED_OUT, Command, Execution
from otel_agentfail.model import Fields
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

# By program, the leading operands that make it a side effect.
_EFFECTS = {
    program: tuple(verb.split() for verb in verbs.split(","))
    for programs, verbs in {
        "git docker podman gem buf": "push",
        "npm pnpm bun": "publish,unpublish,deploy,run deploy,run release",
        "yarn": "publish,npm publish,deploy",
        "cargo poetry uv hatch flit pdm vsce gradle gradlew": "publish",
        "twine": "upload",
        "mvn mvnw fly flyctl netlify firebase serverless sls cdk sam vercel make just": "deploy",
        "wrangler": "deploy,publish,pages deploy",
        "dotnet": "nuget push",
        "mix": "hex.publish",
        "terraform tofu": "apply,destroy",
        "pulumi": "up,destroy",
        "kubectl": "apply,create,delete,rollout restart",
        "helm": "install,upgrade,uninstall,push",
        "gcloud": "run deploy,app deploy,functions deploy",
        "gh glab": "pr create,pr merge,pr comment,pr review,pr close,mr create,mr merge,mr note,issue create,"
        "issue comment,issue close,release create,release upload,release delete,repo create,repo delete,"
        "workflow run,gist create",
    }.items()
    for program in programs.split()
}
_VERBS = frozenset(verb[-1] for verbs in _EFFECTS.values() for verb in verbs)
_VALUED = words(
    """-C -c -R --repo -t --title -b --body -F --body-file -B --base -H --head -l --label -m --milestone -a
    --assignee -n --namespace --notes --context -o --push-option --filter --comment --reason"""
)
_CURL_DATA = words("-d --data --data-raw --data-binary --data-urlencode --json -F --form -T")
_CURL_VALUED = words(
    "-X --request -H --header -o --output -w --write-out -u --user -m --max-time -A -b -c -e -D -x"
)
_API_FIELDS = ("-f", "-F", "--field", "--raw-field", "--input")
_API_VALUED = (*_API_FIELDS, "-X", "--method", "-H", "--header", "-q", "--jq")
_WRITES = words("POST PUT PATCH DELETE")
_URL = regex(r"(?:https?://)?(?:[^/@]{1,200}@)?((\[[^\]]{1,50}\]|[^/:?#]+)[^?#]*)")
_LOCAL = regex(r"127\..*|0\.0\.0\.0|\[::1?\]|.*\.(?:localhost|test)|host\.docker\.internal|[\w-]+|\$.*")
_CUT_OFF = regex(
    r"timed ?out|connection (?:was )?(?:reset|closed)|econnreset|empty reply|hung up|hang up|broken pipe"
    r"|unexpected (?:eof(?! while looking)|disconnect)|bad gateway|(?:http|error|status):? 50[024]\b"
    # Alone, "timeout" is as likely to be a setting or a file's name.
    r"|(?:error|err!|fatal|failed)\b.{0,200}time-?out|timeout ?(?:error|exceeded|awaiting)"
    r"|(?:gateway|i/o|handshake|connect|connection|request|read|network|socket) time-?out"
)
# These time out before there is a connection, so nothing was sent.
_NEVER_CONNECTED = regex(r"ssh: connect to host |Failed to connect to \S{1,250} port ")
# Lines in the agent's own words: git's `[main 1a2b3c4] Fix the read timeout`, a one-line log, a title.
_QUOTED = regex(r"\[[^\]]{1,200} [0-9a-f]{7,40}\] |[0-9a-f]{7,40} |[✓✔] |title:")
# The remote's answer about a ref. The lines of a fetch look alike, but end in `origin/main`.
_PUSH_ANSWER = regex(
    r"^[ +*!-]{0,4}(?:[0-9a-f]{7,40}\.{2,3}[0-9a-f]{7,40}|\[(?:new \w{1,9}|(?:remote )?rejected)\])"
    r" {1,40}\S{1,250} {1,80}-> (?!origin/|upstream/|FETCH_HEAD)",
    re.MULTILINE,
)
_ENDING = 2_000
_MAX_URL = 2_000
_MAX_OPERANDS, _MAX_TARGET = 4, 300
_CUT_OFF_CODES = TIMED_OUT | {28, 52, 56}
"""The exit codes of a command that was stopped, of `timeout`, and of curl for a timeout or a lost reply."""


def of(execution: Execution) -> Fields | None:
    """The command's `side_effect` action, if it has one."""
    if not (acted_on := target(execution.command)):
        return None
    return {"action": "side_effect", "effect.target": acted_on, "effect.uncertain": is_uncertain(execution)}


def is_uncertain(execution: Execution) -> bool:
    """Whether the request may have arrived although no answer says so."""
    ending = execution.output[-_ENDING:]
    if execution.succeeded or (execution.command.program == "git push" and _PUSH_ANSWER.search(ending)):
        return False
    return execution.exit_code in _CUT_OFF_CODES or any(
        _CUT_OFF.search(line.lower()) and not (_QUOTED.match(line) or _NEVER_CONNECTED.search(line))
        for line in ending.splitlines()
    )


def target(command: Command) -> str | None:
    """What the command acts on, if it is a side effect."""
    name = command.name
    if (
        name != "curl"
        and not command.program.startswith("gh api")
        and (name not in _EFFECTS or _VERBS.isdisjoint(command.argv))
    ):
        return None
    argv = command.argv[1:]
    if any(word.startswith(("--dry-run", "--dryrun")) or word in ("--help", "-h") for word in argv):
        return None
    if name == "curl":
        return _curl(argv)
    if command.program.startswith("gh api"):
        return _api(argv)
    given = options.split(argv, _VALUED)
    if name in ("git", "make") and given.has("-n"):
        return None
    if not any(given.operands[: len(verb)] == verb for verb in _EFFECTS[name]):
        return None
    # Two new issues differ only in their titles.
    details = given.values("-R", "--repo", "-t", "--title")
    return " ".join([name, *given.operands[:_MAX_OPERANDS], *details])[:_MAX_TARGET]


def _curl(argv: list[str]) -> str | None:
    given = options.split(argv, _CURL_VALUED | _CURL_DATA)
    implied = "POST" if given.has(*_CURL_DATA) and not given.has("-G", "--get") else "GET"
    method = [implied, *given.values("-X", "--request")][-1].upper()
    urls = [each for each in given.operands if "://" in each] or given.operands
    url = _URL.match(urls[0][:_MAX_URL]) if urls else None
    if method not in _WRITES or not url or _LOCAL.fullmatch(url[2]):
        return None
    return f"{method} {url[1]}"


def _api(argv: list[str]) -> str | None:
    given = options.split(argv[1:], _API_VALUED)
    method = ["POST" if given.has(*_API_FIELDS) else "GET", *given.values("-X", "--method")][-1].upper()
    if given.operands == ["graphql"] and not any("mutation" in each for each in given.values(*_API_FIELDS)):
        return None
    return f"{method} {given.operands[0]}" if method in _WRITES and given.operands else None
