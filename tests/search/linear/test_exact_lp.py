import random
from operator import mul

import pytest
from gmpy2 import mpz

from exact_relu.search.linear.exact_lp import Basis, maximize


@pytest.mark.parametrize("seed", range(150))
def test_the_answer_carries_its_own_proof(seed):
    generator = random.Random(seed)
    size, count = generator.randint(1, 5), generator.randint(1, 7)
    rows = [[mpz(generator.randint(-2, 2)) for _ in range(size + 1)] for _ in range(count)]
    tight = generator.sample(range(count), generator.randint(0, min(size, count)))
    start = Basis(tight, generator.sample(range(size), len(tight)), [-1] * size)
    duals, point = maximize(rows, start if seed % 2 else None)
    assert all(dual >= 0 for dual in duals.values())
    total = [sum(dual * rows[i][column] for i, dual in duals.items()) for column in range(size + 1)]
    if point is None:
        assert total[0] + sum(map(abs, total[1:])) < 0
    else:
        assert all(abs(value) <= 1 for value in point)
        assert all(sum(map(mul, row, [1, *point])) >= 0 for row in rows)
        total[-1] += 1
        assert total[0] + sum(map(abs, total[1:])) == point[-1]
