"""The weighbridge of a simulated bay, which opens and closes its loads."""

from contextlib import suppress
from datetime import UTC, datetime

from ferrosight.scrap.loads import Amendment, Conflict, Delivery, LoadStatus
from ferrosight.simulation.scrap.loads import Cargo
from ferrosight.stations.yard import Yard

_SUPPLIER = "Simulated supplier"
_TARE_KG, _LAYER_KG = 14_000.0, 4_500.0


class SimulatedGate:
    """A load that a person opened is left to them, and one that they closed early stays closed."""

    def __init__(self, bay: str, yard: Yard) -> None:
        self._bay, self._yard = bay, yard

    def arrive(self, cargo: Cargo) -> None:
        self.depart()  # the one that was open when the service stopped
        ticket = f"SIM-{datetime.now(UTC):%y%m%d-%H%M%S-%f}"[:-3] + f"-{self._bay}"[:30]
        with suppress(Conflict):
            self._yard.open(Delivery(bay=self._bay, ticket=ticket, vehicle=f"{cargo.kind} scrap", supplier=_SUPPLIER))

    def depart(self) -> None:
        load = self._yard.summary(self._bay).load
        if load and load.status is LoadStatus.OPEN and load.simulated and load.supplier == _SUPPLIER:
            with suppress(Conflict):
                self._yard.close(load.id)
                weights = Amendment(gross_kg=_TARE_KG + _LAYER_KG * max(1, load.layers), tare_kg=_TARE_KG)
                self._yard.amend(load.id, weights)
