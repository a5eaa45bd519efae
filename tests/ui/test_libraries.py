import ctypes
import sys

import pytest

from services.core.errors import UserError
from ui.libraries import require_display

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems ship all that Qt needs")


def test_no_display_points_to_watch(monkeypatch):
    for variable in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(UserError, match=r"no display.*lassowatch watch"):
        require_display()


def test_a_missing_library_is_named_with_the_command_that_installs_it(monkeypatch):
    def load(path):
        if "libqxcb" in path:
            raise OSError("libxcb-icccm.so.4: cannot open shared object file: No such file or directory")

    monkeypatch.setattr(ctypes, "CDLL", load)
    monkeypatch.setattr("shutil.which", lambda program: program == "apt-get")
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    with pytest.raises(UserError, match=r"libxcb-icccm\.so\.4.*\n.*apt-get install .*libxcb-icccm4"):
        require_display()
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb;offscreen")
    require_display()
