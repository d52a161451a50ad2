"""The endings of the files that can be read, by their kind."""

TEXT = (".csv", ".tsv", ".txt", ".dat", ".lvm")
SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ARRAYS = (".mat", ".npy", ".npz", ".h5", ".hdf5", ".tdms", ".wav")
PACKED = (".gz", ".zip")
BINARY = (*SHEETS, *ARRAYS, ".parquet")
SUFFIXES = (*TEXT, *BINARY, *PACKED)
