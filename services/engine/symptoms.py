"""Chooses which of a diagnosis's findings an alert tells."""

from collections.abc import Sequence
from typing import Any, cast

from models.alarm.diagnosis import Change, Finding
from services.core.events.market import Break, Symptom

CLEAR_STRENGTH = 3.5
# Fewer bars than this give no slope or spread worth quoting.
_SHORTEST_SPAN = 4


def break_event(span: int, findings: list[Finding], assets: Sequence[str]) -> Break:
    """With the most specific clear finding, and the strongest other one."""
    by_strength = sorted(findings, key=lambda finding: -finding.strength)
    told = [finding for finding in findings if finding.strength >= CLEAR_STRENGTH][:1] or by_strength[:1]
    told += [
        finding for finding in by_strength if finding not in told and finding.strength >= CLEAR_STRENGTH
    ][:1]
    if span < _SHORTEST_SPAN:
        told = [finding for finding in findings if finding.change is Change.LEVEL]
    symptoms = tuple(
        Symptom(
            cast(Any, each.change.name.lower()),
            each.before,
            each.after,
            assets[each.partner] if each.change is Change.LINK else None,
        )
        for each in told
    )
    return Break(span, symptoms, by_strength[0].strength >= CLEAR_STRENGTH)
