# From the project's folder, with PREFECT_API_URL set:
#   prefect work-pool create lossmodel --type process
#   prefect --no-prompt deploy --all --prefect-file flows/prefect.yaml
#   prefect worker start --pool lossmodel
# Runs start in the folder they were deployed from. For workers on other machines, add a `pull` step.
name: lossmodel

deployments:
  - name: monthly
    entrypoint: flows/batch.py:run_batch
    parameters: {folder: configs, out: reports}
    schedules:
      - {cron: "0 6 1 * *", timezone: UTC}
    concurrency_limit: 1 # a run takes every core
    work_pool: &pool
      name: lossmodel
      job_variables: {env: {DO_NOT_TRACK: "1"}} # turns Prefect's analytics off

  - name: on-demand
    entrypoint: flows/study.py:study_config
    parameters: {config: configs/motor.yaml, out: reports}
    work_pool: *pool
