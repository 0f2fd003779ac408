import pickle
import re
from pathlib import Path

import pytest

import stampmill
from stampmill.checks.rules import all_rules

ROOT = Path(__file__).parents[2]


def test_the_manual_lists_each_rule_once():
    manual = (ROOT / "docs/check.md").read_text().partition("## Explaining")[0]
    assert sorted(re.findall(r"^\| `([a-z][a-z-]+)` \| [^|]+ \|", manual, re.MULTILINE)) == all_rules()


def test_to_a_user_a_rule_is_its_name():
    [finding] = pickle.loads(pickle.dumps(list(stampmill.compile("{at:%Y-W%V}").check())))
    assert (finding.rule, repr(finding.rule), finding.rule.is_warned_of) == ("year-with-week", "'year-with-week'", True)


def test_runs_are_not_compared_for_a_rule_that_is_ignored(monkeypatch):
    monkeypatch.setattr("stampmill.checks.checker.find_collisions", lambda template: pytest.fail("it was called"))
    template = stampmill.compile("/d/{at:%I}")
    assert [finding.rule for finding in template.check(ignore="collision")] == ["twelve-hour"]
    with pytest.raises(pytest.fail.Exception):
        template.check()
