"""A read-only Modbus TCP server, with one block of registers for each station."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu, PDUexception
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from ferrosight.config.network import BLOCK_REGISTERS, ModbusConfig, is_among
from ferrosight.faults import Fault
from ferrosight.outputs.plc import PlcView
from ferrosight.outputs.server_thread import ServerThread

_READS = (3, 4)
_ANY_UNIT = 0
_SILENCE_S = 300.0  # a PLC that lost power never closes its connection, and pymodbus has room for 100


class ModbusOutput(ServerThread):
    def __init__(self, config: ModbusConfig, views: Mapping[str, PlcView]) -> None:
        super().__init__("Modbus", config.host, config.port)
        self._allowed, self._blocks = config.allow, {first: views[name] for name, first in config.blocks.items()}
        self._refusal = Fault("Modbus")

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it logs every client's mistake
        blocks = [SimData(first, BLOCK_REGISTERS, 0, DataType.REGISTERS) for first in sorted(self._blocks)]
        device, admits = SimDevice(_ANY_UNIT, blocks, action=self._fill), self._admits

        class Connection(ServerRequestHandler):
            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                super().connection_made(transport)
                if not admits((transport.get_extra_info("peername") or ("",))[0]):
                    self.close()

            async def handle_request(self, pdu: ModbusPdu, addr: tuple[Any, ...] | None = None) -> None:
                """Diagnostics too are refused: one of them would silence the server for every client."""
                if pdu.function_code in _READS:
                    await super().handle_request(pdu, addr)
                    return
                code = ExcCodes.ILLEGAL_FUNCTION
                self.server_send(
                    PDUexception(pdu.dev_id, pdu.function_code, code, transaction_id=pdu.transaction_id), addr
                )

        class Server(ModbusTcpServer):
            def callback_new_connection(self) -> ServerRequestHandler:
                return Connection(self, None, None, None)

        server = Server(device, address=(self.host, self.port), max_silence=_SILENCE_S)
        await server.serve_forever(background=True)
        try:
            yield
        finally:
            await server.shutdown()

    def _admits(self, address: str) -> bool:
        if not (is_listed := is_among(address, self._allowed)):
            self._refusal.report(f"refused {address}, which modbus.allow does not list")
        return is_listed

    async def _fill(self, _function: int, base: int, address: int, count: int, registers: list[int], _: object) -> None:
        """pymodbus answers from `registers` with no pause in between, so one read is one snapshot."""
        for first, view in self._blocks.items():
            if first < address + count and address < first + BLOCK_REGISTERS:
                registers[first - base : first - base + BLOCK_REGISTERS] = [each & 0xFFFF for each in view.registers()]
