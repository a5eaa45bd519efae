from datetime import UTC, datetime

import pytest

from services.core.alerts import Alert, Kind, Severity
from services.core.events.base import StoredSentence
from services.core.times import HOUR_MS
from ui.alerts.incidents import matches
from ui.base.appearance import appearance

TIME_MS = int(datetime(2022, 11, 8, 6, tzinfo=UTC).timestamp() * 1_000)
ALERT = Alert(
    TIME_MS, StoredSentence(Kind.BREAK, "SOL fell behind ETH"), "SOL", Severity.MAJOR, related=("ETH",)
)
FINDING = ("Nov 2022", "November 2022", "8 nov", "08 nov", "2022-11", "2022-11-08", "so", "sol/avax, major")
MISSING = ("Oct 2022", "Nov 2023", "2 nov", "20 nov", "2022-11-09", "eth", "sol critical")


@pytest.mark.parametrize("typed", FINDING + MISSING)
def test_the_filter_takes_names_and_dates_as_traders_type_them(qapp, typed):
    appearance().choose_utc(True)
    assert matches(ALERT, typed, HOUR_MS) == (typed in FINDING)
