"""The chain engine: find anvil (`binary`), run it (`anvil`, `watchdog`), and talk to it."""
