import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.cli.output import print_json, readable_sizes


@job()
def command(
    path: options.NetworkFile,
    output: options.OutputIndex = None,
    units: options.Units = None,
    as_json: options.AsJson = False,
) -> int:
    """Show a network's sizes."""
    from exact_relu.kernel.numbers import readable
    from exact_relu.network.classifier import label_notes

    network = options.open_network(path, output, units)
    sizes = network.known_sizes()
    # A deep network of blocks cannot be flattened at all. A large graph tells what it can.
    told = "nonzeros" in sizes or network.census or not network.block.is_exact
    facts, notes = xr.describe(network) if told else {}, label_notes(network)
    if as_json:
        print_json({"network": sizes, **facts} | ({"notes": notes} if notes else {}))
        return 0
    print(readable_sizes(sizes), *notes, sep="\n")
    if "neurons" in facts:
        print(f"neurons: {facts['neurons']:,}")
    if "magnitude" in facts:
        print(f"greatest magnitude of a weight or bias: {readable(facts['magnitude'])}")
    if "state" in facts:
        print(f"state: the last {facts['state']:,} of the inputs and of the outputs")
    if "bits" in facts:
        print(f"bitstring: {facts['bits']:,} bits, for multiples of 2^-{facts['precision']}")
    elif "magnitude" in facts:
        print("bitstring: none, as a weight is not a binary fraction")
    elif "curves" in facts:
        print(f"It has no flat layers, as it has {', '.join(facts['curves'])}.")
    elif network.census:
        print("Its other sizes need its flat layers, which `certify convert` makes and counts.")
    else:
        print("It is too large to flatten, so its weights were not counted.")
    return 0
