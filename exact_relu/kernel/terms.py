"""The JSON form of the atoms that are not inputs or outputs."""

from typing import Any

from exact_relu.kernel.document import Reader, Record
from exact_relu.kernel.numbers import Index, Rational
from exact_relu.kernel.polynomial import Polynomial, frac, relu
from exact_relu.kernel.powers import parameter, raised
from exact_relu.kernel.tables import Table


class ReluForm(Record, tag_field="term", tag="relu"):
    of: Polynomial


class FracForm(Record, tag_field="term", tag="frac"):
    of: Polynomial


class EntryForm(Record, tag_field="term", tag="entry"):
    of: Polynomial
    table: Table


class PowerForm(Record, tag_field="term", tag="power"):
    of: Polynomial
    base: Rational


class ParameterForm(Record, tag_field="term", tag="parameter"):
    name: str
    least: Index


TermForm: Any = ReluForm | FracForm | EntryForm | PowerForm | ParameterForm


def read_term(value: object, reader: Reader) -> Polynomial:
    match form := reader.read(value, TermForm):
        case ParameterForm():
            return parameter(form.name, form.least)
        case PowerForm():
            return raised(form.base, form.of)
        case EntryForm():
            return form.table.at(form.of)
    return relu(form.of) if isinstance(form, ReluForm) else frac(form.of)
