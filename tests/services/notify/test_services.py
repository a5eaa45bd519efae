"""What each service receives, and what nobody else may see."""

import base64
import html
import io
import logging
import math
import os
import re
import stat
import sys
import traceback
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from main import main
from services.core.alerts import Alert, Kind, Severity
from services.core.errors import UserError
from services.core.events.base import StoredSentence
from services.core.events.market import Break, MarketFall, Symptom
from services.notify import desktop
from services.notify.channels import (
    DESKTOP,
    Service,
    channels_path,
    load_channels,
    new_channel,
    save_channels,
)
from services.notify.failure import DeliveryError
from services.notify.message import compose
from services.notify.notifier import Notifier
from services.notify.web import post
from tests.local_chat import DISCORD, PATIENCE_S, SECRET, SLACK, TELEGRAM

ODD = "<b>*A_B_*</b> & [x](y) @everyone <!channel> <@1>"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


def message_about(asset, count=1):
    alerts = [Alert(0, StoredSentence(Kind.BREAK, f"{asset} broke"), f"{asset}", Severity.MAJOR)] * count
    return compose(alerts, "binance 5m")


def addresses(server):
    return [TELEGRAM, DISCORD, SLACK, f"{server.url}/hook/{SECRET}"]


def test_telegram_gets_escaped_html(server):
    post(new_channel(TELEGRAM, [], chat="-100123:7"), message_about(ODD))
    (request,) = server.requests
    assert request.path == f"/api.telegram.org/bot{TELEGRAM}/sendMessage"
    assert (request.body["chat_id"], request.body["message_thread_id"]) == (-100123, 7)
    text = request.body["text"]
    assert request.body["parse_mode"] == "HTML"
    # Telegram refuses tags and named entities that it does not know.
    assert re.findall("<[^>]*>", text) == ["<b>", "</b>"]
    assert set(re.findall(r"&[a-z]+;", text)) <= {"&lt;", "&gt;", "&amp;", "&quot;"}
    assert f"{ODD} broke" in html.unescape(text).replace("\u200b", "")
    assert "@everyone" not in text


def test_discord_gets_no_markup_or_pings(server):
    post(new_channel(DISCORD.replace("//", "//ptb.") + "?thread_id=9", []), message_about(ODD))
    (request,) = server.requests
    assert request.path == f"/discord.com/api/webhooks/42/{SECRET}?wait=true&thread_id=9"
    content = request.body["content"]
    assert not re.search(r"(?<!\\)[*_<\[]|@\w", content)
    assert f"{ODD} broke" in re.sub(r"\\(.)|\u200b", r"\1", content)


def test_slack_gets_no_markup_or_pings(server):
    post(new_channel(SLACK, []), message_about(ODD))
    (request,) = server.requests
    assert request.path == f"/hooks.slack.com/services/T01/B02/{SECRET}"
    text = request.body["text"]
    assert request.body == {"text": text, "mrkdwn": False}
    assert "<" not in text and "@everyone" not in text
    assert f"{ODD} broke" in html.unescape(text).replace("\u200b", "")


def test_a_webhook_keeps_its_address_and_gets_every_alert(server):
    path = "/a%2Fb/@c?sig=x%2By%3D&method=get&format=1"
    post(new_channel(server.url.replace("//", "//me:p%40ss@") + path, []), message_about(ODD, 40))
    (request,) = server.requests
    assert request.path == path
    assert request.headers["Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert request.body["title"] == "binance 5m: 40 alerts"
    assert [alert["asset"] for alert in request.body["alerts"]] == [ODD] * 40


@pytest.mark.parametrize("asset", ["SOL", "*" * 500, "<&>" * 40])
def test_many_alerts_fit_one_message(server, asset):
    for address in addresses(server):
        post(new_channel(address, [], chat="1"), message_about(asset, 400))
    assert len(server.requests) == 4
    assert len(server.requests[1].body["content"]) <= 2_000
    assert all(re.search(r"and 39\d more|and 3[78]\d more", str(each.body)) for each in server.requests)


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "token"), (400, "refused"), (500, "500"), (302, "redirects")]
)
def test_failures_name_their_cause_but_no_secret(server, caplog, capfd, status, cause):
    heard = io.StringIO()
    handler = logging.StreamHandler(heard)
    logging.getLogger().addHandler(handler)
    caplog.set_level(logging.DEBUG)
    for address in addresses(server):
        server.statuses.append(status)
        channel = new_channel(address, [], chat="1")
        with pytest.raises(UserError, match=cause) as raised:
            Notifier().test(channel)
        heard.write("".join(traceback.format_exception(raised.value)) + repr(channel) + str([channel]))
    logging.getLogger().removeHandler(handler)
    assert SECRET not in heard.getvalue() + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("address", "service"),
    [
        (f" bot{TELEGRAM}\n", Service.TELEGRAM),
        (f"https://api.telegram.org/bot{TELEGRAM}/getUpdates", Service.TELEGRAM),
        (DISCORD.replace("discord.com/api", "discordapp.com/api/v10"), Service.DISCORD),
        (f"<{SLACK}>", Service.SLACK),
        ("https://discord.com.example.org/api/webhooks/1/a", Service.WEBHOOK),
    ],
)
def test_addresses_as_people_paste_them(address, service):
    assert new_channel(address, [], chat="1").service is service


@pytest.mark.parametrize(
    "address",
    [SECRET, TELEGRAM, f"https://discord.com/channels/{SECRET}", SLACK + "/x", f"http://a:{SECRET}/"],
)
def test_a_wrong_address_is_not_repeated(address):
    with pytest.raises(UserError) as raised:
        new_channel(address, [])
    assert SECRET not in str(raised.value)


@posix_only
def test_only_the_user_can_read_the_file():
    channel = new_channel(SLACK, [])
    save_channels([channel])
    assert stat.S_IMODE(channels_path().stat().st_mode) == 0o600
    assert load_channels() == (channel,)


@pytest.mark.parametrize(
    "content", ['{"version": 2, "channels": 5}', f'{{"version": 1, "channels": ["{SECRET}"']
)
def test_an_unreadable_file_is_reported_and_kept(content):
    channels_path().write_text(content)
    notifier = Notifier()
    assert re.search("newer|damaged", notifier.problem()) and SECRET not in notifier.problem()
    with pytest.raises(UserError):
        notifier.configure([])
    assert channels_path().read_text() == content


@pytest.mark.skipif(sys.platform != "linux", reason="notify-send is Linux's")
def test_the_desktop_without_a_window(tmp_path, monkeypatch):
    command = tmp_path / "notify-send"
    command.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {tmp_path}/said\n')
    command.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DISPLAY", ":0")
    desktop.show_notice(message_about("<b>$(x)"), sound=False)
    *_, dashes, title, body = (tmp_path / "said").read_text().splitlines()
    assert (dashes, title) == ("--", "binance 5m: <b>$(x) break")
    assert body.endswith("&lt;b&gt;$(x) broke")


@posix_only
@pytest.mark.parametrize(
    ("ending", "works"), [("exit 0", True), ("read -r _ < $0.click", True), ("exit 1", False)]
)
def test_a_mac_gets_a_dialog_that_holds_nothing_up(tmp_path, monkeypatch, ending, works):
    command, said = tmp_path / "osascript", tmp_path / "osascript.said"
    command.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" "$NOTICE_TITLE" > $0.said\n{ending}\n')
    command.chmod(0o755)
    os.mkfifo(tmp_path / "osascript.click")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(desktop, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(desktop, "_DIALOG_OPENS_S", 0 if "click" in ending else PATIENCE_S)
    with nullcontext() if works else pytest.raises(DeliveryError, match="did not take"):
        desktop.show_notice(message_about('" & quit'), sound=False)
    if "click" in ending:
        (tmp_path / "osascript.click").write_text("OK\n")
    _, script, title = said.read_text().splitlines()
    assert script.startswith("display alert") and "quit" not in script and "quit" in title


def test_the_desktop_is_never_said_to_have_delivered():
    notifier = Notifier(desktop=lambda *_: None)
    assert "If no notice appeared" in notifier.test(DESKTOP)
    assert re.fullmatch("Sent .* UTC, unconfirmed", notifier.states()[DESKTOP.id].summary())


def test_setting_up_on_a_server(server, monkeypatch, capsys):
    def run(*words, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        return main(["notify", *words])

    assert run("test") == 1
    assert run("add", typed=TELEGRAM + "\n") == 0
    assert run("add", "My", "desk", "--lowest", "info", typed=SLACK) == 0
    assert run("set", "telegram", "--remind-hours", "4") == 0
    _, telegram, slack = load_channels()
    assert (telegram.chat, telegram.lowest, telegram.remind_hours) == ("777", Severity.MAJOR, 4)
    assert (slack.name, slack.lowest) == ("My desk", Severity.INFO)
    assert run("test") == 0
    assert [each.path.split("/")[1] for each in server.requests[1:]] == [
        "api.telegram.org",
        "hooks.slack.com",
    ]
    server.statuses.append(404)
    assert run("test", "My desk") == 1
    assert run("add", SLACK) == run(TELEGRAM) == run("add", typed=SECRET) == 1
    assert run("remove", "My desk") == 0
    assert load_channels()[1:] == (telegram,)
    assert SECRET not in "".join(capsys.readouterr())


def test_a_long_line_is_cut_between_words_and_only_for_want_of_room():
    alert = Alert(0, StoredSentence(Kind.BREAK, "1,234.56 " * 60), "SOL", Severity.MAJOR)
    assert "…" not in compose([alert], "binance").body
    assert compose([alert] * 5, "binance").body.splitlines()[0].endswith(" 1,234.56…")


def test_the_gap_between_two_returns_is_their_difference():
    event = Break(1, (Symptom("level", math.log(1 - 0.225), math.log(1 - 0.031)),), clear=True)
    body = compose([Alert(0, event, "SOL", related=("DOGE",))], "binance").body
    assert "ran 19.4% ahead of DOGE in one bar (-3.1% against -22.5%)" in body


def test_the_markets_fall_is_told_however_many_held_coins_have_alerts():
    event = Break(1, (Symptom("level", -0.1, -0.3),), clear=True)
    coins = [Alert(0, event, f"COIN{n}", Severity.CRITICAL, held=True) for n in range(24)]
    body = compose([*coins, Alert(0, MarketFall(-0.154, 1), None, Severity.MAJOR)], "binance").body
    assert "The whole market is falling" in body and "You hold COIN0" in body
