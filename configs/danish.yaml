# Danish fire losses of at least 1 million DKK, 1980 to 1990.
# Write the claims first: uv run python data/make_danish.py
name: danish
currency: million DKK

claims:
  file: ../data/danish.csv
  amount: loss
  threshold: 1              # smaller losses were not collected

measures:
  levels: [50%, 99%, 99.5%]                 # VaR and TVaR, per claim
  limits: [10, 100]                         # limited means
  layers: [{limit: 150, attachment: 50}]    # 150 in excess of 50
