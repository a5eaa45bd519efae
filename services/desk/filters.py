"""Narrowing the scanner's list. A filter hides pairs, and never changes their status."""

from collections.abc import Collection

import numpy as np

from models.arrays import Mask
from services.core.prices import Prices
from services.core.settings import Settings
from services.desk.clusters import find_clusters
from services.desk.scanner import PairScan


def with_any_of(scan: PairScan, assets: Collection[str]) -> Mask:
    found = np.isin(scan.assets, list(assets))
    return np.asarray(found[scan.columns["a"]] | found[scan.columns["b"]])


def in_one_cluster(scan: PairScan, prices: Prices) -> Mask:
    places = {asset: n for n, cluster in enumerate(find_clusters(prices)) for asset in cluster.assets}
    cluster_of = np.array([places[asset] for asset in scan.assets])
    return np.asarray(cluster_of[scan.columns["a"]] == cluster_of[scan.columns["b"]])


def linked(scan: PairScan, prices: Prices, settings: Settings) -> Mask:
    """The pairs that have a link in the network of the newest reference window."""
    from services.engine.views import latest_network

    if (network := latest_network(prices, settings)) is None:
        return np.zeros(len(scan), bool)
    columns = np.array([prices.column(asset) for asset in scan.assets])
    return np.asarray(np.abs(network.partial[columns[scan.columns["a"]], columns[scan.columns["b"]]]) > 0)
