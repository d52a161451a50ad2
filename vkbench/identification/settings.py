"""The settings of `identify`, each with its reason. docs/mathematics.md has the criterion's formula.

Work is in seconds of a typical core, estimated from a problem's size and never read from the clock, so that the
search takes the same path on every machine. Gaps between candidates are differences of the criterion, a logarithm.
"""

import math

# The data
FEWEST_SAMPLES = 30  # below this, four held-out blocks say nothing
SHORTEST_RECORD = 15  # a shorter one is all initial state
SCREENING_SAMPLES = 5000  # enough to rank structures
SAMPLES_A_SWING = 60  # unless the output is oversampled: then this many of its correlation times,
MOST_SCREENING_SAMPLES = 12_000  # up to this
CONFIRMING_SAMPLES = 24_000  # enough to show a weak term that screening missed
WORTH_CONFIRMING = 1.5  # times the screened samples; less would change nothing
VALIDATION_SAMPLES = 12_000  # enough to tell finalists apart
SCREENING_RECORDS, LAST_FIT_RECORDS = 12, 200  # each record adds an initial state to fit
MOST_SHARED_VALUES = 200_000  # of data that is copied to helper processes; longer data runs on threads

# The criterion
EXACT = 1e-11  # of the output's variance: errors below this are rounding, and all count as equal
STRETCH, MOST_STRETCHES = 30, 16  # the typical error is the geometric mean over such stretches
IDLE_FLOOR = 0.05  # of the median stretch's error, so that an idle stretch does not decide
PARAMETER_PRICE = 0.45  # of BIC's: held-out error has paid for the rest
LONGEST_MEMORY = 12.0  # samples of slow residuals that count as one
FULL_PRICE_PARAMETERS = 8  # beyond these, the gain by chance grows only as the root of their number
STRUCTURE_PRICE = 0.015  # for each unit of a family's cost: of two equals, the simpler wins
CHOICE_PARAMETERS = 3  # what an input or a slow pole counts as, since each was picked from many
SLOW_POLE = 4  # times the drift rate
UNSETTLED_PRICE = 0.4  # for a mode that outlasts the record: held-out blocks cannot show where it goes
LEAST_GAIN = 0.004  # for which a change that adds parameters is kept

# The loop
START_WORK, IMPROVING_WORK = 1.0, 1.0  # for each line of search, so that no family starves the others
CONFIRMING_WORK = 9.0  # on long data, for each of the few leaders
ASSESSING_WORK = 1.0  # for one fit, however large the model
LAST_FIT_WORK = 0.4  # for one iteration of all the members; it bounds their samples
FINISHING_WORK, LAST_FIT_TOTAL = 0.2, 1.5  # for the last fit of each finalist, and of each member
EFFORT_APART = 0.5  # of the usual work, for one output's own search beside a search for all
HIGHEST_ORDER_APART = 12  # many modes are the whole plant's, and that search finds them
SELECTING_SECONDS = 10.0  # input selection cannot be cut short, so a smaller budget does without it
REACH = math.log(2.5)  # a starting point that is further behind the leader gets no more work,
UNMADE_GAIN = 0.8  # unless it is within this share of the leader's gain over the linear model
LINEAR_REACH = 0.1  # the same for another linear model, behind the best
NONLINEAR_GAIN = 0.995  # a starting point must cut the linear model's error at least to this
MOST_IMPROVED = 7  # starting points in one stage
MOST_CONFIRMED, CONFIRMING_REACH = 3, math.log(2.0)  # more data seldom closes a wider gap
FINALISTS, FINALIST_REACH = (
    11,
    8.0,
)  # one of a kind; times the least RMSE, since the search's errors flatter some

# The committee
MOST_MEMBERS = 9  # each costs a simulation
MEMBER_REACH = 3.0  # times the least held-out RMSE; a worse model only dilutes the others
WEIGHT_POWER = 1.4  # of the inverse squared error; the bench is flat from 1 to 1.5
POLYNOMIAL_RISK = 1.6  # on the squared error
RUNAWAY_RISK = 4.0  # on the squared error, for running away on a new input and for imitating an integrator
RUNAWAY_SHARE = 0.01  # of that input, spent at a guard
UNSETTLED_POLE = 1.2  # times the drift rate, at which fits hold poles back
LINEARISATIONS = 12  # along the record, to find a loop's typical poles
AS_GOOD = 1.15  # times the committee's squared error
ALIKE = 0.003  # of the answer to a new input, a difference that is no matter: an integrator carries the least one far
WHITE = 0.3  # the correlation between neighbouring residuals that are only noise
SIMPLE_TEST_REACH = 2.0  # times the committee's RMSE, for a linear model of a few steps or one hit
NEARLY_EXACT = 1e-8  # of the output's variance: such a model needs no committee

# Fitting a candidate: iterations in each round, with the prior tuned between rounds
ROUNDS, START_ROUNDS, LAST_ROUNDS = (5, 12), (8, 10), (8, 12)
TOLERANCE, LAST_TOLERANCE = 5e-4, 1e-4  # an iteration that gains less than this share ends its round
STATE_ROUNDS = (3,)  # for initial states on new records, which enter almost linearly
SCREENING_PRICE = 1.5  # times a parameter's price, when one Gauss-Newton step ranks the neighbours

# The scan for poles and delays
LONGEST_DELAY = 150  # of those that are always scanned
LONGEST_DELAY_SHARE = 0.7  # of a record; a longer delay leaves too little of it
BEYOND_CHANCE = 7.0  # times the median correlation, for a peak to suggest a longer delay,
LATE_GAIN = 0.8  # which must then cut the error to this
DELAY_ROOM = 6  # samples by which a delay may still grow after the scan
SCAN_SAMPLES = 4000  # rows of its regressions
SCAN_FREQUENCIES, FASTEST_FREQUENCY = 14, 2.6  # rad/sample, just below Nyquist
SCAN_DAMPINGS = (0.08, 0.3, 0.7, 1.5)  # from a sharp resonance to two real poles
LATE_PRICE = 0.02  # a periodic input fits as well a period later, so the shorter delay is preferred
RESCANS = 2  # of each of several inputs, on what the others leave
FEW_INPUTS = 8  # up to this many, some starts offer them all

# Neighbours
LARGEST_BASIS, HIGHEST_DEGREE = 24, 9  # higher orders are the state-space family's, and degrees a spline's
FEWEST_TERMS, MOST_TERMS = 20, 350  # and never more than one for every two samples
KNOTS, SAMPLES_A_KNOT = (6, 9, 14, 22, 34, 52), 12  # each spline is half as fine again
DELAY_STEPS, LAG_EXCHANGES = (1, 2, 4, 8), (2, 5, 12, 25)  # samples
COLOURED_BELOW = 0.9  # the innovations' share of the residuals, for a noise model to be worth trying
SATURATED_SAMPLES, SATURATED_SHARE = 8, 0.005  # of the outputs that sit exactly on an extreme

# Series
START_POLES = 6  # taken from the subspace fit
START_DEGREE, CURVE_DEGREE = 3, 4  # of a first polynomial; and where the filters are good already
MOST_START_TERMS = 130  # a start is one of many, so it must be cheap
HIGHEST_RANK = 4  # beyond it a full Volterra series is as cheap
MOST_DIVISIONS, DIVISIONS_KEPT = 30, 3  # ways to deal the poles around a curve,
DIVISION_SAMPLES = 2500  # which are ranked on an excerpt
# Degrees under a learned prior, each with a bound on the rank and on the noise's colour. A plant that calls for the
# highest leaves residuals that are misfit more than noise; whitening those in full would excuse slow errors.
LEARNED_DEGREES = ((5, 4, 0.995), (7, 3, 0.3), (10, 3, 0.3))
LEARNED_FUNCTIONS, LEARNED_TERMS = 12, 500  # the most that it can afford,
LEARNED_ITERATIONS, LEARNED_WORK = (25, 80), 2.0  # with the fewest and the most iterations
LEARNED_REACH = 6.0  # times the leader's error, past which higher degrees are not tried
LEARNED_HARM, PARING_HARM = 1.3, 1.08  # factors on the error that end raising the degree and paring

# Loops
NARX_LAGS = ((3, 2), (6, 5), (11, 10))  # of each input and of the output, among which terms are picked
NARX_TERM_COUNTS = (3, 5, 7, 10, 14, 20, 28, 40)  # the one-step fits that are tried in free run
NARX_TRIES, NARX_ROWS = 5, 3000  # how many of those are refined; the rows that pick their terms
LOOP_LAGS = ((2, 1), (2, 2), (3, 2))  # of a small loop that has every product
LOOP_DEGREES = (2, 3, 4, 5)
SAFE_LOOP_DEGREE, LOOP_DEGREE_COST = 3, 2.0  # a higher power in a loop must earn its risk
MOST_LAGS, MOST_OFFERED_TERMS, HIGHEST_TERM_DEGREE = 12, 500, 7
TERM_ENTERS, TERM_LEAVES = 8.0, 7.0  # noise levels by which a term must lower the squared error

# State-space models
ORDERS = (1, 2, 3, 4, 6, 8, 12, 16, 22, 30, 40, 50, 60)  # each about a third more
ORDER_PATIENCE = 3  # orders in a row that gain nothing
ORDER_PRICE = 0.5  # of a parameter's price: the models are not yet refined
LINEAR_ORDERS = 3  # the best that get a full fit
WIRING_ORDERS = (2, 4)  # these propose delays and inputs
INTEGRATING_ORDERS = (0, 1, 2, 4)  # beside the integrator,
INTEGRATING_CORRELATION = 0.95  # which is tried only for an output this smooth
UNIT_ORDERS = (1, 2, 3, 4, 6)  # a hidden state may not show in the linear error
UNITS, MOST_UNITS = 6, 16  # at the start, and in the end
MORE_UNITS, UNIT_DRAWS = 2, 4  # added at a time, as the best of some random draws
UNIT_ROUNDS = (8, 12, 15)  # random units converge slowly,
FEWEST_UNIT_ITERATIONS = 10  # so a model too large for this many gets none
UNIT_PENALTY = 10.0  # noise levels, on a unit that would set a state's rate of change alone
INPUT_REACH = 0.5  # how far a new unit looks along an input, beside a state
SHARP_QUANTILES = (0.5, 0.97)  # where a new sharp unit bends

# Disturbances
MOST_SEARCHES = (
    4  # as measured, without spikes, without the level that those hid, and without a better guess at it
)
MATERIAL = 2.5  # the factor by which a disturbance must cut the squared error to be taken off
MOST_JUMPS = 8  # more are a model's own misfit
DRIFT_KNOTS = 17  # a level that moves faster than these can follow is noise
SLOW_MODE_EARNS = 0.03  # in the deviance of each sample, against a model with a trend in its place
EXPLAINING_REACH = 2.0  # the same, by which such a model may start behind
EXPLAINING_WORK = 0.02  # for one iteration; it bounds the samples

# Under feedback
FIRST_POLES, HIGHEST_POLYNOMIAL = (1, 2, 3), 6  # a loop's band seldom shows more
SHORT_LAGS = (1, 2, 3)
ORDER_LINES = 3  # of those first models, the best are improved
LOOP_WORK, LOOP_OVERHEAD = (
    300_000,
    2000,
)  # samples × inputs × models; a fit costs at least as for so many samples
LOOP_ITERATIONS = 12  # enough to rank a model; one that leads gets more
LOOP_SAMPLES, LOOP_LAST_SAMPLES = 6000, 100_000  # to choose the orders, and for the last fit
LAG_SHARE, SHORTEST_LOOP_LAG, LONGEST_LOOP_LAG = 20, 8, 100  # the lags looked at: a twentieth of a record
NOISE_ALONE = (1, 2, 4)  # the orders of a noise model that could explain the output without the inputs
RIVAL_REACH = 6.0  # of the criterion, which is a χ²: odds of 20 to 1
SAME_POLE = 4.0  # χ² at two standard errors, within which the slowest pole is an integrator
CURVE_EVIDENCE = 25.0  # χ² on four terms, which chance exceeds once in 20,000 times
EVIDENCE_A_PARAMETER, LEAST_EVIDENCE = 3.0, 20.0  # χ² that a finalist needs against the linear model
