from otel_agentfail.facts import uncaptured
from otel_agentfail.fields import FIELDS
from otel_agentfail.rules.wording import summary


def test_words_that_were_not_captured_are_not_given_as_any_claim():
    known = {summary({"action": "claim", "claim.kind": kind}) for kind in FIELDS["claim.kind"].values}
    assert len(known) == len(FIELDS["claim.kind"].values)
    assert summary(uncaptured.claim(closing=True)) not in known
