"""The wording of failures: RE2 patterns by `cause.detail`. Within a table, the first entry wins.

A pattern sees one line, without colour codes, task-runner labels or trailing space. All tables but
`PHRASES` match from the start of the line.
"""

# ruff: noqa: E501  (a pattern reads best on one line)

from typing import Final

from otel_agentfail.checkers import TOOLS
from otel_agentfail.tables import words

Table = dict[str, tuple[str, ...]]

_SHELL = r"(?:\(eval\)|(?:\S*/)?(?:ba|z|da|k|fi|a)?sh|\S+\.(?:ba|z)?sh)(?::\w+)?(?:: ?(?:eval|-c))?(?:: ?(?:line )?\d+)?: "
_PLACE = r"[^\s:]+\.\w+:\d+(?::\d+)?"
_HTTP = r"(?:\bHTTP(?:/[\d.]+| error| status)?|\bstatus(?:[ _]?code)?|returned error|\b(?:API )?error(?: code)?|\bresponse)\W{1,4}"

RUNTIME: Final[Table] = {
    # What agents' own tools say. Only the opening line counts: the rest often quotes the file.
    "policy_unavailable": (r".* is temporarily unavailable, so auto mode",),
    "hook": (
        r"\w+(?::\S+)? hook (?:blocking )?error|Hook \S+ (?:denied|blocked)|.*\bblocked by (?:\w+ )?hook",
        r"Tool execution blocked|Agent execution stopped by hook|Denied by \w+ hook",
        r"(?i)pre-?(?:commit|push) (?:validation|checks?) failed",
    ),
    "approval": (
        r"\w+ requested permissions to|This (?:\w+ )?command (?:requires approval|contains multiple)",
        r"approval request failed|.*\brequires? (?:explicit |manual |user )?approval",
        r"Permission denied and could not request permission",
    ),
    "sandbox": (r".*\bSandbox\(?Denied|failed in sandbox .*(?:denied|Denied)",),
    "refused": (
        r"Permission (?:to use|for this action)|(?:Blocked|BLOCKED)\b|Tool execution .*denied by policy",
        r".*\b(?:was blocked\. For security|blocked by policy|action was rejected due to)",
        r"Path not in workspace|.*\bmust be within (?:one of )?the (?:workspace|root)|patch rejected",
        r"File is (?:in a directory that is denied|covered by a \w+ deny rule)|Command contains \S+ .*substitution",
        r"File path .* is ignored by|Command (?:substitution .* not allowed|rejected)",
    ),
    "unread_file": (r"File has not been read yet|You must (?:first )?read\b",),
    "stale_file": (r"File (?:.* )?has been (?:unexpectedly )?modified",),
    "edit_ambiguous": (
        r"Found \d+ (?:matches|occurrences) of|No replacement was performed\. Multiple|Multiple matches found",
        r"Failed to edit, (?i:expected) \d+ occurrences?",
    ),
    "no_change": (r"No changes (?:to (?:make|apply)|made)|No replacement was performed.* (?:same|different)",),
    "edit_not_found": (
        r"String (?:to replace )?not found in file|No replacement was performed|No match found",
        r"Failed to edit, (?:0 occurrences|could not find)|Could not find (?:the exact text|edits)",
        r"(?:apply_patch verification failed: )?Failed to find (?:expected lines|context)",
    ),
    "code_syntax": (r"Your proposed edit has introduced new syntax error",),
    "already_exists": (r"(?:Invalid `path` .*)?File already exists|Cannot create new file|Path .*already exists|Failed to edit.* exists",),
    "is_directory": (r"EISDIR\b|Path is a directory|The path .* is a directory|Illegal operation on a directory",),
    "missing_file": (
        r"(?:File|Path|Directory|Notebook(?: file)?|(?:The|Search) path)(?: \S+)? (?:does not exist|not found)",
        r"Invalid `path` parameter: .* does not exist|Could not read file because no file was found",
        r"(?:apply_patch verification failed: )?Failed to read (?:file )?.*No such file",
    ),
    "too_large": (
        r"(?:File content|MCP tool .* response|result|Output) \(.*\) exceeds|File (?:size exceeds|(?:is )?too large)",
        r"More than \d+ (?:files|lines) matched|Prompt is too long|.*\bthread limit reached|maxContentLength size",
    ),
    "unknown_name": (
        r"Unknown (?:skill|slash command|tool|agent)|Agent type .* not found|No such tool available",
        r"Tool \S+ (?:not found|does not exist)|unsupported (?:custom tool )?call|Skill \S+ (?:not found|cannot|is not)",
        r"No (?:\w+ ){1,2}found (?:with|for)\b|(?:Task|Cell|Agent|Session) (?:.* )?not found|agent with id .* not found",
    ),
    "process_state": (
        r"(?:Shell|Task|Process) \S+ is not running|write_stdin failed|You are not in plan mode|No file open",
        r"\[?Your command .* is NOT executed|No previous (?:running )?command|Invalid shell ID|shellId: \S+ was already",
    ),
    "invalid_input": (
        r"InputValidationError|failed to parse function arguments|apply_patch verification failed",
        r"(?i)invalid (?:patch|hunk|(?:tool )?(?:parameters|arguments|input)|`\w+` parameter)|params(?:/\w+)? must",
        r"Parameter `\w+` is required|Missing required (?:parameters?|arguments?)|\S+: Required$|MCP error -32602",
        r".*\bvalidation failed after edit|This tool cannot read binary|File is a Jupyter Notebook",
        r"Cannot execute multiple commands|File path must be absolute|Multiple validation errors",
    ),
    "mcp_server": (r"MCP (?:error|server)|tool call (?:error|failed)|Not connected$|\S+ failed: .*\bMCP server",),
}  # fmt: skip

TIME_UP: Final[Table] = {
    # The runtime stopped the command, whatever the command had printed by then.
    "timeout": (
        r"(?:Error: )?\[?[Cc]ommand (?:timed out|was automatically cancelled because it exceeded the timeout)",
        r"\[The command (?:timed out|has no new output) after|failed in sandbox .*(?:timed out|Timeout)",
        r"The last command <command>|The command .* was cancelled because it took more than|EXECUTION TIMED OUT",
    ),
}

CHECKS: Final[Table] = {
    # A checker's verdict. What the failing code printed on the way is not the cause.
    "compile": (
        r".*\berror (?:TS|CS|FS|BC|C)\d{4,5}: |error\[E\d+\]|error: could not compile|Failed to compile|Type error: ",
        _PLACE + r"(?::| -) (?:fatal )?error\b",
        r"(?:vet: )?[^\s:]+\.go:\d+:\d+: |FAIL\t\S+ \[(?:build|setup) failed|e: \S+\.kts?:|\[ERROR\] (?:COMPILATION|\S+:\[\d)",
        r"== Compilation error|\*\* \(CompileError\)|.*\bundefined reference to `|\s+" + _PLACE + " - error",
    ),
    "test": tuple(
        line.removeprefix("^") if line.startswith("^") else f".*{line}"
        for tool in TOOLS.values()
        if tool.kind == "test"
        for line in (*tool.failed, *tool.part_failed, *tool.test_failed)
    ),
    "lint": (
        r"Found [1-9]\d* (?:errors?|diagnostics?)\b|Found \d+ warnings? and [1-9]|[✖×] \d+ problems?|\s+\d+:\d+ +error  ",
        _PLACE + r":? (?:error )?[A-Z]{1,4}\d{3,4}\b",
        r"[1-9]\d* issues?:$|[1-9]\d* errors?, \d+ warnings?|Summary: [1-9]\d* error|\d+ files? inspected, [1-9]",
        r"[Ww]ould reformat|\d+ files? would be reformatted|\[warn\] Code style issues|Diff in \S+(?: at line |:)\d",
        r"\S.*\.{5}Failed$|In \S+ line \d+:$|Unused (?:\w*[dD]ependencies|exports|files|exported types) \(\d",
        r"\s*× Some (?:errors|warnings) were emitted|\*\* \(Mix\) mix format failed|\s*\[ERROR\] Found \d+ error",
    ),
    "check": (
        r"FAIL(?:ED)?: \S+ \S+ \S|build finished with problems|.*\b[Cc]overage .*(?:not (?:reached|meet)|less than)",
        r"[^\t]+\tfail\t\d|\s*\"(?:status|result|verdict)\": \"fail\"|[1-9]\d* (?:\w+ severity )?vulnerabilit(?:y|ies)\b",
    ),
}  # fmt: skip

NEVER_RAN: Final[Table] = {
    # A check that could not start is no failed check.
    "missing_file": (
        r"ERROR: file or directory not found|\S+ E902 No such file|mypy: can't read file|.*: can't open file ",
    ),
    "missing_module": (r"\S*python[\d.]*(?:\.exe)?: No module named",),
    "missing_program": (r"npm (?:ERR!|error) [Mm]issing script|error: (?:Failed to spawn|Script not found)",),
    "usage": (r"\S+: error: unrecognized arguments|(?:collecting \.\.\. )?ERROR: not found: ",),
}

LINES: Final[Table] = {
    # Lines that name their cause by themselves.
    "shell_syntax": (
        _SHELL + r".*(?:(?i:syntax error)|parse error|unexpected EOF|unmatched|(?i:bad substitution)|bad (?:pattern|math))",
        _SHELL + r"(?:=\S* not found|.*(?:event not found|(?:operator|expression|condition) expected|ambiguous redirect))",
        r"ParserError:|The token '.*' is not a valid statement separator",
    ),
    "missing_program": (
        _SHELL + r"(?:command not found|(?:exec: )?\S+: (?:command )?not found$|.*: bad interpreter)",
        r"(?:\S+: ){1,3}command not found|env: \S+ No such file|.* is not recognized as (?:an internal|(?:the|a) name)",
        r"make\S*: \*\*\* No rule to make target|error: no such command|git: '\S+' is not a git command",
        r".*\bERR_PNPM_(?:NO_SCRIPT|RECURSIVE_EXEC_FIRST_FAIL)|error Command \S+ not found|.*Executable doesn't exist at",
    ),
    "missing_file": (
        _SHELL + "no matches found: ",
        r"(?:\S+: warning: )?[^\s:]+: No such file or directory|\S+ : Cannot find path|No test files found",
    ),
    "pattern_syntax": (
        r"sed: (?:-e expression #\d|\d+: \")|[gm]?awk: .*(?:syntax error|illegal statement|unterminated)",
        r"jq: (?:error: syntax error|\d+ compile errors?)|(?:rg: )?regex parse error|\w*grep: error at position",
        r"[ef]?grep: (?:Unmatched|Invalid (?:reg|range|prec|back)|Trailing backslash|.*not balanced|repetition-op|empty \(sub)",
    ),
    "code_syntax": (
        r"(?:Sorry: |\*\* \()?(?:Syntax|Indentation|Tab|TokenMissing)Error\b|(?:PHP )?Parse error: ",
        r"(?:ERROR: +|Parse error.*|Error: .*near .*)syntax error|syntax error at \S+ line \d",
    ),
    "missing_module": (
        r"\s*(?:\S+ )?no required module provides|Could not find gem|error: externally-managed-environment",
        r"(?:ERROR: )?No matching distribution|E: Unable to locate package|Module not found: ",
    ),
    "wrong_folder": (
        r"go: (?:cannot find main module|go\.mod file not found)|pattern \S+ directory prefix|make: \*\*\* No targets",
    ),
    "credentials": (
        r"\S+: Permission denied \(publickey|Permission denied \(publickey|remote: (?:Permission to|Invalid username)",
        r"To get started with GitHub CLI|You are not logged in|Host key verification failed|Invalid API key",
        r"npm (?:ERR!|error) code (?:E40[13]|ENEEDAUTH)",
    ),
    "missing_setting": (r"Author identity unknown|\*\*\* Please tell me who you are",),
    "remote_rule": (r"remote: (?:error: )?GH0\d\d|.*\bbase branch policy prohibits| ! \[remote rejected\].*(?:declined|refusing)",),
    "os_denied": (r"sudo: (?:a (?:password|terminal) is required|no tty)|Access is denied\.",),
    "network": (r"Cannot connect to the Docker daemon|curl: \((?:6|7|28|35|52|56)\)|error connecting to \S+$",),
    "killed": (r"Killed(?:: 9)?$|Terminated(?:: 15)?$|" + _SHELL + r" *\d+ (?:Killed|Terminated)",),
    "crash": (
        r"(?:" + _SHELL + r" *\d* *)?(?:Segmentation fault|Bus error|Illegal instruction|Abort trap|Aborted \(core)",
        r"panic: |thread '.*' (?:\(\d+\) )?panicked at|Fatal Python error|.*: \*\*\* fatal error|==\d+==ERROR: \w+Sanitizer",
    ),
    "conflict": (
        r"CONFLICT \(|Automatic merge failed|(?:X )?Pull request \S+ is not mergeable| ! \[rejected\]",
        r"Hunk #\d+ FAILED|error: patch failed|npm (?:ERR!|error) code ERESOLVE",
    ),
    "git_state": (
        r"nothing (?:added )?to commit|no changes added to commit|The following paths are ignored|No stash entries",
        r"There is no tracking information|fatal: The current branch \S+ has no upstream|no pull requests found",
        r"error: (?:Your local changes|cannot \w+(?: with rebase)?: You)|You are not currently on a branch",
    ),
}  # fmt: skip

ERROR_LINES: Final[Table] = {
    # Lines shaped like an error message. `PHRASES` may refine them; if none does, they are a program's error.
    "exception": (
        r"(?:Uncaught |Caused by: |Exception in thread \".*\" |Unhandled exception\. |\[|E +|INTERNALERROR> )?(?:[\w$]+\.)*"
        r"[A-Z]\w*(?:Error|Exception|Exit|Interrupt|DoesNotExist|NotFound|Expired)(?: \[\w+\])?(?::|$)",
        r"(?:[a-z_]\w*\.)+(?:_?[A-Z]\w+|error|timeout|gaierror): |Exception: |\*\* \([\w.]+\) |(?:PHP )?Fatal error: ",
        r"\S+\.rb:\d+:in .*\([\w:]+\)$|Error in .* : |.* at \S+\.p[lm] line \d+\.$",
    ),
    "usage": (
        r"(?i)usage: |(?:\S+: )?(?:error: )?(?:unknown|unrecognized|invalid|illegal|unexpected) (?:option|flag|argument|(?:sub)?command|shorthand)",
        r"\S+: error: (?:argument|the following arguments)|flag provided but not defined|Unknown JSON field",
    ),
    "stated_reason": (
        r"(?i)\s*(?:\W{1,3} ?)?(?:[\w./-]+:? )?\[?(?:error|fatal|fatal error|err!)\]?(?: ?\[[\w-]+\]| \w*\d+)?(?: \(\w+\))?: +\S",
        r"\s*\[?(?:ERROR|FATAL|CRITICAL)\]?\s+\S|(?:npm (?:ERR!|error)|error|E:|✘ \[ERROR\]|\s*ERR_\w+) +\S|\s*[×✗✘✖❌] +\S",
        _SHELL + r"\S",
        r"[^\s:]+\.\w+:\d+:\d+: [a-zA-Z]",
        r"(?:cat|cp|mv|rm|rmdir|mkdir|ln|ls|chmod|chown|find|sed|awk|tar|unzip|curl|wget|ssh|jq|gh|docker|kill|grep|rg): \S",
        r"\* What went wrong: \S|(?:\w+ ){1,3}(?:error|occurred): \S|abort: |Error from server|Msg \d+, Level",
        r"(?:[\w -]+ )?failed(?: to [^:]+)?: \S|GraphQL: |HTTP [45]\d\d|An error occurred|Error \w+ing\b|Error response from",
        r"\{\"(?:message|error|errors|detail)\":|.*\(HTTP [45]\d\d\)$|\s*[Cc]aused by: ",
        r"(?i)(?:[\w./-]+: )?(?:could not|couldn't|cannot|can't|unable to|failed to|refusing to) \w",
    ),
}  # fmt: skip

PREFIXED: Final = r"\s?(?:\S*/)?[a-z][\w+-]*(?:\.exe|[\d.]*|\[\d+\]): \S"
"""`program: message`. YAML looks the same, so this is an error only with a phrase, or from the blamed program."""

PHRASES: Final[Table] = {
    # Whole phrases within an error line, in any case. GitHub gives a rate limit the status 403, so that comes first.
    "rate_limit": (_HTTP + r"429\b", r"\btoo many requests\b|\brate ?limit(?:ed|error| exceeded| reached)|\b(?:secondary|exceeded (?:a|the|your)) rate limit|\bquota exceeded for"),
    "credentials": (
        _HTTP + r"40[13]\b",
        r"\b40[13]\W{1,3}(?:unauthorized|forbidden|client error)|\bauthentication ?(?:failed|required|error)|\bunauthorized\b",
        r"\b(?:bad|invalid|missing|no|locate|expired) (?:\w+ )?(?:credentials|api[ _-]?key|(?:access|auth) token)",
        r"\bnot (?:logged in|authenticated|authorized)|\b(?:token|session) (?:has |is )?expired|\breauthenticate\b",
        r"\bcould not read username|\baccess denied for user|\(AccessDenied|\bExpiredToken|\brequired scopes?\b",
        r"\bresource not accessible by|\bplease (?:log ?in|run \W?\w+ (?:auth )?login)",
    ),
    "server_error": (
        _HTTP + r"5\d\d\b",
        r"\b(?:internal server error|bad gateway|service unavailable|gateway time-?out|5\d\d server error|overloaded_error)\b",
    ),
    "tls": (r"\bcertificate[ _]verify[ _]failed|\bSSL certificate problem|\bself.signed certificate|\bx509: |\bSSLError\b",),
    "network": (
        r"\b(?-i:ECONN(?:REFUSED|RESET|ABORTED)|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|E(?:HOST|NET)UNREACH)\b|\bnet::ERR_",
        r"\bconnection (?:refused|reset|timed out|closed|aborted)|\b(?:network is unreachable|no route to host)",
        r"\b(?:could not|couldn't|unable to) resolve host|\bfailure in name resolution|\bname or service not known",
        r"\bnodename nor servname|\b(?:could not|couldn't|cannot|can't|failed to|unable to) connect\b|\bdial tcp\b",
        r"\b(?:fetch failed|socket hang up|max retries exceeded|handshake timeout|error sending request|dns error)\b",
        r"\b(?:Connect(?:ion)?(?:Error|Timeout)|ReadTimeout|UnknownHostException)\b|\bremote end hung up|\bunable to fetch\b",
    ),
    "sandbox": (r"\bread-only file system\b|\bEROFS\b|\bsandbox(?:-exec: | denied| blocked)",),
    "os_denied": (r"\bpermission denied\b|\boperation not permitted\b|\bE(?:ACCES|PERM)\b|\baccess is denied\b",),
    "memory": (r"\bout of memory\b|\b(?:OutOf)?MemoryError\b|\bcannot allocate memory|\bENOMEM\b|\bbad_alloc\b",),
    "disk": (r"\bno space left on device|\bENOSPC\b|\bdisk quota exceeded",),
    "os_limit": (r"\btoo many open files|\bEMFILE\b|\bresource temporarily unavailable",),
    "too_large": (r"\bargument list too long|\b(?:file|entity|payload) too large|\bname too long|\bexceeds? (?:the )?maximum|\bcontext length\b",),
    "timeout": (r"\btimed out\b|\bTimeout(?:Error|Expired|Exception)\b|\bdeadline exceeded|\btimeout (?:of )?\d+ ?m?s exceeded",),
    "missing_module": (
        r"\bModuleNotFoundError\b|\bno module named\b|\bcannot find (?:module|package)\b|\bERR_MODULE_NOT_FOUND\b",
        r"\bcannot load such file|\bcannot open shared object|\blibrary not loaded|\b(?:ClassNotFoundException|NoClassDefFoundError)",
        r"\bthere is no package called|\bcan't locate \S+ in @INC|\b(?:is )?not installed\b|\bPackageNotFoundError",
    ),
    "missing_program": (r"\bcommand not found\b|\bexecutable (?:file )?not found|\bspawn \S+ ENOENT|\bdetermine executable to run",),
    "wrong_folder": (r"\bnot a git repository|\bcould not find \W?Cargo\.toml|\bno \W?(?:package\.json|pyproject\.toml)\W? (?:was )?found",),
    "missing_file": (
        r"\bno such file or directory\b|\bE(?:NOENT|NOTDIR)\b|\bFileNotFound(?:Error|Exception)\b|\bnot a directory\b",
        r"\b(?:file|directory|folder|path)(?: \S+)? (?:not found|does not exist)|\bcannot find the (?:file|path)",
        r"\bpathspec .* did not match any files",
    ),
    "not_executable": (r"\bexec format error|\bcannot execute\b",),
    "wrong_version": (r"\brequires (?:a different )?(?:python|node|go|rustc)\b|\bunsupported (?:engine|platform)|\bGLIBC_\S+ not found",),
    "port_in_use": (r"\baddress already in use|\bEADDRINUSE\b|\bport (?:\d+ )?is (?:already )?(?:allocated|in use)",),
    "missing_setting": (
        r"(?-i:\b[A-Z][A-Z0-9]*_[A-Z0-9_]+)\W? (?:environment variable )?(?:is )?(?:not set|required|must be set|missing)",
        r"\b(?:missing|required) (?:required )?env(?:ironment)? var|\benvironment variable (?:\S+ )?(?:is )?not (?:set|found)",
        r"^KeyError: '(?-i:[A-Z]+_[A-Z_]+)'|\bunbound variable|\bImproperlyConfigured\b|\bnot configured\b",
    ),
    "locked": (r"\.lock\W*: File exists|\bdatabase is locked|\bcould not (?:get|acquire) (?:the )?lock",),
    "invalid_config": (
        r"\b(?:invalid|(?:failed to|can't|could not) (?:load|parse)|error (?:loading|parsing)) (?:the )?config",
        r"\bconfig(?:uration)? (?:error|is invalid)|\bunrecognized key|\bare not trusted\b|\bdubious ownership",
    ),
}  # fmt: skip

HTTP_ERROR: Final = _HTTP + r"4\d\d\b"
"""In a structured tool, such as a web fetch, any other refusal by a server."""

NO_TESTS: Final = r"[= ]*(?:no tests (?:ran|collected)\b.*|\d+ deselected(?:, \d+ \w+)?) in [\d.]+|No tests found|NO TESTS RAN"

HOOKS: Final[Table] = {
    "git_hook": (
        r"husky - \S+ (?:script failed|hook exited)|.*\blefthook v\S+ +hook: |- hook id: ",
        r"(?i)(?:\W+ )?(?:pre-commit|pre-push|commit-msg) (?:hook |checks? )?(?:failed|rejected|declined)",
    ),
}

NO_REASON: Final = (
    # Lines that report a failure and leave out why.
    r"(?i)\W*(?:\w+: )?(?:error|fatal|failed|failure|fail|aborted|aborting|unknown error|something went wrong)\W*$",
    r"(?i)\W*(?:error:? |fatal: )?(?:[\w:'`-]+ ){1,3}(?:failed|failure)\W*(?:in [\d.]+m?s\W*)?$",
    r"(?i).*\b(?:exit(?:ed)?(?: with)?(?: non-zero)?(?: exit)? (?:code|status):? \d+)\W*$",
    r"g?make\S*: \*\*\* .*Error \d+|error: (?:failed to push some refs|recipe \S+ failed)|\s*ELIFECYCLE|ERROR conda\.cli|Error: Command failed: ",
    r"npm (?:ERR!|error) (?:code \d|path |command |A complete log|Lifecycle script|workspace |location )",
)

ASIDES: Final = (
    r"(?i)\W*(?:npm )?(?:warn(?:ing)?|hint|note|info|debug|notice)\b",
    r"\S+:\d+: (?:\w*Warning|warning|note): |\S+: .*binary file matches$|debconf: ",
    r"(?:feat|fix|chore|docs|test|refactor|perf|ci|description|title|name): ",
)
"""Lines that are not the error, whatever they mention."""

COMPLAINT: Final = (
    r"(?i)\b(?:not found|does not exist|doesn't exist|already exists|is required|(?:is|are|was) not \w+|"
    r"not (?:allowed|supported|available|running|a valid)|must (?:be|have|not)|could not|couldn't|cannot|unable to|"
    r"failed to|no such|invalid|mismatch|missing|unsupported|timed out|no longer|out of date|not set|denied|exceeds|requires)\b|^(?:no \w.* (?:found|to \w+)|unknown \w)"
)
"""A reason in free prose. Trusted only on an output's last lines."""

FAILURE_WORD: Final = r"(?i)(?:^|\s)(?:errors?|fail(?:ed|ures?)?|fatal|exception|traceback)(?:[\s:!.]|$)"

EXIT_CODES: Final = {
    124: "timeout",
    137: "killed",
    143: "killed",
    126: "not_executable",
    127: "missing_program",
    132: "crash",
    134: "crash",
    139: "crash",
}

ANSWERS: Final = {
    # Programs for which exit status 1 is an answer.
    program: detail
    for detail, programs in {
        "nothing_found": "grep,egrep,fgrep,zgrep,ugrep,rg,ag,ack,git grep,findstr,pgrep,pkill,pidof,lsof,which,"
        "type,command,where,printenv,git check-ignore,git config,git show-ref",
        "differs": "diff,cmp,git diff,git diff-index,git diff-files",
        "condition_false": "test,[,[[,git merge-base",
    }.items()
    for program in programs.split(",")
}

PRINTERS: Final = ANSWERS.keys() | words("cat head tail sed ls find wc") | {"git log", "git show"}
"""Programs whose output is data: a complaint in it is someone else's text."""
