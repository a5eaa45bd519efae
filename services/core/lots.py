"""Sizes that a venue will take."""


def round_to_lot(quantity: float, lot: float | None) -> float:
    """Round to a whole number of lots, which may be none. Where the lot is unknown, change nothing."""
    return float(f"{round(quantity / lot) * lot:.12g}") if lot else quantity


def share_in_lots(held: float, share: float, lot: float | None) -> float:
    """That share of a holding, rounded to lots. All of it is taken exactly, so that no dust is left."""
    return share * held if abs(share) == 1 else round_to_lot(share * held, lot)
