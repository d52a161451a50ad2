# In a clone: conda env create -f environment.yml && conda activate vkbench && vkbench lab
name: vkbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget>=0.9
  - beautifulsoup4>=4.12
  - control>=0.10.2
  - h5py>=3.13
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jinja2>=3.1
  - joblib>=1.4
  - jupyterlab>=4.2
  - latex2mathml>=3.77
  - nbconvert-core>=7.16.5
  - numba>=0.61.2
  - numpy>=2.2.2
  - pandas>=2.2.2
  - papermill>=2.6
  - platformdirs>=4
  - plotly>=6.3
  - psutil>=6
  - pyarrow>=16
  - pytest>=8
  - pyyaml>=6.0
  - requests>=2.32.2
  - scikit-optimize>=0.10.2
  - scipy>=1.15
  - threadpoolctl>=3.7
  - tqdm>=4.66
  - typer>=0.16
  - pip
  - pip:
      - --editable .[test]  # with mat-io, nptdms and python-calamine, which conda-forge lacks or has too old
