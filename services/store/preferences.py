"""The user's choices, kept between launches in one JSON file."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from services.core.errors import UserError
from services.core.paths import config_dir, set_aside, write_atomically
from services.core.settings import Settings
from services.sources.spec import ExchangeSource, FileSource, Source

FORMAT = 1
RECENT_FILES = 10

_Section = TypeVar("_Section")


class Preferences(msgspec.Struct, frozen=True, kw_only=True):
    """All that the file holds. A new field needs a default, so that older files still open."""

    format: int = FORMAT
    source: Source | None = None
    """What was watched last."""
    settings: Settings = Settings()
    watchlists: dict[str, ExchangeSource] = {}
    recent_files: tuple[FileSource, ...] = ()
    """Newest first."""
    theme: Literal["system", "light", "dark"] = "system"
    local_time: bool = True
    """False shows times in UTC."""
    geometry: bytes = b""
    layout: bytes = b""
    """With `geometry`, as the window's toolkit saved them."""
    sections: dict[str, Any] = {}
    """The choices of single panels: see `PreferenceFile.section`."""


class _FormatOnly(msgspec.Struct):
    format: int


class PreferenceFile:
    """Holds the preferences for one thread, and saves each change. It never raises: show `problem`."""

    def __init__(self) -> None:
        self.value = Preferences()
        self.problem = ""
        """Why the file could not be read or saved. Changes still hold until the program ends."""
        self._on_disk: bytes | None = None
        self._read()

    def update(self, **changes: Any) -> None:
        """Set fields of `Preferences`."""
        self._change(lambda old: replace(old, **changes))

    def remember(self, source: Source) -> None:
        """Make it the last source and, if it is files, the newest of the recent ones."""

        def change(old: Preferences) -> Preferences:
            recent = old.recent_files
            if isinstance(source, FileSource):
                recent = (source, *(each for each in recent if each.paths != source.paths))
            return replace(old, source=source, recent_files=recent[:RECENT_FILES])

        source = source.absolute() if isinstance(source, FileSource) else source
        self._change(change)

    def save_watchlist(self, name: str, source: ExchangeSource) -> None:
        self._change(lambda old: replace(old, watchlists={**old.watchlists, name: source}))

    def remove_watchlist(self, name: str) -> None:
        self._change(
            lambda old: replace(old, watchlists={k: v for k, v in old.watchlists.items() if k != name})
        )

    def section(self, name: str, default: _Section) -> _Section:
        """A panel's saved value: a dataclass, Struct or plain value of the same type as `default`."""
        try:
            return msgspec.convert(self.value.sections[name], type(default))
        except (KeyError, msgspec.ValidationError, UserError):
            return default

    def save_section(self, name: str, value: object) -> None:
        plain = msgspec.to_builtins(value)
        self._change(lambda old: replace(old, sections={**old.sections, name: plain}))

    def _change(self, change: Callable[[Preferences], Preferences]) -> None:
        self.problem = ""
        may_write = self._read()  # Another window may have saved a watchlist meanwhile.
        self.value = change(self.value)
        if not may_write:
            return
        content = msgspec.json.format(msgspec.json.encode(self.value))
        try:
            write_atomically(self._path, content)
            self._on_disk = content
        except OSError as error:
            self.problem = f"Your choices could not be saved in {self._path}: {error.strerror}."

    def _read(self) -> bool:
        """Take in the file if it changed. False if it must not be overwritten."""
        try:
            self._path = config_dir() / "preferences.json"
            if self._path.exists() and (content := self._path.read_bytes()) != self._on_disk:
                self._decode(content)
        except OSError as error:
            self.problem = (
                f"{self._path} cannot be read ({error.strerror}), so your choices will not be saved."
            )
        except UserError as error:
            self.problem = str(error)
        else:
            return True
        return False

    def _decode(self, content: bytes) -> None:
        try:
            text = content.decode("utf-8-sig")
            if msgspec.json.decode(text, type=_FormatOnly).format <= FORMAT:
                self.value, self._on_disk = msgspec.json.decode(text, type=Preferences), content
                return
        except (ValueError, UserError) as error:
            kept = set_aside(self._path)
            self.problem = f"Your saved choices could not be read ({error}). The file is kept as {kept}."
            return
        raise UserError(
            f"{self._path} is from a newer lassowatch. It is left as it is, and your choices will not be "
            "saved until you upgrade."
        )
