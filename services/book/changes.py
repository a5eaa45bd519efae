"""The changes that a user can make to a book. Each is applied to the book as it stands at that moment."""

from dataclasses import dataclass

from msgspec.structs import replace

from services.book.review import WIDEST_HEDGE
from services.core.book import MAX_OPEN, MAX_POSITIONS, Book, Watch
from services.core.errors import UserError
from services.core.positions import NO_FUNDING, Fill, FundingAccount, Position, Rules


@dataclass(frozen=True)
class Add:
    """Record these. One whose id is in the book already is left as it is there."""

    positions: tuple[Position, ...] = ()
    watches: tuple[Watch, ...] = ()


@dataclass(frozen=True)
class AddFills:
    """Add to a position, reduce it, or close it."""

    position_id: str
    fills: tuple[Fill, ...]
    note: str | None = None
    traded_ms: int = 0
    """From `trade_time`."""
    funding: FundingAccount = NO_FUNDING
    """For the journal, if these fills close it. The bookkeeper fills it in."""


@dataclass(frozen=True)
class Amend:
    """Change a position's rules or its note. None leaves that part as it is."""

    position_id: str
    rules: Rules | None = None
    note: str | None = None


@dataclass(frozen=True)
class Remove:
    """Forget a position or a watch, without a trace in the journal."""

    id: str


BookChange = Add | AddFills | Amend | Remove


def changed(book: Book, change: BookChange) -> Book:
    """Return the book after the change. Raises `UserError` where the change does not fit it."""
    match change:
        case Add():
            known = {each.id for each in book.positions} | {each.id for each in book.watches}
            positions = tuple(each for each in change.positions if each.id not in known)
            watches = tuple(each for each in change.watches if each.id not in known)
            return _within_limits(Book(book.positions + positions, book.watches + watches))
        case AddFills():
            old = book.find(change.position_id)
            if not old.held:
                raise UserError(
                    f"{old.name} is {'only starred' if old.is_star else 'closed'}. Record a new position."
                )
            new = replace(
                old, fills=old.fills + change.fills, revision=old.revision + 1, traded_ms=change.traded_ms
            )
            return _with(
                book, _still_guarded(new) if new.held else replace(new, funding=change.funding), change.note
            )
        case Amend():
            old = book.find(change.position_id)
            if change.rules not in (None, old.rules):
                old = replace(old, rules=change.rules, revision=old.revision + 1)
            return _with(book, old, change.note)
        case Remove():
            watches = tuple(each for each in book.watches if each.id != change.id)
            if len(watches) == len(book.watches):
                book.find(change.id)
            return Book(tuple(each for each in book.positions if each.id != change.id), watches)


def _still_guarded(position: Position) -> Position:
    """Add a stop loss where the legs have left the spread's proportions, and its z-score with them."""
    rules, spread = position.rules, position.spread
    if spread is None or rules.levels.stop is None or rules.stop_loss:
        return position
    held = {leg.asset: leg.quantity for leg in position.held}
    if set(held) == set(spread.assets):
        opening = {fill.asset: fill.quantity for fill in reversed(position.fills)}
        growth = [held[asset] / opening[asset] for asset in held]
        if 0 < max(growth) <= WIDEST_HEDGE * min(growth):
            return position
    return replace(position, rules=replace(rules, stop_loss=position.usual_stop_loss))


def _with(book: Book, position: Position, note: str | None) -> Book:
    position = position if note is None else replace(position, note=note.strip())
    return replace(
        book, positions=tuple(position if each.id == position.id else each for each in book.positions)
    )


def _within_limits(book: Book) -> Book:
    if len(book.open_positions) + len(book.watches) > MAX_OPEN:
        raise UserError(f"A book takes at most {MAX_OPEN:,} open positions, stars and rules.")
    if len(book.positions) > MAX_POSITIONS:
        raise UserError(f"A book takes at most {MAX_POSITIONS:,} positions. Export it, and remove old ones.")
    return book
