"""Hands news to the notifier, and keeps in the store what has yet to arrive."""

from collections.abc import Sequence

from services.core.alerts import Alert
from services.notify.notifier import Delivery, Notifier
from services.notify.outbox import Settled
from services.store.store import Store


class Messenger:
    def __init__(
        self, notifier: Notifier, store: Store, origin: str, owed: Sequence[Delivery], settled: Settled
    ) -> None:
        """`owed` is left from the last run. `settled` is called from the notifier's threads."""
        self._notifier, self._store, self._origin, self._settled = notifier, store, origin, settled
        self._unsent = list(owed)

    def plan(self, news: Sequence[Alert]) -> None:
        """Call it before the commit that saves the news."""
        owed = self._notifier.plan(news)
        self._store.owe(owed)
        self._unsent += owed

    def send(self) -> None:
        """All that is planned goes as one message, so that a day's catching up rings once."""
        if self._unsent:
            unsent, self._unsent = self._unsent, []
            self._notifier.send(unsent, self._origin, self._settled)

    def remind(self, still_open: Sequence[Alert]) -> None:
        self._notifier.remind(still_open, self._origin)

    def recall(self) -> None:
        self._notifier.recall(self._settled)
