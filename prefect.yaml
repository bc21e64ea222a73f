# For `prefect deploy --all`, on a process work pool named gumleaf whose workers have gumleaf installed.
# `gumleaf deploy` does the same without this file. `make prefect.yaml` writes it from the operations.
name: gumleaf
pull: []
definitions:
  common: &common
    tags: [gumleaf]
    work_pool:
      name: gumleaf
deployments:
  - <<: *common
    name: set-audience
    entrypoint: gumleaf.flows.curation.set_audience
  - <<: *common
    name: load-sip
    entrypoint: gumleaf.flows.loader.load_sip
  - <<: *common
    name: batch
    entrypoint: gumleaf.flows.batch.batch
  - <<: *common
    name: edit
    entrypoint: gumleaf.flows.edit.edit
  - <<: *common
    name: edit-sheet
    entrypoint: gumleaf.flows.sheets.edit_sheet
  - <<: *common
    name: export-sheet
    entrypoint: gumleaf.flows.sheets.export_sheet
  - <<: *common
    name: convert
    entrypoint: gumleaf.flows.convert.convert
  - <<: *common
    name: retrieve
    entrypoint: gumleaf.flows.retriever.retrieve
  - <<: *common
    name: review
    entrypoint: gumleaf.flows.review.review
  - <<: *common
    name: request-deletion
    entrypoint: gumleaf.flows.deletion.request_deletion
  - <<: *common
    name: approve-deletion
    entrypoint: gumleaf.flows.deletion.approve_deletion
  - <<: *common
    name: cancel-deletion
    entrypoint: gumleaf.flows.deletion.cancel_deletion
  - <<: *common
    name: set-role
    entrypoint: gumleaf.flows.users.set_role
  - <<: *common
    name: remove-user
    entrypoint: gumleaf.flows.users.remove_user
  - <<: *common
    name: add-collection
    entrypoint: gumleaf.flows.curation.add_collection
  - <<: *common
    name: move
    entrypoint: gumleaf.flows.curation.move
  - <<: *common
    name: restrict
    entrypoint: gumleaf.flows.curation.restrict
  - <<: *common
    name: sweep-inbox
    entrypoint: gumleaf.flows.scheduled.sweep_inbox
    schedules: [{ cron: "* * * * *" }]
  - <<: *common
    name: purge
    entrypoint: gumleaf.flows.scheduled.purge
    schedules: [{ cron: "20 */6 * * *" }]
  - <<: *common
    name: audit
    entrypoint: gumleaf.flows.audit.audit
    schedules: [{ cron: "0 2 * * *" }]
  - <<: *common
    name: examine
    entrypoint: gumleaf.flows.examine.examine
    schedules: [{ cron: "0 4 * * *" }]
  - <<: *common
    name: report
    entrypoint: gumleaf.flows.scheduled.report
    schedules: [{ cron: "0 6 * * 1" }]
  - <<: *common
    name: rebuild
    entrypoint: gumleaf.flows.audit.rebuild
