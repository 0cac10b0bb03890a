"""Proving or refuting a contract."""

from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_left, time_limit
from exact_relu.kernel.errors import InputError, InvalidCertificate
from exact_relu.kernel.powers import parameters_in
from exact_relu.kernel.symbolic import contract as claims
from exact_relu.kernel.symbolic.conditions import require_scope
from exact_relu.network.core import NetworkLike, as_part
from exact_relu.network.hints import Conditions, contract_of
from exact_relu.prove.admissible import noting_admissible
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result
from exact_relu.search.symbolic.contracts import prove_or_refute
from exact_relu.statements.query import Query


def prove_contract(
    network: NetworkLike,
    given: Conditions = (),
    shows: Conditions | None = None,
    *,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove that inputs that satisfy `given` lead to `shows`; by default, a gadget's own contract.

    `given` is a function of the inputs, and `shows` of the inputs and then the outputs.

    >>> x, y = xr.inputs(2)
    >>> biggest = xr.Network.of([x, y], [x + xr.relu(y - x)])
    >>> xr.prove_contract(biggest, shows=lambda x, y, top: [xr.between(0, top - y, None)])
    proved: for all inputs x, the outputs y satisfy y0 >= x1
    """
    network = as_part(network)
    own = network.hints.get(network.block)
    contract = own if shows is None else contract_of(network, given, shows)
    if contract is None or not contract.shows:
        raise InputError("the network has no contract of its own: say what it `shows`")
    try:
        require_scope(network.block, contract.given, contract.shows)
    except InvalidCertificate as error:
        raise InputError(str(error)) from None
    if network.is_family or parameters_in(*(c.value for c in contract.given + contract.shows)):
        from exact_relu.prove import families

        return families.prove_contract(network, contract, certificate=certificate, timeout=timeout)
    if certificate is not None:
        details = {"given": contract.given, "shows": contract.shows}
        query = Query(("contract", "contract_broken"), network.block, details=details)
        return answered(query, certificate, timeout)
    claim = claims.Contract(network.block, contract.given, contract.shows)
    with time_limit(timeout):
        result = prove_or_refute(claim, network, contract, timeout)
        if result.verdict == "undecided" and time_left():
            from exact_relu.prove.unbounded import linear_contract

            result = linear_contract(network, claim, result)
        return noting_admissible(result)
