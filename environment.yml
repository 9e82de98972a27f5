name: vorq-lab
channels:
  - conda-forge
dependencies:
  - python=3.13
  - nodejs # Its npm fetches anvil.
  - anywidget
  - ipywidgets
  - jupyterlab
  - nbval
  - plotly
  - pytest
  - pip
  - pip:
      - -e .[rehearse,site]
