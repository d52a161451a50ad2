"""Every tuned number of `identify`. docs/mathematics.md has the criterion's formula.

Work is in seconds of a typical core, estimated from a problem's size and never read from the clock, so that the
search takes the same path on every machine. Gaps between candidates are differences of the criterion, a logarithm.
"""

import math

# The data
FEWEST_SAMPLES = 30  # below this, four held-out blocks say nothing
SHORTEST_RECORD = 15
SCREENING_SAMPLES = 5000  # enough to rank structures
CONFIRMING_SAMPLES = 24_000  # enough to show a weak term that screening missed
CONFIRMING_RECORDS, LAST_FIT_RECORDS = 24, 200  # each record adds an initial state to fit
WORTH_CONFIRMING = 1.5  # times the screened samples; less would change nothing
SAMPLES_A_SWING = 60  # an oversampled output needs this many of its correlation times
ROUNDING = 2.0**-24  # of each signal's spread: then units and offsets leave the very same numbers

# The criterion
EXACT = 1e-11  # of the output's variance: errors below this are rounding, and all count as equal
STRETCH, MOST_STRETCHES = (
    30,
    16,
)  # the typical error is the geometric mean over stretches of at least this length
IDLE_FLOOR = (
    0.05  # of the median stretch's error, so that an idle stretch, which any model fits, does not decide
)
PARAMETER_PRICE = 0.45  # of BIC's: held-out error has paid for the rest
LONGEST_MEMORY = 12.0  # samples of slow residuals that count as one
FULL_PRICE_PARAMETERS = 8  # beyond these, the gain by chance grows only as the root of their number
STRUCTURE_PRICE = 0.015  # for each unit of a family's cost: of two equals, the simpler wins
CHOICE_PARAMETERS = 3  # what an input or a slow pole counts as, since each was picked from many
SLOW_POLE = 4  # times the drift rate
UNSETTLED_PRICE = 0.4  # for a mode that outlasts the record: held-out blocks cannot show where it goes
REFITTED_SHARE, REFITTED_SHARE_IF_SELECTED = (
    0.5,
    0.8,
)  # of a finalist's error; picking terms flatters the quick one
LEAST_GAIN = 0.004  # for which a change that adds parameters is kept

# The loop
START_WORK, IMPROVING_WORK, CONFIRMING_WORK = 1.0, 1.5, 9.0  # for each candidate
LINEAR_CONFIRMING_SHARE = 0.25  # of that work, when the linear model is only the baseline
LAST_FIT_WORK = 0.4  # of one iteration; it bounds the samples that the last fit takes
REACH = math.log(2.5)  # a starting point that is further behind the leader gets no more work,
UNMADE_GAIN = 0.8  # unless it is within this share of the leader's gain over the linear model
LINEAR_REACH = 0.1  # the same for another linear model, behind the best
NONLINEAR_GAIN = 0.995  # a starting point must cut the linear model's error at least to this
MOST_IMPROVED, MOST_CONFIRMED, MOST_FINALISTS = 6, 3, 4
FINALIST_REACH = 0.05  # behind the linear model

# Fitting a candidate: iterations in each round, with the prior tuned between rounds
ROUNDS, START_ROUNDS, LAST_ROUNDS = (5, 12), (8, 10), (8, 12)
TOLERANCE, LAST_TOLERANCE = 5e-4, 1e-4  # an iteration that gains less than this share ends its round
STATE_ROUNDS = (3,)  # for initial states on new records
REFIT_ITERATIONS = 8  # without a held-out block, from the fit to all
SCREENING_PRICE = 1.5  # times a parameter's price, when one Gauss-Newton step ranks the neighbours

# The scan for poles and delays
LONGEST_DELAY = 150
DELAY_ROOM = 6  # samples by which a delay may still grow after the scan
SCAN_SAMPLES, SCAN_FREQUENCIES, FASTEST_FREQUENCY = 4000, 14, 2.6  # rad/sample, just below Nyquist
SCAN_DAMPINGS = (0.08, 0.3, 0.7, 1.5)  # from a sharp resonance to two real poles
LATE_PRICE = (
    0.02  # a periodic input fits as well a period later, so the shorter delay gets the benefit of the doubt
)
RESCANNED_INPUTS = 8  # of those that input selection did not pick, the most promising are scanned again

# Neighbours
LARGEST_BASIS, HIGHEST_DEGREE = 24, 9
FEWEST_TERMS, MOST_TERMS = 20, 350  # and never more than one for every two samples
KNOTS, SAMPLES_A_KNOT = (6, 9, 14, 22, 34, 52), 12
DELAY_STEPS, LAG_EXCHANGES = (1, 2, 4, 8), (2, 5, 12, 25)  # samples
COLOURED_BELOW = (
    0.9  # the innovations' share of the residuals' variance, for a noise model to be worth trying
)
SATURATED_SAMPLES, SATURATED_SHARE = 8, 0.005  # of the outputs that sit exactly on an extreme

# The families
START_DEGREE, CURVE_DEGREE = 3, 4  # of a first polynomial; and where the filters are good already
MOST_START_TERMS = 130  # a start is one of many, so it must be cheap
HIGHEST_RANK = 4
MOST_DIVISIONS, DIVISION_SAMPLES, DIVISIONS_KEPT = 30, 2500, 3  # ways to deal the poles around a curve
# Degrees under a learned prior, each with a bound on the rank and on the noise's colour. A plant that calls for the
# highest leaves residuals that are misfit more than noise; whitening those in full would excuse slow errors.
LEARNED_DEGREES = ((5, 4, 0.995), (7, 3, 0.3), (10, 3, 0.3))
LEARNED_FUNCTIONS, LEARNED_TERMS, LEARNED_ITERATIONS, LEARNED_WORK = 12, 500, (25, 80), 4.5
LEARNED_REACH, LEARNED_HARM, PARING_HARM = 6.0, 1.3, 1.08  # factors on the error that end those trials
NARX_LAGS = ((3, 2), (6, 5), (11, 10))  # of each input and of the output, among which terms are picked
NARX_TERM_COUNTS, NARX_TRIES, NARX_ROWS = (3, 5, 7, 10, 14, 20, 28, 40), 5, 3000
LOOP_LAGS = ((2, 1), (2, 2), (3, 2))  # of a small loop that has every product
LOOP_DEGREES, SAFE_LOOP_DEGREE, LOOP_DEGREE_COST = (
    (2, 3, 4, 5),
    3,
    2.0,
)  # a high power in a loop must earn its risk
MOST_LAGS, MOST_OFFERED_TERMS, HIGHEST_TERM_DEGREE = 12, 500, 7
TERM_ENTERS, TERM_LEAVES = 8.0, 7.0  # noise levels by which it must lower the squared error
RESELECTING_ABOVE = (
    0.15  # the price of a finalist's parameters, above which its terms are picked again in each fold
)
