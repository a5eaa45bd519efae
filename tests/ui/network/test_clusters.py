from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPoint

from benchmarks.common import read_panel
from models.portfolio.clusters import cluster_members
from services.desk.clusters import find_clusters
from services.desk.defaults import CLUSTER_BARS
from tests.pair_markets import sector_market
from tests.ui.desk.conftest import state_of
from tests.ui.driving import LEFT
from ui.base.session import Session
from ui.base.tasks import Task, finish_tasks
from ui.heatmap.panel import HeatmapPanel
from ui.network.arranger import Arranger
from ui.network.panel import NetworkPanel


def test_large_sectors_stay_apart_although_they_go_together():
    sector = np.repeat([0, 1, 2, 3], [15, 14, 3, 1])
    between = np.array([[0.5, 0.2, 0.05, 0], [0.2, 0.5, 0.15, 0], [0.05, 0.15, 0.5, 0], [0, 0, 0, 1]])
    correlation = np.maximum(between[np.ix_(sector, sector)], np.eye(len(sector)))
    assert [set(sector[members]) for members in cluster_members(correlation)] == [{1, 2}, {0}, {3}]


def test_both_panels_show_the_sectors_and_hold_still_as_bars_arrive(qtbot):
    prices, session = sector_market(0), Session()
    arranger = Arranger(session)
    network, heatmap = NetworkPanel(session, arranger), HeatmapPanel(session, arranger)
    for panel in (network, heatmap):
        qtbot.addWidget(panel)
        panel.resize(700, 400)
        panel.show()

    def play_to(bars):
        session.show_state(replace(state_of(prices[:bars]), news_from_ms=1))
        qtbot.waitUntil(lambda: not arranger.findChild(Task).busy, timeout=120_000)
        qtbot.waitUntil(lambda: network.canvas.arrangement is arranger.arrangement)
        return network.canvas.arrangement, network.canvas.centres()

    refit = np.flatnonzero(prices.times // prices.interval_ms % CLUSTER_BARS == 0)[-1]
    first, places = play_to(refit - 1)
    assert play_to(refit)[0] is first
    later, later_places = play_to(refit + 1)
    assert later is not first
    np.testing.assert_allclose(later_places, places, atol=1)
    sectors = {frozenset(prices.assets[start : start + 4]) for start in (0, 4, 8)}
    assert {frozenset(cluster.assets) for cluster in later.clusters} == sectors
    qtbot.waitUntil(lambda: heatmap.canvas.picture.content.order is later.layout.order)
    rows = list(heatmap.canvas.picture.y_of)
    assert {frozenset(rows[start : start + 4]) for start in (0, 4, 8)} == sectors
    assert heatmap.canvas.picture.cluster_starts.tolist() == [4, 8]
    finish_tasks()


def test_an_alert_names_and_draws_the_links_that_it_lost(broken):
    panel, view = broken.window.network, broken.session.view
    scene = panel.canvas.scene
    node = scene.names.index("SOL")
    broken.qtbot.mouseClick(panel.canvas, LEFT, pos=QPoint(*map(round, panel.canvas.centres()[node])))
    broken.settle()
    usual, recent = view.reference.partial[node], view.recent.partial[node]
    lost = [other for other in np.argsort(-usual)[:5] if recent[other] <= usual[other] / 2 > 0]
    assert lost and panel.canvas.scene.lost == {node: lost}
    assert all(scene.names[other] in panel.hint.text() and other in panel.canvas.labels() for other in lost)


def test_real_stocks_fall_into_their_sectors(shared_data):
    clusters = find_clusters(read_panel(str(shared_data / "panels" / "sp500_1d.parquet")))
    cluster_of = {asset: place for place, cluster in enumerate(clusters) for asset in cluster.assets}
    sectors = (
        "JPM BAC WFC",
        "XOM CVX SLB",
        "DUK SO AEP",
        "SPG PSA AVB",
        "KO PEP PG",
        "M KSS TGT",
        "TXN ADI AMAT",
    )
    found = [{cluster_of[asset] for asset in sector.split()} for sector in sectors]
    assert [len(each) for each in found] == [1] * 7 and len(set.union(*found)) == 7
