"""The kernel's tree of cells, walked in floats for as long as no sign is in doubt.

A sign is sure if the value is larger than its error, or is shown to be exactly zero. A node with
any other sign is left, by its path, for the kernel. Edges are found as the kernel finds them.
Sets of neurons are arrays of 64-bit words, and neuron i has column i of the forms.
"""

from typing import NamedTuple

from numba import int64
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from exact_relu.search.regions.cache import compiled
from exact_relu.search.regions.signs import (
    Array,
    denominator_bound,
    enclose_points,
    inlined,
    next_forms,
    place_vertex,
    value_at,
)
from exact_relu.search.regions.ties import cross_edge, is_zero, next_residues, quotient_bound

LAYER, DEPTH, FIRST, END, TOP = range(5)
"""A frame's layer, length of path, range of `members`, and first free vertex."""
DOUBT = 2
"""The sign that is none of -1, 0 and 1."""
MAX_CHOICES = 4096
MAX_TIE_BITS = 700


class FloatNetwork(NamedTuple):
    weights: Array
    """Layer by layer, a row for each input, then a row of biases; below, their absolute values."""
    offsets: Array
    starts: Array
    """Where each layer begins in `weights`, and among the neurons."""
    units: Array
    """For each layer, the error of its forms and of earlier ones, relative to their magnitudes."""
    twins: Array
    """For each neuron, the next in the cycle of those whose values are multiples of its own."""
    primes: Array
    whole_weights: Array
    """For each prime, the weights in the same order, cleared of fractions, modulo that prime."""


class Workspace(NamedTuple):
    forms: Array
    """The columns of the neurons, the d inputs, the constants 1 and 0, and the first facets."""
    scales: Array
    residues: Array
    """For each column, a factor that makes its form whole, and the result modulo the primes."""
    points: Array
    denominators: Array
    whole_points: Array
    """For each vertex: its place, a bound on its denominator, and its residues."""
    tight: Array
    positive: Array
    negative: Array
    """For each vertex: its slots, and the undecided neurons of each sign there."""
    frames: Array
    members: Array
    """The stack of nodes still to be walked, and the lists of their vertices."""
    slots: Array
    active: Array
    undecided: Array
    """For each frame: the column of the constraint in each of 64 slots, and two sets of neurons."""
    path: Array
    lists: Array
    scratch: Array
    patterns: Array
    left_paths: Array
    left_places: Array
    """For each node that is left: the length of its path, and how many patterns come before it."""
    shortfall: Array
    """The greatest factor by which the primes' product fell short of showing a zero."""


@intrinsic
def _bit_count(_context, _word):  # type: ignore[no-untyped-def]
    return _word(_word), lambda context, builder, signature, words: builder.ctpop(words[0])


@inlined
def _has(sets: Array, row: int, neuron: int) -> int:
    return sets[row, neuron >> 6] >> (neuron & 63) & 1


@inlined
def _fill_layer(net: FloatNetwork, space: Workspace, frame: int, layer: int) -> int:
    """Compute a layer's forms. Returns how many rows of weights count, or -1 on overflow."""
    d, neurons = space.points.shape[1] - 1, net.starts[-1]
    start, width = net.starts[layer], net.starts[layer + 1] - net.starts[layer]
    first, end = (net.starts[layer - 1], start) if layer else (neurons, neurons + d)
    columns, rows, count = space.lists[0], space.lists[1], int64(0)
    for column in range(first, end):
        columns[count], rows[count] = column, net.offsets[layer] + (column - first) * width
        count += _has(space.active, frame, column) if layer else 1
    for extra in range(4):
        columns[count + extra] = neurons + d + min(extra, 1)
        rows[count + extra] = net.offsets[layer] + (end - first) * width
    padded = (count + 4) & -4
    fits = next_forms(space.forms, net.weights, start, width, columns, rows, padded)
    next_residues(
        space.residues, net.whole_weights, net.primes, start, width, columns, rows, padded
    )
    return count + 1 if fits else -1


@inlined
def _sign(net: FloatNetwork, space: Workspace, neuron: int, vertex: int, unit: float) -> int:
    value, error = value_at(space.forms, neuron, space.points, vertex, unit)
    if abs(value) > error:
        return 2 * int(value > 0.0) - 1
    bound = 2.5 * error * space.scales[neuron] * space.denominators[vertex]
    size, point = space.points.shape[1], space.whole_points[vertex]
    bound = quotient_bound(space.residues, net.primes, size, neuron, point, bound)
    if space.shortfall[0] < bound < 2.0**MAX_TIE_BITS:
        space.shortfall[0] = bound
    return 0 if bound < 1.0 else DOUBT


@inlined
def _copy_vertex(space: Workspace, old: int, new: int) -> None:
    space.tight[new], space.denominators[new] = space.tight[old], space.denominators[old]
    for k in range(space.points.shape[1]):
        space.points[new, k] = space.points[old, k]
    for k in range(space.whole_points.shape[1]):
        space.whole_points[new, k] = space.whole_points[old, k]


@inlined
def _enter_layer(net: FloatNetwork, space: Workspace, frame: int) -> bool:
    """Move a frame with no undecided neuron on to the next layer. False on a doubt."""
    frames, points, positive, negative = space.frames, space.points, space.positive, space.negative
    layer, first = frames[frame, LAYER] + 1, frames[frame, TOP]
    end = first + frames[frame, END] - frames[frame, FIRST]
    terms = _fill_layer(net, space, frame, layer)
    if terms < 0 or end >= len(points):
        return False
    start, stop, unit = net.starts[layer], net.starts[layer + 1], net.units[layer]
    # The vertices are copied because waiting frames still need their signs in the earlier layer.
    for vertex in range(first, end):
        member = frames[frame, FIRST] + vertex - first
        _copy_vertex(space, space.members[member], vertex)
        space.members[member] = vertex
        for word in range(positive.shape[1]):
            positive[vertex, word] = negative[vertex, word] = 0
    frames[frame, LAYER], frames[frame, TOP] = layer, end
    enclose_points(points, first, end, end)
    for neuron in range(start, stop):
        word, bit = neuron >> 6, 1 << (neuron & 63)
        value, error = value_at(space.forms, neuron, points, end, unit)
        if abs(value) > error:
            space.active[frame, word] |= bit * (value > 0.0)
            continue
        if is_zero(space.forms, space.residues, net.primes, neuron, unit, space.scales[neuron]):
            continue
        above, below, sure = False, False, True
        for vertex in range(first, end):
            sign = _sign(net, space, neuron, vertex, unit)
            positive[vertex, word - (start >> 6)] |= bit * (sign == 1)
            negative[vertex, word - (start >> 6)] |= bit * (sign == -1)
            above, below, sure = above | (sign == 1), below | (sign == -1), sure & (sign != DOUBT)
        if not sure:
            # Active inputs are positive inside the cell, so weights of one sign decide.
            lo = hi = 0.0
            for row in space.lists[1, :terms]:
                weight = net.weights[0, row + neuron - start]
                lo, hi = min(lo, weight), max(hi, weight)
            if not layer or lo < 0.0 < hi:
                return False
            above, below = hi > 0.0, False
        space.active[frame, word] |= bit * (above and not below)
        space.undecided[frame, word] |= bit * (above and below)
    return True


@inlined
def _undecided_count(net: FloatNetwork, space: Workspace, frame: int) -> int:
    layer, count = space.frames[frame, LAYER], 0
    if layer >= 0:
        for word in range(net.starts[layer] >> 6, (net.starts[layer + 1] + 63) >> 6):
            count += _bit_count(space.undecided[frame, word])
    return count


@inlined
def _nth_neuron(sets: Array, row: int, word: int, place: int) -> int:
    while place >= _bit_count(sets[row, word]):
        place -= _bit_count(sets[row, word])
        word += 1
    bits = sets[row, word]
    for _ in range(place):
        bits &= bits - 1
    return 64 * word + trailing_zeros(bits)


@inlined
def _place(space: Workspace, frame: int, vertex: int, cut: int, unit: float) -> bool:
    """Enclose a new vertex, from the cut and d - 1 independent slots. False if floats cannot."""
    columns, shared = space.lists[0], space.points.shape[1] - 2
    edge = space.tight[vertex] ^ 1 << cut
    chosen = edge if _bit_count(edge) == shared else 0
    for _ in range(MAX_CHOICES):
        if _bit_count(chosen) == shared:
            slots = chosen | 1 << cut
            for k in range(shared + 1):
                columns[k], slots = space.slots[frame, trailing_zeros(slots)], slots & (slots - 1)
            if place_vertex(space.forms, columns, space.points, vertex, unit, space.scratch):
                bound = denominator_bound(space.forms, columns, space.scales, unit)
                space.denominators[vertex] = bound
                return True
        if chosen == edge:
            break
        chosen = (chosen - edge) & edge  # The next subset, counting in binary.
    return False


@inlined
def _add_vertex(
    net: FloatNetwork, space: Workspace, frame: int, cut: int, low: int, high: int, vertex: int
) -> bool:
    """Find the signs at a new vertex on the edge from `low` to `high`. False on a doubt."""
    layer, positive, negative = space.frames[frame, LAYER], space.positive, space.negative
    base, unit = net.starts[layer] >> 6, net.units[layer]
    space.tight[vertex] = space.tight[low] & space.tight[high] | 1 << cut
    if len(net.primes):
        whole, size, neuron = space.whole_points, space.points.shape[1], space.slots[frame, cut]
        cross_edge(space.residues, net.primes, size, neuron, whole[low], whole[high], whole[vertex])
    words, changes = ((net.starts[layer + 1] + 63) >> 6) - base, 0
    for word in range(words):
        above = positive[low, word] | positive[high, word]
        below = negative[low, word] | negative[high, word]
        positive[vertex, word], negative[vertex, word] = above & ~below, below & ~above
        changing = space.lists[1, word] = above & below & space.undecided[frame, base + word]
        changes |= changing
    if not changes and layer + 2 == len(net.starts):
        return True  # Nothing will ask where this vertex is.
    if not _place(space, frame, vertex, cut, unit):
        return False
    for word in range(words):
        bits = space.lists[1, word]
        while bits:
            sign = _sign(net, space, 64 * (base + word) + trailing_zeros(bits), vertex, unit)
            if sign == DOUBT:
                return False
            positive[vertex, word] |= (bits & -bits) * (sign == 1)
            negative[vertex, word] |= (bits & -bits) * (sign == -1)
            bits &= bits - 1
    return True


@inlined
def _is_edge(space: Workspace, frame: int, common: int) -> bool:
    """Whether only two vertices have all these slots."""
    tight = space.tight
    on_face = 0
    for vertex in space.members[space.frames[frame, FIRST] : space.frames[frame, END]]:
        on_face += tight[vertex] & common == common
    return on_face == 2


@inlined
def _cut(net: FloatNetwork, space: Workspace, frame: int, undecided: int) -> bool:
    """Replace a frame by its active half, and push its inactive half. False on a doubt."""
    frames, members, tight = space.frames, space.members, space.tight
    layer, first, top = frames[frame, LAYER], frames[frame, FIRST], frames[frame, TOP]
    base, last = net.starts[layer] >> 6, (net.starts[layer + 1] + 63) >> 6
    neuron = _nth_neuron(space.undecided, frame, base, undecided // 2)
    highs, lows = space.lists[2], space.lists[3]
    above = below = used = 0
    new = top
    for vertex in members[first : frames[frame, END]]:
        up = _has(space.positive, vertex, neuron - 64 * base)
        down = _has(space.negative, vertex, neuron - 64 * base)
        highs[above] = lows[below] = vertex
        above, below, used = above + up, below + down, used | tight[vertex]
        if up == down:  # It is on the cut, and gains a slot that waiting frames must not see.
            if new == len(tight):
                return False
            _copy_vertex(space, vertex, new)
            for word in range(last - base):
                space.positive[new, word] = space.positive[vertex, word]
                space.negative[new, word] = space.negative[vertex, word]
            new += 1
    if used == -1:
        return False
    slot = trailing_zeros(~used)
    space.slots[frame, slot] = neuron
    for vertex in range(top, new):
        tight[vertex] |= 1 << slot
    for word in range(len(space.active[frame])):
        space.active[frame + 1, word] = space.active[frame, word]
        space.undecided[frame + 1, word] = space.undecided[frame, word]
    twin = neuron
    while True:
        twin = net.twins[twin]
        space.undecided[frame, twin >> 6] &= ~(1 << (twin & 63))
        if twin == neuron:
            break
    shared = space.points.shape[1] - 2
    for low in lows[:below]:
        own = tight[low]
        independent = shared <= 2 or _bit_count(own) == shared + 1
        for high in highs[:above]:
            common = own & tight[high]
            if _bit_count(common) >= shared and (independent or _is_edge(space, frame, common)):
                if new == len(tight) or not _add_vertex(net, space, frame, slot, low, high, new):
                    return False
                new += 1
    if first + above + below + 2 * (new - top) > len(members):
        return False
    used |= 1 << slot
    while used:
        slot, used = trailing_zeros(used), used & (used - 1)
        space.slots[frame + 1, slot] = space.slots[frame, slot]
    depth = frames[frame, DEPTH] + 1
    for child, kept, count in ((frame, highs, above), (frame + 1, lows, below)):
        end = first + count + new - top
        for i in range(count):
            members[first + i] = kept[i]
        for i in range(new - top):
            members[first + count + i] = top + i
        frames[child, LAYER], frames[child, DEPTH], frames[child, TOP] = layer, depth, new
        frames[child, FIRST], frames[child, END], first = first, end, end
    for word in range(base, last):
        before, others = space.undecided[frame + 1, word], space.undecided[frame, word]
        for child in (frame, frame + 1):
            positive = negative = 0
            for vertex in members[frames[child, FIRST] : frames[child, END]]:
                positive |= space.positive[vertex, word - base]
                negative |= space.negative[vertex, word - base]
            space.undecided[child, word] = others & positive & negative
            space.active[child, word] |= before & positive & ~negative
    space.path[depth - 1] = 0
    return True


@compiled(_nrt=False, nogil=True, no_cfunc_wrapper=True, error_model="numpy")
def descend(net: FloatNetwork, space: Workspace, effort: int) -> tuple[int, int]:
    """Walk the subtree of frame 0, and return how many patterns were found and nodes were left.

    Whatever remains when the effort is spent or a buffer is full is left as well.
    """
    frames = space.frames
    frame = found = left = int64(0)  # A literal 0 would have every helper compiled twice.
    for layer in range(frames[0, LAYER] + 1):
        if _fill_layer(net, space, frame, layer) < 0:
            effort = 0
    while frame >= 0:
        undecided = _undecided_count(net, space, frame)
        layer, depth = frames[frame, LAYER], frames[frame, DEPTH]
        vertices = frames[frame, END] - frames[frame, FIRST]
        if (
            effort > 0
            and found < len(space.patterns)
            and left + len(frames) < len(space.left_paths)
        ):
            if undecided:
                effort -= vertices * (vertices + 256)
                if depth + 1 < len(frames) and _cut(net, space, frame, undecided):
                    frame += 1
                    continue
            elif layer + 2 < len(net.starts):
                effort -= net.offsets[layer + 2] - net.offsets[layer + 1]
                if _enter_layer(net, space, frame):
                    continue
            else:
                for word in range(space.patterns.shape[1]):
                    space.patterns[found, word] = space.active[frame, word]
                found += 1
                depth = -1
        if depth >= 0:
            for step in range(depth):
                space.left_paths[left, step] = space.path[step]
            space.left_places[left, 0], space.left_places[left, 1] = depth, found
            left += 1
        frame -= 1
        if frame >= 0:
            space.path[frames[frame, DEPTH] - 1] = 1
    return found, left
