"""Recording a position, trading in it, and setting its rules."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QDateTime
from PySide6.QtWidgets import QCompleter, QWidget

from services.book.changes import Add, AddFills, Amend, BookChange, changed
from services.book.review import Review
from services.core.errors import UserError
from services.core.lots import share_in_lots
from services.core.positions import (
    MAX_LEGS,
    Fill,
    Order,
    Position,
    Rules,
    trade_time,
)
from services.core.prices import Prices
from services.sources.spec import ExchangeSource
from services.wording.book import leg_text
from ui.base.session import Session
from ui.base.tasks import Job, Task
from ui.base.widgets import Label, Number, Part, Remark, Segments, button, icon_button, row
from ui.book.fields import OrderRow, RulesForm, bar_field, note_field, order_grid
from ui.desk.saved import saved_plan
from ui.dialogs.parts import Dialog, hint

_NEW_POSITION_RULES = ("stop_loss", "stop", "exit", "take_profit", "time_limit")
_RULES_WITHOUT_SPREAD = ("stop_loss", "take_profit", "time_limit")


class BookDialog(Dialog):
    """Checks a change against the book before it sends it, so that a mistake can still be mended."""

    def __init__(self, title: str, session: Session, parent: QWidget) -> None:
        super().__init__(title, parent)
        self.session, self._task = session, Task(self)
        self.problem = Remark(tone="danger")
        self.save_button = button("Save", self._try_saving, primary=True)
        self.save_button.setDefault(True)

    def save(self) -> None:
        """Ends in `submit` or `save_with_prices`, or raises `UserError`."""
        raise NotImplementedError

    def arrange(self, *parts: Part, width: int = 0) -> None:
        self.fill(
            *parts, self.problem, row(None, button("Cancel", self.reject), self.save_button), width=width
        )

    def submit(self, change: BookChange) -> None:
        changed(self.session.book.book, change)
        self.session.send(change)
        if isinstance(change, Add) and change.positions:
            self.session.show_position(change.positions[0].id)
        self.accept()

    def save_with_prices(
        self,
        typed: Sequence[str],
        change: Callable[[list[str], Prices], BookChange],
        first_ms: int | None = None,
    ) -> None:
        """Off the GUI thread, `change` gets the assets that the names mean, and their prices.

        They are fetched from the exchange if the watchlist lacks one of them, or does not reach `first_ms`.
        """
        snapshot, state = self.session.snapshot, self.session.state
        source, known = state.source if state else None, snapshot.history.prices if snapshot else None

        def work(job: Job) -> BookChange:
            upper = {asset.upper() for asset in known.assets} if known else set()
            at_hand = (
                known
                and {name.upper() for name in typed} <= upper
                and (first_ms or known.times[0]) >= known.times[0]
            )
            if isinstance(source, ExchangeSource) and not at_hand:
                from services.book.recording import load_for_entry

                names, prices = load_for_entry(source, typed, first_ms, job.progress)
                return change([names[name] for name in typed], prices)
            if not known:
                raise UserError("There are no prices yet.")
            return change([known.assets[known.column(name)] for name in typed], known)

        self.save_button.setEnabled(False)
        self._task.start(work, lambda made: self._guarded(partial(self.submit, made)), self._refuse)

    def _try_saving(self) -> None:
        for number in self.findChildren(Number):
            number.interpretText()
        self._guarded(self.save)

    def _guarded(self, action: Callable[[], None]) -> None:
        try:
            action()
        except UserError as error:
            self._refuse(str(error))

    def _refuse(self, problem: str) -> None:
        self.problem.setText(problem)
        self.save_button.setEnabled(True)


class PositionDialog(BookDialog):
    """Records a position of one to ten legs, empty or from the `orders` that a pair or a hedge suggests."""

    def __init__(
        self,
        session: Session,
        parent: QWidget,
        orders: Sequence[Order] = (),
        opened_ms: int | None = None,
        draft: Position | None = None,
    ) -> None:
        """A `draft` offers its rules and its note. If it has no spread, the position gets none."""
        super().__init__("Record a position", session, parent)
        self._has_spread = draft is None or draft.spread is not None
        self._previewing = Task(self)
        self.legs: list[OrderRow] = []
        self._grid = order_grid("Asset", "Side", "Quantity", "Entry price")
        self._completer = QCompleter(list(session.history.assets if session.history else ()), self)
        self.more = button("Add a leg", lambda: self._add_leg(Order("", 0)))
        selection = session.selection
        for order in orders or (
            Order(selection.asset or "", 0),
            Order((selection.partner or "").partition("+")[0], 0),
        ):
            self._add_leg(order)
        self._newest_ms = session.state.newest_ms if session.state else 0
        self.opened, opened_line = bar_field(
            "Bar of entry", opened_ms or self._newest_ms or QDateTime.currentMSecsSinceEpoch()
        )
        self._offered = self.opened.dateTime()
        self._follows_newest = opened_ms in (None, self._newest_ms)
        self.opened.dateTimeChanged.connect(self._forget_offered_prices)
        self.opened.dateTimeChanged.connect(self._preview)
        names = _NEW_POSITION_RULES if self._has_spread else _RULES_WITHOUT_SPREAD
        self.form = RulesForm(draft.rules if draft else Rules(), names, lines=3)
        self.form.fields["stop_loss"][0].clicked.connect(self._swap_stops)
        self.note, self.caution = note_field(draft.note if draft else ""), Remark(tone="warning")
        promise = "The hedge ratio and the spread's usual range are frozen at entry. No order is placed."
        legs = self._grid, row(self.more, None, opened_line)
        self.arrange(hint(promise), *legs, Label("Alert me", "strong"), self.form, self.note, self.caution)
        if not orders:
            self.legs[1].side.choose(-1)
        self._show_preview(None)
        self._preview()

    def save(self) -> None:
        orders, opened_ms, has_spread = self._orders(), self._opened_ms(), self._has_spread
        if not all(order.asset for order in orders) or not orders:
            raise UserError("Name the asset of each leg.")
        rules, note, costs = self.form.rules(), self.note.text(), saved_plan(self.session).costs

        def change(assets: list[str], prices: Prices) -> BookChange:
            from services.book.recording import open_position

            named = [order._replace(asset=asset) for order, asset in zip(orders, assets, strict=True)]
            position = open_position(prices, named, opened_ms, rules, costs, note)
            position = position if has_spread else replace(position, spread=None)
            if position.spread is None and rules.levels.stop is not None and not rules.stop_loss:
                raise UserError(
                    f"{position.name} has no spread, so a z-score cannot be its stop. Give a loss."
                )
            spread, stop = position.spread, rules.levels.stop
            if spread and stop is not None and (entered := spread.losing_side * spread.opened_z) >= stop:
                raise UserError(
                    f"{position.name} is entered at z {spread.opened_z:+.1f}, already past its stop. "
                    f"Give a stop beyond {entered:.1f}, or a loss in its place."
                )
            return Add((position,))

        self.save_with_prices([order.asset for order in orders], change, opened_ms)

    def _orders(self) -> list[Order]:
        return [order for order in (leg.order() for leg in self.legs) if order.asset or order.quantity]

    def _opened_ms(self) -> int | None:
        """None for now, which is what the offered time means even if bars have closed since."""
        is_now = self._follows_newest and self.opened.dateTime() == self._offered
        return None if is_now else self.opened.dateTime().toMSecsSinceEpoch()

    def _swap_stops(self, has_stop_loss: bool) -> None:
        """A stop loss takes the place of the offered z-score stop, as it does on the command line."""
        if self._has_spread and not self.form.fields["stop"][1].typed:
            self.form.fields["stop"][0].setChecked(not has_stop_loss)

    def _preview(self) -> None:
        """Work out the position as typed so far, if the watchlist has its prices."""
        if not (snapshot := self.session.snapshot):
            return
        prices, orders, opened_ms = snapshot.history.prices, self._orders(), self._opened_ms()

        def work(_: Job) -> Review:
            from services.book.recording import entry_review, open_position

            named = [order._replace(asset=prices.assets[prices.column(order.asset)]) for order in orders]
            return entry_review(open_position(prices, named, opened_ms), prices)

        self._previewing.start(work, self._show_preview, lambda _: self._show_preview(None))

    def _show_preview(self, review: Review | None) -> None:
        self.form.price_stop(review)
        name = review.position.name if review else None
        is_held = any(each.values and each.position.name == name for each in self.session.book.reviews)
        self.caution.setText(f"Your book already has {name}. Saving adds a second." if is_held else "")

    def _add_leg(self, order: Order) -> None:
        leg = OrderRow(order, ("Long", "Short"))
        leg.asset.setCompleter(self._completer)
        leg.widgets.append(icon_button("close", "Remove this leg", lambda: self._remove_leg(leg)))
        leg.place(self._grid)
        for signal in (
            leg.asset.editingFinished,
            leg.side.changed,
            leg.quantity.valueChanged,
            leg.price.valueChanged,
        ):
            signal.connect(self._preview)
        self.legs.append(leg)
        self.more.setEnabled(len(self.legs) < MAX_LEGS)

    def _remove_leg(self, leg: OrderRow) -> None:
        self.legs.remove(leg)
        for widget in leg.widgets:
            widget.hide()
            widget.deleteLater()
        self.more.setEnabled(True)
        self._preview()

    def _forget_offered_prices(self) -> None:
        for leg in self.legs:
            if not leg.price.typed:
                leg.price.setValue(0)


class FillsDialog(BookDialog):
    """Closes a position, reduces it or adds to it."""

    def __init__(self, session: Session, review: Review, parent: QWidget) -> None:
        super().__init__(f"Close or change {review.position.name}", session, parent)
        self._position = position = review.position
        self.share = Segments({"Close it": -1.0, "Close half": -0.5, "Add half": 0.5, "Double it": 1.0})
        grid, self.legs = order_grid("Held", "Side", "Quantity", "Price"), list[OrderRow]()
        for held in review.valuation.legs:
            # A price that is in doubt is not offered.
            price = None if review.problem and held.asset in review.problem.assets else held.price
            leg = OrderRow(Order(held.asset, -held.quantity, price), ("Buy", "Sell"))
            leg.price.setSpecialValueText("Type a price")
            leg.widgets[0] = Label(leg_text(held.asset, held.quantity), "strong")
            leg.place(grid)
            self.legs.append(leg)
        self._newest_ms = max(review.bar_ms, position.fills[-1].time_ms)
        self.bar, bar_line = bar_field("Bar", self._newest_ms)
        self.note = note_field(position.note)
        self.share.changed.connect(self._offer_quantities)
        advice = "Give the prices that you traded at. Once no leg is left, the trade goes to the journal."
        self.arrange(row(self.share, None), grid, row(None, bar_line), self.note, hint(advice))

    def save(self) -> None:
        time_ms, fills = self.bar.dateTime().toMSecsSinceEpoch(), []
        for leg, held in zip(self.legs, self._position.held, strict=True):
            order = leg.order()
            # The field shows nine digits, which must not leave a speck of the leg open.
            quantity = -held.quantity if abs(order.quantity / held.quantity + 1) < 1e-8 else order.quantity
            fills += [Fill(time_ms, held.asset, quantity, order.price or 0)] if quantity else []
        if not fills:
            raise UserError("Give a quantity for at least one leg.")
        prices = self.session.book.prices
        interval_ms = prices.interval_ms if prices else self._position.interval_ms
        traded_ms = trade_time(
            min(time_ms, self._newest_ms), interval_ms, None if time_ms == self._newest_ms else time_ms
        )
        self.submit(AddFills(self._position.id, tuple(fills), self.note.text(), traded_ms))

    def _offer_quantities(self) -> None:
        for leg, held in zip(self.legs, self._position.held, strict=True):
            lot = self.session.book.lots.get(held.asset)
            leg.set_quantity(share_in_lots(held.quantity, self.share.value(), lot))


class RulesDialog(BookDialog):
    """The rules and the note of an open position, or the note of a closed one."""

    def __init__(self, session: Session, position: Position, parent: QWidget) -> None:
        super().__init__(position.name, session, parent)
        self._position = position
        names = ["stop", "entry", "exit"] if position.spread else []
        names += [] if position.is_star else _RULES_WITHOUT_SPREAD
        self.form = RulesForm(position.rules, names if position.closed_ms is None else ())
        self.note = note_field(position.note)
        self.arrange(self.form, self.note, width=400)
        reviews = session.book.reviews
        self.form.price_stop(next((each for each in reviews if each.position.id == position.id), None))

    def save(self) -> None:
        self.submit(
            Amend(self._position.id, self.form.rules() if self.form.fields else None, self.note.text())
        )
