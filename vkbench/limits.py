"""The sizes past which a request is refused, before anything is allocated."""

MAX_SAMPLES = 50_000_000
MAX_INPUTS = 100
MAX_OUTPUTS = 20
MAX_BASIS_SIZE = 500
MAX_STATES = 100
MAX_DELAY = 10_000
MAX_STEPS = 1_000_000
MAX_DEGREE = 30
MAX_SPLINE = 500
MAX_TERMS = 6_000
MAX_GRID_POINTS = 1_000_000
MAX_FILE_BYTES = 2_000_000_000

# For the processes that vkbench starts
HELPERS_VARIABLE = "VKBENCH_HELPERS"  # in the environment, the most helper processes that `identify` may use
OBJECTS_A_COLLECTION = (
    200_000  # at Python's usual 700, looking for garbage takes a quarter of the imports' time
)
