"""The stations of `ferrosight demo`."""

from pathlib import Path

from ferrosight.config.network import BLOCK_REGISTERS
from ferrosight.config.schema import Config

_RULES = {
    "name": "demo",
    "grades": [
        {"name": "heavy", "deduction_pct": 1, "limits": [{"classes": ["thick"], "at_least_pct": 45}]},
        {"name": "mixed", "deduction_pct": 1.5, "limits": [{"classes": ["thin"], "at_most_pct": 45}]},
        {"name": "light", "deduction_pct": 2, "limits": [{"classes": ["thin"], "at_least_pct": 45}]},
    ],
    "deductions": [{"name": "inclusions", "classes": ["inclusion"], "above_pct": 1}],
}
_STATIONS = {
    "disc-1": {"source": "simulator"},
    "belt-1": {"source": "simulator", "simulator": {"bed": "sparse", "median_mm": 11, "speed_mm_s": 150, "seed": 1}},
    "bay-1": {"kind": "scrap", "source": "simulator", "rules": _RULES},
}


def demo_config(data_dir: Path, port: int, modbus_port: int | None, opcua_port: int | None) -> Config:
    blocks = {name: number * BLOCK_REGISTERS for number, name in enumerate(_STATIONS)}
    return Config.model_validate(
        {
            "server": {"port": port, "data_dir": data_dir, "timezone": "UTC"},
            "modbus": {"port": modbus_port, "blocks": blocks} if modbus_port else None,
            "opcua": {"port": opcua_port, "security": "none"} if opcua_port else None,
            "stations": _STATIONS,
        }
    )
