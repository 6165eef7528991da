"""What the blocks of a job share: lenient scalars, names in any letter case, and connection settings."""

import json
import os
import re
from enum import StrEnum
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from graph_assets.dialects.validation import NullIsAbsent, text_codec
from graph_assets.plan.plan import Address
from graph_assets.plan.schema import Kind, Scalar, Type

_Item = TypeVar("_Item")


class Block(NullIsAbsent):
    model_config = ConfigDict(alias_generator=to_camel)


class Choice(StrEnum):
    """Values that match in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return next((each for each in cls if each.lower() == str(value).lower()), None)


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, int) else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _codec(charset: str) -> str:
    if not (codec := text_codec(charset or "utf-8")):
        raise ValueError(f"{charset!r} is no known encoding", "Try UTF-8, GBK or ISO-8859-1.")
    return codec


def _from_environment(setting: str) -> str:
    """`$NAME` as `${NAME}`, which is filled in on connecting. With no such variable, it is plain text."""
    return re.sub(
        r"\$([A-Za-z_]\w*)", lambda match: f"${{{match[1]}}}" if match[1] in os.environ else match[0], setting
    )


Text = Annotated[str, BeforeValidator(_as_text)]
Name = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
Some = Annotated[list[_Item], Field(min_length=1), BeforeValidator(_as_list)]
Positive = Annotated[int, Field(gt=0)]
Encoding = Annotated[str, AfterValidator(_codec)]
Setting = Annotated[Text, AfterValidator(_from_environment)]


def address(url: str, **options: object) -> Address:
    """An Address with the options that are given."""
    return Address(url, {name: str(value) for name, value in options.items() if value not in (None, "")})


class LabelType(Choice):
    NODE = "NODE"
    VERTEX = "VERTEX"
    EDGE = "EDGE"

    @property
    def kind(self) -> Kind:
        return Kind.EDGE if self is LabelType.EDGE else Kind.VERTEX


class GdbServer(Block):
    host: Setting
    port: Setting = "8182"
    username: Setting | None = None
    password: Setting | None = Field(None, repr=False)

    @property
    def server(self) -> Address:
        return address(f"gremlin://{self.host}:{self.port}", username=self.username, password=self.password)


class ValueType(Choice):
    """The types of graph properties."""

    STRING = "string"
    INT = "int"
    INTEGER = "integer"
    LONG = "long"
    FLOAT = "float"
    DOUBLE = "double"
    BOOLEAN = "boolean"

    @property
    def type(self) -> Type:
        return Type(_SCALARS.get(self, Scalar.INT64))


_SCALARS = {
    ValueType.STRING: Scalar.TEXT,
    ValueType.FLOAT: Scalar.FLOAT,
    ValueType.DOUBLE: Scalar.DOUBLE,
    ValueType.BOOLEAN: Scalar.BOOLEAN,
}
