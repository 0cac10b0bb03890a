"""Well-formed inputs from which the fuzzer starts. Between them they use each format's features."""

FORMULAS = [
    "sin(pi*x)*exp(-y^2) + 0.25",
    "max(x, y, 1/3) - min(abs(x0), relu(x2 - 1e-3)); (x + y)**3/7",
    "sqrt(1 + tanh(z)^2)/(2 - cos(x)), ln(3 + atan(y))^-1.5",
    "-2^-3^2*erf(e*x) + tan(.5)*((x - 2)^4 + (3/4)^2)",
]

NNETS = [
    """// Two layers, with units.
2,2,1,3,
2,3,1,
0,
-1.0,-inf,
1.5,2e1,
0.5,0,7.25,
2,4,0.125,
1,-1,
0.5,2.5e-1,
-3,0,
0,
1,
-0.5,
1,2,-1,
0.75,
""",
    "1 1 2 2\n1 2\n0\n0\n0\n0\n0\n3\n-1\n0.5\n2\n",
]

VNNLIBS = [
    """; Two boxes.
(set-logic QF_LRA)
(declare-const X_0 Real)
(declare-const X_1 Real)
(declare-const Y_0 Real)
(declare-const Y_1 Real)
(assert (<= -1 X_0 0.5))
(assert (or (and (>= X_1 0) (<= X_1 1e-1)) (and (>= X_1 (/ 1 2)) (< X_1 2))))
(assert (=> (> Y_0 (* 2 (- X_0 1))) (not (= (+ Y_0 Y_1) (- 3)))))
(check-sat)
""",
    """(vnnlib-version <2.0>)
(declare-network net (declare-input X Real [1, 2]) (declare-output Y Real [2]))
(assert (and (>= X[0,0] 0) (<= X[0,0] 1) (== X[0,1] 0.25)))
(assert (or false (!= Y[0] Y[1]) (>= Y[1] 3)))
""",
]

SYSTEMS = [
    """title = "A heater"
[input]
u = { range = "0:10", rest = "0" }
[state]
h = { next = "0.9*h + 0.4*u", initial = 0 }
[output]
y = "20 + h"
[memory]
weights = "0.95^t"
gain = 8.5
""",
    """[input]
u = [-1, 1]
v = "0:2"
[filter]
f = { response = [0.5, "1/4", 1], input = "u" }
g = { response = "exp(-t)", input = "v" }
[state]
a = "tanh(a/2 + u[t-2]) + a[t-3]/8"
[output]
y = { value = "f*u[t-1] + y[t-1]/4", initial = 1 }
z = "g + max(a, v)"
""",
    """[input]
u = "0:1"
[memory]
weights = [1, "1/2", "(1 + t)^-2"]
[traces]
files = ["run.csv"]
output = "y"
tolerance = 0.01
rest = 0
""",
]

TABLES = [
    "x,y\n0,1/3\n0.5,2^-4\n-1e-3,7\n",
    '\ufeffA title\r\n\r\n"u";"y"\r\n0,5;1,25\r\n2;-3,5\r\n;\r\n',
    "# A comment\n1\t2\t3\n4\t5.5\t6\n",
    "sep=;\nn; value\n1; 10\n2; 20\n",
    "  1  2\n  3  4.5\n",
    "5\n-3\n0\n",
]
