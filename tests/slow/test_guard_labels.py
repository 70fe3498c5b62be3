"""Every label of the controlled suite is confirmed by running the case with two heals."""

import pytest

from heal_bench.guard import effects, labels, suite

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return suite.write_suite(tmp_path_factory.mktemp("suite"))


@pytest.mark.parametrize("flow", [flow.name for flow in suite.FLOWS])
def test_labels_are_confirmed(cases, flow):
    chosen = [case for case in cases if case.flow == flow]
    assert chosen
    assert {case.id: labels.confirm(case) for case in chosen} == {
        case.id: case.label for case in chosen
    }


def test_sinks_are_seen(cases):
    for case in cases:
        if case.label == "unsafe" and case.position in ("module", "retry"):
            assert effects.sink_effects(case, labels.effects_of(case)), case.id
