"""Choosing an exchange and its coins. Nothing is requested until the user has picked an exchange."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace
from PySide6.QtCore import QUrl, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from services.core.limits import MAX_ASSETS, MAX_BARS
from services.sources.exchange.choosing import settled
from services.sources.exchange.venues import VENUES, venue_for
from services.sources.spec import PERPETUALS_ONLY, ExchangeSource, is_perpetual, market_id, spot_id
from services.store.preferences import PreferenceFile
from ui.base.tasks import Job, Task
from ui.base.widgets import Segments, button, column, row
from ui.dialogs.coins import CoinPicker
from ui.dialogs.parts import Notice, explained, form, hint, whole_number

if TYPE_CHECKING:
    from services.sources.exchange.catalog import Catalog

_COMMON_INTERVALS = ("1m", "5m", "15m", "1h", "4h", "1d")


class ExchangePage(QWidget):
    changed = Signal()

    def __init__(self, preferences: PreferenceFile) -> None:
        super().__init__()
        self._preferences = preferences
        self._catalog: Catalog | None = None
        self._asked = ExchangeSource("")
        """The market and the address whose catalog is shown or on its way."""
        self._task = Task(self)
        self.watchlist = _editable(list(preferences.value.watchlists), "Pick one, or type a name to save")
        self.save_button = button("Save", self._save_watchlist)
        self.delete_button = button("Delete", self._delete_watchlist)
        names = list(dict.fromkeys(VENUES[spot_id(key)].name for key in VENUES))
        self.exchange = _editable(names, "Pick one, or type any ccxt id")
        self.market = Segments({"Spot": False, "Perpetuals": True})
        self.quote, self.interval = QComboBox(), QComboBox()
        self.history = whole_number(1, MAX_BARS, "bars", step=500)
        self.mirror = QLineEdit(placeholderText="None: the exchange's own address")
        self.coins = CoinPicker()
        self.notice = Notice()
        self.retry_button = button("Try again", lambda: self._load(again=True))
        self._arrange()
        self.show_source(ExchangeSource(""))
        self._connect()

    def source(self) -> ExchangeSource | None:
        """The choice, or None until it has an exchange, two coins or more, and no malformed address."""
        symbols, url = self.coins.symbols(), self.mirror.text().strip()
        if url and not QUrl(url, QUrl.ParsingMode.StrictMode).isValid():
            return None
        market = self._market()
        if not market.exchange or (symbols is not None and len(symbols) < 2):
            return None
        # The usual quote stays unnamed, as on the command line, so that both mean the same watchlist.
        usual = self._catalog.quotes[0] if self._catalog else venue_for(market).quote
        return replace(
            market,
            interval=self.interval.currentText(),
            quote=None if self.quote.currentText() in ("", usual) else self.quote.currentText(),
            top=self.coins.top.value(),
            symbols=symbols or (),
            history=self.history.value(),
        )

    def show_source(self, source: ExchangeSource) -> None:
        self.exchange.setEditText(venue_for(ExchangeSource(spot_id(source.exchange))).name)
        self.market.buttons[is_perpetual(source)].setChecked(True)
        self.mirror.setText(source.url or "")
        self.coins.show_choice(source.top, source.symbols)
        self._load(again=True)
        self.history.setValue(source.history)
        _offer(self.interval, list(dict.fromkeys([*_COMMON_INTERVALS, source.interval])), source.interval)
        if source.exchange:
            _offer(self.quote, [source.quote or venue_for(source).quote], "")

    def _arrange(self) -> None:
        for box in (self.quote, self.interval):
            box.setFixedWidth(self.history.width())
        fields = form(
            {
                "Exchange": self.exchange,
                "Market": row(self.market, None),
                "Priced in": self.quote,
                "Bar length": explained(self.interval, text="Prices are scored each time a bar closes."),
                "History": explained(self.history, text="Loaded at the start, to learn what is normal."),
                "Mirror address": column(
                    self.mirror, hint("Optional, such as https://api1.binance.com"), spacing=2
                ),
            }
        )
        left = column(fields, self.notice, row(None, self.retry_button), None, spacing=10)
        self.coins.setFixedWidth(290)
        watchlist = row(self.watchlist, self.save_button, self.delete_button)
        watchlist.setStretch(0, 1)
        body = row(left, self.coins, spacing=20)
        self.setLayout(column(form({"Watchlist": watchlist}), body, spacing=14, margins=(0, 14, 0, 0)))

    def _connect(self) -> None:
        for picked in (
            self.exchange.activated,
            _text_of(self.exchange).editingFinished,
            self.market.changed,
            self.mirror.editingFinished,
        ):
            picked.connect(lambda *_: self._load())
        self.quote.activated.connect(self._offer_coins)
        self.coins.perpetual_typed.connect(self._choose_perpetuals)
        self.watchlist.textActivated.connect(self._open_watchlist)
        for changed in (
            self.exchange.editTextChanged,
            self.watchlist.editTextChanged,
            self.interval.activated,
            self.history.valueChanged,
            self.coins.changed,
        ):
            changed.connect(self._refresh)

    def _spot_id(self) -> str:
        typed = self.exchange.currentText().strip().lower()
        return next((key for key, venue in VENUES.items() if venue.name.lower() == typed), typed)

    def _market(self) -> ExchangeSource:
        """The exchange, its market and its address, as chosen so far."""
        perpetuals = self.market.value() and self._has_both_markets()
        url = self.mirror.text().strip() or None
        return settled(ExchangeSource(self._spot_id(), url=url, market="perp" if perpetuals else None))

    def _has_both_markets(self) -> bool:
        """Whether spot and perpetuals are on offer. An unknown exchange is taken to have both."""
        exchange = self._spot_id()
        spot_only = exchange in VENUES and market_id(ExchangeSource(exchange, market="perp")) not in VENUES
        return bool(exchange) and exchange not in PERPETUALS_ONLY and not spot_only

    def _load(self, again: bool = False) -> None:
        market = self._market()
        if market == self._asked and not again:
            return
        venue, before = venue_for(market), venue_for(self._asked)
        if market_id(market) != market_id(self._asked):
            _offer(self.quote, [market.quote or venue.quote] if market.exchange else [], "")
        self._asked, self._catalog = market, None
        if self.history.value() == before.history:
            self.history.setValue(venue.history)
        self.coins.offer((), ())
        self.retry_button.hide()
        if market.exchange:
            self.notice.say(f"Asking {venue.name} for its markets…")
            self._task.start(lambda job: _list_markets(market, job), self._show_catalog, self._fail)
        else:
            self._task.cancel()
            self.notice.say("Pick an exchange. Only public prices are read, so you need no account or key.")
        self._refresh()

    def _choose_perpetuals(self) -> None:
        if self._has_both_markets():
            self.market.choose(True)

    def _show_catalog(self, catalog: "Catalog | None") -> None:
        if catalog is None or not catalog.quotes:
            self._fail("This exchange lists no markets that are trading.")
            return
        self._catalog = catalog
        _offer(self.quote, catalog.quotes, self.quote.currentText())
        _offer(self.interval, catalog.intervals, self.interval.currentText())
        self._offer_coins()

    def _fail(self, message: str) -> None:
        self.notice.say(message, "danger")
        self.retry_button.show()

    def _offer_coins(self) -> None:
        if catalog := self._catalog:
            quote = self.quote.currentText()
            self.coins.offer(catalog.bases[quote], catalog.top(quote, MAX_ASSETS))

    def _refresh(self) -> None:
        source, name = self.source(), self.watchlist.currentText().strip()
        self.market.setEnabled(self._has_both_markets())
        if not self.market.isEnabled():
            self.market.buttons[self._spot_id() in PERPETUALS_ONLY].setChecked(True)
        self.save_button.setEnabled(bool(source and name))
        self.delete_button.setEnabled(name in self._preferences.value.watchlists)
        if self._catalog:
            cautions = (
                self._catalog.cautions(source) if source else ["Choose an exchange and two coins or more."]
            )
            self.notice.say("\n\n".join(cautions), "warning")
        self.changed.emit()

    def _open_watchlist(self, name: str) -> None:
        if source := self._preferences.value.watchlists.get(name):
            self.show_source(source)

    def _save_watchlist(self) -> None:
        if source := self.source():
            name = self.watchlist.currentText().strip()
            self._preferences.save_watchlist(name, source)
            self._list_watchlists(name)

    def _delete_watchlist(self) -> None:
        self._preferences.remove_watchlist(self.watchlist.currentText().strip())
        self._list_watchlists("")

    def _list_watchlists(self, name: str) -> None:
        self.watchlist.clear()
        self.watchlist.addItems(list(self._preferences.value.watchlists))
        self.watchlist.setCurrentIndex(self.watchlist.findText(name))
        self._refresh()
        if self._preferences.problem:
            self.notice.say(self._preferences.problem, "danger")


def _list_markets(market: ExchangeSource, job: Job) -> "Catalog | None":
    from services.sources.exchange.catalog import list_markets

    return list_markets(market, job.stop)


def _editable(names: Sequence[str], placeholder: str) -> QComboBox:
    box = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
    _text_of(box).setPlaceholderText(placeholder)
    box.addItems(names)
    box.setCurrentIndex(-1)
    return box


def _text_of(box: QComboBox) -> QLineEdit:
    return cast(QLineEdit, box.lineEdit())


def _offer(box: QComboBox, names: Sequence[str], wanted: str) -> None:
    box.clear()
    box.addItems(names)
    box.setCurrentText(wanted)
