# Two overlapping normals with unknown weights: a hard case for telling components apart.
claims:
  file: ../data/two_normals.csv     # written by data/make_mixtures.py
  amount: value
  signed: true

models:
  two_normals:
    components: [{family: normal}, {family: normal}]

study:
  sizes: [300, 3_000, 30_000]
  truth:
    - {family: normal, weight: 1, parameters: {mean: 0, sd: 1}}
    - {family: normal, weight: 2, parameters: {mean: 1, sd: 0.5}}
