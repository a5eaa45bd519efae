"""The frame around the panels: header, banner, time bar, menus and docks."""
