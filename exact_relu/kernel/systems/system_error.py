"""A recurrent network is near a system, for every admissible input and at every time.

The check has three parts, each a theorem of its own module. The system's states stay in a box
(invariant_box.py). It has the stated fading memory (fading.py, or traces.py). And the network
follows it, by the rule `register` or `contraction`. Those cover its runs too (runs.py).
"""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.numbers import Index, Rational, decimal_above
from exact_relu.kernel.systems.contraction import Contraction
from exact_relu.kernel.systems.fading import Fading, Influence, Memory, Plant
from exact_relu.kernel.systems.invariant_box import Dynamics, Settling
from exact_relu.kernel.systems.model import Equations, Model
from exact_relu.kernel.systems.register import Register
from exact_relu.kernel.systems.runs import Rounded, Step
from exact_relu.kernel.systems.traces import Extension, Samples, Traces
from exact_relu.kernel.weights.bit_count import bit_count
from exact_relu.kernel.weights.quantization import Quantization


class SystemWitness(Record):
    recurrence: Register | Contraction
    settling: Settling = Settling(())
    fading: Fading = Fading()
    rounded: Rounded | None = None


class SystemErrorBound(Claim, tag="system_error"):
    network: Block
    system: Equations | Traces
    upper: Rational
    memory: Memory | None = None
    quantized: Rational | None = None
    """An eps for which the weights are (2, eps)-quantized."""
    bits: Index | None = None
    """The length of the canonical bitstring at that quantization."""
    eps: Rational | None = None
    """What it was built for, which is at least `upper`."""

    Witness = SystemWitness

    def verify(self, witness: SystemWitness) -> None:
        step = Step.of(self.network, witness.rounded, self.system.inputs)
        require(self.eps is None or self.upper <= self.eps, "the bound is above eps")
        if isinstance(self.system, Traces):
            error = self._against_traces(step, self.system, witness)
        else:
            error = self._against_equations(step, Model(self.system), witness)
        require(
            error <= self.upper, f"the error is only shown to be at most {decimal_above(error)}"
        )
        require((self.quantized is None) == (self.bits is None), "a bit count needs a quantization")
        if self.quantized is not None:
            grid, network = (
                Quantization(2, self.quantized),
                getattr(self.network, "model", self.network),
            )
            require(grid.admits(network.layers), "a weight is not quantized")
            counted = bit_count(network, grid.fraction_bits)
            require(counted == self.bits, f"the bitstring has {counted:,} bits")

    def _against_equations(self, step: Step, model: Model, witness: SystemWitness) -> Rational:
        settling, rule = witness.settling, witness.recurrence
        dynamics, box = Dynamics(model, settling), settling.box
        dynamics.require_invariant(box, settling.grids)
        if self.memory is not None:
            influence = Influence(Plant(dynamics, box, settling.grids), witness.fading)
            gain = influence.gain(self.memory.weights)
            require(
                gain <= self.memory.gain,
                f"the gain is only shown to be at most {decimal_above(gain)}",
            )
        if isinstance(rule, Contraction):
            return rule.error(step, dynamics, box)
        if self.memory is None:
            raise InvalidCertificate("the register rule needs fading memory")
        require(
            len(model.inputs) == len(model.outputs) == 1, "a register has one input and one output"
        )
        require(model.starts_at_rest(), "the initial state is not shown to be at rest")
        return rule.error(step, influence, model.inputs[0], self.memory)

    def _against_traces(self, step: Step, traces: Traces, witness: SystemWitness) -> Rational:
        rule = witness.recurrence
        if self.memory is None or self.memory.gain <= 0 or not isinstance(rule, Register):
            raise InvalidCertificate("traces need weights, a positive gain and the register rule")
        samples = Samples(traces, self.memory.weights)
        require(not any(samples.conflicts(self.memory.gain)), "two recorded rows conflict")
        return rule.error(step, Extension(samples, self.memory), traces.input, self.memory)
