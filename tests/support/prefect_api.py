"""Drives a Prefect server through its HTTP API, as its UI does."""

import httpx

from tests.support.servers import wait_for


def run_deployment(api, name, **parameters):
    deployment = httpx.get(f"{api}/deployments/name/{name}/{name}").raise_for_status().json()
    run = httpx.post(
        f"{api}/deployments/{deployment['id']}/create_flow_run", json={"parameters": parameters}, timeout=60
    )
    url = f"{api}/flow_runs/{run.raise_for_status().json()['id']}"

    def ended():
        state = httpx.get(url, timeout=60).json()["state"]
        return state["type"] in ("COMPLETED", "FAILED", "CRASHED") and state

    return wait_for(ended, f"the {name} run", pause=0.5)
