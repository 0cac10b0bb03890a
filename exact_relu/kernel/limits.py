"""Every limit of the kernel. Past one, a job is refused or ends undecided, and says which.

A limit may be raised, but never lowered: stored certificates must go on being accepted.
scripts/write_limits.py makes the specification's table from the comments here.
"""

# Numbers and files
MAX_NUMBER_BITS = 2**24  # bits of a numerator or denominator
MAX_EXPANDED_BITS = 2**30  # bits that the powers of one file add to its text

# Networks
MAX_WIDTH = 10**7  # values in a layer
MAX_LAYER_BITS = 2**31  # bits in the exact values of one layer at one point
MAX_GRAPH_VALUES = 10**8  # numbers that all the nodes of a graph read and give
MAX_WEIGHTS = 5 * 10**7  # weights in a tensor, or made by flattening
MAX_CLASSES = 2**16  # entries in a row of a softmax or an argmax
MAX_LABEL = 2**24  # magnitude of a label
MAX_BLOCK_NESTING = 100  # nesting of blocks
MAX_DEPTH_BITS = 8192  # bits of the number of layers
MAX_LAYERS = 5 * 10**6  # layers that are flattened or evaluated one by one

# Polynomials
MAX_TERMS = 10**6  # terms or variables of a polynomial
MAX_DEGREE = 1000  # degree of a polynomial
MAX_TERM_NESTING = 60  # nesting of terms
MAX_LEAST = 10**4  # the least value of a parameter, and an exponent that counts as bounded

# Linear conditions
MAX_COORDINATES = 250_000  # numbers in the vertices of one polytope
MAX_CUT_BITS = 2**21  # bits of the numbers in a cut of a polytope
MAX_CELL_VALUES = 4 * 10**6  # numbers that a layer takes on one cell
MAX_OPEN_FACETS = 4 * 10**6  # facets of which only one cell has been seen
MAX_GRADIENT_TERMS = 10**7  # terms in a bound on gradients
MAX_KNOTS = 4 * 10**6  # knots in the functions of one layer
MAX_FOLDED_DEPTH = 10**5  # depth of a folded network
MAX_FOLDING_BITS = 2**30  # bits in the states of a folded network
MAX_HALVINGS = 4096  # halvings of a box
MAX_LOOKUP_BITS = 4096  # bits of a lookup's length

# Formulas
MAX_FORMULA_LENGTH = 100_000  # characters in a formula
MAX_FORMULA_NESTING = 100  # nesting of a formula
MAX_CONSTANT_BITS = 2**26  # bits in the numbers of a formula
MAX_EXPONENT = 10**6  # a whole exponent
MAX_FORMULA_DEGREE = 200  # degree up to which a formula is read as a polynomial
MAX_FORMULA_TERMS = 200_000  # terms up to which a formula is read as a polynomial
MAX_PRECISION = 2**14  # bits of working precision
MAX_TAYLOR_ORDER = 400  # order of a Taylor model
MAX_MAGNITUDE = 2**16  # binary exponent of an enclosure
MAX_INTERVAL_BITS = 2**20  # bits of an interval's end before it is rounded outward
MAX_TAYLOR_TERMS = 10**6  # terms of a Taylor model
MAX_BERNSTEIN_COEFFICIENTS = 20_000  # coefficients of a Bernstein form
MAX_CORNERS = 256  # corners of a box that are listed
MAX_BERNSTEIN_BITS = 2**30  # working bits of a Bernstein or Sturm bound

# Errors
MAX_NORM = 100  # the p of an L_p norm
MAX_MOMENTS = 200_000  # moments of one integral
MAX_QUADRATURE_ORDER = 64  # order of a quadrature
MAX_ZOOMS = 8  # times in a row that a quadrature closes in on a zero
MAX_VANISHING_ORDER = 6  # order to which a part of a singular formula is seen to vanish
MAX_SUM_BITS = 2**13  # bits of a sum of integrals before it is rounded outward
MAX_REST_CUTS = 128  # cuts in a row of the error on a folded piece
MAX_VERTEX_INPUTS = 8  # inputs of a bound by vertices

# Symbolic runs
MAX_RUNS = 10**6  # blocks in one symbolic run
MAX_COMPARATOR_INPUTS = 2**16  # inputs of a comparator network
MAX_VECTORS = 2**21  # vectors of zeros and ones on a group of wires
MAX_VECTOR_BITS = 3 * 10**8  # bits in all those vectors

# Constructions
MAX_LATTICE_NODES = 2 * 10**6  # nodes of a lattice
MAX_LATTICE_AXES = 1000  # axes of a lattice
MAX_TABLE_BITS = 2**30  # bits in the values on a lattice
MAX_SPIKE_INPUTS = 12  # inputs of a spike
MAX_LEVELS = 200  # levels of a multilevel function
MAX_MULTILEVEL_INPUTS = 100  # inputs of a multilevel function

# Systems
MAX_LAG = 10_000  # a lag, and the taps of a filter
MAX_SIGNALS = 64  # inputs, outputs, states or filters of a system
MAX_STEPS = 4096  # steps that make one contraction
MAX_POWER_BITS = 2**31  # bits in the powers of a linear part
MAX_SENSITIVITY_PIECES = 4096  # pieces on which slopes are bounded
MAX_BRANCHES = 5  # uses of min and max whose branches are told apart
MAX_SAMPLES = 20_000  # rows of a system's traces
MAX_LEAD = 100_000  # lags that are bounded one by one
MAX_HORIZON_BITS = 512  # bits of the number of lags that count

# Entropy
MAX_LOGS = 6  # iterated logarithms
MAX_TYPE = 64  # the type of a ratio
MAX_WORD_LENGTH = 10**5  # length of the words in a Hamming ball
MAX_SIZE_BITS = 4096  # bits of a size in a bound on depth
MAX_PRODUCT_BITS = 2**17  # bits of a product that is multiplied out
MAX_FACTOR_BITS = 16000  # bits of 1/eps for weights with no closed form
MAX_SINGLE_LAGS = 1024  # lags that enter a product one by one
MAX_STATED_HORIZON = 2**62  # a horizon that is stated exactly
MAX_EPS_BITS = 2**21  # bits of an eps that is multiplied out
MAX_BRACKETED_LOG = 10**4  # |ln eps| up to which eps is bracketed by rationals
MAX_POWER_LENGTH = 1000  # characters in an eps that is a power
