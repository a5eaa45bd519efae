"""Price sources, the engine, the store, notifiers and commands: no Qt."""
