"""The remark owed to someone whose bound fails only because it was given as a float."""

from typing import Any

from exact_relu.kernel.numbers import rational
from exact_relu.result import Result


def noting_float(result: Result, bound: Any) -> Result:
    if result.verdict != "refuted" or isinstance(bound, str) or hasattr(bound, "denominator"):
        return result
    if result.lower is None or result.lower > rational(str(bound)):
        return result
    return result.noting(
        f"The float {bound} is slightly less than the decimal, and only its binary value is "
        f'refuted here. For the decimal, give the bound as text: "{bound}".'
    )
