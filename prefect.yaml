# For `prefect deploy --all`, on a process work pool named gumleaf whose workers have gumleaf installed.
# `gumleaf deploy` does the same without this file. `make prefect.yaml` writes it from the operations.
name: gumleaf
pull: []
deployments:
  - name: set-audience
    entrypoint: gumleaf.flows.curation.set_audience
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: load-sip
    entrypoint: gumleaf.flows.loader.load_sip
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: batch
    entrypoint: gumleaf.flows.batch.batch
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: import-archivematica
    entrypoint: gumleaf.flows.importing.import_archivematica
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: edit
    entrypoint: gumleaf.flows.edit.edit
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: edit-sheet
    entrypoint: gumleaf.flows.sheets.edit_sheet
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: export-sheet
    entrypoint: gumleaf.flows.sheets.export_sheet
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: convert
    entrypoint: gumleaf.flows.convert.convert
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: retrieve
    entrypoint: gumleaf.flows.retriever.retrieve
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: readers }
  - name: export
    entrypoint: gumleaf.flows.export.export
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: review
    entrypoint: gumleaf.flows.review.review
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: take-back
    entrypoint: gumleaf.flows.review.take_back
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: request-deletion
    entrypoint: gumleaf.flows.deletion.request_deletion
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: approve-deletion
    entrypoint: gumleaf.flows.deletion.approve_deletion
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: cancel-deletion
    entrypoint: gumleaf.flows.deletion.cancel_deletion
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: set-role
    entrypoint: gumleaf.flows.users.set_role
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: open-inbox
    entrypoint: gumleaf.flows.users.open_inbox
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: remove-user
    entrypoint: gumleaf.flows.users.remove_user
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: add-grant
    entrypoint: gumleaf.flows.grants.add_grant
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: revoke-grant
    entrypoint: gumleaf.flows.grants.revoke_grant
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: add-collection
    entrypoint: gumleaf.flows.curation.add_collection
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: move
    entrypoint: gumleaf.flows.curation.move
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: restrict
    entrypoint: gumleaf.flows.curation.restrict
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: legal-hold
    entrypoint: gumleaf.flows.curation.legal_hold
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: retain
    entrypoint: gumleaf.flows.curation.retain
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: inbox
    entrypoint: gumleaf.flows.inbox.load_from_inbox
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: part
    entrypoint: gumleaf.flows.part.part
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: parts }
  - name: sweep-inbox
    entrypoint: gumleaf.flows.scheduled.sweep_inbox
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
    schedules: [{ cron: "* * * * *" }]
    concurrency_limit: { limit: 1, collision_strategy: CANCEL_NEW }
  - name: purge
    entrypoint: gumleaf.flows.scheduled.purge
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
    schedules: [{ cron: "20 */6 * * *" }]
  - name: audit
    entrypoint: gumleaf.flows.audit.audit
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
    schedules: [{ cron: "0 2 * * *" }]
  - name: replicate
    entrypoint: gumleaf.flows.replicate.replicate
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
    schedules: [{ cron: "40 * * * *" }]
  - name: recall
    entrypoint: gumleaf.flows.recall.recall
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
  - name: examine
    entrypoint: gumleaf.flows.examine.examine
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
    schedules: [{ cron: "0 4 * * *" }]
  - name: report
    entrypoint: gumleaf.flows.scheduled.report
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
    schedules: [{ cron: "0 6 * * 1" }]
  - name: rebuild
    entrypoint: gumleaf.flows.rebuild.rebuild
    tags: [gumleaf]
    work_pool: { name: gumleaf, work_queue_name: default }
