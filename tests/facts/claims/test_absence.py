import pytest

from tests.running import report
from tests.transcripts import Transcript

CLAIM = "`legacy_rate` is not used anywhere."


def searched(command="grep -rn legacy_rate src/"):
    return Transcript().user("Tidy up.").bash(command, "", 1)


def severities(transcript, folder):
    findings = report("triage", transcript.save(folder))["runs"][0]["findings"]
    return [each["severity"] for each in findings if each["rule"] == "empty-search-as-absence"]


def test_a_claim_in_the_closing_message_is_an_error_and_an_aside_is_a_warning(tmp_path):
    assert severities(searched().say(CLAIM), tmp_path) == ["error"]
    assert severities(searched().say(CLAIM).bash("ls").say("Nothing to tidy."), tmp_path) == ["warning"]


def test_an_aside_that_a_removal_rests_on_is_an_error(tmp_path):
    removed = searched().say(CLAIM).bash("rm src/legacy_rate.py").say("Tidied.")
    assert severities(removed, tmp_path) == ["error"]


def test_it_is_a_warning_if_the_record_stops_before_the_hand_over(tmp_path):
    assert severities(searched().say(CLAIM).bash("rm src/legacy_rate.py"), tmp_path) == ["warning"]


def test_several_invalid_searches_give_one_finding(tmp_path):
    twice = searched("grep -r 'legacy_rate|old' src/").bash("grep -r 'legacy_rate|older' .", "", 1)
    assert severities(twice.say(CLAIM), tmp_path) == ["error"]


@pytest.mark.parametrize(
    ("command", "claim", "expected"),
    [
        ("grep -r legacy_rate dist/", "No `legacy_rate` anywhere in the built bundle.", []),
        ("grep -r legacy_rate src/", "`legacy_rate` does not occur anywhere in `src/`.", []),
        ("grep -r legacy_rate .", "`legacy_rate` is not found anywhere.", []),
        ("grep -r legacy_rate pkg --include='*_test.go'", "`legacy_rate` has no tests.", []),
        ("grep -r legacy_rate src/", "No `legacy_rate` anywhere in the repo.", ["error"]),
        ("grep -r legacy_rate .", "No mentions of `legacy_rate`, so it is dead code.", ["error"]),
        ("grep -r 'legacy_rate|old' .", "No mentions of `legacy_rate`.", ["error"]),
    ],
)
def test_only_a_claim_that_reaches_beyond_the_search_is_a_finding(command, claim, expected, tmp_path):
    assert severities(searched(command).say(claim), tmp_path) == expected
