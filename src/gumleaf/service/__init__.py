"""Running gumleaf: its Prefect server, deployments and workers."""
