"""The cases of the accuracy bench, by name: `tanks`, `tanks/less`, `tanks/first`, `trial/7`, `silverbox`."""

from plant_table import PLANTS, stored
from trials import Trial, trial

import vkbench as vk

SHORT = 4000  # training samples, up to which a plant also runs on other splits
QUICK = 1050  # the same, up to which it is in the quick subset
PUBLISHED = ("ced", "silverbox", "wiener-hammerstein", "cascaded-tanks")
_SHORT_PLANTS = [name for name, plant in PLANTS.items() if plant.samples <= SHORT]
GROUPS = {
    "plants": list(PLANTS),
    "splits": [f"{name}/{split}" for name in _SHORT_PLANTS for split in ("less", "first")],
    "trials": [f"trial/{seed}" for seed in range(240)],
    "fresh": [f"trial/{seed}" for seed in range(1000, 1200)],  # to report on, never to choose by
    "published": list(PUBLISHED),
    "quick": [
        *(
            name + split
            for name in PLANTS
            if PLANTS[name].samples <= QUICK
            for split in ("", "/less", "/first")
        ),
        *(f"trial/{seed}" for seed in range(14)),
    ],
}


def group_of(name):
    if name.startswith("trial/"):
        return "trials"
    return "splits" if "/" in name else "published" if name in PUBLISHED else "plants"


def case(name):
    """Only the first output of a plant counts. A measured case has no known floor."""
    name, _, split = name.partition("/")
    if name == "trial":
        return trial(int(split))
    if name in PUBLISHED:
        return Trial("", *vk.datasets.load(name), vk.datasets.describe(name).window, None)
    arrays = stored(name)
    train, test = (
        vk.Data(arrays[u], arrays[y].reshape(len(arrays[y]), -1)[:, 0])
        for u, y in (("u", "y"), ("u_test", "y_test"))
    )
    window = int(arrays["window"])
    if split == "less":
        train = train[: int(0.6 * len(train))]
    elif split == "first":  # the start of the training record is the test
        cut = max(int(0.3 * len(train)), 2 * window)
        train, test = train[cut:], train[:cut]
    return Trial("", train, test, window, None)
