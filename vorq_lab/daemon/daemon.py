"""The daemon: it boots, stops, and tells the chain how each job ended."""

from collections.abc import Callable
from functools import partial

from vorq_lab.clock import INCIDENT, RELAY, Timer, cancel
from vorq_lab.daemon import events
from vorq_lab.daemon.config import CONNECTIONS, Config
from vorq_lab.daemon.entry import Entry
from vorq_lab.daemon.node import Attempt, Order, Surroundings
from vorq_lab.daemon.pool import Pool
from vorq_lab.daemon.sweep import Sweeper


class Daemon:
    __slots__ = (
        "_back_at",
        "_draining",
        "_kill",
        "_node",
        "_relay",
        "_sweeper",
        "backend_for",
        "boots",
        "clock",
        "config",
        "emit",
        "entries",
        "forgotten_starts",
        "handles",
        "held",
        "may_fill",
        "pool",
        "provider",
        "release",
        "wake",
    )

    def __init__(self, config: Config, around: Surroundings) -> None:
        self.provider, self.clock, self.emit = around.provider, around.clock, around.emit
        self._node, self.backend_for = around.node, around.backend_for
        self._relay, self.release = around.node.relay, around.release
        self.entries: dict[str, Entry] = {}  # Empty while the daemon is down.
        self.handles: dict[Order, Attempt] = {}  # vorqd's state file, which outlives a restart.
        self.forgotten_starts: dict[str, list[float]] = {}  # A vendor still counts them.
        self._kill: Timer | None = None
        self._draining, self._back_at = False, 0.0
        self.held = self.boots = 0
        self.pool = Pool(self.clock)
        self._adopt(config)
        self._sweeper = Sweeper(self, around)
        self.wake: Callable[[], None] = self._sweeper.wake
        self.wake()

    def reconfigure(self, config: Config) -> None:
        """Apply new limits for the same models at once. The real vorqd would need a restart."""
        if self.entries and config.capacity != self.config.capacity:
            self._node.ask_for_slots(self.provider, config.capacity)
            self._sweeper.grant = 0
        self._adopt(config)
        self._sweeper.configure()
        for model, entry in self.entries.items():
            entry.configure(config.entries[model])
        self.wake()

    def boot(self) -> None:
        self.boots += 1
        self.report(events.Booted, self.config.capacity)
        self._node.ask_for_slots(self.provider, self.config.capacity)
        self.entries = {model: Entry(each, self) for model, each in self.config.entries.items()}

    def start(self) -> None:
        """Bring a daemon that is down back now, however long it was to stay down."""
        if not self.entries:
            self._back_at = self.clock.now
            self._sweeper.start_now()

    def crash(self, down_for: float, why: str = "") -> None:
        self._back_at = max(self._back_at, self.clock.now + down_for)
        self._go_down(events.Crashed, why)

    def stop(self, down_for: float, kill_after: float | None) -> None:
        """SIGTERM. vorqd heeds it only between sweeps, so one that is under way claims on."""
        now, sweeper = self.clock.now, self._sweeper
        self._back_at = max(self._back_at, now + down_for)
        if not self.entries:
            sweeper.resume(self._back_at)
            return
        if kill_after is not None and not self._kill:
            self._kill = self.clock.call_at(now + kill_after, INCIDENT, 0, self.crash, 0)
        if not sweeper.is_last:
            sweeper.is_last = True
            self.report(events.Stopping)
            if not sweeper.under_way:
                self.drain()

    def drain(self) -> None:
        """Claim no more, suspend what can be resumed, and exit when the rest is done."""
        self._draining = True
        self._sweeper.pause()
        for entry in self.entries.values():
            suspended = entry.suspend()
            self.held -= suspended
        if not self.held:
            self._go_down(events.Stopped)

    def finish(self, entry: Entry, order: Order, reason: str | None) -> None:
        """Settle a held job, or give it up for `reason`. It stays held until that is answered."""
        if self.handles:
            self.handles.pop(order, None)
        if reason:
            self.report(events.GaveUp, order.job, reason)
        if reason == "sla_abandon":  # An answer that came too late is dropped, and nobody is told.
            self._let_go(entry)
        elif self.may_fill and not self.pool.open:
            self.pool.wait(partial(self._send, entry, order, not reason))
        else:
            self._send(entry, order, not reason, True)

    def withdraw(self, model: str) -> None:
        self._sweeper.withdraw(model)

    def withdraw_all(self) -> None:
        for entry in self.entries.values():
            entry.withdraw()

    def report(self, event: Callable[..., events.DaemonEvent], *fields: object) -> None:
        if self.emit:
            self.emit(event(self.clock.now, self.provider, *fields))

    def _adopt(self, config: Config) -> None:
        self.config = config
        # Connections are counted only where they can run out.
        self.may_fill = config.most_connections >= CONNECTIONS or not self.pool.open

    def _send(self, entry: Entry, order: Order, settles: bool, connected: bool) -> None:
        """Send a job's last op. A lost settle is followed by one fail, and a lost fail by none."""
        lands_at = self._relay.admit() if connected else None
        if lands_at is None and settles:
            self.finish(entry, order, "settle_http_503" if connected else "settle_transport_error")
        elif lands_at is None:
            self.report(events.Stranded, order.job)
            self._let_go(entry)
        elif lands_at == self.clock.now:
            self._land((entry, order, settles, False))
        else:
            if self.may_fill:
                self.pool.free -= 1
            sent = (entry, order, settles, self.may_fill)
            self.clock.call_at(lands_at, RELAY, 0, self._land, sent)

    def _land(self, sent: tuple[Entry, Order, bool, bool]) -> None:
        entry, order, settles, keeps_connection = sent
        if settles:
            revert = self._node.settle(self.provider, order)
        else:
            revert = self._node.fail(self.provider, order)
        if self.entries.get(order.model) is not entry:  # The process that sent it has gone.
            return
        if revert and settles:
            self.report(events.GaveUp, order.job, f"settle_{revert}")
        if keeps_connection:
            self.pool.release()
        self._let_go(entry)

    def _let_go(self, entry: Entry) -> None:
        self.held -= 1
        entry.leaving -= 1
        if self._draining and not self.held:
            self._go_down(events.Stopped)
        self.wake()

    def _go_down(self, how: Callable[..., events.DaemonEvent], *fields: object) -> None:
        self._sweeper.forget()
        for model, entry in self.entries.items():
            entry.crash()
            self.forgotten_starts.setdefault(model, []).extend(entry.windows.starts)
        self.pool.close()
        cancel(self._kill)
        self.entries, self._kill, self._draining, self.held = {}, None, False, 0
        self.report(how, *fields)
        self._sweeper.resume(self._back_at)
