"""Choose where alerts are sent, and send a test, without a window.

`add` asks for a Telegram bot token or a webhook's address (Discord, Slack or any other), or reads it from
standard input. It is never an argument, which other users could see. The window and a running `watch` use
the same channels.

  lassowatch notify                          list the channels
  lassowatch notify add                      add one; for Telegram, first write anything to your bot
  lassowatch notify add Desk < webhook.txt   add one named Desk, from a file
  lassowatch notify test                     send a test to all of them
  lassowatch notify set Desk --lowest minor --remind-hours 4
  lassowatch notify remove Desk
"""

import argparse
import sys
from collections.abc import Sequence
from getpass import getpass
from typing import Any

from msgspec.structs import replace

from services.commands.arguments import between
from services.core.alerts import Severity
from services.core.errors import UserError
from services.notify.channels import (
    TELEGRAM_TOKEN,
    Channel,
    Service,
    load_channels,
    new_channel,
    save_channels,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Checked in `run`: argparse would repeat a wrong word, which may be a pasted token.
    parser.add_argument("action", nargs="?", default="list", help="list, add, test, set or remove")
    parser.add_argument("name", nargs="*", help="the channel's name")
    group = parser.add_argument_group("with add or set")
    group.add_argument(
        "--lowest",
        choices=[severity.name.lower() for severity in Severity],
        help="the mildest alert to send (default major, which comes a few times a day at most)",
    )
    group.add_argument(
        "--remind-hours",
        type=between(0, 168),
        metavar="N",
        help="repeat an alert while its incident is open (default 0: only a crossed stop, daily)",
    )
    group.add_argument(
        "--enabled", action=argparse.BooleanOptionalAction, help="switch the channel on or off"
    )
    group.add_argument(
        "--held-only", action=argparse.BooleanOptionalAction, help="send only what concerns your positions"
    )
    group.add_argument(
        "--summary-hour",
        type=_hour,
        default=argparse.SUPPRESS,
        metavar="H",
        help="send a daily summary at this local hour, or `off`",
    )
    group.add_argument("--sound", action=argparse.BooleanOptionalAction, help="for the desktop")
    group.add_argument(
        "--chat", default="", metavar="ID", help="with add: a Telegram chat other than your own"
    )


def run(arguments: argparse.Namespace) -> None:
    name, changes, channels = " ".join(arguments.name), _changes(arguments), list(load_channels())
    if ":" in arguments.action + name:
        raise UserError("A token or address is never an argument. `lassowatch notify add` asks for it.")
    if (changes and arguments.action not in ("add", "set")) or (arguments.chat and arguments.action != "add"):
        raise UserError("Those options do not go with this action. See lassowatch notify --help")
    match arguments.action:
        case "test":
            _test(_named(channels, name) if name else None)
            return
        case "add":
            channels.append(replace(_ask(channels, arguments.chat, name), **changes))
        case "set":
            chosen = _named(channels, name)
            channels[channels.index(chosen)] = replace(chosen, **changes)
        case "remove":
            if (chosen := _named(channels, name)).service is Service.DESKTOP:
                raise UserError("Switch the desktop off instead: lassowatch notify set Desktop --no-enabled")
            channels.remove(chosen)
        case other if other != "list":
            raise UserError("The actions are list, add, test, set and remove.")
    if arguments.action != "list":
        save_channels(channels)
    for channel in channels:
        print(_describe(channel))


def _changes(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name) for name in ("remind_hours", "enabled", "sound", "held_only")}
    given["lowest"] = arguments.lowest and Severity[arguments.lowest.upper()]
    changes = {name: value for name, value in given.items() if value is not None}
    return changes | ({"summary_hour": arguments.summary_hour} if "summary_hour" in arguments else {})


def _hour(text: str) -> int | None:
    return None if text == "off" else between(0, 23)(text)


def _ask(channels: Sequence[Channel], chat: str, name: str) -> Channel:
    try:
        typed = (
            getpass("Bot token or webhook address (hidden): ") if sys.stdin.isatty() else sys.stdin.readline()
        )
    except (EOFError, UnicodeError):
        typed = ""
    address = typed.removeprefix("\ufeff").strip()
    if TELEGRAM_TOKEN.fullmatch(address) and not chat:
        from services.notify.web import find_telegram_chat

        chat = find_telegram_chat(address)
    return new_channel(address, channels, chat, name)


def _named(channels: Sequence[Channel], name: str) -> Channel:
    for channel in channels:
        if channel.name.casefold() == name.casefold():
            return channel
    raise UserError(f"Name one of the channels: {', '.join(channel.name for channel in channels)}.")


def _test(only: Channel | None) -> None:
    from services.notify.notifier import Notifier

    notifier, failures = Notifier(), []
    if not (channels := [only] if only else notifier.reachable()):
        raise UserError("There is no channel to test. Add one with: lassowatch notify add")
    for channel in channels:
        try:
            print(notifier.test(channel))
        except UserError as error:
            failures.append(str(error))
    if failures:
        raise UserError(" ".join(failures))


def _describe(channel: Channel) -> str:
    facts = [f"{channel.lowest.name.lower()} and worse" if channel.enabled else "off"]
    facts += [f"chat {channel.chat}"] if channel.chat else []
    facts += [f"reminds every {channel.remind_hours:g} h"] if channel.remind_hours else []
    facts += ["only what you hold"] if channel.held_only else []
    facts += [] if channel.summary_hour is None else [f"summary at {channel.summary_hour:02}:00"]
    facts += ["with sound"] if channel.sound else []
    return f"{channel.name:<16} {channel.service:<9} {', '.join(facts)}"
