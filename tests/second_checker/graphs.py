class Graph:
    """Values are numbered, the inputs first. A node is (is_relu, {value: what it is made of}).

    In a linear node that is an affine form in earlier values, and in a ReLU node one earlier value.
    """

    def __init__(self, inputs):
        self.inputs, self.nodes, self.outputs = inputs, [], range(inputs)

    def _add(self, is_relu, entries):
        self.outputs = range(self.outputs.stop, self.outputs.stop + len(entries))
        self.nodes.append((is_relu, dict(zip(self.outputs, entries, strict=True))))
        return self.outputs

    def add_linear(self, forms):
        return self._add(False, forms)

    def add_relu(self, arguments):
        return self._add(True, arguments)

    def neurons(self):
        """(h, z) for each neuron h = relu(z), in order."""
        return [pair for is_relu, node in self.nodes if is_relu for pair in node.items()]


def read_graph(form):
    raise NotImplementedError


def flatten_graph(form):
    raise NotImplementedError
