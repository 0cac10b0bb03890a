"""The picture that goes with each kind of claim."""

from collections.abc import Callable
from typing import Any

from exact_relu.kernel.certificate import Certificate
from exact_relu.plots import bounds, series
from exact_relu.plots.canvas import Picture

_PICTURES: dict[str, Callable[[Any, Any], Picture | None]] = {
    "sup_error sup_error_exceeds lp_error lp_error_exceeds": bounds.error,
    "rounding rounding_exceeds": bounds.rounding,
    "overflow": bounds.overflow,
    "range": bounds.output_range,
    "property property_violated": bounds.safety,
    "lipschitz": bounds.lipschitz,
    "lipschitz_exceeded regions pieces": bounds.outputs,
    "monotone": bounds.monotone,
    "monotone_broken": bounds.not_monotone,
    "robust robust_broken": series.radii,
    "values": series.table,
    "range_over_time range_over_time_broken": series.over_time,
    "system_error": series.system,
    "entropy": series.entropy,
}


def picture_of(certificate: Certificate) -> Picture | None:
    for kinds, picture in _PICTURES.items():
        if certificate.claim.kind in kinds.split():
            return picture(certificate.claim, certificate.witness)
    return None
