"""Grow a CART tree as rpart does, working out each node's complexity on the way back up."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import (
    Pool,
    copied,
    doubles,
    f64,
    i32,
    i64,
    new_doubles,
    new_ints,
    new_octets,
    octets,
    push,
    reserve,
    scratch,
    u8,
)
from cython.cimports.forestcli.kernels.cart_state import CANDIDATE_ITEMS, Candidate, Cart
from cython.cimports.forestcli.kernels.checks import (
    claim,
    long_indices,
    require,
    shaped,
    weights_of,
)
from cython.cimports.forestcli.kernels.primaries import add_primaries
from cython.cimports.forestcli.kernels.route import (
    LEFT,
    LEVEL_LIST,
    RIGHT,
    STAY,
    cart_side,
    feature_of,
)
from cython.cimports.forestcli.kernels.search import (
    Sample,
    columns_of,
    exceeds,
    open_search,
    relative_entropy,
)
from cython.cimports.forestcli.kernels.surrogates import add_surrogates
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memcpy, memset

# Mirrored by GROWN_NODE. credited_* are the risk and splits that count for a node's branch.
Grown = cython.struct(
    weight=f64, risk=f64, mean=f64, kappa=f64, ceiling=f64, credited_risk=f64, credited_splits=i32,
    parent=i32, child=i32, depth=i32, start=i32, n=i32, label=i32, is_split=i32,
    first_candidate=i32, n_primaries=i32, n_surrogates=i32, majority=i32,
)  # fmt: skip
_FLOATS = "weight risk mean kappa ceiling credited_risk"
_INTS = (
    "credited_splits parent child depth start n label is_split first_candidate n_primaries "
    "n_surrogates majority"
)
GROWN_NODE = np.dtype(
    [(name, "f8") for name in _FLOATS.split()] + [(name, "i4") for name in _INTS.split()]
)


@cython.final
@cython.cclass
class CartGrower:
    """Grows one tree. for_report asks for competitors and for surrogates that no row will need."""

    owner: list
    is_idle: cython.bint
    cart: Cart
    costs: cython.pointer[f64]
    cancelled: cython.pointer[u8]
    min_split: i32
    max_depth: i32
    use_surrogate: i32
    for_report: cython.bint
    alpha: f64
    rows: cython.pointer[i32]
    nodes: cython.pointer[Grown]
    n_nodes: i32
    most_nodes: i64
    class_weights: Pool  # by node; for rates, its events

    def __init__(
        self, problem: object, rows: np.ndarray, for_report: cython.bint, cancelled: np.ndarray
    ) -> None:
        table, settings = problem.table, problem.settings
        require(self.owner is None, "to be set up only once")
        owner = self.owner = [problem, cancelled]
        cart = cython.address(self.cart)
        cart.columns = columns_of(table)
        n: i64 = len(rows)
        n_rows, n_classes = cart.columns.n_rows, table.n_classes
        require(0 < n <= n_rows, "some of the table's rows")
        rows = rows.astype(np.int64, casting="safe")
        chosen = long_indices(rows, n, n_rows, "row")
        self.rows = new_ints(owner, n + 1)
        for i in range(n):
            self.rows[i] = chosen[i]
        self.cancelled = octets(shaped(cancelled, (1,)))
        if n_classes:
            self.costs = doubles(shaped(problem.costs, (n_classes, n_classes)))
            cart.altered_priors = weights_of(problem.altered_priors, n_classes, True)
        self.min_split, self.max_depth = settings.min_split, settings.max_depth
        self.use_surrogate, self.for_report = settings.use_surrogate, for_report
        cart.values = doubles(shaped(table.values, (n_rows, cart.columns.n_features)))
        cart.targets = doubles(table.targets)
        cart.has_gaps = octets(shaped(table.has_gaps, (cart.columns.n_features,)))
        cart.weights = weights_of(problem.weights, n_rows, True)
        if problem.exposures is not None:
            require(n_classes == 0, "rates or classes, not both")
            cart.exposures = weights_of(problem.exposures, n_rows, True)
            cart.prior_exposure = 1 / problem.overall_rate(rows)
        cart.max_compete = settings.max_compete if for_report else 0
        cart.max_surrogate, cart.surrogate_style = settings.max_surrogate, settings.surrogate_style
        cart.search.n_classes, cart.search.min_leaf = table.n_classes, settings.min_bucket
        cart.search.information = settings.criterion == "information"
        cart.search.like_rpart = True
        cart.search.exhaustive_levels = 20  # half a million subsets; rpart has no limit
        open_search(cython.address(cart.search), owner, n, table.n_levels.max())
        cart.sides = new_octets(owner, n)
        cart.samples = cython.cast(
            cython.pointer[Sample], scratch(owner, n + 1, cython.sizeof(Sample))
        )
        cart.subset = cython.cast(
            cython.pointer[Sample], scratch(owner, n + 1, cython.sizeof(Sample))
        )
        cart.keys = new_ints(owner, n)
        cart.feature_scores = new_doubles(owner, cart.columns.n_features)
        self.most_nodes = 2 * n // cart.search.min_leaf + 1
        self.nodes = cython.cast(
            cython.pointer[Grown], scratch(owner, self.most_nodes + 2, cython.sizeof(Grown))
        )
        self.add_node(-1, 0, n)
        self.is_idle = True

    def __dealloc__(self) -> None:
        free(self.cart.levels.items)
        free(self.cart.candidates.items)
        free(self.class_weights.items)

    def root_risk(self) -> float:
        require(self.n_nodes > 0, "to be set up first")
        return self.nodes[0].risk

    def grow(self, alpha: f64) -> tuple:
        """Nodes, class weights, candidates and level lists, with discarded branches."""
        claim(cython.address(self.is_idle))  # for good: it grows one tree
        self.alpha = alpha
        with cython.nogil:
            self.grow_all()
        if self.out_of_memory():
            raise MemoryError
        if self.cancelled[0]:
            raise InterruptedError
        require(self.n_nodes <= self.most_nodes, "values that agree with their ranks")
        return (
            copied(self.nodes, self.n_nodes, cython.sizeof(Grown), GROWN_NODE),
            copied(self.class_weights.items, self.class_weights.size, 8, np.float64).reshape(
                self.n_nodes, -1
            ),
            copied(self.cart.candidates.items, self.cart.candidates.size, 8, np.int64).reshape(
                -1, CANDIDATE_ITEMS
            ),
            copied(self.cart.levels.items, self.cart.levels.size, 8, np.float64),
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def out_of_memory(self) -> cython.bint:
        return (
            self.class_weights.exhausted
            or self.cart.levels.exhausted
            or self.cart.candidates.exhausted
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def grow_all(self) -> cython.void:
        self.nodes[0].ceiling = self.nodes[0].risk
        at: i32 = 0
        while at >= 0 and not self.cancelled[0] and not self.out_of_memory():
            if self.n_nodes <= self.most_nodes and self.try_split(at):
                at = self.nodes[at].child
            else:
                self.become_leaf(self.nodes + at, self.alpha)
                at = self.next_after(at)
        for index in range(1, self.n_nodes):
            node = self.nodes + index
            node.kappa = min(node.kappa, self.nodes[node.parent].kappa)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def next_after(self, done: i32) -> i32:
        """Settle the ancestors that are now complete. Returns the next node to grow, or -1."""
        while done:
            parent, left = self.nodes + self.nodes[done].parent, self.nodes + done
            if done == parent.child:
                gain: f64 = max(
                    (parent.risk - left.credited_risk) / (left.credited_splits + 1),
                    parent.risk - left.risk,
                )
                self.nodes[done + 1].ceiling = min(parent.ceiling, gain) - self.alpha
                return done + 1
            self.settle(parent)
            done = self.nodes[done].parent
        return -1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def become_leaf(self, node: cython.pointer[Grown], kappa: f64) -> cython.void:
        node.kappa, node.is_split = kappa, False
        node.credited_risk, node.credited_splits = node.risk, 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def settle(self, node: cython.pointer[Grown]) -> cython.void:
        """rpart's approximation to weakest-link pruning, which looks only one level down."""
        weaker, stronger = self.nodes[node.child + 1], self.nodes[node.child]
        if exceeds(weaker.kappa, stronger.kappa):
            weaker, stronger = stronger, weaker
        if exceeds(
            gain_per_split(node, cython.address(weaker), cython.address(stronger)), weaker.kappa
        ):
            weaker.credited_risk, weaker.credited_splits = weaker.risk, 0
            if exceeds(
                gain_per_split(node, cython.address(weaker), cython.address(stronger)),
                stronger.kappa,
            ):
                stronger.credited_risk, stronger.credited_splits = stronger.risk, 0
        node.kappa = gain_per_split(node, cython.address(weaker), cython.address(stronger))
        node.credited_risk = weaker.credited_risk + stronger.credited_risk
        node.credited_splits = weaker.credited_splits + stronger.credited_splits + 1
        if not exceeds(node.kappa, self.alpha):
            self.become_leaf(node, node.kappa)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def try_split(self, index: i32) -> cython.bint:
        node, cart = self.nodes + index, cython.address(self.cart)
        room: f64 = min(node.risk, node.ceiling)
        if node.n < self.min_split or node.depth >= self.max_depth or not exceeds(room, self.alpha):
            return False
        cart.rows, cart.n = self.rows + node.start, node.n
        node.first_candidate = cart.candidates.size // CANDIDATE_ITEMS
        is_relative: cython.bint = cart.search.n_classes == 0 and cart.exposures == cython.NULL
        node.n_primaries = add_primaries(cart, node.risk if is_relative else 1.0)
        if node.n_primaries == 0:
            return False
        self.apply_primary(node)
        if cart.max_surrogate and (self.for_report or self.may_not_tell(self.candidate(node, 0))):
            node.n_surrogates = add_surrogates(
                cart, feature_of(cython.address(self.candidate(node, 0).split))
            )
        if self.use_surrogate:
            self.route_the_rest(node)
        node.is_split, node.child = True, self.n_nodes
        self.add_children(index)
        self.nodes[node.child].ceiling = room - self.alpha
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def candidate(self, node: cython.pointer[Grown], number: i32) -> cython.pointer[Candidate]:
        return (
            cython.cast(cython.pointer[Candidate], self.cart.candidates.items)
            + node.first_candidate
            + number
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def may_not_tell(self, primary: cython.pointer[Candidate]) -> cython.bint:
        feature = feature_of(cython.address(primary.split))
        lacks_levels: cython.bint = (
            primary.split.payload.span.length < self.cart.columns.n_levels[feature]
        )
        return self.use_surrogate and (
            self.cart.has_gaps[feature] or (primary.split.code & LEVEL_LIST and lacks_levels)
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def value_for(self, candidate: cython.pointer[Candidate], row: i64) -> f64:
        return self.cart.values[
            row * self.cart.columns.n_features + feature_of(cython.address(candidate.split))
        ]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def apply_primary(self, node: cython.pointer[Grown]) -> cython.void:
        cart, primary = cython.address(self.cart), self.candidate(node, 0)
        cart.sent[LEFT] = cart.sent[RIGHT] = 0
        for i in range(cart.n):
            cart.sides[i] = cart_side(
                cython.address(primary.split),
                cart.levels.items,
                self.value_for(primary, cart.rows[i]),
            )
        for i in range(cart.n):
            if cart.sides[i] != STAY:
                cart.sent[cart.sides[i]] += cart.weights[cart.rows[i]]
        node.majority = STAY
        if cart.max_surrogate and exceeds(
            max(cart.sent[LEFT], cart.sent[RIGHT]), min(cart.sent[LEFT], cart.sent[RIGHT])
        ):
            node.majority = cart.sent[RIGHT] > cart.sent[LEFT]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def route_the_rest(self, node: cython.pointer[Grown]) -> cython.void:
        cart = cython.address(self.cart)
        for i in range(cart.n):
            if cart.sides[i] != STAY:
                continue
            value: f64 = self.value_for(self.candidate(node, 0), cart.rows[i])
            if value == value:  # a weightless row, whose level has no side, tries nothing else
                continue
            for number in range(node.n_primaries, node.n_primaries + node.n_surrogates):
                surrogate = self.candidate(node, number)
                cart.sides[i] = cart_side(
                    cython.address(surrogate.split),
                    cart.levels.items,
                    self.value_for(surrogate, cart.rows[i]),
                )
                if cart.sides[i] != STAY:
                    surrogate.split.child += 1
                    break
            if cart.sides[i] == STAY and self.use_surrogate == 2:
                cart.sides[i] = node.majority

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def add_children(self, index: i32) -> cython.void:
        """Put the left rows first, then the right ones. Those that stay drop out."""
        cart = cython.address(self.cart)
        n_left: i32 = 0
        n_right: i32 = 0
        for i in range(cart.n):
            cart.rows[n_left] = cart.keys[n_right] = cart.rows[i]
            n_left += cart.sides[i] == LEFT
            n_right += cart.sides[i] == RIGHT
        memcpy(cart.rows + n_left, cart.keys, n_right * cython.sizeof(i32))
        self.add_node(index, self.nodes[index].start, n_left)
        self.add_node(index, self.nodes[index].start + n_left, n_right)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def add_node(self, parent: i32, start: i32, n: i32) -> cython.void:
        node = self.nodes + self.n_nodes
        self.n_nodes += 1
        node.parent, node.start, node.n = parent, start, n
        node.depth = self.nodes[parent].depth + 1 if parent >= 0 else 0
        n_classes = self.cart.search.n_classes
        if self.cart.exposures != cython.NULL:
            events = describe_rates(cython.address(self.cart), self.rows + start, node)
            if reserve(cython.address(self.class_weights), 1):
                push(cython.address(self.class_weights), events)
        elif n_classes == 0:
            describe_targets(cython.address(self.cart), self.rows + start, node)
        elif reserve(cython.address(self.class_weights), n_classes):
            describe_classes(
                cython.address(self.cart),
                self.rows + start,
                node,
                self.class_weights.items + self.class_weights.size,
                self.costs,
            )
            self.class_weights.size += n_classes


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def gain_per_split(
    node: cython.pointer[Grown], first: cython.pointer[Grown], second: cython.pointer[Grown]
) -> f64:
    remaining: f64 = first.credited_risk + second.credited_risk
    if not exceeds(node.risk, remaining) and not exceeds(remaining, node.risk):
        return 0
    return (node.risk - remaining) / (first.credited_splits + second.credited_splits + 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def describe_targets(
    cart: cython.pointer[Cart], rows: cython.pointer[i32], node: cython.pointer[Grown]
) -> cython.void:
    origin: f64 = cart.targets[rows[0]]
    weight: f64 = 0.0
    total: f64 = 0.0
    risk: f64 = 0.0
    for i in range(node.n):
        weight += cart.weights[rows[i]]
        total += cart.weights[rows[i]] * (cart.targets[rows[i]] - origin)
    for i in range(node.n):
        deviation: f64 = cart.targets[rows[i]] - origin - total / weight
        risk += cart.weights[rows[i]] * deviation * deviation
    node.weight, node.mean, node.risk = weight, origin + total / weight, risk


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def describe_rates(
    cart: cython.pointer[Cart], rows: cython.pointer[i32], node: cython.pointer[Grown]
) -> f64:
    """Returns the node's events."""
    events: f64 = 0.0
    exposure: f64 = 0.0
    for i in range(node.n):
        exposed: f64 = cart.weights[rows[i]] * cart.exposures[rows[i]]
        node.weight += cart.weights[rows[i]]
        exposure += exposed
        events += exposed * cart.targets[rows[i]]
    node.mean = (events + 1) / (exposure + cart.prior_exposure)
    for i in range(node.n):
        rate: f64 = cart.targets[rows[i]]
        exposed = cart.weights[rows[i]] * cart.exposures[rows[i]]
        node.risk += 2 * exposed * (relative_entropy(rate, node.mean) - rate + node.mean)
    return events


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def describe_classes(
    cart: cython.pointer[Cart],
    rows: cython.pointer[i32],
    node: cython.pointer[Grown],
    totals: cython.pointer[f64],
    costs: cython.pointer[f64],
) -> cython.void:
    """costs[truth, guess] is the loss, scaled by the true class's prior over its share."""
    n_classes = cart.search.n_classes
    risks = cart.search.left
    memset(totals, 0, n_classes * cython.sizeof(f64))
    memset(risks, 0, n_classes * cython.sizeof(f64))
    for i in range(node.n):
        totals[cython.cast(i32, cart.targets[rows[i]])] += cart.weights[rows[i]]
    for truth in range(n_classes):
        node.weight += totals[truth]
        for guess in range(n_classes if totals[truth] else 0):
            risks[guess] += totals[truth] * costs[truth * n_classes + guess]
    for guess in range(n_classes):
        if exceeds(risks[node.label], risks[guess]):
            node.label = guess
    node.risk = risks[node.label]
