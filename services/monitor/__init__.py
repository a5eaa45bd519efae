"""A running watch: joins a feed, the engine, the store and the notifier."""
