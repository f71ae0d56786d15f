"""Who may connect, and the servers for PLCs."""

import ipaddress
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, IPvAnyNetwork, SecretStr, StringConstraints, model_validator

from ferrosight.config.secret import secret_of
from ferrosight.config.source import AnyCase, LocalPath, Section

BLOCK_REGISTERS = 100
LOOPBACK = "127.0.0.1"
_TOKEN = re.compile(r"[!-~]{16,256}")  # what fits in a header


def is_loopback(host: str) -> bool:
    return host == "localhost" or is_among(host, _LOOPBACKS)


def is_among(host: str, networks: Iterable[IPvAnyNetwork]) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in network for network in networks)


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _network(value: Any) -> IPvAnyNetwork:
    try:
        return ipaddress.ip_network(str(value).strip())
    except ValueError:
        raise ValueError('give an address such as "192.0.2.7", or a network such as "192.0.2.0/24"') from None


_LOOPBACKS = (_network("127.0.0.0/8"), _network("::1"))
Networks = tuple[Annotated[IPvAnyNetwork, BeforeValidator(_network)], ...]
HostName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_.-]{1,253}$"), AnyCase]
Host = Annotated[str, Field(min_length=1, description="Address to listen on")]
Port = Annotated[int, Field(ge=1, le=65535, description="Port to listen on")]


class AccessConfig(Section):
    read_token: SecretStr | None = Field(None, description="Lets a client read")
    read_token_env: str | None = Field(None, description="Name of an environment variable that holds it")
    read_token_file: LocalPath | None = Field(None, description="A file that holds it")
    write_token: SecretStr | None = Field(None, description="Lets a client read and change")
    write_token_env: str | None = Field(None, description="Name of an environment variable that holds it")
    write_token_file: LocalPath | None = Field(None, description="A file that holds it")
    read_from: Networks = Field((), description="Addresses and networks that may read with no token")
    host_names: tuple[HostName, ...] = Field((), description="Names of this machine that clients with no token use")

    @cached_property
    def tokens(self) -> tuple[SecretStr | None, SecretStr | None]:
        """For reading, and for writing."""
        read, write = (secret_of(self, key) for key in ("read_token", "write_token"))
        return None if read is None else SecretStr(read.strip()), None if write is None else SecretStr(write.strip())

    @property
    def is_restricted(self) -> bool:
        return any(self.tokens) or bool(self.read_from)

    @model_validator(mode="after")
    def _has_sound_tokens(self) -> Self:
        given = [token.get_secret_value() for token in self.tokens if token is not None]
        if not all(map(_TOKEN.fullmatch, given)):
            raise ValueError("a token is 16 to 256 ASCII characters with no space; make one with: openssl rand -hex 24")
        if len(set(given)) < len(given):
            raise ValueError("the read token and the write token must differ")
        return self


class ModbusConfig(Section):
    host: Host = LOOPBACK
    port: Port = 502
    allow: Networks = Field(_LOOPBACKS, min_length=1, description="Addresses and networks that are answered")
    blocks: dict[str, Annotated[int, Field(ge=0, le=65536 - BLOCK_REGISTERS)]] = Field(
        description="Each station's first register, counted from 0"
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not is_loopback(self.host) and "allow" not in self.model_fields_set:
            raise ValueError('list the addresses of the PLCs, such as allow = ["192.0.2.7"]')
        for (lower, first), (upper, second) in pairwise(sorted(self.blocks.items(), key=lambda block: block[1])):
            if second - first < BLOCK_REGISTERS:
                raise ValueError(f"the blocks of {lower} and {upper} overlap: each takes {BLOCK_REGISTERS} registers")
        return self


class OpcuaConfig(Section):
    host: Host = LOOPBACK
    port: Port = 4840
    security: Annotated[Literal["encrypt", "sign", "none"], AnyCase] = Field(
        "encrypt", description="The least that a client must use; with none, anyone may read"
    )
    names: tuple[Annotated[HostName | ipaddress.IPv6Address, Field(union_mode="left_to_right")], ...] = Field(
        (), description="Further names and addresses of this machine, for its certificate"
    )
