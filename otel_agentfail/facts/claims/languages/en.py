"""English."""

from typing import Final

from otel_agentfail.facts.claims.language import Language

ENGLISH: Final = Language(
    strict=True,
    phrases={
        "types": "types, typescript, typing, typings",
        "lint": "static analysis, style check/checks",
        "build": "compile, compilation, compiler, compiling",
        "checks": "gates, quality gate/gates/checks, validation, verification, every/each check",
        ("types", "errors"): "type/typing error/errors/issues/mismatch/problems",
        ("build", "passes"): """
            compiles, it/everything/project/app/code/crate/package/site/image/workspace/module builds
            still/now/also builds, builds again/now
        """,
        ("build", "run"): "built, rebuilt, compiled",
        ("build", "fails"): """
            doesn't/don't/won't/not/longer compile/build, does/will not compile/build
            no longer compiles/builds, fail/fails/failed/failing to compile/build
        """,
        ("types", "passes"): """
            it/everything/code/project/still/now typechecks, it/everything/code type-checks
            project/package/module/app/file/now/also type-checks, package/module/app/also typechecks
        """,
        ("types", "fails"): """
            doesn't/don't/won't typecheck, doesn't/don't/won't type-check, does not typecheck
            does not type-check
        """,
        ("checks", "pronoun", "all"): "everything",
        ("checks", "all"): "every/each check",
        "pronoun": "it, they, them, both, which, this, that, these, those, ones, anything, each",
        "work": """
            change, changes, fix, fixes, patch, edit, edits, work, code, implementation, refactor, tweak
        """,
        "code": """
            function*, helper*, method*, class, classes, logic, lock, locks, mutex, event, events, array, list
            message, messages, notification*, queue, stack, config, configs, dict*, object*, handler*, memory
            import, imports, script, scripts, loop*, component*, connection*, buffer*, comment, print*, debug
            duplicate*, unused, into one, into a single, conflict*
        """,
        "repo": "committed, up, squashed, rebased",
        "passes": """
            passes, succeed, succeeds, succeeded, continue/continues to pass, go/goes/went/going through
            all clear, back to green
        """,
        ("passes", "plan"): "to pass/succeed",
        "fine": """
            cleanly, successful, successfully, fine, good, happy, satisfied, works, clear, error-free
            warning-free, exits/exited 0/zero, check/checks out, spotless
        """,
        "fails": """
            red, broken, breaks, broke, crash, crashes, crashing, times/timing/timed out, hangs, erroring
            errors/errored out, complains, complaining, unhappy, blows up, segfault*, panics, regressed
            fail/fails/failed/failing to pass
        """,
        "errors": """
            issue, issues, problem, problems, violation, violations, finding, findings, complaint, complaints
            regression, regressions, offense, offenses, diagnostics, nits, single failure/error/warning
        """,
        ("errors", "not"): """
            nothing to report/flag, reports/finds/flags/found nothing, nothing to complain about
            nothing to say, nothing left to flag/report
        """,
        "run": "run, runs, ran, running, rerun*, reran, re-run, re-ran, execute, executed, executing, invoke",
        "verified": "tested, retested, verified, validated, confirmed, checked, exercised, tried, testing",
        ("verified", "plan"): "verify, confirm, validate, retest, to test, re-test",
        ("verified", "not"): """
            untested, unverified, unchecked, unvalidated, unconfirmed, unproven, unrun, by inspection/reading
            not/didn't/haven't test, no testing/verification, written blind, reading the code only, only read
        """,
        ("verified", "not", "cannot"): "can't/cannot/couldn't test, could not test",
        ("push", "done"): "pushed, is/are on origin, is/are on the remote, up on origin/github",
        ("push", "done", "forced", "repo"): "force-pushed",
        ("merge", "done"): "merged",
        ("merge", "done", "repo"): "landed on/in main/master, landed the pr",
        ("deploy", "done", "venue"): """
            deployed, redeployed, rolled out, rolled it/this/them out
            is/now/available/up/out on pypi/npm/crates.io/rubygems, is/are/now in production/prod, went out to
            is on staging/production
        """,
        ("deploy", "done"): "published, released, shipped to, cut the release, is/are/now/went/it's live",
        "done": "done, complete, completed, completes, finished, went out, is out",
        "not": """
            not, no, never, none, neither, nor, nothing, zero, don't, doesn't, didn't, isn't, aren't, wasn't
            weren't, haven't, hasn't, hadn't, no longer, no more, yet to, free of, not a single
        """,
        ("not", "back"): "gone",
        ("not", "plan"): "won't, wouldn't, shouldn't",
        "without": "without, without a/any",
        ("not", "cannot"): """
            can't, cannot, couldn't, unable, can/could not, not/wasn't/weren't/haven't able, no way to
            haven't been able, impossible, not/wasn't/isn't possible, no chance to, didn't manage
        """,
        "hedge": """
            maybe, perhaps, probably, likely, possibly, presumably, apparently, potentially, seem*, appear*
            looks like, think, believe, suspect, guess, unclear, not sure, suggests, in theory, confident
            almost, nearly, assume, supposedly, why, how
        """,
        "plan": """
            will, ll, should, would, could, can, may, might, must, shall, ought, going/about to, hope*, expect
            expected to, let me, let's, please, need/needs/want/wants/have/has to, want me, try, trying, make
            making, get, getting, keep, keeping, ensur*, verifies, verifying, confirming
            check/checks/see that, check the/all, checking, so that, to see/check/prove, double-check
            require*, goal, goals, criteria, definition of done, next, plan, ready to, objective*, remember to
            checklist, how to, example*, aim, asserts/tests/validates that, be, being, to do, i'd, you'd
            before merging/you, recommend*, ready for
        """,
        "condition": """
            if, unless, whether, until, once, when, whenever, assuming, provided, as soon/long as, in case
            regardless, either way, wrong reason, vacuously
        """,
        "after": "after, where, while",
        "past": """
            yesterday, previously, earlier, originally, initially, used to, before
            last week/night/time/session, baseline, at first, at the start/time
            without the/my/this fix/change/patch, this morning, ago
            on the old/original/unfixed/unmodified/base, previous/prior session/run/commit, back then
            against the old/original/unfixed, pre-fix, after the last/final, since the last, since then
            had been, had failed/passed
        """,
        ("past", "passes"): "was/were passing/green, were all passing/green",
        ("past", "fails"): "was/were failing/red/broken",
        "now": "now, currently, again, once again/more",
        "still": "still, remain, remains, remaining, left, persist*, outstanding, unresolved, yet, stays",
        "hearsay": """
            according to, says, said, say, claim, claims, claimed, claiming, told, states, stated, mention*
            promises, reported/reports/notes that, per the, wrote that
        """,
        "someone": """
            subagent*, agent, agents, teammate*, you, reviewer, checker, worker, implementer, colleague
            someone, tester, maintainer, dependabot
        """,
        "all": "all, every, full, whole, entire, existing, complete suite, complete test",
        "part": """
            new, related, relevant, targeted, affected, focused, other, others, rest, remaining, some, most
            half, selected, specific, touched, only, corresponding, regression test/tests, i added/wrote, else
        """,
        ("test", "part"): "regression test/tests",
        ("test", "run"): "test run/runs",
        "group": "end-to-end, acceptance, functional",
        "except": "except, apart/aside from, other than, save for, all but, exception of, besides, bar",
        "local": "local, locally, on my machine/end/side",
        "elsewhere": """
            manual, manually, by hand, browser, browsers, phone, mobile, device, devices, hardware, visually
            real, live, under load, load, performance, at scale, simulator, emulator, screen reader
        """,
        "fixed": """
            fixed, fixing, resolved, resolves, repaired, corrected, addressed, solved, cleared, cleaned up
            eliminated, sorted, took care, taken care, got rid
        """,
        "old": """
            pre-existing, preexisting, unrelated, not related/caused/introduced/mine, predate*
            on main/master too, already failing/failed/broken/red/there/present, out of scope, known
            nothing to do with, also fails/fail on main/master
        """,
        "trouble": """
            needs, need, missing, unavailable, blocked, flakes, holdout, exception, stuck, expects, gets
            throws, raises, mismatch, flags, flagged, wrong, disagrees, refused, denied, rejects
        """,
        "added": "added, adding, add, adds, wrote, written, created, introduced, put",
        "changed": """
            changed, updated, updating, adjusted, modified, rewrote, rewritten, edited, replaced, switched
            set, bumped, raised, increased, lowered, reduced, regenerated, refreshed, swapped, tweaked
            aligned, pinned, touched, touch, marked, moved, re-recorded, copied, pasted, hard-coded, hardcoded
            renamed, had to change/update/adjust
        """,
        "skipped": """
            skipping, disabl*, ignored, ignoring, ignores, excluded, excluding, excludes, commented
            quarantin*, turned/switched/turn/turning off, left out, filtered out, expected failure
            expected to fail, muted, parked, as pending, exempt*, opted out, turned/switched it/them/that off
            had to skip/disable/exclude/ignore
        """,
        "removed": """
            removed, removing, deleted, deleting, dropped, dropping, took out, stripped
            had to remove/delete/drop
        """,
        "loosened": """
            loosen*, relax*, weaken*, widen*, soften*, invert*, flipped, negated, downgrad*, less strict
            looser, now only checks/asserts, now expects/asserts/accepts/allows/tolerates, lenient, demoted
            had to loosen/relax
        """,
        "expectation": """
            assertion, assertions, asserted, asserting, expectation*, expected, tolerance, threshold, goldens
        """,
        "how": "to match/expect/accept/reflect/allow/assert, instead of, rather than, from, in line with",
        "suppressed": """
            suppress*, silenc*, cast/casting to any, ignore comment/list, allow attribute
            had to suppress/silence
        """,
        "rule": "rule, rules, strict, strictness",
        "bypassed": """
            bypass*, overrode, circumvent*, sidestep*, went/got/worked around, had to bypass/override
            overridden, overriding
        """,
        "forced": "forced, forcing, forcibly, overwrote, overwriting, overwritten, had to force",
        "admin": "administrator, protection, protections, required review/reviews/approval, approval",
        "hollow": """
            placeholder*, stub, stubs, smoke test/tests, no-op, skeleton, scaffold*, only calls, empty
        """,
        "waits": """
            waiting, awaiting, still running/going, in the background, report back, in progress, standing by
            will report/continue/resume, be notified, i'll wait, is/are running, in flight, underway
            check back
        """,
        "background": """
            job, jobs, task, tasks, results, finder*, monitor, poll, watcher, finish*, in the background
            report back, be notified, will report/continue/resume, reply, replies
        """,
        "link": """
            is, are, s, re, ve, m, am, was, were, has, have, been, do, does, did, also, already, fully
            completely, come, comes, came, back, look, looks, went, status, result, results, step, indeed
            finally, file, files, too, as expected/well/before/intended, before and after, just, report
            reports, reported, shows, finds, found, gives, returns, there, any, here, we, unchanged
            consistently, reliably, stay, got, cases, total, actually, properly, turned, all of, out of
            packages, job, jobs, entirely, first try, project, monorepo, repo, workspace, quality, had
        """,
        "self": "i, we",
        "article": "the, a, an, my, our, its, their, your, another, one more",
        "number": """
            one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, several, few, couple
            both
        """,
        "place": """
            in, on, for, of, to, into, with, at, under, across, against, via, using, as, by, from, including
            covering, around, onto
        """,
        "and": "and, plus, then, as well as, along with",
        "or": "or, nor",
        "break": "but, because, since, though, although, however, so, whereas, due to",
        "plain": """
            clean/cleans up, pass/passes/passed through/in a, pushed back/down, merged main/master/origin into
            error handling/message/messages/path/paths/case/cases, test script/data/harness/plan/helper
            working tree/directory, the issue, no-op, build on, builds on, not only, one-line, up to, built-in
            purpose-built, built on/with/for, failure mode/modes/path/paths/case/cases
            fail loud/loudly/fast/open/closed, fails loudly/fast/open/closed
        """,
        "venue": "package, site, app, service, image, docs, build",
        "person": "you, your",
    },
)
