"""Drives a Prefect server through its HTTP API, as its UI does."""

from contextlib import contextmanager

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


class Api:
    """What tests ask of a server again and again."""

    def __init__(self, server):
        self.server = server

    def get(self, path):
        return self.server.get(path).raise_for_status().json()

    def post(self, path, **body):
        return self.server.post(path, json=body).raise_for_status().json()

    def patch(self, path, **body):
        self.server.patch(path, json=body).raise_for_status()

    def deployment(self, name):
        [found] = self.post("/deployments/filter", deployments={"name": {"any_": [name]}})
        return found

    def start(self, name, **parameters):
        return self.post(f"/deployments/{self.deployment(name)['id']}/create_flow_run", parameters=parameters)["id"]

    def runs(self, **conditions):
        return self.post("/flow_runs/filter", flow_runs=conditions, sort="EXPECTED_START_TIME_DESC")

    def open_runs(self, tag):
        return self.runs(tags={"all_": [tag]}, state={"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}})

    def run_named(self, name):
        return wait_for(lambda: self.runs(name={"any_": [name]}), f"the run {name}", pause=0.3)[0]["id"]

    def children(self, run_id):
        return self.runs(parent_flow_run_id={"any_": [run_id]})

    def state(self, run_id):
        return self.get(f"/flow_runs/{run_id}")["state_name"]

    def await_state(self, run_id, *names):
        try:
            wait_for(lambda: self.state(run_id) in names, f"{names} of a run", 90, pause=0.3)
        except TimeoutError as error:
            states = self.get(f"/flow_run_states/?flow_run_id={run_id}")
            error.add_note(f"It has been: {[(one['name'], one['message']) for one in states]}")
            raise

    def ending(self, run_id):
        """The name of its final state."""
        final = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
        wait_for(lambda: self.get(f"/flow_runs/{run_id}")["state_type"] in final, "a run to end", 90, pause=0.3)
        return self.state(run_id)

    def workers(self, tag):
        found = self.post("/work_pools/gumleaf/workers/filter", workers={"status": {"any_": ["ONLINE"]}})
        return [one["name"] for one in found if tag in one["name"]]

    def delete_deployments(self):
        for deployment in self.post("/deployments/filter"):
            self.server.delete(f"/deployments/{deployment['id']}").raise_for_status()

    def delete_schedules(self):
        """So that nothing runs beside a test."""
        for deployment in self.post("/deployments/filter"):
            for schedule in deployment["schedules"]:
                self.server.delete(f"/deployments/{deployment['id']}/schedules/{schedule['id']}").raise_for_status()


@contextmanager
def without_other_deployments(server):
    with client(server.api_url) as opened:
        (api := Api(opened)).delete_deployments()
        yield api
        api.delete_deployments()
