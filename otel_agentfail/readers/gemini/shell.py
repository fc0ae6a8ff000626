"""How a command ended. Gemini CLI records every one that ran as a success, and tells the rest in text."""

from otel_agentfail.model import Call
from otel_agentfail.readers.core import framing
from otel_agentfail.regexes import regex

_LAUNCHED = ("Command moved to background", "Command is running in background")
_TIMED_OUT = "Command was automatically cancelled because it exceeded the timeout"
_CANCELLED = ("Command was cancelled by user", "Command cancelled by user")
_OLD_HEAD = regex(r"\nDirectory: [^\n]*\n(?=Output: |Stdout: )")
_SILENT_EXIT = regex(rf"Command exited with code: ({framing.EXIT_CODE})")
_SILENT_SIGNAL = regex(r"Command terminated by signal: \w+")


def from_result(call: Call, shown: str, masked: bool) -> None:
    """`call.output` is what the model was told, and `shown` the bare output that the person saw."""
    if _did_not_exit(call):
        return
    text, trailer = framing.gemini(call.output, shown)
    if text.startswith("Command: ") and (head := _OLD_HEAD.search(text)):
        text = text[head.end() :]
    labelled = text.startswith(("Output: ", "Stdout: "))
    text = text[len("Output: ") :].removesuffix("\nStderr: (empty)") if labelled else text
    call.output = "" if text == "(empty)" else text
    code, signal = trailer.get("code", ""), trailer.get("signal", "0")
    if code not in ("", "0", "(none)"):
        framing.exited(call, int(code))
    elif signal not in ("0", "(none)"):
        call.status, call.output = "error", f"{call.output}\nTerminated by signal {signal}".lstrip()
    elif call.status == "ok":
        # Newer versions leave out a zero. So a missing code means success, unless the end was cut off.
        whole = not masked and ("group" in trailer or (labelled and not call.truncated))
        if code == "0" or (whole and not code):
            call.exit_code = 0
        else:
            call.status = "unknown"


def from_display(call: Call) -> None:
    """`call.output` is what the person saw, which names an exit code only if nothing was printed."""
    if _did_not_exit(call):
        return
    if found := _SILENT_EXIT.fullmatch(call.output):
        call.output = ""
        call.status, call.exit_code, call.status_from_exit_code = "error", int(found[1]), True
    elif _SILENT_SIGNAL.fullmatch(call.output):
        call.status = "error"
    elif call.status == "ok":
        call.status = "unknown"


def _did_not_exit(call: Call) -> bool:
    if call.output.startswith(_LAUNCHED):
        call.background = True
    elif call.output.startswith(_TIMED_OUT):
        call.status, call.cause, call.truncated = "error", "resource_limits", True
    elif call.output.startswith(_CANCELLED):
        call.status = "interrupted"
    else:
        return False
    return True
