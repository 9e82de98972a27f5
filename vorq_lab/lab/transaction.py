"""What a single step returns: a receipt that a person can read."""

from dataclasses import dataclass

from vorq_lab.durations import clock_time
from vorq_lab.network import Receipt, reverts
from vorq_lab.report.markup import render
from vorq_lab.report.page import MARKS, Shown, Tone
from vorq_lab.report.receipts import call_text, event_text

Figures = dict[str, int]


@dataclass(frozen=True, repr=False)
class Transaction(Shown):
    """One transaction: who sent it, the events that it emitted, and what it changed."""

    _receipt: Receipt
    _before: Figures
    _after: Figures
    stamp: object  # Tells one lab's transactions from another's.

    @property
    def events(self) -> list[str]:
        """The names of its events, in order."""
        return [type(event).__name__ for event in self._receipt.events]

    @property
    def revert(self) -> str | None:
        """The name of the contract's error, if it refused."""
        return self._receipt.revert

    @property
    def job(self) -> str | None:
        """The name of the job that it was about, if any."""
        return getattr(self._receipt.op, "job", None)

    @property
    def tx_hash(self) -> str | None:
        """Its hash, for web3. The twin has none."""
        return self._receipt.tx_hash

    def __repr__(self) -> str:
        lines = [f"{clock_time(self._receipt.at)} {call_text(self._receipt.op)}", *self._details()]
        if self._after:
            lines.append(", ".join(f"{name} {self._change(name)}" for name in self._after))
        return "\n  ".join(lines)

    def html(self) -> str:
        lost = self._after.get("reputation", 0) < self._before.get("reputation", 0)
        tone: Tone = "bad" if self.revert else "warn" if lost else "good"
        where = f"tx {self.tx_hash[:10]}… on the chain" if self.tx_hash else "on the simulator"
        when, call = f"at {clock_time(self._receipt.at)} · {where}", call_text(self._receipt.op)
        changes = {name: self._change(name) for name in self._after}
        return render("transaction", tone, MARKS[tone], call, when, self._details(), changes)

    def _details(self) -> list[str]:
        if self.revert:
            return [f"Reverted with {self.revert}. {reverts.BY_NAME[self.revert]()}"]
        return [event_text(event) for event in self._receipt.events]

    def _change(self, name: str) -> str:
        after = self._after[name]
        before = self._before.get(name, after)
        return str(after) if before == after else f"{before} → {after}"
