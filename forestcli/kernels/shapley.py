"""Path-dependent SHAP values, by quadrature along each path.

Let p be the share of a leaf's cover that survives one feature's splits, and o be 1 if the row does.
A leaf of value v gives feature i the integral over t in (0, 1) of v * h_i * (product of all g),
where g = p (1 - t) + o t and h = (o - p) / g. Products go down the tree, their sums come back up,
and each edge credits the change in its feature's h. For d features, d / 2 Gauss points are exact.
"""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import (
    doubles,
    f64,
    i32,
    i64,
    new_doubles,
    new_ints,
    scratch,
    u8,
)
from cython.cimports.forestcli.kernels.checks import claim, require, require_index, shaped, writable
from cython.cimports.forestcli.kernels.route import (
    STAY,
    Tree,
    feature_of,
    is_split,
    n_outputs,
    route,
    rows_for,
    tree_of,
    weight_of,
)
from cython.cimports.forestcli.kernels.shares import Shares, are_sparse, share_of, shares_of
from cython.cimports.forestcli.kernels.values import edge_above, fill_parents, fill_values

POINTS_PER_PASS = 8  # the fixed loop lengths below let the compiler vectorise
Points = cython.struct(at=f64[8])
ROWS = cython.declare(i32, 32)
# One edge of the current path. A row's state counts whether it followed this feature's splits
# before the edge and after it: 2 both, 1 before only, 0 neither.
Edge = cython.struct(
    node=i32, next_side=i32, feature=i32, cover=f64, g=Points, h=Points,
    factor=Points[3], credit=Points[3],
    states=u8[32], sides=u8[32], products=Points[32], sums=Points[32],
)  # fmt: skip


@cython.final
@cython.cclass
class TreeExplainer:
    owner: list
    is_idle: cython.bint
    tree: Tree
    values: cython.pointer[f64]  # NULL if shares holds them
    shares: Shares
    expected: cython.pointer[f64]
    depths: cython.pointer[i32]
    # Per split, the depth of the last edge above it on the same feature, or 0.
    earlier: cython.pointer[i32]
    path: cython.pointer[Edge]
    most_features = cython.declare(i32, visibility="readonly")  # on any one path
    t: Points
    weights: Points
    table: cython.pointer[f64]
    width: i64
    n_rows: i32
    output: i32
    out: cython.pointer[f64]
    out_stride: i64

    def __init__(self, trees: object, index: i32) -> None:
        require(self.owner is None, "to be set up only once")
        self.owner = [trees]
        self.tree = tree_of(trees, index)
        size: i64 = self.tree.size
        if are_sparse(cython.address(self.tree)):
            self.shares = shares_of(cython.address(self.tree), self.owner)
        else:
            self.values = new_doubles(self.owner, size * n_outputs(cython.address(self.tree)))
        self.expected = new_doubles(self.owner, size)
        self.depths = new_ints(self.owner, 4 * size)
        self.earlier = self.depths + size
        with cython.nogil:
            if self.values != cython.NULL:
                fill_values(cython.address(self.tree), self.values)
            deepest: i32 = self.trace_paths(self.depths + 2 * size, self.depths + 3 * size)
        self.path = cython.cast(
            cython.pointer[Edge], scratch(self.owner, deepest + 2, cython.sizeof(Edge))
        )
        self.is_idle = True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def trace_paths(self, parents: cython.pointer[i32], distinct: cython.pointer[i32]) -> i32:
        fill_parents(cython.address(self.tree), parents)
        deepest: i32 = 0
        for index in range(self.tree.size):
            node = self.tree.nodes + index
            if is_split(node):
                self.earlier[index] = self.depths[
                    edge_above(cython.address(self.tree), parents, index, feature_of(node), -1)
                ]
                self.depths[node.child] = self.depths[node.child + 1] = self.depths[index] + 1
                distinct[node.child] = distinct[node.child + 1] = distinct[index] + (
                    self.earlier[index] == 0
                )
                self.most_features = max(self.most_features, distinct[node.child])
                deepest = max(deepest, self.depths[node.child])
        return deepest

    def add(
        self,
        table: np.ndarray,
        output: i32,
        slot: i64,
        points: np.ndarray,
        weights: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        """Add one output's baseline and values to totals[:, slot]. points come in whole passes."""
        x = rows_for(cython.address(self.tree), table)
        n: i64 = len(table)
        n_passes: i32 = len(points) // 8
        require_index(output, n_outputs(cython.address(self.tree)), "output")
        require_index(slot, totals.shape[1], "slot")
        sums = doubles(writable(totals, (n, totals.shape[1], table.shape[1] + 1)))
        t, w = doubles(shaped(points, (8 * n_passes,))), doubles(shaped(weights, points.shape))
        claim(cython.address(self.is_idle))
        self.width, self.output = table.shape[1], output
        self.out_stride = totals.shape[1] * totals.shape[2]
        sums += slot * (self.width + 1)
        with cython.nogil:
            baseline: f64 = self.expected_value()
            for row in range(n):
                sums[row * self.out_stride] += baseline
            for number in range(n_passes):
                self.t = cython.cast(cython.pointer[Points], t)[number]
                self.weights = cython.cast(cython.pointer[Points], w)[number]
                start: i64 = 0
                while start < n:
                    self.table = x + start * self.width
                    self.out = sums + start * self.out_stride + 1
                    self.n_rows = min(ROWS, n - start)
                    self.walk()
                    start += ROWS
        self.is_idle = True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def value(self, node: i64) -> f64:
        if self.values == cython.NULL:
            return share_of(cython.address(self.shares), node, self.output)
        return self.values[node * n_outputs(cython.address(self.tree)) + self.output]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def share(self, child: i32, side: i32) -> f64:
        """Rows that stay at a CART node count as a third child that covers nothing."""
        if side == STAY:
            return 0
        return weight_of(cython.address(self.tree), child + side) / (
            weight_of(cython.address(self.tree), child)
            + weight_of(cython.address(self.tree), child + 1)
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def expected_value(self) -> f64:
        if self.tree.n_classes and self.tree.values == cython.NULL:
            return self.value(0)  # which was derived from the leaves in the same way
        for index in range(self.tree.size - 1, -1, -1):
            child = self.tree.nodes[index].child
            self.expected[index] = self.value(index)
            if is_split(self.tree.nodes + index):
                self.expected[index] = self.expected[child] + self.share(child, 1) * (
                    self.expected[child + 1] - self.expected[child]
                )
        return self.expected[0]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def walk(self) -> cython.void:
        root = self.path
        root.cover = 1
        for q in range(8):
            root.g.at[q], root.h.at[q] = 1, 0
            for row in range(self.n_rows):
                root.states[row], root.products[row].at[q] = 2, self.weights.at[q]
        if not is_split(self.tree.nodes):
            return
        self.enter(root, 0)
        n_sides: i32 = 3 if self.tree.fallback != cython.NULL else 2
        edge = root
        while edge > root or edge.next_side < n_sides:
            if edge.next_side == n_sides:
                self.pass_up(edge, edge.sums, 1)
                edge -= 1
            else:
                edge.next_side += 1
                edge += self.step_down(edge, edge.next_side - 1)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def enter(self, edge: cython.pointer[Edge], node: i32) -> cython.void:
        edge.node, edge.next_side = node, 0
        for row in range(self.n_rows):
            edge.sides[row] = route(cython.address(self.tree), node, self.table + row * self.width)
            for q in range(8):
                edge.sums[row].at[q] = 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def step_down(self, above: cython.pointer[Edge], side: i32) -> i32:
        """Returns 1 if the child has splits that are still to be walked."""
        node = self.tree.nodes + above.node
        child: i32 = above.node if side == STAY else node.child + side
        if self.tree.n_classes and self.value(child) == 0:
            return 0  # the class is absent from the whole branch
        edge, earlier = above + 1, self.path + self.earlier[above.node]
        edge.feature = feature_of(node)
        self.tabulate(edge, earlier, self.share(node.child, side))
        for row in range(self.n_rows):
            state: i32 = (earlier.states[row] >> 1) * (1 + (above.sides[row] == side))
            edge.states[row] = state
            product, factor = above.products[row], edge.factor[state]
            for q in range(8):
                edge.products[row].at[q] = product.at[q] * factor.at[q]
        if side != STAY and is_split(self.tree.nodes + child):
            self.enter(edge, child)
            return 1
        # Measuring a mean from the baseline keeps sums small, and changes no SHAP value.
        offset: f64 = 0 if self.tree.n_classes else self.expected[0]
        self.pass_up(edge, edge.products, self.value(child) - offset)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def tabulate(
        self, edge: cython.pointer[Edge], earlier: cython.pointer[Edge], share: f64
    ) -> cython.void:
        """What the edge does to a row in each state."""
        cover: f64 = earlier.cover * share
        edge.cover = cover
        for q in range(8):
            rest: f64 = 1 - self.t.at[q]
            edge.g.at[q] = cover * rest + self.t.at[q]
            edge.h.at[q] = (1 - cover) / edge.g.at[q]
            edge.factor[0].at[q] = share
            edge.factor[1].at[q] = cover * rest / earlier.g.at[q]
            edge.factor[2].at[q] = edge.g.at[q] / earlier.g.at[q]
            edge.credit[1].at[q] = -1 / rest - earlier.h.at[q]
            edge.credit[2].at[q] = edge.h.at[q] - earlier.h.at[q]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def pass_up(
        self, edge: cython.pointer[Edge], sums: cython.pointer[Points], scale: f64
    ) -> cython.void:
        above = edge - 1
        out: cython.pointer[f64] = self.out + edge.feature
        terms = cython.declare(Points)
        for row in range(self.n_rows):
            below, credit, total = sums[row], edge.credit[edge.states[row]], above.sums[row]
            for q in range(8):
                total.at[q] += scale * below.at[q]
                terms.at[q] = below.at[q] * credit.at[q]
            above.sums[row] = total
            even: f64 = (terms.at[0] + terms.at[2]) + (terms.at[4] + terms.at[6])
            odd: f64 = (terms.at[1] + terms.at[3]) + (terms.at[5] + terms.at[7])
            out[row * self.out_stride] += scale * (even + odd)
