import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.programs import require
from tests.prometheus import Prometheus, _server
from tests.running import EXAMPLE, agentfail, report
from tests.service.engines import FOREVER, Local, spans_of
from tests.transcripts import START, Transcript, unverified


def failing(name, start):
    return Transcript(name, start=start).user("hi").bash("./a.sh", "", 1).bash("./a.sh", "", 1).bash("ls")


def history(*arguments, **options):
    done = agentfail("scan", *arguments, "--format", "openmetrics", **options)
    assert done.returncode == 0, done.stderr
    return done


def test_the_series_end_where_those_of_an_engine_do(tmp_path):
    local = Local(tmp_path, live_window=FOREVER)
    local.ingest(spans_of(EXAMPLE))
    families = list(text_string_to_metric_families(history(EXAMPLE).stdout))
    samples = [sample for family in families for sample in family.samples]
    assert {sample.labels.pop("job") for sample in samples} == {"agentfail-history"}

    def values(samples):
        return {(s.name, *sorted(s.labels.items())): s.value for s in samples}

    names = tuple(family.name for family in families)
    live = {key: n for key, n in values(local.samples()).items() if n and key[0].startswith(names)}
    local.engine.store.close()
    assert {key: n for key, n in values(samples).items() if n} == pytest.approx(live, abs=0.001)
    assert set(values(reversed(samples)).values()) == {0}


def test_prometheus_gives_the_numbers_of_scan(tmp_path):
    start, folder = (datetime.now(UTC) - timedelta(days=5)).replace(second=0, microsecond=0), tmp_path / "in"
    for each in (failing("a", start), failing("b", start + timedelta(days=3)), unverified(start=start)):
        each.save(folder)
    env = {"OTEL_RESOURCE_ATTRIBUTES": "vcs.repository.name=a%22b%5C"}
    text = history(folder, "--label", "repository=vcs.repository.name", env=env).stdout
    (tmp_path / "history.om").write_text(text)
    command = [require("promtool"), "tsdb", "create-blocks-from", "openmetrics", "history.om", "data"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    times = sorted(int(line.split()[-1]) for line in text.splitlines() if not line.startswith("#"))
    scanned = report("scan", folder)
    with _server("prometheus", {}, [f"--storage.tsdb.path={tmp_path / 'data'}"]) as address:

        def value(query, at=times[-1]):
            return float(
                Prometheus(address).api("query", query=f"sum({query})", time=at)["result"][0]["value"][1]
            )

        for name, expected in {
            "tool_calls": scanned["tool_calls"],
            "tool_failures": scanned["failures"],
            "failure_runs": scanned["failure_runs"]["count"],
            "turns": scanned["turns"],
            "findings": sum(scanned["findings"].values()),
        }.items():
            series = f'agentfail_{name}_total{{repository="a\\"b\\\\"}}'
            assert value(series) == expected
            assert value(f"increase({series}[{times[-1] - times[0]}s])") == pytest.approx(expected, rel=1e-3)
        for window, error in (("5m", 0.25), ("1h", 0.05), ("1d", 0.05)):
            later = (start + timedelta(days=3, minutes=3)).timestamp() + (window != "5m") * 1800
            assert value(f"increase(agentfail_tool_failures_total[{window}])", later) == pytest.approx(
                2, error
            )


def test_an_idle_gap_costs_nothing(tmp_path):
    for days in (1, 200):
        failing("a", START).save(tmp_path / str(days))
        failing("b", START - timedelta(days=days)).save(tmp_path / str(days))
    assert len(history(tmp_path / "1").stdout) == len(history(tmp_path / "200").stdout)


def test_what_would_overlap_a_running_prometheus_is_left_out_aloud(tmp_path):
    failing("new", datetime.now(UTC) - timedelta(hours=1)).save(tmp_path)
    done = agentfail("scan", tmp_path, "--format", "openmetrics")
    assert (done.returncode, done.stdout, "last 3 hours" in done.stderr) == (2, "", True)
    old = failing("old", START).save(tmp_path)
    done = history(tmp_path)
    assert (done.stdout, "last 3 hours" in done.stderr) == (history(old).stdout, True)


def test_the_team_and_the_repository_are_those_of_the_spans(tmp_path):
    files = {
        "shop/.git/HEAD": "ref: refs/heads/main",
        "shop/.git/config": '[remote "origin"]\nurl = https://git.example/acme/shop',
        "agentfail/config.yaml": "team: pay",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    path = Transcript(cwd=str(tmp_path / "shop")).user("hi").bash("ls").save(tmp_path / "in")
    env = {"XDG_CONFIG_HOME": str(tmp_path), "APPDATA": str(tmp_path)}
    text = history(path, "--label", "repository=vcs.repository.name", env=env).stdout
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    assert {(each.labels["team"], each.labels["repository"]) for each in samples} == {("pay", "shop")}
