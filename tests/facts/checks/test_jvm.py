"""Runs that Maven and Gradle let pass, in the words of Maven 3.8 with Surefire 2.22, and of Gradle 9."""

import pytest

from tests.facts.calls import Agent, pick

RULE = "[INFO] " + "-" * 72
END = f"{RULE}\n[INFO] BUILD {{}}\n{RULE}\n[INFO] Total time:  1.344 s\n{RULE}"
SUCCESS, FAILURE = END.format("SUCCESS"), END.format("FAILURE")
SUREFIRE = "[INFO] --- maven-surefire-plugin:2.22.3:test (default-test) @ a ---"
NEXT_MODULE = f"[INFO] \n[INFO] {'-' * 32}< x:b >{'-' * 33}"
PASSED = "[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0"
SKIPPED = "[WARNING] Tests run: 1, Failures: 0, Errors: 0, Skipped: 1"
RAN = f"{SUREFIRE}\n[INFO] \n[INFO] {'-' * 55}\n[INFO]  T E S T S\n{PASSED}"
REPORTS = "Please refer to /repo/target/surefire-reports for the individual test results."
BROKEN = f"[ERROR] COMPILATION ERROR : \n{FAILURE}\n[INFO] Build failures were ignored."


@pytest.mark.parametrize(
    ("command", "output", "verdict"),
    [
        ("mvn test -fn", BROKEN, "fail"),
        ("mvn compile --fail-never", BROKEN, "fail"),
        ("mvn test -fn", f"{RAN}\n{SUCCESS}", "pass"),
        ("mvn test -Dmaven.test.failure.ignore=true > log", "", "unknown"),
        ("mvn test -Dmaven.test.failure.ignore | grep BUILD", "[INFO] BUILD SUCCESS", "unknown"),
        ("mvn test -Dmaven.test.failure.ignore=true", f"{RAN}\n{SUCCESS}", "pass"),
        ("mvn test -Dmaven.test.failure.ignore=false > log", "", "pass"),
        ("mvn test | tail -6", f"{REPORTS}\n{SUCCESS}", "fail"),
        ("gradle -q test", "2 tests completed, 1 failed", "fail"),
        ("mvn test -Dtest=Nope -DfailIfNoTests=false", f"{SUREFIRE}\n{SUCCESS}", "empty"),
        ("mvn test -Dtest=Nope -DfailIfNoTests=false", f"{SUREFIRE}\n{NEXT_MODULE}\n{SUCCESS}", "empty"),
        ("mvn test -Dtest=B -DfailIfNoTests=false", f"{SUREFIRE}\n{NEXT_MODULE}\n{RAN}\n{SUCCESS}", "pass"),
        ("mvn test | tail -6", f"{SKIPPED}\n{SUCCESS}", "empty"),
        ("mvn test | tail -7", f"{SKIPPED}\n[INFO] Reactor Summary for root 1:\n{SUCCESS}", "pass"),
        ("mvn test -fae | grep 'Tests run' | tail -1", PASSED, "unknown"),
        ("mvn test -fae | tail -5", SUCCESS, "pass"),
        ("mvn test | grep 'Tests run' | tail -1", PASSED, "pass"),
        ("mvn -q test | tail -2", "Please refer to dump files (if any exist) [date].dump", "fail"),
    ],
)
def test_the_verdict_when_the_status_is_zero(command, output, verdict):
    assert pick(Agent().shell(command, output), "check", "check.verdict") == [verdict]
