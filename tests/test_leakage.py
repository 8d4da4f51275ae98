from itertools import combinations

from pinxit.audit.leakage import LeakageGroup, join_works, leakage_findings, leakage_groups
from pinxit.audit.likeness import Pair
from pinxit.catalogue.entries import Entry

SAME, COPY = Pair("same-work"), Pair("same-composition")
ROLES = {"a": ("Anna", "autograph"), "c": ("Carl", "comparative"), "q": ("", "questioned")}


def audited(files, pairs):
    """The groups and findings of photographs whose first letters give their roles."""
    entries = [Entry(file, file, file, *ROLES[file[0]]) for file in files]
    entries, joined, problems = join_works(entries, pairs)
    assert not problems
    groups = leakage_groups(entries, pairs)
    return groups, joined + leakage_findings(entries, groups)


def test_seven_photographs_of_one_work_give_one_finding():
    files = tuple(f"a{number}" for number in range(7))
    _, [finding] = audited([*files, "c"], dict.fromkeys(combinations(files, 2), SAME))
    assert (finding.kind, finding.files) == ("same-work", files)


def test_reference_works_of_one_design_are_one_group_with_one_finding():
    groups, [finding] = audited(["a1", "a2", "c1", "c2"], {("a1", "c1"): COPY, ("c1", "c2"): COPY})
    assert groups["a1"] == groups["c1"] == groups["c2"] == LeakageGroup(frozenset({"a1", "c1", "c2"}))
    assert groups["a2"].works == {"a2"}
    assert finding.message == "a1, c1 and c2 share one design, so they are held out together."


def test_a_questioned_work_changes_no_reference_works_group():
    groups, _ = audited(["a", "c", "q"], {("a", "q"): COPY, ("c", "q"): COPY})
    assert [groups[file].works for file in "acq"] == [{"a"}, {"c"}, {"a", "c"}]


def test_a_copy_of_a_copy_is_a_copy_of_the_original():
    groups, _ = audited(["a", "c1", "c2", "q"], {("a", "c1"): COPY, ("c1", "c2"): COPY, ("c2", "q"): COPY})
    assert groups["q"] == LeakageGroup(frozenset({"a", "c1", "c2"}), is_copy=True)


def test_a_photograph_of_an_autograph_work_is_no_copy_of_its_second_version():
    groups, _ = audited(["a1", "a2", "q"], {("a1", "a2"): COPY, ("a1", "q"): SAME, ("a2", "q"): COPY})
    assert groups["q"] == LeakageGroup(frozenset({"a1", "a2"}), is_copy=False)


def test_a_copy_photographed_twice_is_called_a_copy_once():
    _, findings = audited(["a", "q1", "q2"], {("a", "q1"): COPY, ("a", "q2"): COPY, ("q1", "q2"): SAME})
    assert [(finding.kind, finding.files) for finding in findings] == [
        ("same-work", ("q1", "q2")),
        ("same-composition", ("q1", "q2", "a")),
    ]
