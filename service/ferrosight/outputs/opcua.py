"""A read-only OPC UA server, with one object for each station."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from asyncua import ua
from asyncua.common.node import Node
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.server import Server
from asyncua.server.user_managers import UserManager
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.status_codes import StatusCodes
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from ferrosight.config.network import OpcuaConfig, in_url
from ferrosight.faults import Fault
from ferrosight.outputs import plc_codes
from ferrosight.outputs.opcua_trust import TrustStore, application_uri, thumbprint_of
from ferrosight.outputs.plc import HEAD, PlcView, Point, Snapshot
from ferrosight.outputs.server_thread import ServerThread
from ferrosight.stations.reading import BayReading

NAMESPACE = "urn:ferrosight"
_SUITES = ("Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss")
_ENCRYPTED = [ua.SecurityPolicyType[f"{suite}_SignAndEncrypt"] for suite in _SUITES]
_SIGNED = [ua.SecurityPolicyType[f"{suite}_Sign"] for suite in _SUITES]
_POLICIES = {
    "encrypt": _ENCRYPTED,
    "sign": _ENCRYPTED + _SIGNED,
    "none": [*_ENCRYPTED, *_SIGNED, ua.SecurityPolicyType.NoSecurity],
}
_MOST_MESSAGE_BYTES = 4_000_000
# The UN/CEFACT code, its name, and the range that an HMI's scale should show.
_UNITS = {
    "mm": ("MMT", "millimetre", 80),
    "%": ("P1", "percent", 100),
    "s": ("SEC", "second", 3600),
    "t": ("TNE", "tonne", 100),
}
_TEXTS = {"quality_text": "good, uncertain or bad", "reason_text": "Why quality is not good"}
_BAY_TEXTS = {"ticket": "Of the load", "grade_text": "The grade's name", "hazards_text": "No value of it means safe"}
_NEVER_BAD = {point.name for point in HEAD} | _TEXTS.keys() | {"hazards", "hazards_text", "unassigned"}


class _Clients(UserManager):
    def __init__(self, store: TrustStore, is_open: bool) -> None:
        self._store, self._is_open, self._refusal = store, is_open, Fault("OPC UA")

    def get_user(self, iserver: Any, username: Any = None, password: Any = None, certificate: Any = None) -> Any:
        """`certificate` is the one whose key secured the channel, so this is the check that counts."""
        return User(UserRole.User) if self._admits(certificate) else None

    async def validate(self, certificate: x509.Certificate, _: ua.ApplicationDescription) -> None:
        """Comes earlier, and gives the client the status that tells its user what to do."""
        if not self._admits(certificate.public_bytes(Encoding.DER)):
            raise ServiceError(StatusCodes.BadCertificateUntrusted)

    def _admits(self, certificate: bytes | None) -> bool:
        if self._is_open or (certificate and self._store.admits(certificate)):
            return True
        if certificate:
            self._refusal.report(f"refused the client {thumbprint_of(certificate)}; see 'ferrosight clients'")
        return False


class OpcuaOutput(ServerThread):
    def __init__(self, config: OpcuaConfig, views: Mapping[str, PlcView], data_dir: Path) -> None:
        super().__init__("OPC UA", config.host, config.port)
        self._config, self._views, self._store = config, views, TrustStore(data_dir)
        self._nodes: dict[str, dict[str, tuple[ua.NodeId, ua.VariantType]]] = {name: {} for name in views}
        self._written: dict[ua.NodeId, tuple[object, ...]] = {}

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # it logs every client's mistake
        config, store = self._config, self._store
        own_names = [name for name in (config.host, *map(str, config.names)) if name not in ("0.0.0.0", "::")]
        certificate, clients = store.own_certificate(own_names), _Clients(store, config.security == "none")
        self._server = server = Server(user_manager=clients)
        await server.init()
        await server.set_application_uri(application_uri(certificate))
        await server.set_build_info(
            NAMESPACE, "Ferrosight", "Ferrosight", version("ferrosight"), "0", datetime.now(UTC)
        )
        await server.load_certificate(store.certificate_path)
        await server.load_private_key(store.key_path)
        server.name, server.product_uri, server.application_type = "Ferrosight", NAMESPACE, ua.ApplicationType.Server
        server.limits.max_message_size = _MOST_MESSAGE_BYTES
        server.set_endpoint(f"opc.tcp://{in_url(config.host)}:{config.port}")
        server.set_security_policy(_POLICIES[config.security])
        server.set_identity_tokens([ua.AnonymousIdentityToken])
        server.set_certificate_validator(clients.validate)
        namespace = await server.register_namespace(NAMESPACE)
        for name, view in self._views.items():
            await self._add_station(namespace, name, view)
        await self._step()
        async with server:
            yield

    async def _add_station(self, namespace: int, station: str, view: PlcView) -> None:
        parent = await self._server.nodes.objects.add_object_with_id(
            ua.NodeId(station, namespace), ua.QualifiedName(station, namespace)
        )

        async def add(name: str, meaning: str, kind: ua.VariantType) -> Node:
            node_id = ua.NodeId(f"{station}.{name}", namespace)
            first = ua.Variant(ua.get_default_value(kind), kind)
            node = await parent.add_variable_with_id(node_id, ua.QualifiedName(name, namespace), first)
            await node.write_attribute(
                AttributeIds.Description, ua.DataValue(ua.Variant.from_python(ua.LocalizedText(meaning)))
            )
            self._nodes[station][name] = node_id, kind
            return node

        for point in view.points:
            whole = ua.VariantType.Int64 if point.name == "sequence" else ua.VariantType.Int32
            node = await add(point.name, point.meaning, ua.VariantType.Double if point.unit else whole)
            if point.unit:
                await _make_analog(node, point)
        is_bay = isinstance(view.snapshot().reading, BayReading)
        for name, meaning in (_TEXTS | (_BAY_TEXTS if is_bay else {})).items():
            await add(name, meaning, ua.VariantType.String)

    async def _step(self) -> None:
        """Nothing here waits, so no client's read falls between two values of one reading."""
        now = datetime.now(UTC)
        for station, view in self._views.items():
            snapshot = view.snapshot()
            values, status = snapshot.values | _texts(snapshot), plc_codes.of(snapshot.reading.reason).opcua_status
            for name, (node_id, kind) in self._nodes[station].items():
                value, own_status = values.get(name), "Good" if name in _NEVER_BAD else status
                if value is None and not own_status.startswith("Bad"):
                    own_status = "BadNoData"
                measured_at = None if name in _NEVER_BAD else snapshot.measured_at
                if own_status.startswith("Bad"):
                    value = measured_at = None
                if self._written.get(node_id) != (state := (value, own_status, measured_at)):
                    self._written[node_id] = state
                    data = ua.DataValue(
                        Value=ua.Variant() if value is None else ua.Variant(value, kind),
                        StatusCode=ua.StatusCode(getattr(StatusCodes, own_status)),
                        SourceTimestamp=measured_at or now,
                        ServerTimestamp=now,
                    )
                    await self._server.write_attribute_value(node_id, data)


def _texts(snapshot: Snapshot) -> dict[str, str | None]:
    reading = snapshot.reading
    texts: dict[str, str | None] = {"quality_text": str(reading.quality), "reason_text": str(reading.reason or "")}
    if isinstance(reading, BayReading):
        texts["hazards_text"] = str(reading.hazards)
        if reading.load:
            texts |= {"ticket": reading.load.ticket, "grade_text": reading.load.grade}
    return texts


async def _make_analog(node: Node, point: Point) -> None:
    code, name, highest = _UNITS[point.unit]
    unit = ua.EUInformation(
        "http://www.opcfoundation.org/UA/units/un/cefact",
        int.from_bytes(code.encode()),
        ua.LocalizedText(point.unit),
        ua.LocalizedText(name),
    )
    has_type = ua.NodeId(ObjectIds.HasTypeDefinition)
    await node.delete_reference(ua.NodeId(ObjectIds.BaseDataVariableType), has_type, bidirectional=False)
    await node.add_reference(ua.NodeId(ObjectIds.AnalogItemType), has_type, bidirectional=False)
    for title, value in (("EngineeringUnits", unit), ("EURange", ua.Range(0.0, float(highest)))):
        node_id = ua.NodeId(f"{node.nodeid.Identifier!s}.{title}", node.nodeid.NamespaceIndex)
        await node.add_property_with_id(node_id, ua.QualifiedName(title, 0), ua.Variant.from_python(value))
