# The flows for a work pool named dccc. See docs/deployments.md.
#
# Workers need dccc installed, and DCCC_STORE in their environment. The store is not a
# parameter here, because Prefect would save a URL's password in plain text.
name: dccc

build: []
push: []
pull: []

definitions:
  common: &common
    work_pool:
      name: dccc
    concurrency_limit: 1

deployments:
  - name: update
    <<: *common
    description: Reads new documents and updates the topics incrementally.
    entrypoint: flows.pipeline.cluster_documents
    parameters:
      corpus: default
      settle_seconds: 5
    schedules:
      - interval: 900
        timezone: UTC
    triggers:
      - type: event
        expect: [dccc.documents.arrived]
        match:
          prefect.resource.id: dccc.corpus.default
        # The trigger drops later events of its window, so schedule_after is the debounce window
        # plus settle_seconds.
        within: 3
        schedule_after: 8

  - name: refit
    <<: *common
    description: Refits the topics.
    entrypoint: flows.pipeline.cluster_documents
    parameters:
      corpus: default
      settle_seconds: 5
      refit: true
    schedules:
      - cron: "0 3 * * 0"
        timezone: UTC
        active: false

  - name: experiment
    <<: *common
    description: Computes the paper's tables and figure.
    entrypoint: flows.experiment.flow.run_experiment
    parameters:
      corpus: default

  - name: gc
    <<: *common
    description: Frees the space that old runs use.
    entrypoint: flows.upkeep.flow.collect_garbage
    parameters:
      corpus: default
    schedules:
      - cron: "0 4 * * 0"
        timezone: UTC
        active: false
