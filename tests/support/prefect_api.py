"""Drives a Prefect server through its HTTP API, as its UI does."""

import httpx

from tests.support.servers import wait_for

PASSWORD = "tests:the-password-of-the-shared-server"


def client(api, password=PASSWORD):
    return httpx.Client(base_url=api, auth=tuple(password.split(":", 1)), timeout=120, trust_env=False)


def log_in(browser, ui, password=PASSWORD):
    browser.goto(ui)
    browser.locator("input[type=password]").fill(password)
    browser.keyboard.press("Enter")
    browser.get_by_role("link", name="Deployments").first.wait_for()


def run_deployment(api, name, password=PASSWORD, **parameters):
    with client(api, password) as server:
        deployment = server.get(f"/deployments/name/{name}/{name}").raise_for_status().json()
        run = server.post(f"/deployments/{deployment['id']}/create_flow_run", json={"parameters": parameters})
        url = f"/flow_runs/{run.raise_for_status().json()['id']}"

        def ended():
            state = server.get(url).json()["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CRASHED") and state

        return wait_for(ended, f"the {name} run", pause=0.5)
