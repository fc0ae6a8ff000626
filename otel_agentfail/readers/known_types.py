"""The types of record that each agent is known to write. A reader counts any other as unknown."""

from otel_agentfail.tables import words

CLAUDE = words("""
    user assistant attachment system progress summary queue-operation result stream_event rate_limit_event
    ai-title api-request api-request-blob api-request-route api-request-shape atis-latch bridge-session
    call-started cost-state custom-title declined-call file-history-delta file-history-snapshot frame-link
    last-prompt mode permission-mode pr-link tools-used
""")
CODEX_IDLE = words("""
    session_meta compacted token_usage_record world_state additional_tools ghost_snapshot message reasoning
    agent_message agent_reasoning context_compacted dynamic_tool_call_request error item_completed
    thread_name_updated thread_rolled_back thread_settings_applied token_count todo_list
""")
"""Those of a rollout or of `exec --json` that may tell nothing of calls, turns or words."""
COPILOT_IDLE = words("""
    assistant.turn_start assistant.turn_end hook.start hook.end permission.requested permission.completed
    session.info session.permissions_changed system.message
""")
GEMINI = words("user gemini error info warning init message tool_use tool_result result")
