"""How each real agent CLI is started against a loopback model, and where it keeps its files."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.agents import dialects
from tests.programs import missing, require

FAKE_KEY = "not-a-real-key"


@dataclass(frozen=True)
class Cli:
    dialect: object
    launch: Callable
    """From the scratch home and the model's URL: the command, less its prompt, and its variables."""
    settings: str
    """The file, under the home folder, that holds its hooks."""
    before_call: str
    transcripts: str
    json_output: tuple[str, ...]
    """The flags, to follow the prompt, that make it print JSON."""


def merge(path, settings):
    """Set top-level keys in a JSON file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))


def _installed(pattern):
    folder = os.environ.get("AGENTFAIL_NODE_MODULES")
    found = sorted(Path(folder).glob(pattern)) if folder else []
    return found[0] if found else missing(f"{pattern} under $AGENTFAIL_NODE_MODULES")


def _new_node():
    """The Node 22 that `.ci/programs` installs. The one on PATH may be too old for some agents."""
    return _installed("../bin/node").resolve()


def _pi(home, url):
    program = _installed("@earendil-works/pi-coding-agent/dist/bundle/cli.js")
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": FAKE_KEY}
    merge(home / ".pi/agent/models.json", {"providers": {"mock": provider | {"models": [{"id": "mock"}]}}})
    flags = ["--provider", "mock", "--model", "mock", "-p"]
    return [_new_node(), program, *flags], {"PI_OFFLINE": "1"}


def _claude(home, url):
    program = _installed("@anthropic-ai/claude-code-*/claude")
    return [program, "--allowedTools", "Bash,Read,Write,Edit,Agent", "-p"], {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": FAKE_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_TMPDIR": str(home.with_name("tmp")),
    }


def _codex(home, url):
    program = _installed("@openai/codex-*/vendor/*/bin/codex")
    (home / ".codex").mkdir(exist_ok=True)
    settings = {
        "model": "gpt-5.5",  # The others wrap every call in JavaScript.
        "model_provider": "mock",
        "features.plugins": False,
        "analytics.enabled": False,
        # Its sandbox can leave an empty .git in each writable folder. Other tests would see a checkout.
        "sandbox_workspace_write.exclude_slash_tmp": True,
        "sandbox_workspace_write.writable_roots": [str(home.parent)],
        "model_providers.mock.name": "mock",
        "model_providers.mock.base_url": f"{url}/v1",
        "model_providers.mock.wire_api": "responses",
        "model_providers.mock.env_key": "MOCK_KEY",
    }
    options = [word for key, value in settings.items() for word in ("-c", f"{key}={json.dumps(value)}")]
    flags = ["-s", "workspace-write", "--dangerously-bypass-hook-trust"]
    return [program, "exec", *options, *flags], {"MOCK_KEY": FAKE_KEY}


def _gemini(home, url):
    program = _installed("@google/gemini-cli/bundle/gemini.js")
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    merge(home / ".gemini/settings.json", settings)
    flags = ["-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-p"]
    return [require("node"), program, *flags], {
        "GEMINI_API_KEY": FAKE_KEY,
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }


def _qwen(home, url):
    program = _installed("@qwen-code/qwen-code/cli.js")
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
        "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
    }
    merge(home / ".qwen/settings.json", settings)
    return [_new_node(), program, "--approval-mode", "yolo", "-p"], {
        "OPENAI_API_KEY": FAKE_KEY,
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_MODEL": "mock",
        "QWEN_CODE_NO_RELAUNCH": "true",
    }


def _copilot(home, url):
    program = _installed("@github/copilot-*/copilot")
    return [program, "--allow-all-tools", "-p"], {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": FAKE_KEY,
        "COPILOT_MODEL": "mock",
    }


def _opencode(home, url):
    program, folder = _installed("opencode-*-*/bin/opencode"), home / ".config/opencode"
    options = {"baseURL": f"{url}/v1", "apiKey": FAKE_KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}
    settings = {"model": "mock/mock", "provider": {"mock": provider}, "enabled_providers": ["mock"]}
    merge(folder / "opencode.json", settings | {"share": "disabled", "snapshot": False})
    # Without these, it fetches the plugins' types from npm, though no plugin needs them to run.
    (folder / "node_modules").mkdir(exist_ok=True)
    merge(folder / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
    switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    return [program, "run"], {f"OPENCODE_DISABLE_{each}": "true" for each in switches}


CLIS = {
    "claude-code": Cli(
        dialects.Claude(),
        _claude,
        ".claude/settings.json",
        "PreToolUse",
        ".claude/projects/*/*.jsonl",
        ("--output-format", "json"),
    ),
    "codex": Cli(
        dialects.Codex(),
        _codex,
        ".codex/hooks.json",
        "PreToolUse",
        ".codex/sessions/**/rollout-*.jsonl",
        ("--json",),
    ),
    "gemini": Cli(
        dialects.Gemini(),
        _gemini,
        ".gemini/settings.json",
        "BeforeTool",
        ".gemini/tmp/*/chats/*.jsonl",
        ("-o", "stream-json"),
    ),
}
"""Every test of the hooks runs under these."""

ALL_CLIS = CLIS | {
    "pi": Cli(dialects.Pi(), _pi, "", "", ".pi/agent/sessions/*/*.jsonl", ("--mode", "json")),
    "opencode": Cli(
        dialects.OpenCode(),
        _opencode,
        ".config/opencode/opencode.json",
        "PreToolUse",
        ".local/share/opencode/opencode.db",
        ("--format", "json"),
    ),
    "qwen-code": Cli(
        dialects.Qwen(),
        _qwen,
        ".qwen/settings.json",
        "PreToolUse",
        ".qwen/projects/*/chats/*.jsonl",
        ("-o", "stream-json"),
    ),
    "copilot": Cli(
        dialects.Copilot(),
        _copilot,
        ".copilot/settings.json",
        "PreToolUse",
        ".copilot/session-state/*/events.jsonl",
        ("--output-format", "json"),
    ),
}
