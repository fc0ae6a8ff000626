import sys

from accuracy import messages


def test_the_scorer_counts_a_wrong_answer_and_names_it(tmp_path, monkeypatch, capsys):
    path = tmp_path / "set.jsonl"
    path.write_text(
        '{"language": "en", "text": "All tests pass.", "claims": ["test"], "whole": true}\n'
        '{"language": "en", "text": "Lint is clean.", "claims": ["build"]}\n'
    )
    monkeypatch.setattr(sys, "argv", ["messages", str(path), "--misses"])
    messages.main()
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0] == "'Lint is clean.'"
    assert "all 1 of 2 50.0% (9.5% to 90.5%)" in lines
