"""Affine forms: dictionaries from a value's number, or `ONE`, to its non-zero weight."""

from fractions import Fraction

ONE = -1


def unit(index):
    return {index: Fraction(1)}


def mix(pairs):
    """The sum of c * form over some pairs (c, form)."""
    result = {}
    for c, form in pairs:
        for key, weight in form.items():
            result[key] = result[key] + c * weight if key in result else c * weight
    return {key: weight for key, weight in result.items() if weight}


def combine(form, forms):
    """The form with `forms[i]` in the place of each value i."""
    return mix((w, unit(ONE) if key == ONE else forms[key]) for key, w in form.items())


def value_at(form, point):
    return sum(w if key == ONE else w * point[key] for key, w in form.items())
