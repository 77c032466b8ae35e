"""A command's options as the Python API takes them."""

from dataclasses import fields
from typing import Any


def keywords(*groups: Any) -> dict[str, Any]:
    """Return those fields of the settings dataclasses that have a value."""
    values = {each.name: getattr(group, each.name) for group in groups for each in fields(group)}
    return {key: value for key, value in values.items() if value is not None}
