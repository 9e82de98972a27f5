"""The breaker, which stops an entry's claims after faults in a row."""

from dataclasses import dataclass

from vorq_lab.daemon.config import Limits


@dataclass(slots=True)
class Breaker:
    faults: int = 0  # Outlives the cooldown, so one more fault trips it again.
    tripped_until: float = 0.0
    unfunded_until: float = 0.0  # Until then no attempt starts, and no success ends the trip.

    def record_fault(self, now: float, limits: Limits) -> bool:
        """Count a fault, and return whether it trips the breaker."""
        self.faults += 1
        if not 0 < limits.trip_after <= self.faults or now < self.tripped_until:
            return False
        self.tripped_until = now + limits.trip_cooldown_s
        return True

    def record_unfunded(self, now: float, limits: Limits) -> bool:
        """Trip whatever the count of faults, and return whether it was not tripped already."""
        trips = now >= self.tripped_until
        if trips:
            self.tripped_until = now + limits.trip_cooldown_s
        self.unfunded_until = self.tripped_until
        return trips

    def record_success(self, now: float) -> None:
        if now >= self.unfunded_until:
            self.faults, self.tripped_until = 0, 0.0
