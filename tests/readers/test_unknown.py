"""What a newer agent may write: never taken for success, and never passed over in silence."""

import json

import pytest

from tests.hostile import records
from tests.stories.codex import exec_rows
from tests.transcripts import calls


@pytest.mark.parametrize(
    ("name", "known"),
    [("gemini_object", '"success"'), ("gemini_stream", '"success"'), ("gemini_native", r"\"success\"")],
)
def test_an_unknown_status_is_no_success(tmp_path, name, known):
    text = records.stories()[name].replace(known, known.replace("success", "deferred"))
    path = records.save(json.loads(text), tmp_path)
    statuses = [call.fields["status"] for call in calls(path)]
    assert len(statuses) == 3
    assert "ok" not in statuses


@pytest.mark.parametrize(("status", "expected"), [("completed", "ok"), ("deferred", "unknown")])
def test_a_codex_item_with_a_result_needs_a_known_status(tmp_path, status, expected):
    item = {"type": "mcp_tool_call", "server": "a", "tool": "b", "result": {"content": []}, "status": status}
    assert [call.fields["status"] for call in calls(records.save(exec_rows(item), tmp_path))] == [expected]
