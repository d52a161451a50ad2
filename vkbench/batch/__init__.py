"""Many reports from one job file, with a page and a table that compare them."""

from .comparison import tables_of
from .job import INDEX, SUMMARY, Job, Run, read_job
from .ledger import Outcome
from .running import run_job

__all__ = ["INDEX", "SUMMARY", "Job", "Outcome", "Run", "read_job", "run_job", "tables_of"]
