"""Everything that kernels read and write. Comments give each array's axes, without the lanes.

Candidates sit in slots, group by group. Lanes hold slots and groups as reals, and NOBODY for none.
"""

from underlearn.market.kernel.simd.memory import (
    Floats1,
    Floats2,
    Floats3,
    Ints1,
    Lanes1,
    Lanes2,
    Lanes3,
    Singles1,
    Singles2,
    Singles3,
    Struct,
    Words1,
    Words2,
)

NOBODY = -1.0

# Cells of `Pool.facts`.
FORCED, NOISE, POSITIVE_SLOT = range(FACTS := 3)
# Cells of `Policy.hire`. SCORE is the hire's q̂ + s, and UNAIDED is the firm's choice before a mandate.
SLOT, SCORE, BEST_PREDICTED, LOWEST_BONUS, UNAIDED, PAID, EXPECTED, SKILL = range(HIRE_CELLS := 8)
# Cells of `Belief.lesson`. The features follow. SIGN is 1 to learn and −1 to forget.
GROUP, OUTCOME, SIGN, SURPRISE_VARIANCE, PUBLISHED = range(LESSON_HEAD := 5)
# Cells of `Memory.notes`. They start as a lesson does.
FORESEEN, DOUBT, WAS_INITIAL = range(OUTCOME + 1, NOTE_CELLS := 5)
# Cells of `Shortlist.terms`: what is asked of a ranking, and what it answers.
WANTED, FLOOR, BAR, TAKEN = range(TERMS := 4)
# Rows of `Pool.counts`.
APPLICANTS, POSITIVES, ORACLE_HIRES, INITIAL_HIRES = range(POOL_COUNTS := 4)


class Pool(Struct):
    """This round's candidates, which every mechanism meets."""

    seed: int
    rounds: int
    group_count: int
    feature_count: int
    noise_sd: float
    unequal_noise: bool
    noise_ratio: Floats1  # group: its noise sd over the market's
    taste: Floats1  # group
    finalists: int  # 0 in a one-stage market
    in_cohorts: bool  # whether a round may have any number of hires
    openings: int  # the most hires in a round
    usual_openings: float  # the same, but no more than the candidates that are expected
    cutoff: float  # or −∞
    break_even: float  # the cutoff, or 0
    count_initial: bool
    interviewed: bool  # whether `interview` can be other than 0
    given: bool  # whether a table gives `skill` and `position`
    varying: bool  # whether lanes differ in which slots are filled
    binary: bool  # whether outcomes are 0 or 1
    real: bool  # whether each candidate has a real outcome, which `expected` then holds
    holdout: bool  # whether some rows of the table only teach, and the others only count
    held_out: Ints1  # whether the candidates are now of those that only count
    correlated: bool  # whether any root has entries off its diagonal
    mean: Floats2  # group, feature
    present_mean: Lanes2  # the same in this round, where groups respond to how they are treated
    root: Floats3  # group, feature, feature: the lower triangular root of the covariance
    share: Floats1  # group: its expected share of the candidates
    first: Ints1  # group, and one more: where its slots start
    reals: Floats1  # 0.0, 1.0, 2.0, …: a load spreads one over the lanes faster than a conversion does
    stop: Ints1  # group: where its filled slots end
    initial: Ints1  # whether this round's hire is an initial one
    run: Words1  # each lane's run number
    truth: Lanes2  # group, feature: θ
    arrived: Lanes1  # group
    features: Lanes2  # slot, feature: x
    expected: Lanes1  # slot: q, or −∞ if the slot is empty
    interview: Lanes1  # slot: η
    skill: Lanes1  # slot: y
    position: Lanes1  # slot: the place in the round's listing
    probed: Ints1  # whether a probe wants all that can be seen
    from_table: bool  # whether steps read features from `rows`, and not from `features`
    rows: Floats1  # end to end: each row's features, padded to a multiple of four
    row_starts: Words1  # slot, and a spare: where its row starts
    facts: Lanes1
    counts: Lanes2  # kind, group
    queue_up: int  # kernel, which settles a tie between the two slots in `tied`
    tied: Lanes1
    # Working space, which choosers use in turn.
    waiting: Lanes1  # slot, and a spare: scores of those without a seat yet
    rough: Singles1  # the same scores without gaps, and a spare
    tiebreaks: Lanes1  # slot


class DrawnSource(Struct):
    """Candidates drawn at random, with Gaussian features or as rows of a table."""

    pool: Pool
    interview_sd: Floats1  # group
    initial_signal: bool
    initial_hires: int
    initial_by_group: bool
    initial_ends: Ints1  # group: the last round of its initial hires
    initial_order: Lanes1  # slot: the run's permutation
    truth_count: int
    truths: Floats2  # draw, group × feature
    least_word: Ints1  # slot: the least draw of its group's Poisson arrivals that fills it
    places: int  # with multinomial arrivals, the candidates in a round; else 0
    row_width: int
    has_worth: bool
    worth: Floats1  # row: its real outcome, or x·θ
    strides: Floats2  # choice, group: numbers that share no factor with its count of rows
    stride_count: int
    shuffle: Lanes2  # group: the run's stride and shift
    first_row: Ints1  # group, and one more
    batch_rounds: int  # a power of two
    stream_count: int
    normal_count: int
    # Normals: the noise, interviews by slot, features by slot. Then success, arrivals by group, rows by slot,
    # and groups by place.
    streams: Ints1
    # With random arrivals, most slots stay empty for a whole batch, and their streams are not drawn.
    stream_slots: Ints1  # stream: its slot; the first if it is always needed, and the spare if never
    may_fill: Ints1  # slot, and a spare
    needed: Ints1  # streams, in order
    words: Words2  # round within the batch, stream
    normals: Singles2  # the same memory
    halfway: Singles2  # stream within a stretch: two numbers on the way from words to normals


class GivenSource(Struct):
    """Candidates from a table, sorted by round and then by group."""

    pool: Pool
    first_row: Ints1  # round, and one more
    forced_row: Ints1  # round: the initial hire, or −1
    group: Ints1  # row
    position: Ints1  # row
    features: Floats2  # row, feature
    skill: Floats1  # row
    interview: Floats1  # row


class World(Struct):
    """How the groups change from round to round: on a given date, or as they gain and lose hope."""

    pool: Pool
    change_round: Ints1  # group, or 0
    changed: Floats2  # group, feature: θ from that round on
    normal: Lanes2  # group, feature: θ at full hope
    responds: bool
    rate: Floats1  # group
    low_mean: Floats2  # group, feature
    has_low: Ints1  # group: whether its θ responds
    low: Floats2  # group, feature: θ with no hope
    hope: Lanes1  # group
    hires: Lanes1  # group: the tally of the one mechanism that these groups meet
    hires_seen: Lanes1  # group: the same a round earlier


class Belief(Struct):
    """What firms make of the record: θ_g = estimate_g + own_g·e_g + shared_g·e.

    The errors e_g and e are independent, with the variances below in units of the noise variance. Separate
    learners have only the own part, a group-blind one only the shared part, and a pooled one both.
    """

    group_count: int
    feature_count: int
    alike: bool  # whether the first group's own part serves all groups
    noise_sd: float  # 1 for log-odds
    log_prior_volume: float  # the sum of the logs of a group's variances before any hire
    cell_count: int
    cells: Lanes1  # the next seven arrays, end to end
    estimate: Lanes2  # group, feature
    own: Lanes2  # group, entry: a unit triangular factor, packed by columns
    own_variance: Lanes2  # group, error
    shared: Lanes3  # group, error, feature
    shared_variance: Lanes1  # error
    log_det: Lanes1  # group, for a rule that reads it
    unit_width: Lanes1  # group: with one feature, the width at x = 1
    summarises: bool  # whether learning brings these two up to date. If not, scoring does
    start: Floats1  # the cells before round 1
    lesson: Lanes1
    hired_features: Lanes1  # the end of the lesson
    gain: Lanes2  # group, feature: working space
    pair: Lanes2  # the same for two lessons: the features of each, and the gain of each


class Record(Struct):
    """The hires that a belief has yet to learn from, or will come to forget."""

    belief: Belief
    update: int  # kernel
    update_pairs: int  # kernel, or 0 where lessons are learned singly
    delay: int
    window: int  # 0 if nothing is forgotten
    length: int
    logistic: bool
    in_cohorts: bool  # if not, the round's one lesson comes in `Belief.lesson`
    lesson_counts: Ints1  # round modulo length: the most hires in any lane
    lessons: Lanes3  # round modulo length, hire, cell
    firms: int
    firm_cells: Lanes2  # firm, cell: its belief when its last round ended
    last_public: Ints1  # the latest round with an outcome that all firms see


class Memory(Struct):
    """A rule's own numbers, and the hires whose outcomes it has yet to hear of."""

    pool: Pool
    start: Floats2  # group, number
    numbers: Lanes2  # group, number
    parameters: Floats2  # group, parameter
    noise_sd: float  # 1 for log-odds
    delay: int
    length: int
    note_counts: Ints1  # round modulo length
    notes: Lanes3  # round modulo length, hire, cell
    fault: Ints1  # as in `Policy`


class Debrief(Struct):
    """What stands between a hire's skill and the lesson that firms draw from it."""

    pool: Pool
    record: Record
    memory: Struct  # a `Memory`, if the rule has one
    slots: Lanes1  # hire
    rating_bias: Floats1  # group
    subtracts_interview: bool
    sharing: float


class Shortlist(Struct):
    """One chooser's working space for two stages and for cohorts: a mechanism's or an oracle's."""

    pool: Pool
    predicted: Lanes1  # slot
    bonus: Lanes1  # slot
    reserved: Ints1  # group: whether it has a seat
    start: int
    until: int  # the first and last rounds with reserved seats
    seats: Lanes1  # one per group, then the open ones: who took it
    choice: Lanes1  # SLOT and SCORE. A cohort's SCORE is the round's output
    has_bonus: bool
    rank: int  # kernel. It and the rest are for cohorts
    ranked_groups: Ints1  # the first, and one past the last
    manner: Ints1
    terms: Lanes1
    finalist: Lanes1  # slot: 0 or 1
    chosen: Lanes1  # slot: 0 or 1
    listed: Lanes1  # hire or finalist, and a spare: the slots of the chosen


class Tally(Struct):
    """One mechanism's measures so far. Each of `measures.MEASURES` is a part of `columns`, under its name."""

    column_count: int
    columns: Lanes1
    fewest_oracle_hires: int
    true_positives: Lanes1  # group
    regret: Lanes1
    constrained_regret: Lanes1
    index_subsidy: Lanes1
    cost_saving_subsidy: Lanes1
    demographic_disparity: Lanes1
    equalized_odds_disparity: Lanes1
    output: Lanes1
    hires: Lanes1  # group, as are the rest
    oracle_hires: Lanes1
    never_hired: Lanes1
    under_hired: Lanes1
    dropped: Lanes1
    last_hire: Lanes1
    later_hires: Lanes1
    later_outcomes: Lanes1


class Recording(Struct):
    """One mechanism's results, which all workers fill together."""

    finals: Lanes2  # column, block
    curve_sums: Floats3  # stripe, checkpoint, column
    left_out: Floats3  # the same axes: the count of runs in which the measure is undefined
    banded_count: int
    banded: Ints1  # the columns whose spread over runs is wanted
    curve_samples: Singles3  # kept block, checkpoint, banded column
    kept_beliefs: Lanes3  # kept block, group, feature


class Policy(Struct):
    """One mechanism at work."""

    pool: Pool
    belief: Belief
    shortlist: Shortlist
    benchmark: Shortlist  # the oracle that obeys the Rooney Rule
    record: Record
    recording: Recording
    score: int  # kernel
    score_freely: int  # kernel: laissez-faire
    learn: int  # kernel, which takes the record
    enforce: int  # kernel, or 0 unless the rule is a mandate
    waves: int  # kernel, or 0 unless a cohort's bonuses are worked out afresh as seats fill
    debrief: int  # kernel, or 0 if a lesson is just the hire's features and skill
    debriefing: Struct
    remember: int  # kernel, or 0 unless the rule has a memory
    memory: Struct
    remembered: Lanes2  # group, number
    pays: bool  # whether there is a rule
    start: int
    until: int
    budget: float  # or ∞
    bill: Lanes1  # the total in the tally that the budget limits
    keeps_scores: bool  # whether `bonus` is needed after scoring
    parameters: Floats2  # group, parameter
    predicted: Lanes1  # slot
    bonus: Lanes1  # slot
    scratch: Lanes2  # working space of three rows of features, each with three spare cells
    foreseen: Lanes1  # slot: x·θ̂, if the rule sees the round
    ranks: Lanes2  # if the rule reads them: each slot's rank, the predictions in order, and whose they are
    hire: Lanes1
    skill: Lanes1  # slot, and a spare: the outcomes of a cohort, if it is probed
    seated: Lanes1  # slot. It and the next two are for waves
    offered: Lanes1  # slot
    saved_belief: Lanes1  # cell
    tally: Tally
    fault: Ints1  # the first round in which the rule gave no finite number, and the run


class Probe(Struct):
    """Cells to copy out after every round, for one run."""

    by_candidate: bool  # a row of the log per filled slot, not per round
    width: int
    cells: Lanes1  # one row, or one per slot, end to end
    log: Floats2
    filled: Ints1  # rows so far


class Schedule(Struct):
    """The work that all threads share. Blocks of runs are dealt out in stripes of neighbours."""

    first_run: int  # of block 0
    stop_run: int
    kept_blocks: int
    stripe_count: int
    first_block: Ints1  # stripe, and one more
    last_round: int
    checkpoints: Ints1  # rounds, ending with the last
    lane_numbers: Words1
    next_stripe: Ints1
    rounds_done: Ints1
    halt: Ints1


class Worker(Struct):
    """One thread's working space."""

    pool: Pool
    schedule: Schedule
    source: int  # kernel
    source_state: Struct
    evolve: int  # kernel, or 0 if the groups never change
    world: Struct
    choose: int  # kernel, which takes a shortlist: for two stages or for cohorts
    positives: Shortlist  # for cohorts: the choice by q + η from everyone
    oracle_count: int
    oracles: list[Shortlist]  # the unconstrained one first
    policy_count: int
    policies: list[Policy]
    probe_count: int
    probes: list[Probe]
    probed_lane: int
