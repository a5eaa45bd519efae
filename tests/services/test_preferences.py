import errno
import json
import os
from dataclasses import dataclass

import pytest

from services.core.settings import Settings
from services.sources.spec import DemoSource, ExchangeSource, FileSource
from services.store.preferences import RECENT_FILES, PreferenceFile, Preferences


@dataclass(frozen=True)
class Costs:
    fee: float = 0.1
    legs: tuple[str, ...] = ()


def test_choices_outlive_the_program():
    saved = PreferenceFile()
    saved.update(settings=Settings(penalty=0.2, pinned_ms=(1, 2)), theme="dark", layout=b"\x00\xff")
    saved.remember(DemoSource())
    saved.save_watchlist("主要", ExchangeSource("okx", symbols=("BTC", "ETH")))
    saved.save_section("costs", Costs(0.05, ("A", "B")))

    opened = PreferenceFile()
    assert opened.problem == ""
    assert opened.value.settings == Settings(penalty=0.2, pinned_ms=(1, 2))
    assert (opened.value.theme, opened.value.layout, opened.value.source) == (
        "dark",
        b"\x00\xff",
        DemoSource(),
    )
    assert opened.value.watchlists["主要"].symbols == ("BTC", "ETH")
    assert opened.section("costs", Costs()) == Costs(0.05, ("A", "B"))
    assert opened.section("unknown", Costs()) == Costs()


def test_recent_files_are_absolute_unique_and_bounded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved = PreferenceFile()
    for name in [*range(RECENT_FILES + 2), 5]:
        saved.remember(FileSource((f"{name}.csv",)))
    paths = [source.paths[0] for source in PreferenceFile().value.recent_files]
    assert paths[0] == str(tmp_path.resolve() / "5.csv")
    assert len(set(paths)) == len(paths) == RECENT_FILES


def test_two_windows_keep_each_others_watchlists():
    first, second = PreferenceFile(), PreferenceFile()
    first.save_watchlist("a", ExchangeSource("okx"))
    second.save_watchlist("b", ExchangeSource("bybit"))
    assert set(PreferenceFile().value.watchlists) == {"a", "b"}
    first.remove_watchlist("a")
    assert set(PreferenceFile().value.watchlists) == {"b"}


@pytest.mark.parametrize(
    "content", [b"", b'{"format": 1, "the', b"\xff\xfe", b"[]", b'{"format": 1, "settings": {"penalty": 7}}']
)
def test_a_damaged_file_is_kept_beside_a_fresh_one(home, content):
    (home / "preferences.json").write_bytes(content)
    saved = PreferenceFile()
    (kept,) = home.glob("*.damaged-*")
    assert str(kept) in saved.problem
    assert saved.value == Preferences()
    saved.update(theme="dark")
    assert kept.read_bytes() == content
    assert PreferenceFile().value.theme == "dark"


def test_a_newer_file_is_left_alone(home):
    content = json.dumps({"format": 99, "theme": {"future": True}})
    (home / "preferences.json").write_text(content)
    saved = PreferenceFile()
    saved.update(theme="dark")
    assert "newer lassowatch" in saved.problem
    assert saved.value.theme == "dark"
    assert (home / "preferences.json").read_text() == content


def test_a_full_disk_leaves_the_old_file_whole(home, monkeypatch):
    saved = PreferenceFile()
    saved.update(theme="light")

    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    saved.update(theme="dark")
    assert "No space left" in saved.problem
    assert saved.value.theme == "dark"
    assert PreferenceFile().value.theme == "light"
    assert [path.name for path in home.iterdir()] == ["preferences.json"]


def test_a_home_that_cannot_be_made_is_a_message(home, monkeypatch):
    (home / "file").touch()
    monkeypatch.setenv("LASSOWATCH_HOME", str(home / "file" / "below"))
    saved = PreferenceFile()
    saved.update(theme="dark")
    assert "LASSOWATCH_HOME" in saved.problem
