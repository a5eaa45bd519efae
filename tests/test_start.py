from itertools import pairwise

import pytest

from start import this_computer, uv_options


@pytest.mark.parametrize(
    ("computer", "python", "older_qt"),
    [
        (("Linux", "x86_64", (2, 36)), None, False),
        (("Linux", "x86_64", (2, 31)), ">=3.11,<3.14", True),
        (("Darwin", "arm64", (14,)), None, False),
        (("Darwin", "arm64", (13,)), ">=3.11,<3.14", True),
        (("Darwin", "x86_64", (15,)), ">=3.11,<3.14", False),
        (("Windows", "amd64", ()), None, False),
        (("Windows", "arm64", ()), "cpython-3.13-windows-x86_64-none", False),
    ],
)
def test_each_system_gets_the_python_and_qt_that_have_wheels(computer, python, older_qt):
    options = uv_options(*computer)
    assert dict(pairwise(options)).get("--python") == python
    assert ("old-systems" in options) == older_qt


@pytest.mark.parametrize(
    ("computer", "needed"),
    [
        (("Darwin", "x86_64", (11,)), "macOS 12"),
        (("Linux", "x86_64", (2, 17)), r"glibc 2\.28"),
        (("Linux", "x86_64", ()), r"glibc 2\.28"),
        (("Linux", "aarch64", (2, 39)), "compiler"),
    ],
)
def test_elsewhere_it_says_what_is_needed(computer, needed):
    with pytest.raises(SystemExit, match=needed):
        uv_options(*computer)


def test_a_mac_is_known_by_its_kernel(monkeypatch):
    for name, answer in {"system": "Darwin", "machine": "x86_64", "release": "22.6.0"}.items():
        monkeypatch.setattr(f"platform.{name}", lambda answer=answer: answer)
    assert this_computer() == ("Darwin", "x86_64", (13,))
