# Two Student-t components with known weights, and degrees of freedom believed to lie between 3 and 8.
# `lossmodel run` fits the 2,000 points in the file; `lossmodel study` times 200 to 1,000,000 fresh ones.
claims:
  file: ../data/two_student_t.csv   # written by data/make_mixtures.py
  amount: value
  signed: true                      # the components are not cut off at zero

models:
  two_student_t:
    components:
      - family: student_t
        priors: {df: {between: [3, 8], probability: 0.9}}
      - family: student_t
        priors: {df: {between: [3, 8], probability: 0.9}}
    weights: [0.5, 0.5]

study:
  sizes: [200, 2_000, 20_000, 200_000, 1_000_000]
  truth:
    - {family: student_t, weight: 0.5, parameters: {location: 160, scale: 2, df: 5}}
    - {family: student_t, weight: 0.5, parameters: {location: 170, scale: 3, df: 6}}
