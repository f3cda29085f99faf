name: book
currency: EUR
seed: 1
claims:
  file:
  - claims.csv
  amount:
  - amount
  date: year
  segment:
  - line
  signed: false
  keep: {}
  drop: {}
  exclude: []
  total_rows: true
  match_case: false
experience:
  from: 2021
  to: 2025
reported: {}
credibility: true
models:
  pareto:
    components:
    - family: pareto
      priors: {}
baselines:
  exponential:
    priors: {}
    precision: 0.05
opinions:
- between:
  - 8000.0
  - 40000.0
  probability: 0.9
  who: Underwriting
  weight: 1.0
  quantity: var
  at: 0.9
measures:
  levels:
  - 0.99
  limits: []
  layers:
  - limit: 20000.0
    attachment: 10000.0
    aggregate_deductible: 0.0
  losses: {}
segments: {}
