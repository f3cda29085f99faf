# A synthetic motor book: three lines over ten years. Two have inflation, and one of those also grows.
# `lossmodel check` shows how the claims are read, and `lossmodel run` fits them.
name: motor
currency: EUR

claims:
  file: ../data/motor.csv   # relative to this file
  amount: incurred
  id: claim_id              # a repeated id stops the run
  date: loss_date
  segment: [line]           # one fit for each line
  deductible: deductible    # losses below it were never reported
  basis: ground_up          # incurred is the whole loss, not the payment
  limit: policy_limit       # a claim that reaches it is censored; an empty cell is no limit

experience: {from: 2017, to: 2026}

# Without `models`, the default candidates are fitted and averaged. To choose your own:
# models:
#   body_and_tail:
#     components:
#       - family: gamma
#       - family: student_t
#         priors:
#           df: {between: [2, 8], probability: 90%}

segments:
  bodily_injury:
    opinions:                 # an expert's view: one injury claim in a hundred costs more than this
      - {quantity: var, at: 99%, between: [150_000, 300_000], who: Head of claims}
      - {quantity: var, at: 99%, between: [70_000, 110_000], who: Broker}   # the claims will judge

measures:
  levels: [50%, 99%, 99.5%]                          # VaR and TVaR, per claim
  limits: [25_000, 250_000]                          # limited means
  layers: [{limit: 400_000, attachment: 100_000}]    # 400,000 in excess of 100,000

study: {sizes: [200, 2000, 20_000], repeats: 1}      # run time and precision by number of claims
