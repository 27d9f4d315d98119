import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from scipy import optimize

from jaxbandits.solvers import linprog, smooth_linprog


def problems(kind, count, rows=6, columns=7):
    rng = np.random.default_rng(0)
    shapes = [(columns,), (rows, columns), (rows,), (3, columns), (3,)]
    if kind == "degenerate":
        c, A, b, E, _ = (rng.integers(-2, 3, (count, *shape)).astype(float) for shape in shapes)
        point = rng.integers(0, 2, (count, columns, 1))
        E[:, 2] = E[:, 0] - 2 * E[:, 1]
        return c, A, (A @ point)[..., 0] + (b > 0) - (b < -1) * (b[:, :1] < 0), E, (E @ point)[..., 0]
    c, A, b, E, e = (rng.normal(size=(count, *shape)).astype("f").astype(float) for shape in shapes)
    return c + 0.5, A, b + 1, E, e


def rescaled(problem):
    """The same programmes in units that differ by up to 2^30."""
    c, A, b, E, e = problem
    rng = np.random.default_rng(1)
    column, row, equality = (2.0 ** rng.integers(-15, 16, x.shape) for x in (c, b, e))
    return (
        c * column,
        A * row[..., None] * column[:, None],
        b * row,
        E * equality[..., None] * column[:, None],
        e * equality,
    )


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize(
    ("kind", "rows", "columns"), [("random", 6, 7), ("degenerate", 6, 7), ("degenerate", 20, 25)]
)
def test_agrees_with_scipy_in_any_units(kind, rows, columns, x64):
    problem = problems(kind, 600, rows, columns)
    references = [optimize.linprog(*one, options={"presolve": False}) for one in zip(*problem, strict=True)]
    status = np.array([reference.status for reference in references])
    assert {0, 3} <= set(status)
    values, solved = [reference.fun for reference in references if reference.success], status == 0
    tolerance = 1e-9 if x64 else 5e-4
    for c, A, b, E, e in (problem, rescaled(problem)):
        with jax.enable_x64(x64):
            ours = jax.tree.map(np.asarray, jax.vmap(linprog)(c, A, b, E, e))
        np.testing.assert_array_equal(ours.status, status)
        dual_value = (ours.ineq_duals * b).sum(1) + (ours.eq_duals * e).sum(1)
        for value in (ours.fun, dual_value):
            np.testing.assert_allclose(value[solved], values, rtol=tolerance, atol=tolerance)
        assert (ours.x[solved] >= 0).all()


def test_derivatives_of_both_modes_and_second_order(float64):
    problem = problems("random", 20)
    solvable = np.flatnonzero(jax.vmap(linprog)(*problem).success)[0]
    arguments = tuple(jnp.asarray(x[solvable]) for x in problem)

    def outputs(*arguments):
        solution = linprog(*arguments)
        return solution.x, solution.fun, solution.ineq_duals, solution.eq_duals

    check_grads(outputs, arguments, order=2, eps=1e-6, rtol=1e-4, atol=1e-4)


def test_beales_example_does_not_cycle():
    rows = [[0.25, -8, -1, 9], [0.5, -12, -0.5, 3], [0, 0, 1, 0]]
    assert linprog([-0.75, 20, -0.5, 6], rows, [0, 0, 1]).fun == pytest.approx(-1.25)


def test_a_failed_programme_does_not_spoil_its_neighbours():
    c = jnp.array([[-1.0, 1], [1, 1], [-1, -1], [jnp.nan, 1]])
    A, b = jnp.array([[2.0, 0]]), jnp.array([[3.0], [-1], [3], [3]])
    solve = jax.vmap(linprog, (0, None, 0))
    assert solve(c, A, b).status.tolist() == [0, 2, 3, 4]
    together = jax.value_and_grad(lambda A: solve(c, A, b).fun[0])(A)
    alone = jax.value_and_grad(lambda A: linprog(c[0], A, b[0]).fun)(A)
    np.testing.assert_array_equal(together[1], alone[1])
    assert together[0] == alone[0] == -1.5


def test_empty_and_infinite_rows():
    assert linprog([1.0], A_eq=[[0.0]], b_eq=[3.0]).status == 2
    assert linprog([-1.0], [[1.0], [1.0]], [np.inf, 2.0]).fun == -2
    assert linprog([1.0], [[1.0]], [-np.inf]).status == 2
    assert linprog([1, 0]).fun == 0
    assert linprog([1, -1]).status == 3
    np.testing.assert_allclose(linprog([1, 1], -np.eye(2), [-1e-9, -1e9]).x, [1e-9, 1e9], rtol=1e-6)
    with pytest.raises(ValueError, match="A_ub must have a row"):
        linprog([1.0], [[1.0, 2.0]], [1.0])


def test_on_the_simplex_only_the_smoothed_solution_moves_with_the_costs():
    c, simplex = jnp.array([0.1, 0.2, -0.1]), {"A_eq": np.ones((1, 3)), "b_eq": [1.0]}
    np.testing.assert_array_equal(jax.grad(lambda c: linprog(c, **simplex).fun)(c), [0, 0, 1])
    np.testing.assert_array_equal(jax.jacrev(lambda c: linprog(c, **simplex).x)(c), 0)
    shift = optimize.brentq(lambda s: np.sum(0.05 / (np.asarray(c, float) + s)) - 1, 0.1001, 9)
    np.testing.assert_allclose(smooth_linprog(c, **simplex, smoothing=0.05).x, 0.05 / (c + shift), rtol=1e-4)
    assert (np.diag(jax.jacrev(lambda c: smooth_linprog(c, **simplex, smoothing=0.05).x)(c)) < -0.1).all()


def test_smoothed_values_approach_the_exact_ones():
    problem = problems("random", 200)
    exact, smooth = (
        jax.vmap(linprog)(*problem),
        jax.vmap(lambda *p: smooth_linprog(*p, smoothing=1e-2))(*problem),
    )
    np.testing.assert_array_equal(smooth.status == 0, exact.success)
    excess = (smooth.fun - exact.fun)[exact.success]
    assert 0 < excess.min() < excess.max() < 13e-2


def test_smoothed_derivatives(float64):
    arguments = (
        jnp.array([1.0, -1]),
        jnp.array([[1.0, 2]]),
        jnp.array([3.0]),
        jnp.array([[1.0, -1]]),
        jnp.array([0.5]),
    )
    check_grads(lambda *p: smooth_linprog(*p, smoothing=0.1).x, arguments, order=1)
