import shlex

import pytest

from otel_agentfail.facts.checks import packages


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cargo test -p api --package=db-core", ("api", "db-core")),
        ("cargo test -- -p x", ()),
        ("pnpm --filter @shop/web test", ("web",)),
        ("pnpm --filter web... test", ()),
        ("pnpm -F web -F './packages/*' test", ()),
        ("npm test --workspace=web", ("web",)),
        ("npm test -w packages/web", ()),
        ("mvn test -pl api,:db", ("api", "db")),
        ("mvn test -pl api -am", ()),
        ("gradlew clean :services:api:test --tests CartTest", ("api",)),
        ("gradlew :api:test check", ()),
        ("pytest -p xdist", ()),
    ],
)
def test_only_plain_names_limit_a_check_to_packages(command, expected):
    argv = shlex.split(command)
    assert packages.named(argv[0], argv) == expected
