name: armaspec
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pip
  - pip:
      - .
