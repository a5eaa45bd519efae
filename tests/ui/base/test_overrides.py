from PySide6.QtCore import QTimer


def test_an_error_while_a_page_is_shown_is_reported_and_ends_nothing(quiet, qtbot, monkeypatch):
    """Without the guard, this is a segmentation fault under Python 3.11."""
    book = quiet.window.book
    monkeypatch.setattr(book.pages["market"], "draw", lambda: [][0])
    with qtbot.captureExceptions() as caught:
        QTimer.singleShot(0, lambda: book.show_page("market"))
        qtbot.waitUntil(lambda: bool(caught))
    assert [kind for kind, *_ in caught] == [IndexError]
