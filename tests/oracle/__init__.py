"""A second opinion on the claims of the gallery and their mutants. It imports nothing of ours.

A judge takes plain JSON. It uses a witness only to learn where a claimed example is, and then
evaluates that example itself.
"""

from oracle import classes, errors, exact, families, sampled, systems, theory, unbounded

JUDGES = {
    "bit_extraction": exact.bit_extraction,
    "class_growth": theory.class_growth,
    "contract": exact.contract,
    "contract_broken": exact.contract_broken,
    "entropy": theory.entropy,
    "family_bits": families.bits,
    "family_broken": families.broken,
    "family_contract": families.contract,
    "family_error": families.error,
    "family_size": families.size,
    "far_signs": exact.far_signs,
    "hamming_ball": theory.hamming_ball,
    "history_packing": theory.history_packing,
    "inequality": theory.inequality,
    "inequality_broken": theory.inequality_broken,
    "infinite_error": unbounded.infinite_error,
    "least_depth": theory.least_depth,
    "lipschitz": exact.lipschitz,
    "lipschitz_exceeded": exact.lipschitz_exceeded,
    "lookup": exact.lookup,
    "lookup_broken": exact.lookup_broken,
    "lp_error": errors.lp_error,
    "lp_error_exceeds": errors.lp_error_exceeds,
    "monotone": exact.monotone,
    "monotone_broken": exact.monotone_broken,
    "not_quantized": exact.not_quantized,
    "order": exact.order,
    "order_broken": exact.order_broken,
    "overflow": sampled.overflow,
    "property": exact.safe,
    "property_violated": exact.property_violated,
    "quantized": exact.quantized,
    "range": exact.output_range,
    "range_over_time": systems.range_over_time,
    "range_over_time_broken": systems.range_over_time_broken,
    "regions": exact.regions,
    "maximal_regions": exact.maximal_regions,
    "pieces": exact.pieces,
    "robust": classes.robust,
    "robust_broken": classes.robust_broken,
    "rounded": exact.rounded,
    "rounding": sampled.rounding,
    "rounding_exceeds": sampled.rounding_exceeds,
    "shattering": exact.shattering,
    "size": exact.size,
    "size_exceeded": exact.size_exceeded,
    "sup_error": errors.sup_error,
    "sup_error_exceeds": errors.sup_error_exceeds,
    "system_error": systems.system_error,
    "system_packing": theory.system_packing,
    "unbounded_error": unbounded.error,
    "unbounded_lipschitz": unbounded.on_a_vast_box(exact.lipschitz),
    "unbounded_monotone": unbounded.on_a_vast_box(exact.monotone),
    "unbounded_property": exact.safe,
    "unbounded_pieces": unbounded.on_a_vast_box(exact.pieces),
    "unbounded_range": unbounded.output_range,
    "value_missed": exact.value_missed,
    "values": exact.values,
}


def is_true(document):
    """Whether the certificate's claim holds. One about an undefined formula does not."""
    claim = document["claim"]
    judges = sampled.JUDGES if sampled.applies(claim) else JUDGES
    try:
        return bool(judges[claim["kind"]](claim, document["witness"]))
    except ArithmeticError:
        return False
