"""Opens the window. Qt is imported only once it is known to load."""

from collections.abc import Callable

from services.core.logs import start_logging
from services.core.settings import Settings
from services.sources.spec import DemoSource, Source
from ui.libraries import require_display


def run_window(source: Source | None, adjust: Callable[[Settings], Settings]) -> int:
    """Without a `source`, the last one or the demo. `adjust` lays options over the saved settings."""
    require_display()
    start_logging()
    from ui.shell.process import open_window, start_application

    application = start_application()
    window = open_window(adjust)
    window.watching.watch(source or window.session.preferences.value.source or DemoSource())
    return application.exec()
