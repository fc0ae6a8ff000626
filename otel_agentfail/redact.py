"""Takes well-known shapes of secret out of text, in linear time.

A secret is known by its own shape (`ghp_...`), by the name before it (`password=`), or by its place in a
well-known command (`mysql -p`). One pass of RE2 tells which patterns occur at all, and in most texts none
does. Those that do are then searched for one by one, and the stretches that they cover are replaced.
"""
# ruff: noqa: E501

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any, Final, NamedTuple

from otel_agentfail import regexes

REDACTED: Final = "[redacted]"


class _Pattern(NamedTuple):
    text: str
    """Its groups hold the text before and after the secret, which stays. The rest of the match is the secret."""
    command: str = ""
    """If given, `text` is looked for only among the arguments of this command."""
    unless: str = ""
    """A match in which this is found is harmless."""
    fits_names: bool = False
    """Ordinary names match too, as the test `rejects a token: expired` and the task `secret:rotate` do."""


# A quoted value need not be closed. If it had to be, the search for a missing quote would run to the end of
# the text, and start again from each later position.
_QUOTED = r"""\\?"(?:[^"\\]|\\.)*"?|'[^']*'?"""
_BARE = r"""(?:[^\s"'\\;&|]|\\.)"""
_VALUE = rf"(?:{_QUOTED}|{_BARE}+)"
_ARGUMENT = rf"""(?:{_QUOTED}|-?(?:[^\s"'\\;&|<>-]|\\.){_BARE}*)"""  # Not a long flag, and not a redirection.
_OPERAND = rf"""(?:{_QUOTED}|[^\s"'\\;&|<>-]{_BARE}*)"""  # Not a flag of any kind.
_GAP = r"(?:[ \t]|\\\r?\n)+"
_OPTIONS = rf"(?:{_GAP}-{_BARE}+)*"
_REST_OF_COMMAND = r"""(?s:[ \t](?:[^\n;&|"'\\]|\\.|"(?:[^"\\]|\\.)*"?|'[^']*'?)*)"""
_SECRET = (
    r"(?:secret|token|passw(?:or)?d|pass[_-]?phrase|passcode|credentials?|"
    r"(?:api|access|private|secret|account|encryption|signing|master|auth|app|license|admin|deploy)[_-]?key)"
)
_SECRET_FLAG = (
    rf"--?(?:(?:\w[\w.-]*)?{_SECRET}(?:-(?:string|value))?|(?:[\w-]*-)?(?:pass|pwd?|otp|totp|pat|jwt|psk|bearer|creds)"
    r"|(?:src|dest|new)?(?:store|key)pass|pass(?:in|out)|auth|(?:otp|mfa|2fa|token|auth)-?code|cookie)"
)
# `\b` alone misses a word that follows an escape (`\nghp_...`, `%20ghp_...`), a colour code or an underscore.
_START = r"(?:\b|\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9a-fA-F]{2}|\[[\d;]{0,32}m|_)"
_WORD_START = r"""(?:^|[\s"'`=(\[{,;])"""
_SETTING = rf"(?i:[\w./:@-]*(?:{_SECRET}|[._-](?:key|pass|pwd|auth)|requirepass|masterauth))"
_SORT_KEY = r"\d{1,3}(?:\.\d+)?[a-zA-Z]{0,3}(?:,\d{1,3}(?:\.\d+)?[a-zA-Z]{0,3})?"
_FILE = r"(?:~|\.\.?)/.*|\S*\.(?:pem|key|crt|pub|p12|json|ya?ml|txt|csv|zip|gz)"


def _flags(command: str, letters: str, long: str = "") -> _Pattern:
    """The values of a command's flags: `-p x`, `-px`, `-p=x`, and `--long x` or `--long=x`."""
    spelt_out = rf"|--(?:{long})(?:=|{_GAP})" if long else ""
    return _Pattern(rf"(\s(?:-[{letters}](?:=|{_GAP})?{spelt_out})){_OPERAND}", command)


def _after(command: str, before: str = "", unless: str = "") -> _Pattern:
    """The first operand that follows `before` in a command, or else the command's first operand."""
    return _Pattern(rf"({before or '^'}{_OPTIONS}{_GAP}){_OPERAND}", command, unless)


_BY_SHAPE: Final = (
    _Pattern(r"(?s)()-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z0-9 ]*-----|$)"),
    _Pattern(r"(:\\?/\\?/[^\s/:]*:)[^\s/]+(@)"),
    _Pattern(r"""(://[^\s/:@]*:)\d*[^\s/@\d$"'{][^\s@"']*(@)"""),  # A password with a slash in it, but not `host:8080/a@b`.
    _Pattern(r"(\w:)[^\s:@]+(@tcp\()"),
    _Pattern(r"(https?://)[\w-]{20,}(@)"),
    _Pattern(r"(hooks\.slack\.com/services/|discord\.com/api/webhooks/|api\.telegram\.org/bot)[\w/:-]+"),
    _Pattern(rf"({_START})eyJ[\w-]{{8,}}\.[\w.-]{{8,}}"),
    _Pattern(rf"({_START})sk-[\w.-]{{16,}}", fits_names=True),
    _Pattern(
        rf"({_START})(?:(?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt)-|glsa_|xox[a-z]-|xapp-|[sr]k_(?:live|test)_|whsec_"
        r"|pypi-AgE|AIza|ya29\.|GOCSPX-|SG\.|hvs\.|dckr_pat_|do[opr]_v1_|shpat_|ATATT3|AGE-SECRET-KEY-)[\w.-]{16,}"
        r"|(?:(?:npm|hf|gsk|sbp|lin_api)_|xai-)[A-Za-z0-9]{30,}|(?:AKIA|ASIA)[A-Z0-9]{16})"
    ),
)  # fmt: skip
_BY_NAME: Final = (
    _Pattern(rf"""(?i)({_START}(?:authorization|cookie)\\?["']?[ \t]*[:=][ \t]*\\?["']?(?:(?:bearer|basic|token) +)?)[^\n"']+""", fits_names=True),
    _Pattern(rf"(?i)({_START}bearer +)[\w.~+/=-]{{12,}}", fits_names=True),
    _Pattern(rf"(?i)({_WORD_START}{_SECRET_FLAG}{_GAP}){_ARGUMENT}", unless=r"^\W?--(?:no|with|ask)-", fits_names=True),
    _Pattern(rf"""(?i)({_WORD_START}{_SECRET_FLAG}(?:=|["'], ?)){_ARGUMENT}"""),  # Also `["--otp", "x"]`.
    _Pattern(rf"({_WORD_START}--(?:key|pin)(?:=|{_GAP})){_ARGUMENT}", unless=rf"""--key[= ]+["']?(?:{_SORT_KEY}|{_FILE})["']?$""", fits_names=True),
    _Pattern(rf"""(?i)({_SECRET}(?:_(?:key|base|value))*\\?["']?[ \t]*(?:=>|(?:: ?&?str(?:ing)? )?:?=)[ \t]*){_VALUE}"""),
    _Pattern(rf"""(?i)({_SECRET}(?:_(?:key|base|value))*\\?["']?[ \t]*:[ \t]+){_VALUE}""", fits_names=True),
    _Pattern(rf"""(?i)({_SECRET}\\?["']:){_VALUE}"""),
    # `password:x`, but not `Token::new`, `bin/token:12`, `-v secret:/run`, `${TOKEN:+set}` or `npm run token:new`.
    _Pattern(
        rf"""(?i)((?:\brun |{_WORD_START})(?:/?[\w.-]*{_SECRET}|pass|pwd):)(?:["'][^\s"']+["']|[^\s"'\\;&|:/+?=)}}\]]{_BARE}*)""",
        unless=r"^run |:-}|:\d+:|:(?:true|false|null)\b", fits_names=True,
    ),
    _Pattern(r"""(?i)(\b(?:x-[\w-]*(?:key|token)|private-token|api-key|subscription-key): ?)[^\s"']+""", fits_names=True),
    _Pattern(rf"(?i)(<[\w.-]*{_SECRET}>)[^<\n]+(</)"),
    _Pattern(r"(\bmachine\s+\S+\s+login\s+\S+\s+password\s+)\S+"),
    _Pattern(r"""(\\?"auth\\?": ?\\?")[\w+/=]{12,}"""),
    _Pattern(r"""((?:\bPASSWORD|(?i:\bwith password|\bidentified by)) )'[^']*'?"""),
    _Pattern(rf"((?:_(?:KEY|PASS|PWD|PAT|AUTH|OTP)|\b(?:SSH)?PASS|\bOTP|(?:SECRET|PASSWORD|TOKEN)_\w+|_auth|_pass|\bpwd|;(?:Pwd|PWD)|sonar\.login|[?&](?:key|sig|[\w-]*[Ss]ignature))=){_VALUE}"),
    _Pattern(rf"(\b(?:aws_secret_access_key|aws_session_token|_authToken|requirepass)[ \t]+){_VALUE}"),
    _Pattern(rf"(--from-literal[= ][\w.-]+=){_VALUE}"),
    # A secret that is piped to a command which reads one.
    _Pattern(
        rf"(\b(?:echo|printf)(?: -n| ['\x22]?%s(?:\\n)?['\x22]?)? +){_OPERAND}( *\| *(?:sudo -S\b|(?:sudo )?chpasswd"
        r"|[^\n|;&]*(?:--(?:password-stdin|with-token|passphrase-fd)|passwd --stdin|secrets? (?:set|put|create))))"
    ),
)  # fmt: skip
_BY_COMMAND: Final = (
    _Pattern(rf"(\s(?:-[sSLfkiv]*[uU](?:=|{_GAP})?|--(?:proxy-)?user(?:=|{_GAP}))){_OPERAND}", "curl"),
    _Pattern(rf"(\s-p){_VALUE}", r"mysql\w*|mariadb[\w-]*|7z[ar]?|(?:un)?rar"),  # After `-p ` comes a database.
    _Pattern(rf"(^{_OPTIONS}?{_GAP}-p(?:{_GAP})?){_ARGUMENT}", "sshpass"),  # A later `-p` is the port for ssh.
    _flags(r"login|mongo(?:sh|dump|restore|export|import)?|twine|cqlsh|cypher-shell|jf(?:rog)?", "p"),
    _flags(r"sqlcmd|bcp|(?:un)?zip|ipmitool|mosquitto_[ps]ub|ssh-keygen|security import", "P"),
    _flags(r"(?:redis|valkey|keydb)-(?:cli|benchmark)|https?|xh", "a"),
    _flags(r"ldap(?:search|add|modify|delete|whoami|passwd)|security add-\w+-password", "w"),
    _flags(r"openssl (?:enc|aes[\w-]*)|nuget push", "kK"),
    _flags(r"security [a-z]+-keychain", "p"),
    _flags(r"ssh-keygen", "N"),
    _flags(r"doctl|vercel|influx|flyctl|codecov", "t"),
    _Pattern(rf"(\s(?:-u|--user)[ =]?[\w.@-]+[:,]){_VALUE}", "etcdctl|lftp"),
    _Pattern(rf"(\s-b{_GAP}){_OPERAND}", "curl", unless=r"^[^=]*$"),  # Without `=` it is a file of cookies.
    _Pattern(rf"(\s/p:){_VALUE}", r"[xw]freerdp3?"),
    _Pattern(r"(\s\w+/)[^\s@]+", "sqlplus|expdp|impdp"),
    _flags(r"snmp(?:get|walk|set|bulkwalk)", "cAX"),
    _flags(r"gh secret set", "b", "body"),
    _flags(r"keyvault secret set|ssm put-parameter", "v", "value"),
    _Pattern(rf"(\s(?:-U ?|--user[= ])[^\s%]+%){_VALUE}", "smbclient|rpcclient"),
    _Pattern(rf"(\s[\w.-]+=){_VALUE}", r"secrets set|config:set|vault (?:kv put|kv patch|write)"),
    _after(r"(?:vault|bao|cargo|wandb) login|operator unseal|poetry config pypi-token\S*|ngrok (?:config add-)?authtoken|snyk auth|bw unlock|ConvertTo-SecureString|mkpasswd|openssl passwd", unless=r"\s(?:username|role)="),
    _after(r"git config|(?i:config(?:ure)? set)|setx|setenv|set -[a-zA-Z]*x[a-zA-Z]*|dotenvx? set", rf"^{_OPTIONS}{_GAP}{_SETTING}"),
    _after(r"(?:redis|valkey)-cli", r"\s(?i:auth)(?: default)?"),
    _after(r"mysqladmin|nmcli", r"\spassword"),
    _after(r"rabbitmqctl (?:add_user|change_password|authenticate_user)|net user|bw login|user-secrets set", rf"^{_GAP}{_OPERAND}"),
    _after(r"mc alias set", rf"^(?:{_GAP}{_OPERAND}){{3}}"),
    _Pattern(rf"(\s-\w*b\w*(?:{_GAP}{_VALUE})+?{_GAP}){_OPERAND}(\s*(?:\d?>.*|[)`].*)?$)", "htpasswd"),  # Its last operand.
    _Pattern(rf"(<<< ?){_VALUE}", r"login|sudo -S|chpasswd"),
)  # fmt: skip

_MARK = r"\[redacted(?:-[0-9a-f]{16})?\]"
_PATTERNS: Final = (*_BY_SHAPE, *_BY_NAME, *_BY_COMMAND)
_IS_MARK = re.compile(rf"{_MARK}[.,:)\]]*".encode())
_ANY_MARK = re.compile(_MARK)
_WORDS = re.compile(rb"[\W_]*+(?:(?:[A-Z]?[a-z]{1,15}+|[A-Z]{1,8}+|\d{1,3}+)(?:[\W_]++|$))*+")
_IS_SECRET_FLAG = re.compile(_SECRET_FLAG, re.IGNORECASE)
_LONGEST_CACHED = 512


def redact(text: str) -> str:
    """The text with each secret replaced. To cut it too, use `excerpt`."""
    return _replaced(text, lambda _: REDACTED, is_name=False)


def redact_name(text: str) -> str:
    """Like `redact`, for a name or a sentence that quotes names. Plain words after `token:` and the like stay.

    The result is the same for a name and for what `seal_secrets` made of it.
    """
    return _cached_name(text) if len(text) <= _LONGEST_CACHED else _name(text)


def seal_secrets(name: str, digest: Callable[[str], str], key: str = "") -> str:
    """Like `redact_name`, but each mark holds the secret's `digest`, so that different names stay different.

    `key` is what the name is the value of, since only `api_key` may show that it is a secret.
    """
    before = f"{key}=" if key else ""
    if not _finder()((before + name).encode(errors="replace")):
        return name
    return _replaced(name, lambda secret: f"[redacted-{digest(secret)}]", is_name=True, before=before)


def takes_secret(flag: str) -> bool:
    """Whether the word after this flag is a secret, as after `--token`."""
    return len(flag) <= _LONGEST_CACHED and bool(_IS_SECRET_FLAG.fullmatch(flag)) and "-no-" not in flag


def excerpt(text: str, most: int) -> str:
    """The start of a text, without secrets. It is redacted first, since half a secret has no known shape."""
    return shorten(redact(text).strip(), most)


def shorten(text: str, most: int) -> str:
    """The first `most` characters, and "..." if there were more. This is for text that holds no secret."""
    return text if len(text) <= most else f"{text[:most]}..."


def _name(text: str) -> str:
    return _ANY_MARK.sub(REDACTED, _replaced(text, lambda _: REDACTED, is_name=True))


_cached_name = lru_cache(maxsize=4096)(_name)


def _replaced(text: str, mark: Callable[[str], str], is_name: bool, before: str = "") -> str:
    # The patterns work on bytes, because RE2's own encoding step refuses a lone surrogate.
    context = before.encode(errors="replace")
    data = context + text.encode(errors="replace")
    if not (numbers := _finder()(data)):
        return text
    found = sorted(each for number in numbers for each in _secrets(_PATTERNS[number], data, is_name))
    parts: list[str] = []
    done = len(context)
    for start, end in _merged(found, len(context)):
        parts += data[done:start].decode(errors="replace"), mark(data[start:end].decode(errors="replace"))
        done = end
    return "".join(parts) + data[done:].decode(errors="replace") if parts else text


def _merged(stretches: list[tuple[int, int]], first: int) -> list[tuple[int, int]]:
    """Sorted stretches, without what lies before `first`, and with those that overlap made one."""
    merged: list[tuple[int, int]] = []
    for start, end in stretches:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif end > first:
            merged.append((max(start, first), end))
    return merged


def _secrets(pattern: _Pattern, data: bytes, is_name: bool) -> Iterator[tuple[int, int]]:
    """Where each secret starts and ends."""
    for offset, part in _searched(pattern, data):
        for match in _compiled(pattern.text).finditer(part):
            start, end = match.end(1), match.start(2) if match.re.groups > 1 else match.end()
            is_harmless = (
                _IS_MARK.fullmatch(part, start, end)
                or (
                    is_name and (pattern.fits_names or pattern.command) and _WORDS.fullmatch(part, start, end)
                )
                or (pattern.unless and _compiled(pattern.unless).search(match.group()))
            )
            if not is_harmless:
                yield offset + start, offset + end


def _searched(pattern: _Pattern, data: bytes) -> list[tuple[int, bytes]]:
    """The parts of the text in which to look for the pattern, each with its offset."""
    if not pattern.command:
        return [(0, data)]
    commands = _compiled(rf"\b(?:{pattern.command})(?:\.exe)?({_REST_OF_COMMAND})").finditer(data)
    return [(each.start(1), each.group(1)) for each in commands]


@cache
def _finder() -> regexes.Finder:
    signs = (rf"\b(?:{each.command})(?:\.exe)?[ \t]" if each.command else each.text for each in _PATTERNS)
    return regexes.finder(sign.encode() for sign in signs)


@cache
def _compiled(pattern: str) -> Any:
    return regexes.compiled(pattern.encode())
