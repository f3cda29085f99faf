# The synthetic motor book, net of a reinsurance programme.
# `lossmodel run configs/tower.yaml` prices each treaty, gives the book's 1-in-200 year gross and net, and
# writes the simulated years to year_losses.parquet.
name: tower
currency: EUR

claims:
  file: ../data/motor.csv
  amount: incurred
  id: claim_id
  date: loss_date
  segment: [line]
  deductible: deductible
  basis: ground_up
  limit: policy_limit

experience: {from: 2017, to: 2026}

# The steps apply in this order, to what the policies pay. Each sees what the steps before it leave.
programme:
  - tower:                        # its layers all see the same claims
      - name: first
        attachment: 100_000
        limit: 150_000            # 150,000 in excess of 100,000
        aggregate_deductible: 150_000
        reinstatements: [0%, 100%, 100%]   # one free, two at the full premium, pro rata to amount
      - name: second
        attachment: 250_000
        limit: 750_000
        reinstatements: [100%]
        share: 80%                # the share placed
        premium: 150_000          # as quoted for that share. Without it, the pure premium
    per: claim                    # or event, with claims.event
    segments: [bodily_injury]     # without it, all
  - quota_share: {name: quota, share: 20%}
  - stop_loss: {name: stop, attachment: 4_500_000, limit: 1_500_000}

# Without this section, the segments' years are independent.
dependence:
  copula: t                       # or gaussian, or gumbel
  df: 4
  rank_correlation:               # or one number for all pairs
    bodily_injury: {property_damage: 0.4, own_damage: 0.2}
    property_damage: {own_damage: 0.3}

simulation:
  large_claims: false             # true also writes large_claims.parquet
